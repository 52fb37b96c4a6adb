"""A researcher's policy, named as `module:Class` or `file.py:Class`."""

import inspect
import pkgutil
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cran_xapp.control.policies import ProposalError
from cran_xapp.control.situation import Situation
from cran_xapp.errors import InputError, quoted
from cran_xapp.ran.settings import Fraction, Split, TddRatio
from cran_xapp.ran.site import Config, Site

_CONFIG: TypeAdapter[Any] = TypeAdapter(tuple[Split, TddRatio, Fraction, frozenset[int]])


class OwnPolicy:
    """Checks each proposal, since the compiled kernel trusts what it is given."""

    def __init__(self, spec: str, site: Site) -> None:
        self._spec = spec
        with self._blamed("could not be loaded"):
            make = _resolve(spec)
            parameters = inspect.signature(make).parameters
            self._policy = make(site=site) if "site" in parameters else make()
        if not callable(getattr(self._policy, "propose", None)):
            raise InputError(
                f"{spec} needs a method `propose(self, situation)`; see docs/evaluate.md", "--policy"
            )

    def propose(self, situation: Situation) -> Config:
        with self._blamed("failed"):
            proposal = self._policy.propose(situation)
        n_rus = len(situation.site.rus)
        try:
            config = Config(*_CONFIG.validate_python(proposal))
        except ValidationError:
            config = None
        if config is None or not all(0 <= ru < n_rus for ru in config.asleep):
            raise InputError(
                f"{self._spec} proposed {quoted(proposal)}; return a cran_xapp.ran.site.Config with split "
                f'"2" or "7.2", tdd_dl from 0.05 to 0.95, mec_fraction from 0 to 1, '
                f"and asleep as a set of RU positions from 0 to {n_rus - 1}",
                "--policy",
            )
        return config

    @contextmanager
    def _blamed(self, what: str) -> Iterator[None]:
        try:
            with redirect_stdout(sys.stderr):  # stdout may be carrying JSON
                yield
        except ProposalError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [each for each in frames if Path(each.filename).stem == _module_name(self._spec)]
            where = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise InputError(f"{self._spec} {what}: {cause}{where}", "--policy") from None


def _module_name(spec: str) -> str:
    return Path(spec.rpartition(":")[0].removesuffix(".py")).name.rpartition(".")[2]


def _resolve(spec: str) -> Any:
    source, _, name = spec.rpartition(":")
    is_file = source.endswith(".py")
    # As `python` itself would, look beside the file, or in the working folder.
    folder = str(Path(source).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    if not is_file:
        return pkgutil.resolve_name(spec)
    names = runpy.run_path(source)
    if name not in names:
        raise AttributeError(f"{source} defines no {name}")
    return names[name]
