"""A new site file, with comments that say what to check and what may be opened."""

import json
import textwrap
from collections import Counter
from collections.abc import Mapping
from typing import Any

from cran_xapp.errors import InputError, listed
from cran_xapp.files.inventory import Inventory
from cran_xapp.ran.masts import Role
from cran_xapp.ran.settings import MAX_RUS
from cran_xapp.ran.site import RU_DEFAULTS, Site
from cran_xapp.ran.site_file import FORMAT_VERSION, MUST_STATE

Sections = dict[str, tuple[str, tuple[str, ...]]]
# For each section: what it is for, and the settings that are most worth a look.
SECTIONS: Sections = {
    "radio": (
        "The radios. Coverage is estimated from these, so they must be true.",
        ("tx_power_dbm", "ru_height_m", "tilt_deg", "antenna_gain_dbi", "beamwidth_deg"),
    ),
    "power": ("What one RU draws, in watts.", ("idle_w", "full_load_w", "sleep_w")),
    "fronthaul": ("The link of each RU.", ("capacity_gbps",)),
    "traffic": ("What a connected user asks for, on average.", ("demand_mbps", "uplink_share")),
    "baseline": ("What the network runs today.", ("split", "tdd_dl", "mec_fraction")),
    "limits": (
        "What the controller may change. A knob with one value is pinned; list only what you can apply.",
        ("splits", "tdd_dl", "mec_fractions", "max_asleep", "min_awake_s"),
    ),
    "sla": (
        "The controller minimises watts plus a price on harm. A user is harmed who loses coverage, or lands "
        "in a congested cell, because of a sleep. Raise harm_penalty to harm fewer and save less. Latency, "
        "compute and fronthaul count only if you state them, as by adding p95_latency_ms.",
        ("harm_penalty", "harmed_share"),
    ),
    "prices": ("What a saving is worth.", ("energy_usd_kwh",)),
}
# The reference site trades energy against profit, latency and fronthaul.
REFERENCE_SECTIONS: Sections = {
    "traffic": (
        "What a connected user asks for, on average. Set tasks_per_s to 0 if the SLA has no compute in it.",
        ("demand_mbps", "uplink_share", "tasks_per_s"),
    ),
    "sla": ("What every decision should keep.", ("p95_latency_ms", "served_fraction")),
    "prices": ("What the trade-off is priced in.", ("energy_usd_kwh", "revenue_usd_user_h")),
}
_REMARKS = {
    "extends": "takes the reference site's settings, with every knob open",
    "epoch_s": "seconds between measurements",
    "time_zone": "of sleep_hours, and of counters whose times have no offset",
    "sleep_hours": "cells sleep only within these",
    "calibration": "written by cran-xapp calibrate; keep it beside this file",
    "plmn": "with each RU's nci or eci, how A1 policies name a cell",
}
_NESTED = (*SECTIONS, "latency", "pchac")
_OF_SECTORS = ("tilt_deg", "antenna_gain_dbi", "beamwidth_deg")


def site_data(
    top: Mapping[str, Any], settings: Mapping[str, float | None], inventory: Inventory
) -> dict[str, Any]:
    """A site file's content. `settings` are the site-wide values of what an RU may also state."""
    rus, used = inventory.rus, {ru.carrier for ru in inventory.rus}
    if len(rus) > MAX_RUS:
        raise InputError(
            f"a site has at most {MAX_RUS:,} RUs, not {len(rus):,}; "
            "split the file, or use a larger --min-spacing-m"
        )
    if top.get("sleep_hours") and not top.get("time_zone"):
        raise InputError("these are local times; add --time-zone, such as Europe/Berlin", "--sleep-hours")
    data: dict[str, Any] = {"version": FORMAT_VERSION}
    data |= {key: value for key, value in top.items() if value is not None}
    for setting, value in settings.items():
        if value is not None:
            section, key = RU_DEFAULTS[setting]
            data[section] = data.get(section, {}) | {key: value}
    if "extends" not in data:
        missing = [
            key for key in MUST_STATE if settings[key] is None and any(getattr(ru, key) is None for ru in rus)
        ]
        options = [f"--{key.replace('_', '-')}" for key in missing + ["epoch_s"] * ("epoch_s" not in data)]
        if options:
            raise InputError(
                f"state {listed(options)}"
                + (f" (or give every row {listed(missing)})" if missing else "")
                + ", or add --extends reference to take the reference site's macro cells"
            )
    data["carriers"] = {
        name: carrier.model_dump(exclude_defaults=True)
        for name, carrier in inventory.carriers.items()
        if used & {name, None}
    }
    return data | {"rus": [ru.model_dump(exclude_defaults=True) for ru in rus]}


