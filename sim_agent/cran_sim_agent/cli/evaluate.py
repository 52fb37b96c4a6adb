"""`cran-sim evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cran_sim_agent.cli.world_options import (
    CsvOption,
    RsrpMapOption,
    ScenarioOption,
    SetOption,
    SiteOption,
    TraceOption,
    chosen_hints,
    chosen_rsrp_map,
    chosen_scenario,
    chosen_site,
    chosen_trace,
)
from cran_xapp.cli.frame import JsonOption
from cran_xapp.errors import InputError

_WORLD = ("site", "random_site", "scenario", "trace", "csv", "pin_knobs")
_PLAN = ("preset", *_WORLD, "settings", "models", "seeds", "first_seed")


class Preset(StrEnum):
    savings = "savings"
    paper = "paper"


def evaluate(
    context: typer.Context,
    preset: Annotated[
        Preset,
        typer.Option(
            help="savings: what each policy would have saved. paper: the paper's section 6 (needs torch)."
        ),
    ] = Preset.savings,
    site: SiteOption = None,
    random_site: Annotated[
        int | None, typer.Option(min=1, max=256, metavar="RUS", help="A new random site for each seed.")
    ] = None,
    scenario: ScenarioOption = "day",
    settings: SetOption = None,
    trace: TraceOption = None,
    csv: CsvOption = None,
    rsrp_map: RsrpMapOption = None,
    pin_knobs: Annotated[
        bool,
        typer.Option(
            "--pin-knobs", help="Hold split, TDD and offload at the baseline's, for the oracle too."
        ),
    ] = False,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            help="A policy's name, an ONNX file, module:Class or file.py:Class. Repeatable. "
            "[default: pchac, threshold and each model that fits the site]"
        ),
    ] = None,
    models: Annotated[Path | None, typer.Option(help="A folder of ONNX models, as for serve.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="How many seeds.")] = 10,
    first_seed: Annotated[int, typer.Option(min=0, max=2**31, help="The seeds count up from this.")] = 0,
    repeat: Annotated[Path | None, typer.Option(help="Run an earlier report's settings.json again.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes. [default: one for each core]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The report's folder. [default: a new one in reports/]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a report that is in --out.")] = False,
    no_report: Annotated[
        bool, typer.Option("--no-report", help="Print the result, and write nothing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Compare policies on identical users, and write a report."""
    from cran_sim_agent.evaluation import output, planning
    from cran_sim_agent.evaluation.evaluate import evaluate, show
    from cran_sim_agent.evaluation.plan import MapFile, check_size
    from cran_xapp.sim.random_site import random_site as make_random_site

    chosen_seeds = range(first_seed, first_seed + seeds)
    if repeat:
        _refuse(context, _PLAN, "--repeat, which takes every setting from its file")
        plan = planning.repeated(repeat, policy or [], rsrp_map)
    elif preset is Preset.paper:
        _refuse(context, [*_WORLD, "rsrp_map"], "--preset paper, which has the paper's site and users")
        plan = planning.paper(chosen_scenario("uniform", settings), policy or [], models, chosen_seeds)
    else:
        if random_site:
            _refuse(context, ["site", "rsrp_map"], "--random-site")
        loaded = make_random_site(random_site, first_seed) if random_site else chosen_site(site)
        check_size(loaded)
        hints = chosen_hints(csv, trace, rsrp_map)
        radio = chosen_rsrp_map(rsrp_map, loaded, hints)
        plan = planning.savings(
            loaded,
            chosen_scenario(scenario, settings),
            chosen_trace(trace, loaded, hints),
            policy or [],
            models,
            chosen_seeds,
            scenario_name=scenario,
            random_site_rus=random_site,
            pin_knobs=pin_knobs,
            rsrp_map=rsrp_map and radio and MapFile(path=rsrp_map.absolute(), csv=hints, sha256=radio.sha256),
        )
    if no_report:
        _refuse(context, ["out"], "--no-report")
    else:
        output.check_folder(out, force)
    report = evaluate(plan, workers, trade_offs=not no_report)
    show(report, None if no_report else output.write(report, out), as_json)


def _refuse(context: typer.Context, names: tuple[str, ...] | list[str], beside: str) -> None:
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source and source.name == "COMMANDLINE":
            raise InputError(f"does not go with {beside}; leave one of them out", option.opts[0])
