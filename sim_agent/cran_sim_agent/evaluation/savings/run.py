"""Plays every seed in closed loop."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cran_sim_agent.evaluation.entrants import entrants
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.seeds import for_each_seed
from cran_xapp.ran.model import Floats
from cran_xapp.sim.measure import Summary, play, summarise


@dataclass(frozen=True)
class Results:
    plan: Plan
    by_seed: list[dict[str, Summary]]

    @property
    def labels(self) -> list[str]:
        return list(self.by_seed[0])

    def values(self, label: str, measure: str) -> Floats:
        """One field of `Summary`, for each seed."""
        return np.array([getattr(seed[label], measure) for seed in self.by_seed], float)

    def gain(self, label: str, measure: str, over: str = "baseline") -> Floats:
        return self.values(label, measure) - self.values(over, measure)


def run(plan: Plan, workers: int | None) -> Results:
    entrants(plan.site_for(plan.seeds[0]), plan.policies)  # a wrong name fails before any work
    return Results(plan, for_each_seed(partial(_play_seed, plan), plan.seeds, workers, "Playing seeds"))


def _play_seed(plan: Plan, seed: int) -> dict[str, Summary]:
    world = plan.world(seed)
    rows = play(world, entrants(world.site, plan.policies))
    return {label: summarise([rows], label) for label in rows}
