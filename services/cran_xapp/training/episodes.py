"""The dynamics behind both forms of the environment: a batch of networks that step together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cran_xapp.control.policies.actions import ActionGrid
from cran_xapp.control.policies.contract import Contract
from cran_xapp.control.policies.features import Encoder, FeatureSet
from cran_xapp.errors import InputError, quoted
from cran_xapp.ran.model import Flags, Floats, Singles
from cran_xapp.ran.network import Network, awake_flags
from cran_xapp.ran.score import Kpis
from cran_xapp.ran.site import Site
from cran_xapp.sim.crowd import inside
from cran_xapp.sim.survey import COLUMNS, KPIS, OBJECTIVES, PENALTY, SLA_MET
from cran_xapp.sim.terrain import DENSE_RUS
from cran_xapp.sim.world import SCENARIO_RUS
from cran_xapp.training.batch import evaluate_crowds
from cran_xapp.training.sleep_sets import sleep_sets

EPOCHS = {"default": 4, "paper": 1}
PAPER_USERS_PER_RU = 20
# Above 1, this draws quiet hours more often than overload, in which no action helps much.
USERS_SKEW = 1.4
MAX_HOTSPOT_SHARE = 0.55
HOTSPOT_DEVIATION_M = (60, 140)
# Below 1, this draws more preferences near the corners, where the trade-offs are.
DIRICHLET_ALPHA = 0.7
# The shares of episodes that start from the baseline, and from any configuration, as a guard may leave one.
FROM_BASELINE, FROM_ANYWHERE = 0.25, 0.25


class Episodes:
    def __init__(
        self, site: Site, count: int, preset: FeatureSet, preferences: bool, users: tuple[int, int] | None
    ) -> None:
        if preset not in EPOCHS:
            raise InputError(f"use default or paper, not {quoted(preset)}", "preset")
        if len(site.rus) > DENSE_RUS:
            raise InputError(f"whole configurations are learnt for at most {DENSE_RUS} RUs", "site")
        self._paper, n_rus = preset == "paper", len(site.rus)
        grid = ActionGrid(site, None if self._paper else sleep_sets(site))
        self.contract = Contract(site, Encoder(site, preset, preferences), grid)
        usual = (
            (PAPER_USERS_PER_RU * n_rus,) * 2 if self._paper else (0, int(self.contract.encoder.max_users))
        )
        self._users = users or usual
        if not 0 <= self._users[0] <= self._users[1]:
            raise InputError(f"give the fewest and the most, from 0 up, not {quoted(users)}", "users")
        self._network, self._count, self._epochs = Network(site), count, EPOCHS[preset]
        self._id_order = np.array(site.id_order)
        self._choices = np.array([awake_flags(n_rus, grid.sleepers(at)) for at in range(grid.shape[0])])
        self._levels = [np.equal(grid.splits, "7.2"), np.array(grid.tdd_ratios), np.array(grid.mec_fractions)]
        baseline = site.baseline
        self._all_awake = np.ones((count, n_rus), np.bool_)
        self._baseline = np.tile(
            [baseline.split == "7.2", baseline.tdd_dl, baseline.mec_fraction], (count, 1)
        )
        self._weights = np.tile(site.weights.shares(), (count, 1))
        self.forget()

    def forget(self) -> None:
        """Returns to the baseline, so that nothing carries over into the next episode."""
        self._awake, self._knobs = self._all_awake, self._baseline

    def start(self, rng: np.random.Generator) -> Singles:
        """Draws new users, and measures them under the configuration in force."""
        self._epoch = 0
        self._draw_users(rng)
        if self.contract.encoder.preferences:
            self._weights = rng.dirichlet([DIRICHLET_ALPHA] * 4, self._count)
        self._results, self._loads = self._evaluate(self._all_awake, self._baseline)
        self._baseline_objectives = self._results[:, OBJECTIVES]
        if self._paper:
            self.forget()
        else:
            self._shake(rng)
            self._results, self._loads = self._evaluate(self._awake, self._knobs)
        return self._observe()

    def step(self, actions: NDArray[Any]) -> tuple[Singles, Floats, bool, dict[str, NDArray[Any]]]:
        """Observations, rewards, whether the episodes have ended, and infos."""
        size = self.contract.grid.size
        if actions.shape != (self._count,) or actions.dtype.kind not in "iu":
            raise InputError(f"give one whole number for each environment, not {quoted(actions)}", "action")
        if actions.min() < 0 or actions.max() >= size:
            raise InputError(f"should lie from 0 to {size - 1}, not {quoted(actions)}", "action")
        choices, self._knobs = self._unravel(actions)
        self._awake = self._without_least_loaded(choices) if self._paper else self._choices[choices]
        self._results, self._loads = self._evaluate(self._awake, self._knobs)
        self._epoch += 1
        objectives, penalty = self._results[:, OBJECTIVES], self._results[:, PENALTY]
        infos = {
            "objectives": objectives,
            "baseline_objectives": self._baseline_objectives.copy(),
            "weights": self._weights.copy(),
            "sla_penalty": penalty,
            "sla_met": self._results[:, SLA_MET] > 0,
            **dict(zip(Kpis._fields, self._results[:, KPIS].T, strict=True)),
        }
        rewards = (objectives * self._weights).sum(axis=1) - penalty
        return self._observe(), rewards, self._epoch >= self._epochs, infos

    def _unravel(self, actions: NDArray[Any]) -> tuple[NDArray[np.intp], Floats]:
        choices, *knobs = np.unravel_index(actions, self.contract.grid.shape)
        values = [levels[at] for levels, at in zip(self._levels, knobs, strict=True)]
        return choices, np.column_stack(values).astype(float)

    def _without_least_loaded(self, choices: NDArray[np.intp]) -> Flags:
        grid, order, awake = self.contract.grid, self._id_order, self._all_awake.copy()
        ranked = order[np.argsort(np.minimum(self._loads[:, 0, order], 1), axis=1, kind="stable")]
        for row, choice, rus in zip(awake, choices.tolist(), ranked.tolist(), strict=True):
            row[list(grid.sleepers(choice, rus))] = False
        return awake

    def _draw_users(self, rng: np.random.Generator) -> None:
        network, (fewest, most), n_rus = self._network, self._users, self._all_awake.shape[1]
        counts = np.round(fewest + (most - fewest) * rng.random(self._count) ** USERS_SKEW).astype(np.int32)
        ends = np.cumsum(counts, dtype=np.int32)
        self._spans = np.column_stack([ends - counts, ends])
        users_m = network.scatter_users(int(ends[-1]), rng)
        if not self._paper:
            # On a large site, a hotspot holds anything from a share of ten cells' users to a share of all.
            reach = min(SCENARIO_RUS / n_rus, 1) ** rng.random(self._count)
            shares = reach * rng.uniform(-0.1, MAX_HOTSPOT_SHARE, self._count)
            owner = np.repeat(np.arange(self._count), counts)
            drawn = np.flatnonzero(rng.random(len(owner)) < shares[owner])
            centres_m = network.scatter_users(self._count, rng)[owner[drawn]]
            users_m[drawn] = inside(
                rng.normal(centres_m, rng.uniform(*HOTSPOT_DEVIATION_M)), network.site.bounds_m
            )
        self._snr = network.channel.snr(users_m, network.channel.draw_shadowing_db(len(users_m), rng))

    def _shake(self, rng: np.random.Generator) -> None:
        """Most episodes inherit the last one's configuration, which was chosen for other users."""
        lot = rng.random((self._count, 1))
        starts = [lot < FROM_BASELINE, lot > 1 - FROM_ANYWHERE]
        awake = rng.random(self._all_awake.shape) < rng.uniform(0.3, 1, (self._count, 1))
        _, knobs = self._unravel(rng.integers(self.contract.grid.size, size=self._count))
        self._awake = np.select(starts, [self._all_awake, awake], self._awake)
        self._knobs = np.select(starts, [self._baseline, knobs], self._knobs)

    def _evaluate(self, awake: Flags, knobs: Floats) -> tuple[Floats, Floats]:
        results, loads = np.empty((self._count, COLUMNS)), np.empty((self._count, 2, awake.shape[1]))
        model, goal = self._network.model, self._network.goal
        evaluate_crowds(
            model, goal, self._network.one_tile, self._snr, self._spans, awake, knobs, results, loads
        )
        return results, loads

    def _observe(self) -> Singles:
        connected = self._results[:, Kpis._fields.index("connected")]
        return self.contract.encoder.stack(self._loads, connected, self._awake, self._knobs, self._weights)
