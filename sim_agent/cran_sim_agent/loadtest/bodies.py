"""Request bodies from the closed loop, so that each has its own loads, configuration and state."""

import random
import time
from itertools import islice

from pydantic_core import to_json

from cran_xapp.sim.loop import Decide, Loop
from cran_xapp.sim.world import World

# A slow xApp gets fewer bodies, not a long wait.
RECORDING_S = 10
FEWEST = 8


def record(
    world: World, policy: str, decide: Decide, count: int, limit_s: float = RECORDING_S
) -> list[bytes]:
    """Shuffled, so that even a short test meets night and day. Each carries its `now`, so none goes stale."""
    loop, deadline_s = Loop(world, policy, decide), None
    bodies = []
    for snapshot in islice(world, count):
        bodies.append(to_json(loop.step(snapshot).request))
        deadline_s = deadline_s or time.monotonic() + limit_s  # the first step may have compiled the kernel
        if len(bodies) >= FEWEST and time.monotonic() > deadline_s:
            break
    random.Random(0).shuffle(bodies)
    return bodies
