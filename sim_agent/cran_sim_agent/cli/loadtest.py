"""`cran-sim loadtest`."""

from __future__ import annotations

import json
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cran_sim_agent.cli.world_options import (
    CsvOption,
    RsrpMapOption,
    ScenarioOption,
    SetOption,
    SiteOption,
    TraceOption,
    chosen_world,
)
from cran_xapp.cli.frame import JsonOption
from cran_xapp.cli.options import ForceOption, comma_separated, read_token
from cran_xapp.errors import InputError

if TYPE_CHECKING:
    from cran_sim_agent.loadtest.generator import Load

BUDGET_MS = 10.0
RATE_PER_S = 200.0
MAX_REQUESTS = 10_000_000
MAX_CONNECTIONS = 512


def _number(flag: str, meaning: str, least: float, most: float) -> Any:
    def check(value: float | None) -> float | None:
        if value is not None and not least <= value <= most:  # NaN fails this too
            raise InputError(f"give a number from {least:g} to {most:,}, not {value:g}", flag)
        return value

    return typer.Option(flag, help=meaning, callback=check)


def loadtest(
    url: Annotated[str, typer.Option(envvar="CRAN_SIM_URL", help="The xApp, as in http://127.0.0.1:8080.")],
    policy: Annotated[list[str] | None, typer.Option(help="Repeatable. [default: all on offer]")] = None,
    rate: Annotated[
        float | None,
        _number("--rate", f"Requests a second, open loop. [default: {RATE_PER_S:g}]", 0.01, 10**6),
    ] = None,
    saturate: Annotated[bool, typer.Option("--saturate", help="Send as fast as the xApp answers.")] = False,
    connections: Annotated[
        int | None, _number("--connections", "[default: 16 to saturate, else up to 256]", 1, MAX_CONNECTIONS)
    ] = None,
    duration: Annotated[float, _number("--duration", "Seconds for each policy.", 0.1, 3600)] = 5,
    warm_up: Annotated[float, _number("--warm-up", "Seconds before that, not counted.", 0, 600)] = 0.5,
    timeout: Annotated[float, _number("--timeout", "Seconds until a request is an error.", 0.001, 600)] = 5,
    budget_ms: Annotated[
        float | None,
        _number("--budget-ms", "Exit with 1 if a policy's --percentile is over it.", 0.001, 10**6),
    ] = None,
    percentile: Annotated[float, _number("--percentile", "That must be within --budget-ms.", 1, 100)] = 99,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a plot.")] = None,
    site: SiteOption = None,
    scenario: ScenarioOption = "day",
    settings: SetOption = None,
    trace: TraceOption = None,
    csv: CsvOption = None,
    rsrp_map: RsrpMapOption = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same bodies.")] = 0,
    bodies: Annotated[int, typer.Option(min=2, max=100_000, help="Different bodies for each policy.")] = 288,
    token: Annotated[str | None, typer.Option(envvar="CRAN_SIM_TOKEN", help="Prefer the variable.")] = None,
    token_file: Annotated[
        Path | None, typer.Option(envvar="CRAN_SIM_TOKEN_FILE", help="A file with the token.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(envvar="CRAN_SIM_CA_FILE", help="PEM certificates to trust for HTTPS.")
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Measure an xApp's latency for each policy, at a set rate or at saturation."""
    from dataclasses import asdict

    from cran_sim_agent.evaluation.tables import print_tables
    from cran_sim_agent.loadtest.generator import Load, Target
    from cran_sim_agent.loadtest.results import tables
    from cran_sim_agent.loadtest.run import load_test
    from cran_xapp.field.peer import is_loopback, tls_context
    from cran_xapp.field.xapp_client import XappClient, auth_headers, checked_url
    from cran_xapp.output import new_file

    if saturate and rate:
        raise InputError("give --rate or --saturate, not both")
    if plot and plot.suffix.lower() not in (".html", ".htm"):
        raise InputError("the plot is a web page; give a name that ends in .html", "--plot")
    rate, budget = None if saturate else rate or RATE_PER_S, budget_ms or BUDGET_MS
    if rate and rate * (duration + warm_up) > MAX_REQUESTS:
        raise InputError(f"that is over {MAX_REQUESTS:,} requests; lower --rate or --duration")
    load = Load(rate, connections or (16 if saturate else 256), duration, warm_up, timeout)
    token = read_token(token, token_file)
    policies = comma_separated(policy)
    with (
        XappClient(url, token, ca_file, timeout) as client,
        new_file(plot, force) if plot else nullcontext() as page,
    ):
        remote = not is_loopback(checked_url(url).host)
        target = Target(f"{client.url.rstrip('/')}/decide", auth_headers(token), tls_context(ca_file), remote)
        world = chosen_world(site, scenario, settings, seed, trace, csv, rsrp_map)
        results, runs, heading = [], {}, _heading(client.url, load)
        for result, samples in load_test(client, target, world, policies, bodies, load, budget):
            typer.echo(f"{result.policy}: {result.requests:,} requests", err=True)
            results.append(result)
            if page:
                runs[result.policy] = samples
        if page:
            from cran_sim_agent.loadtest import plot as drawing

            page.write(drawing.page(heading, runs, budget))

    missed = [each.policy for each in results if budget_ms and not each.meets(percentile)]
    if as_json:
        about = {"version": 1, "url": client.url, "mode": "saturation" if saturate else "open_loop"}
        verdict = {
            "budget_ms": budget,
            "percentile": percentile,
            "budget_met": not missed if budget_ms else None,
        }
        typer.echo(
            json.dumps(about | asdict(load) | verdict | {"results": list(map(asdict, results))}, indent=2)
        )
    else:
        print_tables(heading, tables(results, budget))
        for each in results:
            for warning in each.warnings:
                typer.echo(f"warning: {each.policy}: {warning}")
    if missed:
        typer.echo(f"missed the budget of {budget:g} ms at p{percentile:g}: {', '.join(missed)}", err=True)
    if missed or any(each.errors == each.requests for each in results):
        raise typer.Exit(1)


def _heading(url: str, load: Load) -> str:
    mode = f"saturated by {load.connections} connections"
    if load.rate_per_s:
        mode = f"{load.rate_per_s:,g} requests a second, timed from when each was due"
    return f"{url}: {mode}; {load.duration_s:g} s for each policy"
