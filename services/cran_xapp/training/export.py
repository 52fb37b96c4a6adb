"""Writes a torch module as a model file that the service loads."""

import contextlib
import io
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import onnx
import torch
from onnx import numpy_helper

from cran_xapp.control.policies.contract import CellContract, Contract
from cran_xapp.errors import InputError
from cran_xapp.output import new_file

# A per-cell model also stores its module's weights under this prefix, critics too, so that it can learn on.
STORED = "stored."

AnyContract = Contract | CellContract


def to_onnx(
    network: torch.nn.Module, contract: AnyContract, training: Mapping[str, Any] | None = None
) -> bytes:
    """docs/training.md says what the module takes and gives, for each kind of contract."""
    if type(network).__module__.startswith("stable_baselines3."):
        raise InputError("this policy samples its actions; save it with cran_xapp.training.sb3.save_policy")
    if isinstance(contract, CellContract):
        widths, output_names = dict(zip(("cells", "sites"), contract.widths, strict=True)), ["sleep", "knobs"]
    else:
        widths, output_names = {"observation": len(contract.encoder.names)}, ["action", "scores"]
    # From an example batch of 1, the exporter would fix the size.
    examples = tuple(torch.zeros(3 + at, width) for at, width in enumerate(widths.values()))
    # The exporter warns about its own internals, and prints the whole graph when it fails.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            outputs = network.eval()(*examples)
            program = torch.onnx.export(
                network,
                examples,
                input_names=list(widths),
                output_names=output_names[: len(outputs) if isinstance(outputs, tuple) else 1],
                dynamic_shapes=tuple({0: torch.export.Dim(f"n_{name}")} for name in widths),
                external_data=False,
                verbose=False,
            )
    except (RuntimeError, TypeError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        shapes = " and ".join(f"[any number, {width}]" for width in widths.values())
        raise InputError(f"cannot export the module for inputs of {shapes}: {cause}") from None
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # These hold stack traces, with the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    if isinstance(contract, CellContract):
        weights = network.state_dict().items()
        graph.initializer.extend(numpy_helper.from_array(own.numpy(), STORED + name) for name, own in weights)
    onnx.helper.set_model_props(model, contract.metadata(training))
    return bytes(model.SerializeToString())


def stored_weights(path: Path) -> dict[str, torch.Tensor]:
    return {
        each.name.removeprefix(STORED): torch.tensor(numpy_helper.to_array(each))
        for each in onnx.load(path).graph.initializer
        if each.name.startswith(STORED)
    }


def save_model(
    network: torch.nn.Module,
    contract: AnyContract | gymnasium.Env[Any, Any] | gymnasium.vector.VectorEnv[Any, Any, Any],
    path: Path | str,
    training: Mapping[str, Any] | None = None,
    force: bool = True,
) -> None:
    """`contract` may be the environment that has it, however wrapped.

    It replaces `path` in one step, so a service that starts meanwhile never reads half a model.
    """
    own = contract if isinstance(contract, AnyContract) else contract.unwrapped.contract  # type: ignore[union-attr]
    content, path = to_onnx(network, own, training), Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with new_file(path, force) as file:
        file.buffer.write(content)
