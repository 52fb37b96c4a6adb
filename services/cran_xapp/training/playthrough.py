"""One run of the simulator's closed loop, paused at each decision. Requests and replies are the service's."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json

from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import DecideRequest, parse
from cran_xapp.control.policies.cell_features import Plan
from cran_xapp.control.reply import Replier
from cran_xapp.ran.model import Flags, Floats
from cran_xapp.ran.settings import SplitName, Weights
from cran_xapp.ran.site import Config
from cran_xapp.sim.loop import Loop, Step
from cran_xapp.sim.survey import survey
from cran_xapp.sim.world import World
from cran_xapp.training.credit import HARM, MISSED, N_OBJECTIVES, PENALTY, credit_sleeps

Knobs = tuple[SplitName, float, float]
ENERGY = 2  # its place among the objectives
# What missing a target for latency, fronthaul or served share costs beyond the site's penalty, in sleeps.
MISS_COST = 4.0
SWITCH_COST = 0.3  # in sleeps too, beyond the scenario's energy: a switch disturbs the cell's users
# Harm comes in rare lumps, a hundred times a sleep's worth. At its full price, a learner that cannot tell
# which sleep will cause one forgoes most of them. So it counts in part, and past the knee by its logarithm.
HARM_SHARE, HARM_KNEE = 0.4, 5.0


def softened(size: Floats, knee: float) -> Floats:
    """Past the knee, it grows only by its logarithm."""
    return np.asarray(np.minimum(size, knee * (1 + np.log(np.maximum(size / knee, 1)))))


class Credit(NamedTuple):
    """Rows of the four objectives and minus the penalty, in units of what one typical sleep is worth."""

    cells: Floats  # (RUs, 5): each cell's part in the score, which is 0 while it serves
    knobs: Floats  # (5,): the chosen knobs less the best ones for these users, as if on a site of ten RUs


class Playthrough:
    def __init__(
        self, controller: Controller, world: World, first_epoch: int = 0, weights: Weights | None = None
    ) -> None:
        """With `weights`, the observation shows them."""
        self._controller, self._replier = controller, Replier(controller.site, guarded=True)
        self.world, self._weights = world, weights
        self.shares = np.array([*(weights or world.site.weights).shares(), 1])
        self._loop, self._snapshots = Loop(world, "baseline", lambda _: None), world.starting_at(first_epoch)
        self.epochs_left = world.epochs
        self._observe()

    def _observe(self) -> None:
        self._snapshot = next(self._snapshots)
        self.request = self._loop.measure(self._snapshot)
        self._situation = self._controller.read(parse(DecideRequest, to_json(self.request)))
        self._situation.weights = self._weights or self._situation.weights
        self.plan = Plan(self._situation, self._weights is not None)
        self.observation = self.plan.observe()
        self._seen_asleep = self.plan.asleep_flags

    def play(self, config: Config) -> Step:
        """Orders a configuration, and moves on to the next decision."""
        reply = self._replier.reply(self._situation, "baseline", config)
        step = self._loop.apply(self._snapshot, self.request, reply)
        self.epochs_left -= 1
        self._observe()
        return step

    def credit(self, wished_asleep: Flags, knobs: Knobs) -> Credit:
        """Before `play`. Each cell's wish is judged with the others as it saw them, under the best knobs."""
        world, snapshot, site, before = self.world, self._snapshot, self.world.site, self._seen_asleep
        network, scenario, worth = world.network, world.scenario, self.plan.tables.sleep_worth
        best, regret = self._best_knobs(knobs)
        down = np.zeros_like(before)
        down[list(self._loop.out_of_service)] = scenario.wake_delay_epochs > 0
        parts, mode = np.zeros((len(before), HARM + 1)), network.mode(best, snapshot.demand_scale)
        credit_sleeps(
            network.model, network.goal, snapshot.links, mode, best.mec_fraction, ~before,
            wished_asleep | (down & before), parts,
        )  # fmt: skip
        harm = softened(HARM_SHARE * np.maximum(parts[:, HARM] / worth, 0), HARM_KNEE)
        parts[:, PENALTY] -= worth * (MISS_COST * parts[:, MISSED] + harm)
        switched = before != wished_asleep
        extra_w = switched * scenario.switch_wh * 3600 / world.epoch_s
        extra_w += (down & switched & before) * self.plan.tables.saved_w
        parts[:, ENERGY] -= extra_w / 1000 * site.prices.energy_usd_kwh / len(before)
        parts[:, PENALTY] -= worth * SWITCH_COST * switched
        return Credit(parts[:, :MISSED] / worth, regret / worth * 10 / len(before))

    def _best_knobs(self, chosen: Knobs) -> tuple[Config, Floats]:
        """For the true users, and what `chosen` gives beyond them."""
        limits, snapshot = self.world.site.limits, self._snapshot
        options: Sequence[Knobs] = list(product(limits.splits, limits.tdd_dl, limits.mec_fractions))
        if len(options) == 1:
            return Config(*chosen), np.zeros(N_OBJECTIVES + 1)
        asleep = frozenset(self._seen_asleep.nonzero()[0].tolist())
        radios = [Config(*each, asleep) for each in options[:: len(limits.mec_fractions)]]
        priced = survey(
            self.world.network, snapshot.links, radios, limits.mec_fractions, snapshot.demand_scale
        )
        penalty = priced.score - priced.objectives @ self.world.site.weights.shares()
        penalty -= self.plan.tables.sleep_worth * MISS_COST * ~priced.sla_met
        parts = np.column_stack([priced.objectives, penalty])
        best = int((parts @ self.shares).argmax())
        return Config(*options[best]), parts[options.index(chosen)] - parts[best]
