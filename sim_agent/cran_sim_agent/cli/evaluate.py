"""`cran-sim evaluate`."""

import json
from typing import Annotated

import typer

from cran_sim_agent.cli.world_options import ScenarioOption, SetOption, SiteOption, chosen_scenario
from cran_xapp.cli.frame import JsonOption
from cran_xapp.errors import InputError


def evaluate(
    site: SiteOption = None,
    random_site: Annotated[
        int | None, typer.Option(min=1, max=256, metavar="RUS", help="A new random site for each seed.")
    ] = None,
    scenario: ScenarioOption = "day",
    settings: SetOption = None,
    pin_knobs: Annotated[
        bool, typer.Option("--pin-knobs", help="Hold split, TDD and offload at the baseline's, for all.")
    ] = False,
    policy: Annotated[list[str] | None, typer.Option(help="A policy to compare. Repeatable.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="How many seeds.")] = 10,
    first_seed: Annotated[int, typer.Option(min=0)] = 0,
    workers: Annotated[int | None, typer.Option(min=1, help="[default: one for each core]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare policies on identical users, against the baseline and the oracle."""
    from cran_sim_agent.evaluation.plan import Plan
    from cran_sim_agent.evaluation.savings import tables
    from cran_sim_agent.evaluation.savings.run import run
    from cran_sim_agent.evaluation.tables import print_tables
    from cran_xapp.ran.site_file import load_site

    if site and random_site:
        raise InputError("give --site or --random-site, not both")
    plan = Plan(
        seeds=tuple(range(first_seed, first_seed + seeds)),
        policies=tuple(policy or ("pchac", "threshold")),
        pin_knobs=pin_knobs,
        random_site_rus=random_site,
        scenario=chosen_scenario(scenario, settings),
        site=load_site(site),
    )
    results = run(plan, workers)
    made = [tables.summary(results), tables.prediction(results), tables.seeds(results)]
    if as_json:
        typer.echo(json.dumps({"tables": {table.name: table.records() for table in made}}, indent=2))
    else:
        print_tables(f"Simulated: {scenario}, {seeds} seeds from {first_seed}.", made[:2])
