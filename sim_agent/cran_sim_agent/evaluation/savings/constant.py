"""Every action of the paper's grid, held for a whole run. The best, in hindsight, is a yardstick."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from cran_sim_agent.evaluation.actions import Constant, radios
from cran_sim_agent.evaluation.entrants import unguarded
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.seeds import Pool
from cran_xapp.control.controller import Controller
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Floats
from cran_xapp.ran.score import Kpis
from cran_xapp.ran.site import Config
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.survey import survey


class Held(NamedTuple):
    """One action's means over all epochs and seeds."""

    constant: Constant
    score: float
    sla_met: float
    kpis: Kpis


class _FirstChoice:
    """RUs that sleep already count as the least loaded, so the first epoch settles which ones sleep."""

    radios: list[Config]

    def propose(self, situation: Situation) -> Config:
        self.radios = radios(situation)
        return situation.site.baseline_config


def hold_each_action(plan: Plan, pool: Pool) -> list[Held]:
    means = np.mean(pool.each_seed(lambda seed: _hold(plan, seed), "Trying constant actions"), axis=0)
    return [
        Held(Constant(action), row[0], row[1], Kpis(*row[2:])) for action, row in enumerate(means.tolist())
    ]


def _hold(plan: Plan, seed: int) -> Floats:
    world, first = plan.world(seed), _FirstChoice()
    controller = Controller(world.site, {"first": first}, guard=False)
    Loop(world, "first", unguarded(controller)).step(next(iter(world)))
    levels = world.site.limits.mec_fractions
    surveys = (
        survey(world.network, snapshot.links, first.radios, levels, snapshot.demand_scale)
        for snapshot in islice(world, world.epochs)
    )
    return np.asarray(sum(np.column_stack([s.score, s.sla_met, s.kpis]) for s in surveys) / world.epochs)
