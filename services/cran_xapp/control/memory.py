"""The reply's `state`: all that one decision hands to the next, since the service keeps nothing."""

import binascii
import zlib
from typing import Annotated, Literal, NamedTuple

from pydantic import ConfigDict, Field, TypeAdapter
from pydantic_core import to_json

from cran_xapp.control.messages import MAX_STATE_CHARS
from cran_xapp.ran.settings import MAX_RUS, SplitName, TddRatio
from cran_xapp.ran.site import Site

VERSION = 1
MAX_LOG_DEMAND = 12.0


class Memory(NamedTuple):
    """Times are Unix seconds."""

    decided_at_s: float
    measured_at_s: float | None
    split: SplitName
    tdd_dl: float
    asleep: frozenset[int]
    knobs_changed_at_s: float | None
    woken_at_s: list[tuple[int, float]]  # by RU, for those still on hold
    log_demand: float  # the users' demand over the site file's, as learnt so far
    log_demand_variance: float


_Ru = Annotated[int, Field(ge=0, lt=MAX_RUS)]
_WIRE = TypeAdapter(
    tuple[
        Literal[1],
        int,
        float,
        float | None,
        SplitName,
        TddRatio,
        frozenset[_Ru],
        float | None,
        list[tuple[_Ru, float]],
        Annotated[float, Field(ge=-MAX_LOG_DEMAND, le=MAX_LOG_DEMAND)],
        Annotated[float, Field(ge=0, le=1)],
    ],
    config=ConfigDict(allow_inf_nan=False),
).validator


class MemoryCodec:
    def __init__(self, site: Site) -> None:
        self._n_rus = len(site.rus)
        self._site_tag = zlib.crc32(to_json([site.name, site.ru_ids]))

    def encode(self, memory: Memory) -> str:
        return binascii.b2a_base64(to_json((VERSION, self._site_tag, *memory)), newline=False).decode()

    def decode(self, state: str) -> Memory | None:
        """None if the state is damaged, from another format or from another site."""
        if len(state) > MAX_STATE_CHARS:
            return None
        try:
            fields = _WIRE.validate_json(binascii.a2b_base64(state))
        except ValueError:
            return None
        memory = Memory._make(fields[2:])
        rus = (*memory.asleep, *(ru for ru, _ in memory.woken_at_s)) if memory.woken_at_s else memory.asleep
        return memory if fields[1] == self._site_tag and (not rus or max(rus) < self._n_rus) else None
