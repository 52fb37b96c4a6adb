"""The reply's `state`: all that one decision hands to the next, since the service keeps nothing."""

import binascii
import math
import struct
import zlib
from itertools import starmap
from typing import NamedTuple

from pydantic_core import to_json

from cran_xapp.control.messages import MAX_STATE_CHARS
from cran_xapp.ran.settings import SplitName
from cran_xapp.ran.site import Site
from cran_xapp.twin.learning import MAX_LOG
from cran_xapp.twin.twin import Belief

VERSION = 3
NEVER = -math.inf

# A state is the base64 of a checksum, this head, two lists of RUs, the switches, the notes and the belief.
_HEAD = struct.Struct("<Bdd?ddddHHHI")
_SWITCH = struct.Struct("<Hdf")
_CHECKSUM_BYTES = 4


class Memory(NamedTuple):
    """Times are Unix seconds, or `NEVER`."""

    decided_at_s: float
    measured_at_s: float
    split: SplitName
    tdd_dl: float
    knobs_changed_at_s: float
    asleep: frozenset[int]
    well_used: frozenset[int]  # the covers that were so when they last carried anything
    switches: list[tuple[int, float, float]]  # the RU, when, and the users connected then; oldest first
    belief: Belief
    notes: bytes = b""  # the policy's own


class MemoryCodec:
    def __init__(self, site: Site) -> None:
        self._n_rus = len(site.rus)
        self._site_tag = zlib.crc32(to_json([site.name, site.ru_ids]))

    def encode(self, memory: Memory) -> str:
        decided_s, measured_s, split, tdd_dl, knobs_s, asleep, well_used, switches, belief, notes = memory
        head = _HEAD.pack(
            VERSION, decided_s, measured_s, split == "7.2", tdd_dl, knobs_s,
            *belief[:2], len(asleep), len(well_used), len(switches), len(notes),
        )  # fmt: skip
        rus = struct.pack(f"<{len(asleep) + len(well_used)}H", *sorted(asleep), *sorted(well_used))
        packed = b"".join((head, rus, *starmap(_SWITCH.pack, switches), notes, belief.cells))
        return binascii.b2a_base64(self._checksum(packed) + packed, newline=False).decode()

    def decode(self, state: str) -> Memory | None:
        """None if the state is damaged, from another format or from another site."""
        try:
            sent = binascii.a2b_base64(state[:MAX_STATE_CHARS])
            packed = sent[_CHECKSUM_BYTES:]
            *head, n_asleep, n_well_used, n_switches, n_notes = _HEAD.unpack_from(packed)
            version, decided_s, measured_s, split72, tdd_dl, knobs_s, demand, variance = head
            switches_at = _HEAD.size + 2 * (n_asleep + n_well_used)
            notes_at = switches_at + n_switches * _SWITCH.size
            rus = struct.unpack_from(f"<{n_asleep + n_well_used}H", packed, _HEAD.size)
            switches = list(_SWITCH.iter_unpack(packed[switches_at:notes_at]))
        except (ValueError, struct.error):
            return None
        # Anyone can make a checksum, so what the kernel would index or compute with is checked too.
        if not (
            version == VERSION
            and sent[:_CHECKSUM_BYTES] == self._checksum(packed)
            and max(max(rus, default=0), max(switches, default=(0,))[0]) < self._n_rus
            and 0 < tdd_dl < 1
            and abs(demand) <= MAX_LOG
            and 0 <= variance <= 1
        ):
            return None
        notes = packed[notes_at : notes_at + n_notes]
        belief = Belief(demand, variance, packed[notes_at + n_notes :])
        split: SplitName = "7.2" if split72 else "2"
        asleep, well_used = frozenset(rus[:n_asleep]), frozenset(rus[n_asleep:])
        return Memory(
            decided_s, measured_s, split, tdd_dl, knobs_s, asleep, well_used, switches, belief, notes
        )

    def _checksum(self, packed: bytes) -> bytes:
        return zlib.crc32(packed, self._site_tag).to_bytes(_CHECKSUM_BYTES)
