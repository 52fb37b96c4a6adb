"""One policy after another: record its bodies, then send them."""

import gc
from collections.abc import Iterator, Sequence
from functools import partial

from cran_sim_agent.live.offer import policies_to_play
from cran_sim_agent.loadtest.bodies import record
from cran_sim_agent.loadtest.generator import Load, Samples, Target, generate
from cran_sim_agent.loadtest.results import Result, summarise
from cran_xapp.control.messages import DecideReply
from cran_xapp.field.peer import UnavailableError
from cran_xapp.field.xapp_client import XappClient
from cran_xapp.sim.loop import Request
from cran_xapp.sim.world import World


def load_test(
    client: XappClient,
    target: Target,
    world: World,
    policies: Sequence[str],
    body_count: int,
    load: Load,
    budget_ms: float,
) -> Iterator[tuple[Result, Samples]]:
    for policy in dict.fromkeys(policies_to_play(client, world.site, policies)):
        bodies = record(world, policy, partial(_reply_or_none, client), body_count)
        # A full collection of the simulator's objects would pause the generator for tens of milliseconds.
        gc.freeze()
        samples = generate(target, bodies, load, budget_ms)
        yield summarise(policy, bodies, load, samples), samples


def _reply_or_none(client: XappClient, request: Request) -> DecideReply | None:
    """An xApp that fails now and then is worth measuring."""
    try:
        return client.decide(request)
    except UnavailableError:
        return None
