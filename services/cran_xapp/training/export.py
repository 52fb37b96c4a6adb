"""Writes a torch module as a model file that the service loads."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import torch

from cran_xapp.control.policies.contract import Contract
from cran_xapp.output import new_file

OUTPUT_NAMES = ("action", "scores", "proposal")


def to_onnx(network: torch.nn.Module, contract: Contract, training: Mapping[str, Any] | None = None) -> bytes:
    """The module takes a batch of unscaled observations. Its first output is actions, or their scores."""
    # From an example batch of 1, the exporter would fix the size.
    example = torch.zeros(3, len(contract.encoder.names))
    outputs = network.eval()(example)
    # The exporter warns about its own internals, and about packages that no policy needs.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["observation"],
            output_names=OUTPUT_NAMES[: len(outputs) if isinstance(outputs, tuple) else 1],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            external_data=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # These hold stack traces, with the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    onnx.helper.set_model_props(model, contract.metadata(training))
    return bytes(model.SerializeToString())


def save_model(
    network: torch.nn.Module,
    contract: Contract,
    path: Path | str,
    training: Mapping[str, Any] | None = None,
    force: bool = True,
) -> None:
    """Replaces `path` in one step, so a service that starts meanwhile never reads half a model."""
    content, path = to_onnx(network, contract, training), Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with new_file(path, force) as file:
        file.buffer.write(content)
