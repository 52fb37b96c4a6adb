"""Plays every seed in closed loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cran_sim_agent.evaluation.entrants import load_policies, unguarded
from cran_sim_agent.evaluation.labels import NO_GUARD
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.savings.constant import hold_each_action
from cran_sim_agent.evaluation.savings.hindsight import Hindsight
from cran_sim_agent.evaluation.savings.tuned_rule import tune_rule
from cran_sim_agent.evaluation.seeds import Pool
from cran_sim_agent.evaluation.warm_up import warm_up
from cran_sim_agent.relevance import counts_latency
from cran_xapp.control.controller import Controller
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site
from cran_xapp.sim.loop import Decide
from cran_xapp.sim.measure import Player, Row, Summary, in_process, play, summarise

MAX_TIMELINE_POINTS = 400
# PCHAC is also played with these `weights`, to trace how far it can trade latency for energy.
OTHER_WEIGHTS = {
    "pchac, latency only": {"latency": 1.0},
    "pchac, latency 1 : energy 1": {"latency": 1.0, "energy": 1.0},
    "pchac, latency 1 : energy 4": {"latency": 1.0, "energy": 4.0},
    "pchac, energy only": {"energy": 1.0},
}
# And with these multiples of the site's `sla.harm_penalty`, to trace how far it can trade harm for energy.
OTHER_HARM_PRICES = {"pchac, harm at 1/4 of its price": 0.25, "pchac, harm at 4 times its price": 4.0}
TRADE_OFFS = {*OTHER_WEIGHTS, *OTHER_HARM_PRICES}


class Played(NamedTuple):
    summaries: dict[str, Summary]
    timelines: dict[str, Floats]  # rows: epoch, connected users, kW, p95 in ms, % of users harmed, RUs asleep


@dataclass(frozen=True)
class Results:
    plan: Plan
    played: list[Played]
    hindsight: Hindsight

    @property
    def labels(self) -> list[str]:
        return [label for label in self.played[0].summaries if label not in TRADE_OFFS]

    def summaries(self, label: str) -> list[Summary]:
        return [seed.summaries[label] for seed in self.played]

    def values(self, label: str, measure: str) -> Floats:
        """One field of `Summary`, for each seed."""
        return np.array([getattr(summary, measure) for summary in self.summaries(label)], float)

    def gain(self, label: str, measure: str, over: str = "baseline") -> Floats:
        return self.values(label, measure) - self.values(over, measure)

    def saved_kwh(self, label: str, over: str = "baseline") -> Floats:
        return -self.gain(label, "power_w", over) / 1000 * self.plan.hours


def run(plan: Plan, pool: Pool, trade_offs: bool) -> Results:
    warm_up(pool)
    hindsight = (tune_rule if plan.site.is_sectored else hold_each_action)(plan, pool)
    played = pool.each_seed(lambda seed: _play(plan, seed, hindsight, trade_offs), "Playing the policies")
    return Results(plan, played, hindsight)


def _play(plan: Plan, seed: int, hindsight: Hindsight, trade_offs: bool) -> Played:
    world = plan.world(seed)
    rows = play(world, _players(plan, world.site, hindsight, trade_offs))
    return Played(
        {label: summarise([rows], label) for label in rows},
        {label: _timeline(own) for label, own in rows.items()},
    )


def _players(plan: Plan, site: Site, hindsight: Hindsight, trade_offs: bool) -> dict[str, Player]:
    # Loaded twice, so that a policy that keeps state does not mix its two runs.
    loaded, again = (load_policies(site, plan.policies, plan.models) for _ in range(2))
    guarded = in_process(Controller(site, loaded.policies))
    bare = unguarded(Controller(site, again.policies | {hindsight.label: hindsight.best}, guard=False))
    players = {}
    for name in loaded.names:
        players[name] = Player(name, guarded)
        if name != "pchac":
            players[name + NO_GUARD] = Player(name, bare)
    players[hindsight.label] = Player(hindsight.label, bare)
    return players | (_trade_offs(site, guarded) if trade_offs and "pchac" in players else {})


def _trade_offs(site: Site, guarded: Decide) -> dict[str, Player]:
    decides: dict[str, Decide] = {}
    if counts_latency(site):
        decides |= {label: _weighted(guarded, each) for label, each in OTHER_WEIGHTS.items()}
    for label, factor in OTHER_HARM_PRICES.items() if site.sla.harm_penalty else ():
        sla = site.sla.model_copy(update={"harm_penalty": factor * site.sla.harm_penalty})
        decides[label] = in_process(Controller(site.model_copy(update={"sla": sla})))
    return {label: Player("pchac", decide) for label, decide in decides.items()}


def _weighted(decide: Decide, weights: dict[str, float]) -> Decide:
    return lambda request: decide(request | {"weights": weights})


def _timeline(rows: Sequence[Row]) -> Floats:
    table = np.array(
        [
            (
                epoch,
                row.kpis.connected,
                row.kpis.power_w / 1000,
                row.kpis.p95_latency_ms,
                100 * row.kpis.harmed_share,
                len(row.asleep),
            )
            for epoch, row in enumerate(rows)
        ]
    )
    return np.array(
        [part.mean(axis=0) for part in np.array_split(table, min(len(rows), MAX_TIMELINE_POINTS))]
    ).T