def stated_data(content: Mapping[str, Any], site: Site) -> dict[str, Any]:
    """What the site's file states, as numbers and flags in place of text."""
    keys: dict[str, Any] = {key: set(each) if key in _NESTED else True for key, each in content.items()}
    return site.model_dump(mode="json", include=keys | {"epoch_s": True, "rus": True}, exclude_unset=True)


def site_text(data: Mapping[str, Any], site: Site) -> str:
    """YAML for `data`, which gives `site`. A line that is commented out shows the value in force."""
    width_m, depth_m = site.bounds_m[1] - site.bounds_m[0]
    lines = ["# A cran-xapp site. A setting that is commented out shows the value in force."]
    for key in ("version", "name", *_REMARKS):
        if key in data:
            lines.append(f"{key}: {_value(data[key])}" + (f"  # {_REMARKS[key]}" if key in _REMARKS else ""))
    about_carriers = (
        "A sector's lowest carrier gives its coverage and stays awake. The higher ones may sleep."
    )
    others = [key for key in data if key not in ("version", "name", "carriers", "rus", *_REMARKS, *SECTIONS)]
    lines += [f"{key}: {_value(data[key])}" for key in others]
    if data.get("carriers"):
        lines += ["", *_comment(about_carriers), "carriers:"]
        lines += [f"  {_value(name)}: {_value(carrier)}" for name, carrier in data["carriers"].items()]
    for section, (purpose, keys) in (SECTIONS | (REFERENCE_SECTIONS if site.extends else {})).items():
        stated = data.get(section, {})
        keys = tuple(dict.fromkeys([*keys, *stated]))
        if shown := [key for key in keys if key in stated or _in_force(site, section, key)]:
            lines += ["", *_comment(purpose), f"{section}:" if stated else f"# {section}:"]
            for key in shown:
                setting = f"  {key}: {_value(getattr(getattr(site, section), key))}"
                lines.append(setting if key in stated else f"# {setting}")
    about_rus = (
        f"The RUs, which serve {width_m:.0f} m by {depth_m:.0f} m. Lists in a request follow this order. "
        "Add `always_on: true` to one that must never sleep, and `covered_by: [ID]` to one that may sleep "
        "while those cells are up."
    )
    lines += ["", *_comment(about_rus), "rus:", *(f"  - {_value(ru)}" for ru in data["rus"])]
    return "\n".join(lines) + "\n"


def site_notes(data: Mapping[str, Any], site: Site) -> list[str]:
    """What the site assumes of its cells, and the roles that they have."""
    notes = list(site.notes)
    outdoor = [ru for ru, indoor in zip(site.rus, site.indoors, strict=True) if not indoor]
    aimed = [ru for ru in outdoor if ru.azimuth_deg is not None]
    heights = [] if "ru_height_m" in data.get("radio", {}) else outdoor
    for ids, assumption in (
        (
            [ru.id for ru in heights if ru.height_m is None],
            f"no height are put at {site.radio.ru_height_m:g} m",
        ),
        (
            [ru.id for ru in aimed if ru.tilt_deg is None],
            f"no tilt are given {site.radio.tilt_deg:g} degrees",
        ),
        ([ru.id for ru in outdoor if ru.azimuth_deg is None], "no azimuth are taken to radiate all round"),
        (
            [ru.id for ru in site.rus if ru.height_m == 0 and ru.indoor is None],
            "height 0 are taken as indoor",
        ),
    ):
        if ids:
            notes.append(f"cells with {assumption}: {'all' if len(ids) == len(site.rus) else listed(ids, 3)}")
    roles = Counter(site.layout.role)
    counts = ", ".join(f"{roles[role]:,} {role.value}" for role in Role)
    masts = len(set(site.layout.mast[~site.indoors].tolist()))
    return [*notes, f"cells by role: {counts}; masts: {masts:,}; carriers: {listed(site.carriers)}"]


def _in_force(site: Site, section: str, key: str) -> bool:
    """Whether a site-wide setting bears on any RU."""
    if (section == "fronthaul" and not site.fronthaul.limited) or (
        key in _OF_SECTORS and not site.is_sectored
    ):
        return False
    settings = [setting for setting, place in RU_DEFAULTS.items() if place == (section, key)]
    return all(any(getattr(ru, setting) is None for ru in site.rus) for setting in settings)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")


def _value(value: Any) -> str:
    """Text is always quoted, so an id such as `007`, `no` or `a: b` stays what it is."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_value(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")
