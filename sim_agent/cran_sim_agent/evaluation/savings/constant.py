"""Every action of the paper's grid, held for a whole run. The best, in hindsight, is a yardstick."""

from itertools import islice

import numpy as np

from cran_sim_agent.evaluation.actions import Constant, radios
from cran_sim_agent.evaluation.entrants import unguarded
from cran_sim_agent.evaluation.labels import CONSTANT
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.savings.hindsight import Hindsight, Trial
from cran_sim_agent.evaluation.seeds import Pool
from cran_xapp.control.controller import Controller
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Floats
from cran_xapp.ran.score import Kpis
from cran_xapp.ran.site import Config
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.survey import survey


class _FirstChoice:
    """RUs that sleep already count as the least loaded, so the first epoch settles which ones sleep."""

    radios: list[Config]

    def propose(self, situation: Situation) -> Config:
        self.radios = radios(situation)
        return situation.site.baseline_config


def hold_each_action(plan: Plan, pool: Pool) -> Hindsight:
    means = np.mean(pool.each_seed(lambda seed: _hold(plan, seed), "Trying constant actions"), axis=0)
    trials = [Trial(Constant(action).describe(plan.site), *row) for action, row in enumerate(means.tolist())]
    best = max(range(len(trials)), key=lambda action: trials[action].score)
    account = f"The best constant action, chosen in hindsight from the paper's grid, is {trials[best].name}."
    return Hindsight(CONSTANT, "constant action", trials, Constant(best), account)


def _hold(plan: Plan, seed: int) -> Floats:
    """A row for each action, with the numbers of a `Trial`."""
    world, first = plan.world(seed), _FirstChoice()
    controller = Controller(world.site, {"first": first}, guard=False)
    Loop(world, "first", unguarded(controller)).step(next(iter(world)))
    levels = world.site.limits.mec_fractions
    sums, users = np.zeros((len(first.radios) * len(levels), len(Trial._fields) - 1)), 0
    for snapshot in islice(world, world.epochs):
        priced = survey(world.network, snapshot.links, first.radios, levels, snapshot.demand_scale)
        kpis, present = Kpis(*priced.kpis.T), len(snapshot.users_m)
        sums += np.column_stack(
            [priced.score, priced.sla_met, kpis.power_w, kpis.p95_latency_ms, kpis.harmed_share * present]
        )
        users += present
    return sums / [*[world.epochs] * 4, max(users, 1)]
