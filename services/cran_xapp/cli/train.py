"""`cran-xapp train`."""

import re
import tempfile
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cran_xapp.cli.frame import JsonOption
from cran_xapp.errors import InputError, listed, quoted

NEEDED = ("torch", "gymnasium", "onnx", "onnxscript")
Algorithm = StrEnum("Algorithm", ["dqn", "ppo", "ddpg", "morl", "all"])
Preset = StrEnum("Preset", ["default", "paper"])


def train(
    algorithm: Annotated[Algorithm, typer.Argument(help="The learner, or all four.")],
    site: Annotated[
        Path | None, typer.Option(help="A site file. Without it, the reference site.", metavar="FILE")
    ] = None,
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
    """Train a policy for a site, write it as ONNX, and compare it with PCHAC."""
    if missing := [package for package in NEEDED if find_spec(package) is None]:
        raise InputError(
            f"training needs {listed(missing)}; install the train extra: "
            "`pip install 'cran-xapp[train]'`, or `pip install '.[train]'` in a checkout"
        )
    from cran_xapp.control.policies.models import ALGORITHMS, RESERVED_NAMES
    from cran_xapp.ran.site_file import load_site

    if name is not None and algorithm == "all":
        raise InputError("names one model; train one learner, or leave it out", "--name")
    if name is not None and (
        name in (*RESERVED_NAMES, "oracle") or not re.fullmatch(r"\w[\w.-]{0,63}", name)
    ):
        raise InputError(f"{quoted(name)} is taken, or not up to 64 letters, digits, -, _ and .", "--name")
    loaded = load_site(site)
    learners = ALGORITHMS if algorithm == "all" else [algorithm.value]
    paths = {each: out / f"{name or each}.onnx" for each in learners}
    _check_destination(out, list(paths.values()), force)

    from cran_xapp.training.session import run_session

    run_session(loaded, paths, seed, "paper" if preset == "paper" else "default", steps, force, as_json)


def _check_destination(folder: Path, paths: list[Path], force: bool) -> None:
    """Before the minutes of training, not after."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}", "--out") from None
    if not force and (taken := [str(path) for path in paths if path.exists()]):
        raise InputError(f"already there: {listed(taken)}; choose another --out, or add --force to replace")
