"""A decision in the terms that a RAN takes: O1 patches (TS 28.541) and a TDD slot pattern (TS 38.213)."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from cran_xapp.control.messages import DecideReply
from cran_xapp.ran.site import Site

SUBCARRIER_SPACING_KHZ = 30
SLOTS = 10
SYMBOLS_PER_SLOT = 14
SPECIAL_DL_SYMBOLS, SPECIAL_GUARD_SYMBOLS, SPECIAL_UL_SYMBOLS = 6, 4, 4

Control = Literal["TO_BE_ENERGY_SAVING", "TO_BE_NOT_ENERGY_SAVING"]


class EnergySavingAttributes(TypedDict):
    energySavingControl: Control


class MergePatch(TypedDict):
    attributes: EnergySavingAttributes


class O1Patch(TypedDict):
    """Send `patch` as `application/merge-patch+json` to this cell's managed `object`."""

    id: str
    nci: int | None
    eci: NotRequired[int]  # for an LTE cell
    object: Literal["CESManagementFunction"]
    patch: MergePatch


class TddPattern(TypedDict):
    """`slots` has D for downlink, U for uplink and S for the special slot, whose symbols are given."""

    slots: str
    subcarrier_spacing_khz: int
    period_ms: int
    dl_slots: int
    ul_slots: int
    dl_symbols: int
    guard_symbols: int
    ul_symbols: int
    dl_share: float


class KpmReply(DecideReply):
    """The reply of `POST /decide`, and how to apply it. Send `o1` in order: wakes come first."""

    o1: list[O1Patch]
    tdd_pattern: TddPattern


def with_actuation(reply: DecideReply, site: Site) -> KpmReply:
    patches = [_patch(site, ru_id, "TO_BE_NOT_ENERGY_SAVING") for ru_id in reply["wake"]]
    patches += [_patch(site, ru_id, "TO_BE_ENERGY_SAVING") for ru_id in reply["sleep"]]
    return {**reply, "o1": patches, "tdd_pattern": tdd_pattern(reply["config"]["tdd_dl"])}


def _patch(site: Site, ru_id: str, control: Control) -> O1Patch:
    ru = site.rus[site.ru_index[ru_id]]
    patch: O1Patch = {
        "id": ru_id,
        "nci": ru.nci,
        "object": "CESManagementFunction",
        "patch": {"attributes": {"energySavingControl": control}},
    }
    if ru.eci is not None:
        patch["eci"] = ru.eci
    return patch


def tdd_pattern(tdd_dl: float) -> TddPattern:
    """The pattern with the nearest downlink share that keeps a whole slot in each direction."""
    special = SPECIAL_DL_SYMBOLS / SYMBOLS_PER_SLOT
    dl_slots = min(max(round(tdd_dl * SLOTS - special), 1), SLOTS - 2)
    ul_slots = SLOTS - 1 - dl_slots
    return {
        "slots": "D" * dl_slots + "S" + "U" * ul_slots,
        "subcarrier_spacing_khz": SUBCARRIER_SPACING_KHZ,
        "period_ms": SLOTS * 15 // SUBCARRIER_SPACING_KHZ,
        "dl_slots": dl_slots,
        "ul_slots": ul_slots,
        "dl_symbols": SPECIAL_DL_SYMBOLS,
        "guard_symbols": SPECIAL_GUARD_SYMBOLS,
        "ul_symbols": SPECIAL_UL_SYMBOLS,
        "dl_share": round((dl_slots + special) / SLOTS, 3),
    }
