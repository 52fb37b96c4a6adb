"""Who takes part: built-in policies, models, and a researcher's own."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cran_sim_agent.evaluation.labels import YARDSTICKS, policy_of
from cran_sim_agent.evaluation.own_policy import OwnPolicy
from cran_sim_agent.evaluation.plan import is_code, is_model_file
from cran_xapp.cli.options import show_notes
from cran_xapp.control.bounds import nearest
from cran_xapp.control.controller import BUILT_IN, Controller
from cran_xapp.control.messages import DecideReply
from cran_xapp.control.policies import Policy
from cran_xapp.control.policies.models import ALGORITHMS, RESERVED_NAMES, ModelFile, load_model, load_models
from cran_xapp.errors import InputError, quoted, suggest
from cran_xapp.ran.site import Site
from cran_xapp.sim.loop import Decide, Request
from cran_xapp.sim.measure import in_process


class Entrants(NamedTuple):
    names: list[str]
    policies: dict[str, Policy]  # those that a controller does not have built in


def default_policies(site: Site, folder: Path | None) -> list[str]:
    """The models that fit the site. The user hears of those that do not."""
    models = load_models([site], folder)
    fitting = [model.name for model in models if model.policies]
    show_notes(model.refusal(site) for model in models if not model.policies and not model.shipped)
    return sorted(fitting, key=lambda name: (*ALGORITHMS, name).index(name))


def load_policies(site: Site, specs: Sequence[str], folder: Path | None) -> Entrants:
    specs = [spec for spec in specs if spec not in YARDSTICKS]
    names = _names(specs)
    named = [spec for spec in specs if spec not in BUILT_IN and not is_code(spec) and not is_model_file(spec)]
    models = {model.name: model for model in load_models([site], folder)} if named or folder else {}
    policies: dict[str, Policy] = {}
    for name, spec in zip(names, specs, strict=True):
        if is_code(spec):
            policies[name] = OwnPolicy(spec, site)
        elif is_model_file(spec):
            if not os.access(spec, os.R_OK):
                raise InputError(f"cannot read {quoted(spec)}; check the path", "--policy")
            policies[name] = _fitted(load_model(Path(spec), [site]), site)
        elif spec in models:
            policies[name] = _fitted(models[spec], site)
        elif spec not in BUILT_IN:
            known = suggest(spec, [*BUILT_IN, *models])
            raise InputError(
                f"there is no policy {quoted(spec)}; {known}, FILE.onnx or module:Class", "--policy"
            )
    return Entrants(names, policies)


def _names(specs: Sequence[str]) -> list[str]:
    """A class or file goes by its bare name, unless that could be taken for another policy."""
    bare = [
        spec.rpartition(":")[2] if is_code(spec) else Path(spec).stem if is_model_file(spec) else spec
        for spec in specs
    ]
    taken = {*RESERVED_NAMES, *YARDSTICKS, *ALGORITHMS}
    return [
        spec if name in taken or bare.count(name) > 1 or policy_of(name) != name else name
        for name, spec in zip(bare, specs, strict=True)
    ]


def _fitted(model: ModelFile, site: Site) -> Policy:
    if site.name not in model.policies:
        raise InputError(model.refusal(site), "--policy")
    return model.policies[site.name]


def unguarded(controller: Controller) -> Decide:
    """Even with no guard, a network has only the knob values that its site file lists."""
    decide, limits = in_process(controller), controller.site.limits

    def within_knobs(request: Request) -> DecideReply | None:
        if reply := decide(request):
            config = reply["config"]
            config["split"] = config["split"] if config["split"] in limits.splits else limits.splits[0]
            config["tdd_dl"] = nearest(limits.tdd_dl, config["tdd_dl"])
            config["mec_fraction"] = nearest(limits.mec_fractions, config["mec_fraction"])
        return reply

    return within_knobs
