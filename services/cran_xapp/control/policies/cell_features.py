"""What a per-cell policy sees and may do, in training and in service."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from cran_xapp.control.bounds import guarded_bounds
from cran_xapp.control.intent import NO_INTENT
from cran_xapp.control.policies import cell_rows, cell_traffic
from cran_xapp.control.policies.cell_rows import (
    BARRED,
    CELL_FEATURES,
    MEASURED_ASLEEP,
    PLANNED_ASLEEP,
    POOLED_FEATURES,
)
from cran_xapp.control.policies.cell_turns import take_turns
from cran_xapp.control.policies.heirs import heirs_of
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Flags, Ints, Records, Singles
from cran_xapp.ran.network import flagged
from cran_xapp.ran.score import goal_of
from cran_xapp.ran.settings import Weights
from cran_xapp.twin.twin import QUARTER_S, Twin

_SETTINGS = ("small", "has_sla", "p95_target", "fronthaul_room")
_STATE = (
    "users_per_cell",
    "airtime_over_model",
    "compute_load",
    "harm_price",
    "split72",
    "tdd_dl",
    "has_notes",
)
_WEIGHTS = tuple(f"weights.{name}" for name in Weights.model_fields)
# The share of a change in a cell's counters that is believed in a quarter of an hour.
GAIN = 0.35
# A cell whose sleep the guard refused is left awake for this many decisions, rather than proposed again.
REST_EPOCHS = 4
# The notes have one more row: the decisions for which a cell still rests, or -1 if its sleep was proposed.
_REST = len(cell_traffic.FIRST_NOTES)
_FIRST, _LEAST, _MOST = np.array(
    [
        (*cell_traffic.FIRST_NOTES, 0),
        (*cell_traffic.LEAST_NOTES, -1),
        (*cell_traffic.MOST_NOTES, REST_EPOCHS),
    ],
    np.float16,
)[..., None]


def feature_names(preferences: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Of a cell's row, which ends with the site's row, and of the site's row."""
    site = tuple(f"site.{name}" for name in (*POOLED_FEATURES, *_SETTINGS, *_STATE))
    site += _WEIGHTS if preferences else ()
    return (*CELL_FEATURES, *site), site


class Observation(NamedTuple):
    cells: Singles  # (cells, features), in the site's order
    site: Singles  # (features,)


class CellTables:
    """What a site's features need that no request changes."""

    def __init__(self, twin: Twin) -> None:
        self.site = site = twin.site
        self.heirs, goal, n_rus = heirs_of(twin), goal_of(site), len(site.rus)
        self.saved_w = site.per_ru("idle_w") + site.power.baseband_split72_w - site.per_ru("sleep_w")
        mean_w = max(self.saved_w[list(site.sleep_rule.candidates) or slice(None)].mean(), 1e-3)
        energy_usd_h = max(goal.energy_weight, 0.1) * site.prices.energy_usd_kwh * mean_w / 1000
        # What a typical cell's sleep adds to the score, or would if energy had some weight.
        self.sleep_worth = max(goal.profit_weight * site.prices.du_usd_ru_h + energy_usd_h, 1e-9) / n_rus
        self.fixed = fixed = np.zeros(n_rus, cell_rows.FIXED)
        fixed["carrier"], fixed["id_rank"] = site.carrier_of, site.id_rank
        fixed["cover"] = [min(own, key=site.id_rank.item, default=-1) for own in site.layout.cover]
        fixed["neighbours"], fixed["saving"] = twin.points.neighbours, self.saved_w / mean_w
        fixed["full_load_watts"] = (site.per_ru("full_load_w") - site.per_ru("idle_w")) / mean_w
        self.first_notes = _FIRST.astype(np.float32).repeat(n_rus, axis=1)
        link_gbps = site.per_ru("fronthaul_gbps").min() if site.fronthaul.limited else math.inf
        self._settings = (
            *[0.0] * len(POOLED_FEATURES),
            1 / math.sqrt(min(n_rus, 64)),
            goal.p95_latency_ms < math.inf or goal.served_fraction > 0,
            min(goal.p95_latency_ms / 80, 1),
            1 / (1 + site.fronthaul.split72_gbps / link_gbps),
        )
        self._compute_load = site.traffic.tasks_per_s / site.latency.mec_tasks_per_ru_s
        self._harm_price = goal.harm_price / self.sleep_worth / n_rus

    def site_row(
        self, situation: Situation, over_model: float, has_notes: bool, preferences: bool
    ) -> Singles:
        """With the pooled features still to be filled in."""
        per_cell, current = situation.connected / len(self.fixed), situation.current
        state = (
            per_cell / (per_cell + 20),
            over_model / (over_model + 1),
            min(self._compute_load * per_cell / 2, 1),
            self._harm_price / (self._harm_price + 8 * per_cell + 1e-9),
            current.split == "7.2",
            current.tdd_dl,
            has_notes,
        )
        weights = situation.weights.shares() if preferences else ()
        return np.array((*self._settings, *state, *weights), np.float32)

    def recall(self, situation: Situation) -> Singles | None:
        """Anyone can send a state, so what the kernel would compute with is checked."""
        if situation.memory is None or len(situation.memory.notes) != 2 * self.first_notes.size:
            return None
        notes = np.frombuffer(situation.memory.notes, "<f2").reshape(self.first_notes.shape)
        return notes.astype(np.float32) if ((notes >= _LEAST) & (notes <= _MOST)).all() else None


