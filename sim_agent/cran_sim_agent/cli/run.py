"""`cran-sim run` and `cran-sim demo`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from cran_xapp.cli.options import comma_separated, seconds_check

if TYPE_CHECKING:
    from cran_xapp.field.stop import Stop
    from cran_xapp.field.xapp_client import XappClient

MAX_EPOCHS = 10**9
DEMO_S, DEMO_INTERVAL_S, DEMO_TIMEOUT_S = 58, 0.6, 30


def option(flag: str, meaning: str, **more: Any) -> Any:
    return typer.Option(flag, envvar=f"CRAN_SIM_{flag[2:].replace('-', '_').upper()}", help=meaning, **more)


def seconds(flag: str, meaning: str, least: float = 0) -> Any:
    return option(flag, meaning, metavar="SECONDS", callback=seconds_check(flag, least))


def _epochs(default: str) -> Any:
    return option("--epochs", f"0 for no end. [default: {default}]", min=0, max=MAX_EPOCHS, metavar="N")


PolicyOption = Annotated[
    list[str] | None,
    option(
        "--policy", "One to play beside the baseline. Repeatable. [default: all on offer]", metavar="NAME"
    ),
]
SeedOption = Annotated[int, option("--seed", "The same seed gives the same users.", min=0, metavar="N")]
HostOption = Annotated[str, option("--host", "Where the page and /metrics listen. They ask for no token.")]
PortOption = Annotated[
    int | None,
    option("--port", "Their port. [default: 8090, or a free one]", min=0, max=65535, metavar="N"),
]
HoldOption = Annotated[bool, option("--hold", "Keep the page and /metrics up after the last epoch.")]
JsonOption = Annotated[bool, option("--json", "Print the result as JSON.")]


def run_agent(
    url: Annotated[str, option("--url", "The xApp's address, as in http://127.0.0.1:8080.")],
    site: SiteOption = None,
    policy: PolicyOption = None,
    scenario: ScenarioOption = "day",
    settings: SetOption = None,
    trace: TraceOption = None,
    csv: CsvOption = None,
    rsrp_map: RsrpMapOption = None,
    seed: SeedOption = 0,
    epochs: Annotated[int | None, _epochs("no end, or a trace once")] = None,
    interval: Annotated[float, seconds("--interval", "Real time for each epoch. 0 is unpaced.")] = 1,
    timeout: Annotated[float, seconds("--timeout", "A later reply counts as none.", least=0.001)] = 2,
    wait: Annotated[float, seconds("--wait", "For an xApp that is down, before starting without it.")] = 10,
    token: Annotated[str | None, option("--token", "The xApp's bearer token. Prefer the variable.")] = None,
    token_file: Annotated[Path | None, option("--token-file", "A file with the token.")] = None,
    ca_file: Annotated[Path | None, option("--ca-file", "PEM certificates to trust for HTTPS.")] = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = None,
    hold: HoldOption = False,
    as_json: JsonOption = False,
) -> None:
    """Drive a running xApp with a simulated network, and export the true KPIs."""
    from cran_sim_agent.live.run import Plan, Run
    from cran_xapp.cli.options import key_values, read_token
    from cran_xapp.field.xapp_client import XappClient

    client = XappClient(url, read_token(token, token_file), ca_file, timeout)
    world = chosen_world(site, scenario, settings, seed, trace, csv, rsrp_map)
    if epochs is None and (trace or "epochs" in key_values(settings, "--set", "epochs=96")):
        epochs = world.epochs

    @contextmanager
    def connect(_: Stop) -> Iterator[tuple[XappClient, Callable[[], None]]]:
        with client:
            yield client, lambda: None

    plan = Plan(
        world,
        scenario,
        seed,
        comma_separated(policy),
        epochs or None,
        interval,
        wait,
        host,
        port,
        hold,
        as_json,
    )
    raise typer.Exit(Run(plan).play(connect))


def demo(
    site: SiteOption = None,
    models: Annotated[Path | None, option("--models", "A folder of ONNX policies.", metavar="DIR")] = None,
    policy: PolicyOption = None,
    scenario: ScenarioOption = "day",
    settings: SetOption = None,
    trace: TraceOption = None,
    csv: CsvOption = None,
    rsrp_map: RsrpMapOption = None,
    seed: SeedOption = 0,
    epochs: Annotated[int | None, _epochs("the scenario's, 96 for a day")] = None,
    interval: Annotated[
        float | None, seconds("--interval", "Real time for each epoch. 0 is unpaced. [default: up to 0.6]")
    ] = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = None,
    hold: HoldOption = False,
    as_json: JsonOption = False,
) -> None:
    """Start an xApp and an agent, and play a simulated day in about a minute."""
    from cran_sim_agent.live.own_xapp import own_xapp
    from cran_sim_agent.live.run import POLL_S, Plan, Run
    from cran_xapp.field.xapp_client import XappClient

    world = chosen_world(site, scenario, settings, seed, trace, csv, rsrp_map)
    epochs = world.epochs if epochs is None else epochs
    if interval is None:
        interval = min(DEMO_INTERVAL_S, DEMO_S / world.epochs)
    options = [f"{flag}={path}" for flag, path in (("--site", site), ("--models", models)) if path]

    @contextmanager
    def connect(stop: Stop) -> Iterator[tuple[XappClient, Callable[[], None]]]:
        with own_xapp(options) as xapp:
            while not (url := xapp.url()):
                if stop.wait(POLL_S):
                    raise typer.Exit(stop.exit_status)
            with XappClient(url, timeout_s=DEMO_TIMEOUT_S) as client:
                yield client, xapp.check

    plan = Plan(
        world,
        scenario,
        seed,
        comma_separated(policy),
        epochs or None,
        interval,
        60,
        host,
        port,
        hold,
        as_json,
    )
    raise typer.Exit(Run(plan).play(connect))
