"""Plays every seed in closed loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cran_sim_agent.evaluation.actions import Constant
from cran_sim_agent.evaluation.entrants import load_policies, unguarded
from cran_sim_agent.evaluation.labels import CONSTANT, NO_GUARD
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.savings.constant import Held, hold_each_action
from cran_sim_agent.evaluation.seeds import Pool
from cran_sim_agent.evaluation.warm_up import warm_up
from cran_xapp.control.controller import Controller
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site
from cran_xapp.sim.loop import Decide
from cran_xapp.sim.measure import Player, Row, Summary, in_process, play, summarise

MAX_TIMELINE_POINTS = 400
# PCHAC is also played with these `weights`, to trace how far it can trade latency for energy.
TRADE_OFFS = {
    "pchac, latency only": {"latency": 1.0},
    "pchac, latency 1 : energy 1": {"latency": 1.0, "energy": 1.0},
    "pchac, latency 1 : energy 4": {"latency": 1.0, "energy": 4.0},
    "pchac, energy only": {"energy": 1.0},
}


class Played(NamedTuple):
    summaries: dict[str, Summary]
    timelines: dict[str, Floats]  # rows: epoch, connected users, kW, p95 in ms, RUs asleep


@dataclass(frozen=True)
class Results:
    plan: Plan
    played: list[Played]
    held: list[Held]
    constant: Constant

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
    held = hold_each_action(plan, pool)
    constant = max(held, key=lambda each: each.score).constant
    played = pool.each_seed(lambda seed: _play(plan, seed, constant, trade_offs), "Playing the policies")
    return Results(plan, played, held, constant)


def _play(plan: Plan, seed: int, constant: Constant, trade_offs: bool) -> Played:
    world = plan.world(seed)
    rows = play(world, _players(plan, world.site, constant, trade_offs))
    return Played(
        {label: summarise([rows], label) for label in rows},
        {label: _timeline(own) for label, own in rows.items()},
    )


def _players(plan: Plan, site: Site, constant: Constant, trade_offs: bool) -> dict[str, Player]:
    # Loaded twice, so that a policy that keeps state does not mix its two runs.
    loaded, again = (load_policies(site, plan.policies, plan.models) for _ in range(2))
    guarded = in_process(Controller(site, loaded.policies))
    bare = unguarded(Controller(site, again.policies | {CONSTANT: constant}, guard=False))
    players = {}
    for name in loaded.names:
        players[name] = Player(name, guarded)
        if name != "pchac":
            players[name + NO_GUARD] = Player(name, bare)
    players[CONSTANT] = Player(CONSTANT, bare)
    if trade_offs and "pchac" in players:
        players |= {label: Player("pchac", _weighted(guarded, each)) for label, each in TRADE_OFFS.items()}
    return players


def _weighted(decide: Decide, weights: dict[str, float]) -> Decide:
    return lambda request: decide(request | {"weights": weights})


def _timeline(rows: Sequence[Row]) -> Floats:
    table = np.array(
        [
            (epoch, row.kpis.connected, row.kpis.power_w / 1000, row.kpis.p95_latency_ms, len(row.asleep))
            for epoch, row in enumerate(rows)
        ]
    )
    return np.array(
        [part.mean(axis=0) for part in np.array_split(table, min(len(rows), MAX_TIMELINE_POINTS))]
    ).T
