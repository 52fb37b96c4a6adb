"""The options that choose a site, a scenario and a trace, for every command that simulates."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cran_xapp.cli.options import key_values, show_notes
from cran_xapp.errors import InputError

if TYPE_CHECKING:
    from cran_xapp.ran.site import Site
    from cran_xapp.sim.scenario import Scenario
    from cran_xapp.sim.trace import Trace
    from cran_xapp.sim.world import World

SiteOption = Annotated[
    Path | None,
    typer.Option("--site", envvar="CRAN_SIM_SITE", help="A site file. [default: the reference site]"),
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
CsvOption = Annotated[
    list[str] | None,
    typer.Option(
        "--csv",
        envvar="CRAN_SIM_CSV",
        metavar="KEY=VALUE",
        help="How to read the trace: time=, cell= or load=COLUMN, unit=percent, date_order=dmy or mdy.",
    ),
]


def chosen_scenario(name: str, assignments: list[str] | None) -> Scenario:
    from cran_xapp.sim.scenario import make_scenario

    return make_scenario(name, key_values(assignments, "--set", "counter_noise=0.05"))


def chosen_trace(path: Path | None, site: Site, csv: list[str] | None = None) -> Trace | None:
    """Tells the user, on standard error, how its cells were paired and its gaps filled."""
    if path is None:
        if csv:
            raise InputError("says how to read a trace; add --trace FILE, or leave it out", "--csv")
        return None
    from cran_xapp.sim.trace_file import read_trace

    trace = read_trace(path, site, key_values(csv, "--csv", "date_order=dmy"))
    show_notes(trace.notes)
    return trace


def chosen_world(
    site: Path | None,
    scenario: str,
    assignments: list[str] | None,
    seed: int,
    trace: Path | None = None,
    csv: list[str] | None = None,
) -> World:
    from cran_xapp.ran.site_file import load_site
    from cran_xapp.sim.world import World

    loaded = load_site(site)
    return World(loaded, chosen_scenario(scenario, assignments), seed, chosen_trace(trace, loaded, csv))
