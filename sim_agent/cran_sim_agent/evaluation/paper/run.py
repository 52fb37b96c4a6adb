"""For each seed: trains the learners, then lets every method decide on the same snapshots."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cran_sim_agent.evaluation.actions import Constant
from cran_sim_agent.evaluation.entrants import load_policies, unguarded
from cran_sim_agent.evaluation.labels import PUBLISHED, SERVED
from cran_sim_agent.evaluation.paper.learners import Learners, require_trainers
from cran_sim_agent.evaluation.paper.measures import measures
from cran_sim_agent.evaluation.paper.printed import MAIN, METHODS, SENSITIVITY, SWEEP, Setting
from cran_sim_agent.evaluation.paper.published import PublishedDdpg, PublishedMorl, PublishedPchac, Simulator
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.seeds import Pool
from cran_sim_agent.evaluation.stats import NORMAL_95, Estimate, estimate
from cran_sim_agent.evaluation.warm_up import warm_up
from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import DecideReply, DecideRequest
from cran_xapp.control.policies import Policy
from cran_xapp.ran.model import Floats
from cran_xapp.sim.loop import Loop, Request
from cran_xapp.sim.scenario import uniform
from cran_xapp.sim.world import Snapshot, World

TWO_FORMS = ("morl", "pchac", "ddpg")
Means = dict[str, Floats]  # by measure, over one seed's snapshots


def published(method: str) -> str:
    """The label of the form that stands against the paper's values."""
    return method + PUBLISHED if method in TWO_FORMS else method


class Played(NamedTuple):
    means: dict[str, Means]  # by label
    actions: Floats  # the mean score and SLA compliance of each action of the grid


@dataclass(frozen=True)
class Results:
    plan: Plan
    played: list[dict[Setting, Played]]

    @property
    def labels(self) -> list[str]:
        return list(self.played[0][MAIN].means)

    def values(self, label: str, measure: str, setting: Setting = MAIN) -> Floats:
        """One row for each seed."""
        return np.array([seed[setting].means[label][measure] for seed in self.played])

    def estimate(self, label: str, measure: str, setting: Setting = MAIN) -> Estimate:
        """With the paper's own interval, 1.96 deviations over the root of the number of seeds."""
        return estimate(self.values(label, measure, setting), NORMAL_95)

    def best_constant(self, setting: Setting) -> tuple[Constant, Floats, Floats]:
        """The best action in hindsight, with its score and SLA compliance for each seed."""
        actions = np.array([seed[setting].actions for seed in self.played])
        best = int(actions[:, 0].mean(axis=0).argmax())
        return Constant(best), actions[:, 0, best], actions[:, 1, best]


def run(plan: Plan, pool: Pool) -> Results:
    require_trainers()
    warm_up(pool)
    return Results(plan, pool.each_seed(lambda seed: _play_seed(plan, seed), "Training and playing"))


def world_of(plan: Plan, seed: int, setting: Setting) -> World:
    site = plan.site.with_settings(latency={"mec_ms": setting.mec_ms, "core_ms": setting.core_ms})
    return World(site, plan.scenario.model_copy(update=uniform(setting.users)), seed)


def _play_seed(plan: Plan, seed: int) -> dict[Setting, Played]:
    learners = Learners(plan.site, seed)
    own = load_policies(plan.site, plan.policies, plan.models)
    guests = {name: own.policies.get(name) for name in own.names if name not in METHODS}
    return {
        setting: _Stage(world_of(plan, seed, setting), seed, learners.at(setting), guests).play()
        for setting in dict.fromkeys((MAIN, *SWEEP, *SENSITIVITY))
    }


class _Stage:
    """As in the paper, a snapshot stands alone: it is measured under the baseline, and decided once."""

    def __init__(
        self, world: World, seed: int, learners: Mapping[str, Policy], guests: Mapping[str, Policy | None]
    ) -> None:
        self._world, self._simulator = world, Simulator(world.network)
        forms: dict[str, Policy | None] = {  # None is built in
            "baseline": None,
            "morl" + PUBLISHED: PublishedMorl(self._simulator, np.random.default_rng(seed)),
            "morl" + SERVED: learners["morl"],
            "pchac" + PUBLISHED: PublishedPchac(self._simulator),
            "pchac" + SERVED: None,
            "dqn": learners["dqn"],
            "ppo": learners["ppo"],
            "ddpg" + PUBLISHED: PublishedDdpg(self._simulator, learners["ddpg"]),
            "ddpg" + SERVED: learners["ddpg"],
            **guests,
        }
        self._names = {
            label: label if policy else label.removesuffix(SERVED) for label, policy in forms.items()
        }
        policies = {label: policy for label, policy in forms.items() if policy}
        self._controller = Controller(world.site, policies, guard=False)
        self._decide = unguarded(self._controller)

    def play(self) -> Played:
        seen: dict[str, list[dict[str, ArrayLike]]] = {label: [] for label in self._names}
        actions = []
        for snapshot in islice(self._world, self._world.epochs):
            self._simulator.links = snapshot.links
            for label, name in self._names.items():
                seen[label].append(self._turn(name, snapshot))
            priced = self._simulator.whole_grid(self._controller.read(self._asked))
            actions.append((priced.score, priced.sla_met))
        return Played({label: _means(each) for label, each in seen.items()}, np.mean(actions, axis=0))

    def _turn(self, name: str, snapshot: Snapshot) -> dict[str, ArrayLike]:
        step = Loop(self._world, name, self._timed).step(snapshot)
        users = self._world.network.user_detail(snapshot.links, step.config)
        return measures(step.outcome, users) | {
            "decision_ms": self._took_ms,
            "asleep": len(step.config.asleep),
        }

    def _timed(self, request: Request) -> DecideReply | None:
        started = time.thread_time()
        reply = self._decide(request)
        self._took_ms = 1000 * (time.thread_time() - started)
        self._asked = DecideRequest(ru_load=request["ru_load"], connected=request["connected"])
        return reply


def _means(snapshots: list[dict[str, ArrayLike]]) -> Means:
    stacked = {measure: np.array([each[measure] for each in snapshots], float) for measure in snapshots[0]}
    means = {measure: mean_of_known(values) for measure, values in stacked.items()}
    # The median, since a busy machine stretches a few decisions by far.
    return means | {"decision_ms": np.median(stacked["decision_ms"])}


def mean_of_known(values: Floats) -> Floats:
    """Along the first axis, skipping NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))
