"""What a per-cell policy sees and may do, in training and in service."""

import math
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from cran_xapp.control.bounds import guarded_bounds
from cran_xapp.control.intent import NO_INTENT
from cran_xapp.control.policies import cell_kernel
from cran_xapp.control.policies.cell_kernel import BARRED, MEASURED_ASLEEP, PLANNED_ASLEEP
from cran_xapp.control.policies.heirs import heirs_of
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Flags, Floats, Ints, Singles
from cran_xapp.ran.network import flagged
from cran_xapp.ran.score import goal_of
from cran_xapp.ran.settings import Weights
from cran_xapp.twin.twin import Twin

_SETTINGS = ("small", "has_sla", "p95_target", "fronthaul_room")
_IN_FORCE = ("compute_load", "harm_price", "split72", "tdd_dl")
_WEIGHTS = tuple(f"weights.{name}" for name in Weights.model_fields)


def feature_names(preferences: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Of a cell's row, which ends with the site's row, and of the site's row."""
    site = (*cell_kernel.POOLED_FEATURES, *_SETTINGS, *_IN_FORCE)
    site = (*(f"site.{name}" for name in site), *(_WEIGHTS if preferences else ()))
    return (*cell_kernel.CELL_FEATURES, *site), site


class Observation(NamedTuple):
    cells: Singles  # (cells, features), in the site's order
    site: Singles  # (features,)


class CellEncoder:
    """One site's tables."""

    def __init__(self, twin: Twin) -> None:
        self.site = site = twin.site
        self.heirs, goal, n_rus = heirs_of(twin), goal_of(site), len(site.rus)
        self.saved_w = saved_w = site.per_ru("idle_w") + site.power.baseband_split72_w - site.per_ru("sleep_w")
        mean_w = max(saved_w[list(site.sleep_rule.candidates) or slice(None)].mean(), 1e-3)
        prices = site.prices
        saved_usd_h = goal.profit_weight * prices.du_usd_ru_h
        # What a typical cell's sleep adds to the score, or would if energy had some weight.
        self.sleep_worth = max(
            saved_usd_h + max(goal.energy_weight, 0.1) * prices.energy_usd_kwh * mean_w / 1000, 1e-9
        ) / n_rus
        self.fixed = fixed = np.zeros(n_rus, cell_kernel.FIXED)
        fixed["carrier"], fixed["id_rank"] = site.carrier_of, site.id_rank
        fixed["cover"] = [min(own, key=site.id_rank.item, default=-1) for own in site.layout.cover]
        fixed["neighbours"], fixed["saving"] = twin.points.neighbours, saved_w / mean_w
        fixed["full_load_watts"] = (site.per_ru("full_load_w") - site.per_ru("idle_w")) / mean_w
        link_gbps = site.per_ru("fronthaul_gbps").min() if site.fronthaul.limited else math.inf
        self._settings = (
            *[0.0] * len(cell_kernel.POOLED_FEATURES),
            1 / math.sqrt(min(n_rus, 64)),
            goal.p95_latency_ms < math.inf or goal.served_fraction > 0,
            min(goal.p95_latency_ms / 80, 1),
            1 / (1 + site.fronthaul.split72_gbps / link_gbps),
        )
        self._compute_load = site.traffic.tasks_per_s / site.latency.mec_tasks_per_ru_s / n_rus
        self._harm_price = goal.harm_price / self.sleep_worth

    def site_row(self, situation: Situation, preferences: bool) -> Singles:
        """With the pooled features still to be filled in."""
        users, current = situation.connected, situation.current
        in_force = (
            min(self._compute_load * users / 2, 1),
            self._harm_price / (self._harm_price + 8 * max(users, 1)),
            current.split == "7.2",
            current.tdd_dl,
        )
        weights = situation.weights.shares() if preferences else ()
        return np.array((*self._settings, *in_force, *weights), np.float32)


_encoders: WeakKeyDictionary[Twin, CellEncoder] = WeakKeyDictionary()


def encoder_of(twin: Twin) -> CellEncoder:
    """All of a site's models share one."""
    if twin not in _encoders:
        _encoders[twin] = CellEncoder(twin)
    return _encoders[twin]


@dataclass(slots=True)
class Plan:
    """One decision in the making. It starts from the last orders, as far as the site's sleep rule allows."""

    encoder: CellEncoder
    counters: Floats
    connected: float
    states: Flags
    site_row: Singles
    claims: Ints
    room: int  # for sleepers, the unavailable ones included

    @classmethod
    def open(cls, situation: Situation, preferences: bool) -> "Plan":
        assert situation.twin, "the controller gives each situation its twin"
        encoder, n_rus = encoder_of(situation.twin), len(situation.ru_load)
        counters = np.array([situation.ru_load, situation.ru_users or [math.nan] * n_rus], float)
        if situation.ul_load:
            counters[cell_kernel.LOAD] = np.fmax(counters[0], np.array(situation.ul_load, float))
        bounds, off = guarded_bounds(situation, NO_INTENT, situation.twin), situation.unavailable
        asleep = situation.ordered.asleep.difference(bounds.keep_awake)
        states = np.zeros((3, n_rus), np.bool_)
        for row, rus in (
            (MEASURED_ASLEEP, situation.current.asleep),
            (PLANNED_ASLEEP, asleep | off if len(asleep - off) <= bounds.max_asleep else off),
            (BARRED, (*bounds.keep_awake, *off)),
        ):
            if rus:
                states[row, list(rus)] = True
        site_row, claims = encoder.site_row(situation, preferences), np.empty((n_rus, cell_kernel.TAKERS), "i4")
        return cls(encoder, counters, situation.connected, states, site_row, claims, bounds.max_asleep + len(off))

    @property
    def asleep(self) -> frozenset[int]:
        return flagged(self.states[PLANNED_ASLEEP])

    def observe(self) -> Observation:
        encoder, width = self.encoder, len(cell_kernel.CELL_FEATURES) + len(self.site_row)
        cells = np.empty((len(self.claims), width), np.float32)
        cell_kernel.describe(
            *encoder.heirs, encoder.fixed, self.counters, self.connected, self.states, self.site_row, cells,
            self.claims,
        )  # fmt: skip
        return Observation(cells, self.site_row)

    def take_turns(self, urge: Singles) -> bool:
        """One round of switches, after `observe`. Returns whether a cell is still waiting for its turn."""
        encoder, room = self.encoder, self.room - np.count_nonzero(self.states[PLANNED_ASLEEP])
        return cell_kernel.take_turns(
            urge, encoder.fixed, self.claims, *encoder.site.sleep_rule.tie_table, int(room), self.states
        )
