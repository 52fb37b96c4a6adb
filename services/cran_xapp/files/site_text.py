"""A new site file, with comments that say what to check and what may be opened."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from cran_xapp.errors import InputError, listed
from cran_xapp.ran.site import RU_DEFAULTS, Ru, Site
from cran_xapp.ran.site_file import FORMAT_VERSION, MUST_STATE

# For each section: what it is for, and the settings that are most worth a look.
SECTIONS = {
    "radio": (
        "The radios. Coverage is estimated from these, so they must be true.",
        ("tx_power_dbm", "ru_height_m", "carrier_ghz", "bandwidth_mhz"),
    ),
    "power": ("What one RU draws, in watts.", ("idle_w", "full_load_w", "sleep_w")),
    "fronthaul": ("The link of each RU.", ("capacity_gbps",)),
    "traffic": (
        "What a connected user asks for, on average. Set tasks_per_s to 0 if the SLA has no compute in it.",
        ("demand_mbps", "uplink_share", "tasks_per_s"),
    ),
    "baseline": ("What the network runs today.", ("split", "tdd_dl", "mec_fraction")),
    "limits": (
        "What the controller may change. A knob with one value is pinned; list only what you can apply.",
        ("splits", "tdd_dl", "mec_fractions", "max_asleep", "min_awake_s"),
    ),
    "sla": ("What every decision should keep.", ("p95_latency_ms", "served_fraction")),
    "prices": ("What the trade-off is priced in.", ("energy_usd_kwh", "revenue_usd_user_h")),
}


def site_data(
    top: Mapping[str, Any], settings: Mapping[str, float | None], rus: Sequence[Ru]
) -> dict[str, Any]:
    """A site file's content. `settings` are the site-wide values of what an RU may also state."""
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
    return data | {"rus": [ru.model_dump(exclude_defaults=True) for ru in rus]}


def site_text(data: Mapping[str, Any], site: Site) -> str:
    """YAML for `data`, which gives `site`. A line that is commented out shows the value in force."""
    width_m, depth_m = site.bounds_m[1] - site.bounds_m[0]
    remarks = {
        "extends": "takes the reference site's settings, with every knob open",
        "epoch_s": "seconds between measurements",
        "plmn": "with each RU's nci, how A1 policies name a cell",
    }
    lines = ["# A cran-xapp site. A setting that is commented out shows the value in force."]
    for key in ("version", "name", "extends", "epoch_s", "area_m", "plmn"):
        if key in data:
            lines.append(f"{key}: {_value(data[key])}" + (f"  # {remarks[key]}" if key in remarks else ""))
    for section, (purpose, keys) in SECTIONS.items():
        stated = data.get(section, {})
        lines += ["", *_comment(purpose), f"{section}:" if stated else f"# {section}:"]
        for key in keys:
            if key in stated or not _stated_by_every_ru(site, section, key):
                setting = f"  {key}: {_value(getattr(getattr(site, section), key))}"
                lines.append(setting if key in stated else f"# {setting}")
        if lines[-1] == f"# {section}:":
            lines[-1] = "# Each RU states its own."
    about_rus = (
        f"The RUs, which serve {width_m:.0f} m by {depth_m:.0f} m. Lists in a request follow this order. "
        "Add `always_on: true` to one that must never sleep."
    )
    lines += ["", *_comment(about_rus), "rus:", *(f"  - {_value(ru)}" for ru in data["rus"])]
    return "\n".join(lines) + "\n"


def _stated_by_every_ru(site: Site, section: str, key: str) -> bool:
    settings = [setting for setting, place in RU_DEFAULTS.items() if place == (section, key)]
    return any(all(getattr(ru, setting) is not None for ru in site.rus) for setting in settings)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")


def _value(value: Any) -> str:
    """Text is always quoted, so an id such as `007`, `no` or `a: b` stays what it is."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_value(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")
