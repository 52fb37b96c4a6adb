"""The options that choose a site, a scenario and a trace, for every command that simulates."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cran_xapp.errors import InputError, quoted

if TYPE_CHECKING:
    from cran_xapp.sim.scenario import Scenario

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


def chosen_scenario(name: str, assignments: list[str] | None) -> Scenario:
    from cran_xapp.sim.scenario import make_scenario

    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{quoted(assignment)} has no value; write it as in counter_noise=0.05", "--set")
        settings[key.strip()] = value.strip()
    return make_scenario(name, settings)
