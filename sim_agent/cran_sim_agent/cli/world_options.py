"""The options that choose a site, a scenario, a trace and an RSRP map, for every command that simulates."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cran_xapp.cli.options import key_values, show_notes
from cran_xapp.errors import InputError

if TYPE_CHECKING:
    from cran_xapp.files.rsrp_map import RsrpMap
    from cran_xapp.ran.site import Site
    from cran_xapp.sim.scenario import Scenario
    from cran_xapp.sim.trace import Trace
    from cran_xapp.sim.world import World

SiteOption = Annotated[
    Path | None,
    typer.Option(
        "--site",
        envvar="CRAN_SIM_SITE",
        help="A site file, or town for the built-in town of sectored masts. [default: the reference site]",
    ),
]
ScenarioOption = Annotated[
    str,
    typer.Option(
        "--scenario",
        envvar="CRAN_SIM_SCENARIO",
        help="day, uniform, mismatch, late, steady, flash-crowd or rough.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", envvar="CRAN_SIM_SET", metavar="KEY=VALUE", help="Change a scenario setting. Repeatable."
    ),
]
TraceOption = Annotated[
    Path | None,
    typer.Option(
        "--trace", envvar="CRAN_SIM_TRACE", help="Replay per-cell load from a table, or a folder of them."
    ),
]
RsrpMapOption = Annotated[
    Path | None,
    typer.Option(
        "--rsrp-map",
        envvar="CRAN_SIM_RSRP_MAP",
        help="The true radio: a table with x_m, y_m and each cell's RSRP in dBm. [default: a formula]",
    ),
]
CsvOption = Annotated[
    list[str] | None,
    typer.Option(
        "--csv",
        envvar="CRAN_SIM_CSV",
        metavar="KEY=VALUE",
        help="How to read the trace: time=, cell= or load=COLUMN, unit=percent, date_order=dmy or mdy.",
    ),
]


def chosen_site(path: Path | None) -> Site:
    """Tells the user what was assumed in reading it and, where little may sleep, why."""
    from cran_xapp.ran.site_file import load_site

    site = load_site(path)
    count, *mends = site.sleep_rule.describe()
    show_notes([*site.notes, *([count, *mends] if mends else [])])
    return site


def chosen_hints(csv: list[str] | None, trace: Path | None, rsrp_map: Path | None) -> dict[str, str]:
    """`encoding`, `sheet` and `decimal` hold for both files. The other keys are the trace's."""
    hints = key_values(csv, "--csv", "date_order=dmy")
    if hints and not trace:
        if not rsrp_map:
            raise InputError("says how to read a trace; add --trace FILE, or leave it out", "--csv")
        from cran_xapp.files.table import check_hints

        check_hints(hints, ())
    return hints


def chosen_scenario(name: str, assignments: list[str] | None) -> Scenario:
    from cran_xapp.sim.scenario import make_scenario

    return make_scenario(name, key_values(assignments, "--set", "counter_noise=0.05"))


def chosen_trace(path: Path | None, site: Site, hints: dict[str, str]) -> Trace | None:
    """Tells the user, on standard error, how its cells were paired and its gaps filled."""
    if path is None:
        return None
    from cran_xapp.sim.trace_file import read_trace

    trace = read_trace(path, site, hints)
    show_notes(trace.notes)
    return trace


def chosen_rsrp_map(path: Path | None, site: Site, hints: dict[str, str]) -> RsrpMap | None:
    if path is None:
        return None
    from cran_xapp.files.rsrp_map import read_rsrp_map

    rsrp_map = read_rsrp_map(path, site, hints)
    show_notes(rsrp_map.notes)
    return rsrp_map


def chosen_world(
    site: Path | None,
    scenario: str,
    assignments: list[str] | None,
    seed: int,
    trace: Path | None = None,
    csv: list[str] | None = None,
    rsrp_map: Path | None = None,
) -> World:
    from cran_xapp.sim.world import World

    loaded, hints = chosen_site(site), chosen_hints(csv, trace, rsrp_map)
    settings, load = chosen_scenario(scenario, assignments), chosen_trace(trace, loaded, hints)
    radio = chosen_rsrp_map(rsrp_map, loaded, hints)
    return World(loaded, settings, seed, load, radio and radio.gains(loaded))
