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
PRIOR_LOG_DEMAND_VARIANCE = 0.04


class Belief(NamedTuple):
    """What the twin has learnt about the users so far."""

    log_demand: float = 0.0  # their demand over the site file's
    log_demand_variance: float = PRIOR_LOG_DEMAND_VARIANCE
    crowd: bytes = b""  # where they gather; empty for an even spread


class Memory(NamedTuple):
    """Times are Unix seconds."""

    decided_at_s: float
    measured_at_s: float | None
    split: SplitName
    tdd_dl: float
    asleep: frozenset[int]
    knobs_changed_at_s: float | None
    switches: list[tuple[int, float, float]]  # recent ones: the RU, when, and the users connected then
    belief: Belief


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
        list[tuple[_Ru, float, float]],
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
        belief = memory.belief
        packed = to_json((VERSION, self._site_tag, *memory[:-1], *belief[:-1])) + b"\n" + belief.crowd
        return binascii.b2a_base64(packed, newline=False).decode()

    def decode(self, state: str) -> Memory | None:
        """None if the state is damaged, from another format or from another site."""
        if len(state) > MAX_STATE_CHARS:
            return None
        try:
            text, _, crowd = binascii.a2b_base64(state).partition(b"\n")
            _, site_tag, *fields, log_demand, variance = _WIRE.validate_json(text)
        except ValueError:
            return None
        memory = Memory._make((*fields, Belief(log_demand, variance, crowd)))
        last_ru = max(max(memory.asleep, default=0), max(memory.switches, default=(0,))[0])
        return memory if site_tag == self._site_tag and last_ru < self._n_rus else None
