"""Loads ONNX files, and matches them to sites."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cran_xapp.control.controller import BUILT_IN, GUARD
from cran_xapp.control.policies import ProposalError
from cran_xapp.control.policies.cell_policy import CellPolicy
from cran_xapp.control.policies.contract import (
    CellContract,
    CellMetadata,
    Contract,
    Metadata,
    ModelError,
    read_metadata,
)
from cran_xapp.control.policies.learned import LearnedPolicy
from cran_xapp.errors import InputError, listed
from cran_xapp.ran.model import Singles
from cran_xapp.ran.site import Site

ALGORITHMS = ("dqn", "ppo", "ddpg", "morl")
RESERVED_NAMES = (*BUILT_IN, GUARD)
MAX_MODEL_BYTES = 256_000_000

ModelPolicy = CellPolicy | LearnedPolicy


class Graph:
    """An ONNX graph on one thread. Weights that it keeps in other files are read from its own folder."""

    def __init__(self, path: Path) -> None:
        # onnxruntime's Linux wheel reports usage unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised too, and reported once
        try:
            self.session = onnxruntime.InferenceSession(
                path, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # its errors share no narrower base
            raise ModelError(f"is corrupt, or lacks its file of weights ({_brief(error)})") from None
        self._inputs = [each.name for each in self.session.get_inputs()]
        self._outputs = self.session.get_outputs()[: len(self._inputs)]
        self._output_names = [each.name for each in self._outputs]
        # The public `run` repeats checks that the runtime makes anyway, at a fifth of the whole cost.
        self._run = getattr(self.session, "_sess", self.session).run

    def __call__(self, *inputs: Singles) -> list[NDArray[Any]]:
        """Its first outputs, one for each input."""
        try:
            outputs: list[NDArray[Any]] = self._run(
                self._output_names, dict(zip(self._inputs, inputs, strict=True)), None
            )
        except Exception as error:
            raise ProposalError(f"failed to run ({_brief(error)})") from None
        return outputs

    def first_output(self, observations: Singles) -> NDArray[Any]:
        return self(observations)[0]

    def check(self, contract: Contract) -> None:
        """Refuses a graph that does not take a batch of observations to a batch of actions or scores."""
        if len(self._inputs) != 1 or not self._outputs or not self._outputs[0].type.startswith(_NUMBERS):
            raise ModelError("needs one input, and a tensor of numbers as its first output")
        width, n_actions = len(contract.encoder.names), contract.grid.size
        for count in (1, 3):
            try:
                shape = self.first_output(np.zeros((count, width), np.float32)).shape
            except ProposalError as error:
                raise ModelError(f"must take float32 [any batch size, {width}], but {error}") from None
            if shape not in ((count,), (count, 1), (count, n_actions)):
                raise ModelError(
                    f"must return [batch] actions or [batch, {n_actions}] scores, "
                    f"but returned {list(shape)} for a batch of {count}"
                )

    def check_cells(self, contract: CellContract) -> None:
        """Refuses a graph that does not take any number of cells and sites to their scores."""
        if len(self._inputs) != 2 or [each.type for each in self._outputs] != ["tensor(float)"] * 2:
            raise ModelError("needs two inputs and two float32 outputs: for the cells, then for the sites")
        (cell_width, site_width), n_levels = contract.widths, sum(contract.levels.sizes)
        for cells, sites in ((1, 1), (6, 2)):
            try:
                outputs = self(np.zeros((cells, cell_width), "f4"), np.zeros((sites, site_width), "f4"))
            except ProposalError as error:
                wanted = f"[any number of cells, {cell_width}] and [any number of sites, {site_width}]"
                raise ModelError(f"must take float32 {wanted}, but {error}") from None
            if (shapes := [list(each.shape) for each in outputs]) != [[cells], [sites, n_levels]]:
                raise ModelError(
                    f"must return [cells] and [sites, {n_levels}], "
                    f"but returned {shapes[0]} and {shapes[1]} for {cells} and {sites}"
                )


_NUMBERS = ("tensor(float", "tensor(double", "tensor(int", "tensor(uint")


def _brief(error: Exception) -> str:
    return " ".join(str(error).rpartition(" : ")[2].split())[:200].rstrip(".")


@dataclass
class ModelFile:
    """What became of one file."""

    name: str
    shipped: bool
    policies: dict[str, ModelPolicy] = field(default_factory=dict)  # by site
    fingerprint: str | None = None
    training: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None  # why it serves no site

    def refusal(self, site: Site) -> str:
        """For someone who asks for it on a site that it does not serve."""
        fault = self.fault or f"does not fit site {site.name}: {_OTHER_SITE}"
        algorithm = self.training.get("algorithm", self.name)
        command = f"cran-xapp train {algorithm if algorithm in ALGORITHMS else 'dqn'} --site FILE --out DIR"
        return f"the model {self.name} {fault}; train one with `{command}` and serve it with `--models DIR`"


_OTHER_SITE = "it was trained for other RU ids, positions or allowed knob values"


def shipped_dir() -> Path:
    """Inside the package when it was installed from a wheel, else the checkout's."""
    package = Path(__file__).parents[2]
    return package / "_models" if (package / "_models").is_dir() else package.parents[1] / "models"


