"""Reads site files, and fills in what a site may inherit."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cran_xapp.errors import InputError, from_validation, listed, quoted
from cran_xapp.ran.settings import BaselineKnobs, Weights
from cran_xapp.ran.site import RU_DEFAULTS, Site
from cran_xapp.ran.site_yaml import parse_site
from cran_xapp.ran.town import town_data

FORMAT_VERSION = 2
MAX_FILE_BYTES = 16_000_000
REFERENCE_SIDE_M = 1000
REFERENCE_POSITIONS_M = (
    (510, 890), (190, 890), (340, 430), (780, 420), (540, 90),
    (350, 750), (900, 690), (540, 310), (610, 740), (100, 520),
)  # fmt: skip
_REFERENCE = {
    "epoch_s": 10,
    "plmn": {"mcc": "001", "mnc": "01"},
    "rus": [
        {"id": f"ru-{index}", "x_m": x_m, "y_m": y_m, "nci": index + 1}
        for index, (x_m, y_m) in enumerate(REFERENCE_POSITIONS_M)
    ],
}
_BARE_REFERENCE = {"name": "reference", "extends": "reference"}
# A wrong guess at these opens coverage holes or invents savings, so a site of its own must state them.
MUST_STATE = ("tx_power_dbm", "idle_w", "full_load_w", "sleep_w")
# A site of its own minimises watts plus a price on harm. It has other terms only if it states them.
_OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "power": dict.fromkeys(("baseband_split2_w", "baseband_split72_w", "user_w", "user_mec_w"), 0),
    "prices": dict.fromkeys(("fixed_usd_ru_h", "du_usd_ru_h", "mec_usd_user_h"), 0),
    "sla": dict.fromkeys(("p95_latency_ms", "fronthaul_usd_ru_h", "served_fraction"))
    | {"harmed_share": 0.02, "harm_penalty": 35},
    "pchac": {"switch_cost": 0.2, "reversal_cost": 0.6},
}
_COMPUTE = ("cloud_ms", "cloud_tasks_per_ru_s", "edge_ms", "mec_tasks_per_ru_s", "mec_ms")
SECTORED_INDOOR_SHARE = 0.8  # TR 38.901, UMa
_SHARED_MASTS_NOTE = (
    "limits.sleep_on_shared_masts no longer has any effect; remove it. To let a layer sleep, list the "
    "site's carriers and give each RU its carrier and azimuth_deg, or name its cover in covered_by"
)
_KNOB_LIMITS = {"split": "splits", "tdd_dl": "tdd_dl", "mec_fraction": "mec_fractions"}


@cache
def reference_site() -> Site:
    return make_site(_BARE_REFERENCE)


@cache
def town_site() -> Site:
    return make_site(town_data())


def load_site(path: Path | None) -> Site:
    """The site in a YAML or JSON file. None is the reference site, and `town` the built-in town."""
    if _is_built_in(path):
        return town_site() if str(path) == "town" else reference_site()
    data = site_content(path)
    try:
        return make_site(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def site_content(path: Path | None) -> dict[str, Any]:
    """What the file states, with the path of its calibration taken from the file's own folder."""
    if path is None or _is_built_in(path):
        return town_data() if str(path) == "town" else dict(_BARE_REFERENCE)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"larger than the limit of {MAX_FILE_BYTES:,} bytes for a site file")
        data = parse_site(content)
    except OSError as error:
        raise InputError(f"cannot read the site file {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if isinstance(name := data.get("calibration"), str):
        data["calibration"] = path.absolute().parent / name
    return data


def _is_built_in(path: Path | None) -> bool:
    return path is None or (str(path) in ("reference", "town") and not path.is_file())


def make_site(data: Mapping[str, Any]) -> Site:
    """The site that a site file with this content describes."""
    if str(data.get("version", 1)) not in ("1", "2"):
        raise InputError(
            f"this release reads formats 1 and 2, not {quoted(data['version'])}; upgrade cran-xapp", "version"
        )
    if "notes" in data:
        raise InputError("unknown field; write a note as a comment, after a #", "notes")
    notes, extends = [], data.get("extends") is not None
    if isinstance(limits := data.get("limits"), dict) and "sleep_on_shared_masts" in limits:
        data = {**data, "limits": {key: limits[key] for key in limits if key != "sleep_on_shared_masts"}}
        notes.append(_SHARED_MASTS_NOTE)
    stated = _validate({**_REFERENCE, **data} if extends else data)
    defaults: dict[str, Any] = {} if extends else _own_defaults(stated)
    if stated.is_sectored:
        defaults["radio"] = {"indoor_share": SECTORED_INDOOR_SHARE}
    defaults["limits"] = {}
    for knob in BaselineKnobs.model_fields:
        limit, today = _KNOB_LIMITS[knob], getattr(stated.baseline, knob)
        defaults["limits"][limit] = {today, *(getattr(stated.limits, limit) if extends else ())}
    changes: dict[str, Any] = {}
    for name, values in defaults.items():
        section = getattr(stated, name)
        values = values | section.model_dump(exclude_unset=True)
        values |= {key: sorted(set(values[key])) for key in _KNOB_LIMITS.values() if name == "limits"}
        changes[name] = type(section).model_validate(values)
    if not extends:
        _require_stated(stated)
        notes += _carrier_notes(stated)
        if "weights" not in stated.model_fields_set:
            changes["weights"] = Weights(energy=1)
    elif stated.area_m is None and stated.rus[0].lat is None and _fits_reference_area(stated):
        return make_site({**data, "area_m": (REFERENCE_SIDE_M,) * 2}).model_copy(update={"notes": (*notes,)})
    # None of these changes touches what `stated` has checked and cached.
    return stated.model_copy(update=changes | {"notes": tuple(notes)})


def _own_defaults(stated: Site) -> dict[str, Any]:
    traffic, latency = stated.traffic, stated.latency
    if "tasks_per_s" in traffic.model_fields_set:
        computes = traffic.tasks_per_s > 0
    else:
        computes = not latency.model_fields_set.isdisjoint(_COMPUTE)
    no_compute = {"traffic": {"tasks_per_s": 0}, "latency": {"cloud_ms": 0, "edge_ms": 0, "mec_ms": 0}}
    has_links = "capacity_gbps" in stated.fronthaul.model_fields_set or any(
        ru.fronthaul_gbps for ru in stated.rus
    )
    return _OWN_DEFAULTS | ({} if computes else no_compute) | {"fronthaul": {"limited": has_links}}


def _carrier_notes(stated: Site) -> list[str]:
    """Format 1 let a site leave its carrier out, so such a file still opens."""
    radio = stated.radio
    values = {"carrier_ghz": f"{radio.carrier_ghz:g} GHz", "bandwidth_mhz": f"{radio.bandwidth_mhz:g} MHz"}
    missing = [key for key in values if key not in radio.model_fields_set]
    if stated.carriers or not missing:
        return []
    mend = "describe it as in `carriers: {n78: {frequency_mhz: 3500, bandwidth_mhz: 100, duplex: tdd}}`"
    if stated.version > 1:
        raise InputError(f"the site has no carrier; {mend}", "carriers")
    return [f"the carrier is assumed to be TDD with {' and '.join(values[key] for key in missing)}; {mend}"]


def _validate(data: Mapping[str, Any]) -> Site:
    try:
        return Site.model_validate(data)
    except ValidationError as error:
        raise from_validation(error, Site) from None


def _fits_reference_area(site: Site) -> bool:
    return bool(site.positions_m.min() >= 0 and site.positions_m.max() <= REFERENCE_SIDE_M)


def _require_stated(site: Site) -> None:
    missing = [
        f"{section}.{key}"
        for section, key in (RU_DEFAULTS[setting] for setting in MUST_STATE)
        if key not in getattr(site, section).model_fields_set
        and any(getattr(ru, key) is None for ru in site.rus)
    ]
    if missing:
        raise InputError(
            f"state {listed(missing)}, for the site or for every RU; "
            "or add `extends: reference` to take the reference site's macro cells"
        )
