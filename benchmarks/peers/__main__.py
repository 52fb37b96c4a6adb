"""Run from the repository's root. Needs Linux, two cores, wrk, and the environment of `make test`."""

import json
import os
import platform
import shutil
import signal
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from cran_sim_agent.evaluation.tables import Column, Table, print_tables
from cran_xapp.cli.frame import JsonOption, run
from cran_xapp.cli.options import comma_separated
from cran_xapp.errors import InputError, quoted, suggest

from .environments import PACKAGES
from .session import Session
from .targets import ROWS, TARGETS, judge

FIGURES = (
    Column("decisions_per_s", "Decisions/s", ",.0f"),
    Column("p50_us", "p50 µs", ",.0f"),
    Column("p99_us", "p99 µs", ",.0f"),
    Column("busy_p50_us", "Busy p50 µs", ",.0f"),
    Column("busy_p99_us", "Busy p99 µs", ",.0f"),
    Column("memory_mb", "Memory MB", ",.0f"),
    Column("ready_s", "Ready s", ".2f"),
)
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def main(
    only: Annotated[
        list[str] | None, typer.Option(metavar="ROW", help=f"Repeatable: {', '.join(ROWS)}.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Each figure is the median of these.")] = 5,
    seconds: Annotated[int, typer.Option(min=1, help="Of each run of wrk.")] = 3,
    quick: Annotated[bool, typer.Option("--quick", help="One round of one second.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Of the requests and the large sites.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Compare cran-xapp with other model servers, each on one core. Exits with 1 if a target is missed."""
    rows = comma_separated(only) or ROWS
    for row in rows:
        if row not in ROWS:
            raise InputError(f"there is no row {quoted(row)}; {suggest(row, ROWS)}", "--only")
    if (
        not (shutil.which("wrk") and shutil.which("taskset"))
        or len(cores := sorted(os.sched_getaffinity(0))) < 2
    ):
        raise InputError("this needs Linux, two cores, and wrk and taskset on PATH")
    # The last core and the first, since neighbours may be two threads of one.
    server_core, own_core = cores[-1], cores[0]
    os.sched_setaffinity(0, {own_core})
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    rounds, seconds = (1, 1) if quick else (rounds, seconds)
    targets = [target for target in TARGETS if target.row in rows]
    versions = {name: version(name) for name in ("cran-xapp", "numpy", "onnxruntime", "fastapi")}
    with (
        TemporaryDirectory() as folder,
        Session(Path(folder), (server_core, own_core), versions, seed) as session,
    ):
        by_round = session.measure(targets, rounds, seconds)
    figures = {
        name: {key: median(values) for key, values in found.items()} for name, found in by_round.items()
    }
    verdicts = [judge(target, figures) for target in targets]
    if as_json:
        about = {"version": 1, "cpu": _cpu(), "python": platform.python_version(), "packages": versions}
        method = {"peers": PACKAGES, "rounds": rounds, "seconds": seconds, "seed": seed}
        print(
            json.dumps(
                about | method | {"targets": verdicts, "figures": figures, "by_round": by_round}, indent=2
            )
        )
    else:
        print_tables(f"{_cpu()}; medians of {rounds} x {seconds} s.", _tables(figures, verdicts))
    raise typer.Exit(0 if all(verdict["met"] for verdict in verdicts) else 1)


def _cpu() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
    )


def _tables(figures: dict[str, dict[str, float]], verdicts: list[dict]) -> list[Table]:
    measured = [[name, *(found.get(column.key) for column in FIGURES)] for name, found in figures.items()]
    specs = {"ours": ",.1f", "theirs": ",.1f", "ratio": ".2f"}
    columns = [Column(key, key.capitalize(), specs.get(key, "")) for key in verdicts[0]]
    judged = [
        list((verdict | {"met": "met" if verdict["met"] else "missed"}).values()) for verdict in verdicts
    ]
    title = "Measured: p50 and p99 at one connection, and busy while the throughput was taken"
    return [
        Table("figures", title, [Column("server", "Server"), *FIGURES], measured),
        Table("targets", "Targets: ours over the best peer's", columns, judged),
    ]


run(app)
