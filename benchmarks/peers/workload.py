"""The requests and sites of a run, from the simulator's closed loop."""

import json
from pathlib import Path

from pydantic_core import to_json

from cran_sim_agent.loadtest.bodies import record
from cran_xapp.control.catalog import Catalog
from cran_xapp.control.messages import Configuration, DecideRequest, parse
from cran_xapp.control.policies.models import load_model
from cran_xapp.control.reply import named
from cran_xapp.ran.site import Site
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World

# A peer cannot build the per-cell features, so the bare servers, ours too, run this format 1 network.
MODELS = Path(__file__).resolve().parents[2] / "tests/data/format-1"
MODEL = MODELS / "dqn.onnx"
BATCH = 256


def closed_loop(site: Site, policy: str, guard: bool, count: int, seed: int) -> list[bytes]:
    controller = Catalog([site], None if guard else MODELS, guard).controller(None)
    world = World(site, make_scenario("day"), seed)
    return record(
        world, policy, lambda body: controller.decide(parse(DecideRequest, to_json(body))), count, 600
    )


def batches(bodies: list[bytes]) -> list[bytes]:
    starts = range(0, len(bodies) - BATCH + 1, 16)
    return [b'{"requests":[%b]}' % b",".join(bodies[start : start + BATCH]) for start in starts]


def write_spec(path: Path) -> None:
    """What a peer needs beside the model: how to encode a request, and what each action means."""
    site = reference_site()
    contract = load_model(MODEL, [site]).policies[site.name].contract
    spec = {
        "model": str(MODEL),
        "ru_ids": site.ru_ids,
        "max_users": contract.encoder.max_users,
        "configs": [named(site, contract.grid.config(action)) for action in range(contract.grid.size)],
    }
    path.write_text(json.dumps(spec))


def bare_decisions(bodies: list[bytes]) -> list[Configuration]:
    controller = Catalog([reference_site()], MODELS, guard=False).controller(None)
    return [controller.decide(parse(DecideRequest, body))["config"] for body in bodies]