def load_models(sites: Sequence[Site], folder: Path | None = None) -> list[ModelFile]:
    """The shipped models, then those in `folder`, which take their place by name."""
    own = [load_model(path, sites) for path in _model_paths(folder)] if folder else []
    # A broken file is reported. Serving the shipped model under its name would hide that.
    broken = {model.name for model in own if model.fault}
    paths = sorted(shipped_dir().glob("*.onnx"))
    shipped = [load_model(path, sites, shipped=True) for path in paths if path.stem not in broken]
    for model in shipped:
        for site in (site for each in own if each.name == model.name for site in each.policies):
            model.policies.pop(site, None)
    names = {model.name for model in own}
    return [model for model in shipped if model.policies or model.name not in names] + own


def _model_paths(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"cannot read the models folder {folder}: {error.strerror}") from None
    return [path for path in paths if path.suffix.lower() == ".onnx" and not path.name.startswith(".")]


def load_model(path: Path, sites: Sequence[Site], shipped: bool = False) -> ModelFile:
    model = ModelFile(path.stem if path.stem.isprintable() else ascii(path.stem), shipped)
    try:
        if model.name in RESERVED_NAMES:
            raise ModelError("has the name of a built-in policy, so its file needs another")
        _check_file(path)
        graph = Graph(path)
        metadata = read_metadata(graph.session.get_modelmeta().custom_metadata_map)
        model.fingerprint, model.training = metadata.fingerprint, metadata.training
        model.policies = _policies(graph, metadata, sites)
    except ModelError as error:
        model.fault = str(error)
    except UnicodeError:
        model.fault = "is corrupt (a name in it is not text)"
    return model


def _policies(
    graph: Graph, metadata: Metadata | CellMetadata, sites: Sequence[Site]
) -> dict[str, ModelPolicy]:
    if isinstance(metadata, CellMetadata):
        graph.check_cells(any_site := metadata.contract())
        return {site.name: CellPolicy(any_site, site, graph) for site in sites}
    contracts = [contract for site in sites if (contract := metadata.contract(site))]
    if not contracts:
        raise ModelError(f"fits no site here ({listed(site.name for site in sites)}): {_OTHER_SITE}")
    graph.check(contracts[0])
    return {contract.site.name: LearnedPolicy(contract, graph.first_output) for contract in contracts}


def _check_file(path: Path) -> None:
    try:
        if not path.is_file():
            raise ModelError("is not a file")
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f"is larger than the limit of {MAX_MODEL_BYTES:,} bytes")
        path.open("rb").close()
    except OSError as error:
        raise ModelError(f"cannot be read ({error.strerror})") from None
