"""PCHAC: the deterministic, SLA-aware controller (the paper's section 5.6), deciding on a twin."""

from itertools import product

import numpy as np

from cran_xapp.control.bounds import Bounds, confine, kept_awake, open_bounds
from cran_xapp.control.messages import Reason
from cran_xapp.control.policies import least_loaded
from cran_xapp.control.reasons import about_rus
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Floats
from cran_xapp.ran.network import awake_flags
from cran_xapp.ran.score import Goal, goal_of, score
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin import search
from cran_xapp.twin.bench import VERDICT_COLUMNS
from cran_xapp.twin.twin import Appraisal, Twin, read_verdict, sleepers

PAPER_MAX_ASLEEP = 3
NEIGHBOURS = 12
# Under the same traffic, give or take this share, a reason to switch is mostly noise.
SAME_TRAFFIC = 0.16
# One measurement may still correct a switch. After that, under the same traffic, any other costs more.
SETTLED_EPOCHS, SETTLED_FACTOR = 1.5, 3
_OBSTACLES = {search.TOO_MANY: "max_asleep", search.NEEDED_FOR_COVER: "coverage"}


def _sleep_saving(site: Site) -> Floats:
    """What each RU's sleep adds to the score. Switch costs are shares of it, so that they fit any site."""
    goal, prices = goal_of(site), site.prices
    saved_w = site.per_ru("idle_w") + site.power.baseband_split72_w - site.per_ru("sleep_w")
    saved = (
        goal.profit_weight * prices.du_usd_ru_h + goal.energy_weight * prices.energy_usd_kwh * saved_w / 1000
    )
    return np.asarray(saved / len(site.rus))


class Pchac:
    def __init__(self, twin: Twin) -> None:
        site = twin.site
        self.twin = twin
        self._saving = _sleep_saving(site)
        self._id_order = np.array(site.id_order, np.int32)
        by_distance = np.argsort(
            np.linalg.norm(site.positions_m[:, None] - site.positions_m[self._id_order], axis=2),
            axis=1,
            kind="stable",
        )
        self._neighbours = np.ascontiguousarray(self._id_order[by_distance[:, :NEIGHBOURS]])

    def propose(self, situation: Situation) -> Config:
        goal = goal_of(situation.site, situation.weights)
        return self.plan(situation, open_bounds(situation), goal, []).config

    def switch_costs(self, situation: Situation) -> Floats:
        """For each RU, in score. Undoing a switch costs most while the traffic is what it was then."""
        settings, users = situation.site.pchac, situation.connected
        switches = situation.memory.switches if situation.memory else []
        same_traffic = [ru for ru, _, then in switches if abs(users - then) <= SAME_TRAFFIC * then]
        settled = (
            same_traffic
            and same_traffic[-1] == switches[-1][0]
            and situation.now_s - switches[-1][1] > SETTLED_EPOCHS * situation.epoch_s
        )
        asleep, to_sleep = situation.ordered.asleep, settings.switch_cost * (SETTLED_FACTOR if settled else 1)
        shares = [settings.switch_cost if ru in asleep else to_sleep for ru in range(len(self._saving))]
        for ru in same_traffic:
            shares[ru] = settings.reversal_cost
        return self._saving * shares

    def plan(self, situation: Situation, bounds: Bounds, goal: Goal, reasons: list[Reason]) -> Appraisal:
        """The best configuration found within the bounds. Adds a reason for each bound that bit."""
        if situation.site.pchac.search == "paper":
            return self._enumerate(situation, bounds, goal, reasons)
        return self._search(situation, bounds, goal, reasons)

    def _search(self, situation: Situation, bounds: Bounds, goal: Goal, reasons: list[Reason]) -> Appraisal:
        n_rus, ordered = len(situation.site.rus), situation.ordered
        start = confine(ordered, situation, bounds, [])
        moves = search.Moves(
            np.array([split == "7.2" for split in bounds.splits]),
            np.array(bounds.tdd_ratios),
            np.array(bounds.mec_fractions),
            self.switch_costs(situation),
            self._neighbours,
            self._id_order,
            awake_flags(n_rus, ordered.asleep),
            ~awake_flags(n_rus, frozenset(bounds.keep_awake)),
            ordered.split == "7.2",
            float(ordered.tdd_dl),
            bounds.max_asleep,
        )
        awake, blocked = awake_flags(n_rus, start.asleep).copy(), np.zeros(n_rus, np.int32)
        knobs = np.array([bounds.splits.index(start.split), bounds.tdd_ratios.index(start.tdd_dl)], np.int32)
        row = np.empty(VERDICT_COLUMNS)
        evidence = self.twin.evidence(situation, goal, bounds.keep_coverage)
        search.search(*evidence, moves, awake, knobs, blocked, row)
        asleep, (split_at, tdd_at) = sleepers(awake), knobs.tolist()
        codes = {
            ru: _OBSTACLES.get(obstacle) or bounds.keep_awake[ru]
            for ru, obstacle in enumerate(blocked.tolist())
            if obstacle and ru not in asleep
        }
        for ru in ordered.asleep - start.asleep - asleep:
            codes[ru] = bounds.keep_awake.get(ru, "max_asleep")
        if codes:
            reasons += kept_awake(situation, codes)
        config = Config(bounds.splits[split_at], bounds.tdd_ratios[tdd_at], 0.0, asleep)
        return read_verdict(config, row.tolist(), evidence)

    def _enumerate(
        self, situation: Situation, bounds: Bounds, goal: Goal, reasons: list[Reason]
    ) -> Appraisal:
        """Equations 12 to 14 over the paper's grid, on the fitted twin taken at its word."""
        order = [ru for ru in least_loaded(situation) if ru not in bounds.keep_awake]
        counts = range(min(PAPER_MAX_ASLEEP, bounds.max_asleep, len(order)) + 1)
        grid = [
            Config(split, tdd_dl, 0.0, situation.unavailable.union(order[:count]))
            for count, split, tdd_dl in product(counts, bounds.splits, bounds.tdd_ratios)
        ]
        ranked = self.twin.appraise(situation, grid, goal, bounds.mec_fractions)
        ranked.sort(key=lambda each: (not each.sla_met, -score(each.kpis, goal)))
        best = next(each for each in ranked if each.covers_area or not bounds.keep_coverage)
        if needed := ranked[0].config.asleep - best.config.asleep:
            reasons.append(about_rus("coverage", situation.site, needed))
        return best
