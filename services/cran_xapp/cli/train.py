"""`cran-xapp train`."""

import re
import tempfile
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cran_xapp.cli.frame import JsonOption
from cran_xapp.cli.options import key_values, show_notes
from cran_xapp.errors import InputError, listed, quoted

NEEDED = ("torch", "gymnasium", "onnx", "onnxscript")
MAX_GAMMA = 0.99
Algorithm = StrEnum("Algorithm", ["dqn", "ppo", "ddpg", "morl", "all"])
Preset = StrEnum("Preset", ["default", "paper"])


def train(
    algorithm: Annotated[Algorithm, typer.Argument(help="The learner, or all four.")],
    site: Annotated[
        Path | None,
        typer.Option(
            help="Adapt the shipped model to this site: a file, reference or town. "
            "Without it, a model for any site is trained from nothing on generated ones.",
            metavar="FILE",
        ),
    ] = None,
    scenario: Annotated[
        str | None, typer.Option(help="The site's simulated scenario, as in cran-sim. [default: day]")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a scenario setting. Repeatable."),
    ] = None,
    trace: Annotated[
        Path | None, typer.Option(help="The site's load per cell over time, to train on.", metavar="FILE")
    ] = None,
    csv: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="How to read the trace, as in cran-sim. Repeatable."),
    ] = None,
    gamma: Annotated[
        float | None, typer.Option(help="The discount, from 0 to 0.99, if not the learner's.")
    ] = None,
    from_nothing: Annotated[
        bool, typer.Option("--from-nothing", help="With a site, start from random weights.")
    ] = False,
    out: Annotated[Path, typer.Option(help="The folder for the models.", metavar="DIR")] = Path("trained"),
    name: Annotated[
        str | None, typer.Option(help="The name to serve it under, if not the learner's.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.", min=0, max=2**32 - 1)] = 0,
    preset: Annotated[
        Preset, typer.Option(help="paper: the paper's sizes, budgets, observation and 160 actions.")
    ] = Preset.default,
    steps: Annotated[
        int | None, typer.Option(help="Steps of all environments, if not the preset's.", min=1, max=10**8)
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace models that exist.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Train a policy or adapt one to a site, write it as ONNX, and compare it with PCHAC."""
    if missing := [package for package in NEEDED if find_spec(package) is None]:
        raise InputError(
            f"training needs {listed(missing)}; install the train extra: "
            "`pip install 'cran-xapp[train]'`, or `pip install '.[train]'` in a checkout"
        )
    from cran_xapp.control.policies.contract import Levels
    from cran_xapp.control.policies.models import ALGORITHMS, RESERVED_NAMES
    from cran_xapp.ran.site_file import load_site
    from cran_xapp.sim.scenario import make_scenario
    from cran_xapp.sim.trace_file import read_trace

    if name is not None and algorithm == "all":
        raise InputError("names one model; train one learner, or leave it out", "--name")
    if name is not None and (
        name in (*RESERVED_NAMES, "oracle") or not re.fullmatch(r"\w[\w.-]{0,63}", name)
    ):
        raise InputError(f"{quoted(name)} is taken, or not up to 64 letters, digits, -, _ and .", "--name")
    if gamma is not None and not 0 <= gamma <= MAX_GAMMA:
        raise InputError(f"should lie from 0 to {MAX_GAMMA}, not {gamma:g}", "--gamma")
    paper, of_a_world = preset == "paper", {"--scenario": scenario, "--set": assignments, "--trace": trace}
    if paper and (given := [key for key, value in (of_a_world | {"--gamma": gamma}).items() if value]):
        raise InputError("does not go with --preset paper, whose episodes are single snapshots", given[0])
    if csv and not trace:
        raise InputError("says how to read a trace; add --trace FILE, or leave it out", "--csv")
    settings = make_scenario(scenario or "day", key_values(assignments, "--set", "wake_delay_epochs=1"))
    loaded = load_site(site) if site or any(of_a_world.values()) else None
    if loaded and not paper and not loaded.sleep_rule.candidates and max(Levels.of(loaded.limits).sizes) == 1:
        raise InputError(f"there is nothing to learn: {'; '.join(loaded.sleep_rule.describe())}", "--site")
    load = read_trace(trace, loaded, key_values(csv, "--csv", "date_order=dmy")) if trace and loaded else None
    show_notes(load.notes if load else ())
    learners = ALGORITHMS if algorithm == "all" else [algorithm.value]
    paths = {each: out / f"{name or each}.onnx" for each in learners}
    _check_destination(out, list(paths.values()), force)

    from cran_xapp.training.session import Job, run_session

    adapt = loaded is not None and not paper and not from_nothing
    run_session(Job(loaded, settings, load, paper, adapt, seed, steps, gamma), paths, force, as_json)


def _check_destination(folder: Path, paths: list[Path], force: bool) -> None:
    """Before the minutes of training, not after."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}", "--out") from None
    if not force and (taken := [str(path) for path in paths if path.exists()]):
        raise InputError(f"already there: {listed(taken)}; choose another --out, or add --force to replace")
