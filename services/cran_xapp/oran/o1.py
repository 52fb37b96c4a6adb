"""A decision in the terms that a RAN takes: O1 patches (TS 28.541) and a TDD slot pattern (TS 38.213)."""

from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from cran_xapp.control.messages import DecideReply
from cran_xapp.ran.site import Ru, Site

SUBCARRIER_SPACING_KHZ = 30
SLOTS = 10
SYMBOLS_PER_SLOT = 14
SPECIAL_DL_SYMBOLS, SPECIAL_GUARD_SYMBOLS, SPECIAL_UL_SYMBOLS = 6, 4, 4
MIN_DL_SLOTS = 2  # srsRAN refuses one beside this special slot

StyleName = Literal["ces", "ces-camel", "lock"]


class Style(NamedTuple):
    """A way to sleep a cell: the managed object, its attribute and the two values."""

    object: Literal["CESManagementFunction", "NRCellDU"]
    attribute: str
    sleep: str
    wake: str


STYLES: dict[StyleName, Style] = {
    "ces": Style(
        "CESManagementFunction", "energySavingControl", "TO_BE_ENERGY_SAVING", "TO_BE_NOT_ENERGY_SAVING"
    ),
    # As earlier versions of the schema spell the values.
    "ces-camel": Style(
        "CESManagementFunction", "energySavingControl", "toBeEnergySaving", "toBeNotEnergySaving"
    ),
    "lock": Style("NRCellDU", "administrativeState", "LOCKED", "UNLOCKED"),
}


class MergePatch(TypedDict):
    id: str
    attributes: dict[str, str]


class O1Patch(TypedDict):
    """Send `patch` as `application/merge-patch+json` to this cell's managed `object`."""

    id: str
    nci: int | None
    eci: NotRequired[int]  # for an LTE cell
    dn: NotRequired[str]  # of the object, if the site file has the cell's
    object: Literal["CESManagementFunction", "NRCellDU"]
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


def with_actuation(reply: DecideReply, site: Site, style: StyleName) -> KpmReply:
    patches = [_patch(site.rus[site.ru_index[ru_id]], style, False) for ru_id in reply["wake"]]
    patches += [_patch(site.rus[site.ru_index[ru_id]], style, True) for ru_id in reply["sleep"]]
    return {**reply, "o1": patches, "tdd_pattern": tdd_pattern(reply["config"]["tdd_dl"])}


def object_names(ru: Ru, style: StyleName) -> list[tuple[str, str]]:
    """The classes and ids in the distinguished name of the object to patch. Empty if the RU has no `dn`."""
    pairs = (part.partition("=") for part in ru.dn.split(",")) if ru.dn else ()
    names = [(kind.strip(), name.strip()) for kind, _, name in pairs]
    if names and style != "lock" and names[-1][0] != STYLES[style].object:
        names.append((STYLES[style].object, "1"))
    return names


def merge_patch(object_id: str, style: StyleName, to_sleep: bool) -> MergePatch:
    _, attribute, sleep, wake = STYLES[style]
    return {"id": object_id, "attributes": {attribute: sleep if to_sleep else wake}}


def _patch(ru: Ru, style: StyleName, to_sleep: bool) -> O1Patch:
    names = object_names(ru, style)
    patch: O1Patch = {
        "id": ru.id,
        "nci": ru.nci,
        "object": STYLES[style].object,
        "patch": merge_patch(names[-1][1] if names else ru.id, style, to_sleep),
    }
    if ru.eci is not None:
        patch["eci"] = ru.eci
    if names:
        patch["dn"] = ",".join(map("=".join, names))
    return patch


def tdd_pattern(tdd_dl: float) -> TddPattern:
    """The pattern with the nearest downlink share that keeps two downlink slots and an uplink one."""
    special = SPECIAL_DL_SYMBOLS / SYMBOLS_PER_SLOT
    dl_slots = min(max(round(tdd_dl * SLOTS - special), MIN_DL_SLOTS), SLOTS - 2)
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
