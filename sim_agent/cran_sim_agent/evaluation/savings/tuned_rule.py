"""The vendors' layer rule with no guard, at many pairs of loads. The best, in hindsight, is a yardstick."""

from itertools import islice

import numpy as np

from cran_sim_agent.evaluation.entrants import unguarded
from cran_sim_agent.evaluation.labels import TUNED_RULE
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.savings.hindsight import Hindsight, Trial
from cran_sim_agent.evaluation.seeds import Pool
from cran_xapp.control.controller import Controller
from cran_xapp.control.rule_grid import layer_rule, pair_name, threshold_pairs, thriftiest
from cran_xapp.ran.model import Floats
from cran_xapp.ran.settings import Thresholds
from cran_xapp.sim.loop import Loop

MAX_HARMED_SHARE = 0.005


def tune_rule(plan: Plan, pool: Pool) -> Hindsight:
    pairs = threshold_pairs(plan.site)
    means = np.mean(pool.each_seed(lambda seed: _try(plan, seed, pairs), "Tuning the layer rule"), axis=0)
    trials = [Trial(pair_name(pair), *row) for pair, row in zip(pairs, means.tolist(), strict=True)]
    best = thriftiest(trials, MAX_HARMED_SHARE)
    account = (
        f"The tuned rule is the vendors' layer rule with no guard. Of {len(pairs)} pairs of loads it has "
        f"the one that, in hindsight, saved most with at most {MAX_HARMED_SHARE:.1%} of users "
        f"harmed: {best.name}."
    )
    return Hindsight(
        TUNED_RULE, "layer rule", trials, layer_rule(plan.site, pairs[trials.index(best)]), account
    )


def _try(plan: Plan, seed: int, pairs: list[Thresholds]) -> Floats:
    """A row for each pair, with the numbers of a `Trial`. All pairs share each snapshot."""
    world = plan.world(seed)
    rules = {f"pair {at}": layer_rule(world.site, pair) for at, pair in enumerate(pairs)}
    decide = unguarded(Controller(world.site, rules, guard=False))
    loops = [Loop(world, name, decide) for name in rules]
    sums, users = np.zeros((len(pairs), len(Trial._fields) - 1)), 0
    for snapshot in islice(world, world.epochs):
        users += len(snapshot.users_m)
        for total, loop in zip(sums, loops, strict=True):
            step = loop.step(snapshot)
            outcome, kpis = step.outcome, step.outcome.kpis
            total += (
                outcome.score,
                outcome.sla_met,
                kpis.power_w,
                kpis.p95_latency_ms,
                kpis.harmed_share * step.users,
            )
    return sums / [*[world.epochs] * 4, max(users, 1)]