_tables: WeakKeyDictionary[Twin, CellTables] = WeakKeyDictionary()


def tables_of(twin: Twin) -> CellTables:
    """All of a site's models share them."""
    if twin not in _tables:
        _tables[twin] = CellTables(twin)
    return _tables[twin]


class Plan:
    """One decision in the making. It starts from the last orders, as far as the site's sleep rule allows."""

    def __init__(self, situation: Situation, preferences: bool) -> None:
        assert situation.twin, "the controller gives each situation its twin"
        self.tables, n_rus = tables_of(situation.twin), len(situation.ru_load)
        bounds, off = guarded_bounds(situation, NO_INTENT, situation.twin), situation.unavailable
        asleep = situation.ordered.asleep.difference(bounds.keep_awake, off)
        self._states, self._room = np.zeros((3, n_rus), np.bool_), bounds.max_asleep + len(off)
        for row, rus in (
            (MEASURED_ASLEEP, situation.current.asleep),
            (PLANNED_ASLEEP, asleep | off if len(asleep) <= bounds.max_asleep else off),
            (BARRED, (*bounds.keep_awake, *off)),
        ):
            if rus:
                self._states[row, list(rus)] = True
        self._takers = np.empty((n_rus, cell_rows.TAKERS), np.int32)
        # The paper scores a decision on the users that it measured, so there the past adds nothing.
        recalled = None if situation.site.follows_paper else self.tables.recall(situation)
        self._situation, self._notes = (
            situation,
            self.tables.first_notes.copy() if recalled is None else recalled,
        )
        if recalled is not None:
            self._rest(recalled[_REST])
        over_model = self._estimate(situation, 1.0 if recalled is None else GAIN)
        self._site_row = self.tables.site_row(situation, over_model, recalled is not None, preferences)

    def _rest(self, rest: Singles) -> None:
        refused = rest < 0
        refused[list(self._situation.ordered.asleep)] = False
        rest[:] = np.where(refused, REST_EPOCHS, np.maximum(rest - 1, 0))
        self._states[BARRED] |= (rest > 0) & ~self._states[PLANNED_ASLEEP]

    def _estimate(self, situation: Situation, quarter_gain: float) -> float:
        """Returns the site's airtime over the model's."""
        tables, site, n_points = self.tables, situation.site, len(self.tables.heirs.points)
        counters = np.array([situation.ru_load, situation.ru_users or [math.nan] * len(site.rus)], float)
        if situation.ul_load:
            counters[cell_traffic.LOAD] = np.fmax(
                counters[cell_traffic.LOAD], np.array(situation.ul_load, float)
            )
        gain = 1 - (1 - quarter_gain) ** max(situation.epoch_s / QUARTER_S, 1)
        self._traffic: tuple[Records, Ints, Singles] = (
            np.zeros(len(site.rus), cell_traffic.TRAFFIC),
            np.empty(n_points, "i4"),
            np.empty(n_points, "f4"),
        )
        return cell_traffic.estimate(
            *tables.heirs, site.carrier_of, counters, situation.connected, self._states[MEASURED_ASLEEP],
            gain, self._notes, *self._traffic,
        )  # fmt: skip

    @property
    def asleep_flags(self) -> Flags:
        return np.array(self._states[PLANNED_ASLEEP])

    def close(self) -> frozenset[int]:
        """The cells that are to sleep. Leaves the notes in the situation, for the reply's `state`."""
        asleep = self._states[PLANNED_ASLEEP]
        if not self.tables.site.follows_paper:
            self._notes[_REST, asleep] = -1
            self._situation.notes = self._notes.astype("<f2").tobytes()
        return flagged(asleep)

    def observe(self) -> Observation:
        tables, site_row = self.tables, self._site_row
        cells = np.empty((len(self._takers), len(CELL_FEATURES) + len(site_row)), np.float32)
        cell_rows.describe(
            tables.heirs.ranked, tables.fixed, *self._traffic, self._states, site_row, cells, self._takers
        )
        return Observation(cells, site_row)

    def take_turns(self, urge: Singles) -> bool:
        """One round of switches, after `observe`. Returns whether a cell is still waiting for its turn."""
        tables, room = self.tables, self._room - int(np.count_nonzero(self._states[PLANNED_ASLEEP]))
        return take_turns(
            urge, tables.fixed, self._takers, *tables.site.sleep_rule.tie_table, room, self._states
        )
