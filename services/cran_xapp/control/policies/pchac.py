"""PCHAC: the deterministic, SLA-aware controller (the paper's section 5.6), deciding on a twin."""

from itertools import product

import numpy as np

from cran_xapp.control.bounds import confine, kept_awake
from cran_xapp.control.messages import Reason
from cran_xapp.control.policies import least_loaded
from cran_xapp.control.reasons import about_rus
from cran_xapp.control.situation import Case, Situation
from cran_xapp.ran.model import Floats
from cran_xapp.ran.network import flagged
from cran_xapp.ran.score import goal_of, score
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin import search
from cran_xapp.twin.tuning import Tuning

PAPER_MAX_ASLEEP = 3
# One measurement may still correct a switch. After that the traffic counts as settled.
SETTLED_EPOCHS = 1.5
_OBSTACLES = {search.TOO_MANY: "max_asleep", search.NEEDED_FOR_COVER: "coverage", search.TIED: "cover_asleep"}


def _sleep_saving(site: Site) -> Floats:
    """What each RU's sleep adds to the score. Switch costs are shares of it, so that they fit any site."""
    goal, prices = goal_of(site), site.prices
    saved_w = site.per_ru("idle_w") + site.power.baseband_split72_w - site.per_ru("sleep_w")
    saved = (
        goal.profit_weight * prices.du_usd_ru_h + goal.energy_weight * prices.energy_usd_kwh * saved_w / 1000
    )
    return np.asarray(saved / len(site.rus))


class Pchac:
    takes_weights = True

    def __init__(self, site: Site, tuning: Tuning) -> None:
        rule = site.sleep_rule
        self._tuning, self._saving = tuning, _sleep_saving(site)
        self._id_order = np.array(site.id_order, np.int32)
        # Cells that an operator keeps awake are priced too, so that a reply can say what that costs.
        self.worth_trying = [ru for ru in site.id_order if rule.never.get(ru, "always_on") == "always_on"]
        self._moves = np.zeros(len(site.rus), search.MOVE)
        self._moves["tried"][self.worth_trying] = self._moves["awake"] = self._moves["ordered_awake"] = True

    def propose(self, situation: Situation) -> Config:
        assert situation.case, "the controller fits the twin before it asks PCHAC"
        return self.plan(situation, situation.case, situation.reasons)

    def switch_costs(self, situation: Situation) -> Floats:
        """For each RU, in score. Undoing a switch costs most while the traffic is what it was then."""
        settings, tuning, users = situation.site.pchac, self._tuning, situation.connected
        switches = situation.memory.switches if situation.memory else []
        same_traffic = [ru for ru, _, then in switches if abs(users - then) <= tuning.same_traffic * then]
        settled = (
            same_traffic
            and same_traffic[-1] == switches[-1][0]
            and situation.now_s - switches[-1][1] > SETTLED_EPOCHS * situation.epoch_s
        )
        shares = np.full(len(self._saving), settings.switch_cost * (tuning.settled_factor if settled else 1))
        shares[list(situation.ordered.asleep)] = settings.switch_cost
        shares[same_traffic] = settings.reversal_cost * tuning.reversal_scale
        return np.asarray(self._saving * shares)

    def plan(self, situation: Situation, case: Case, reasons: list[Reason]) -> Config:
        """The best configuration found within the bounds. Adds a reason for each bound that bit."""
        if situation.site.pchac.search == "paper":
            return self._enumerate(situation, case, reasons)
        return self._search(situation, case, reasons)

    def _search(self, situation: Situation, case: Case, reasons: list[Reason]) -> Config:
        (bounds, goal, twin), ordered = case, situation.ordered
        start, rus = confine(ordered, situation, bounds, []), self._moves.copy()
        rus["switch_cost"] = self.switch_costs(situation)
        rus["awake"][list(start.asleep)] = rus["ordered_awake"][list(ordered.asleep)] = False
        if bounds.keep_awake:
            rus["keep_awake"][list(bounds.keep_awake)] = True
        if situation.unavailable:
            rus["tried"][list(situation.unavailable)] = False
        knobs = np.array([bounds.splits.index(start.split), bounds.tdd_ratios.index(start.tdd_dl)], np.int32)
        moves = search.Moves(
            rus,
            np.array([split == "7.2" for split in bounds.splits]),
            np.array(bounds.tdd_ratios),
            np.array(bounds.mec_fractions),
            knobs,
            self._id_order,
            situation.site.sleep_rule.tie_table,
            ordered.split == "7.2",
            float(ordered.tdd_dl),
            bounds.max_asleep,
        )
        mec_fraction = twin.search(goal, moves)
        asleep, (split_at, tdd_at) = flagged(~rus["awake"]), knobs.tolist()
        codes = {
            ru: _OBSTACLES.get(obstacle) or bounds.keep_awake[ru]
            for ru, obstacle in enumerate(rus["obstacle"].tolist())
            if obstacle and ru not in asleep
        }
        for ru in ordered.asleep - start.asleep - asleep:
            codes[ru] = bounds.keep_awake.get(ru, "max_asleep")
        if codes:
            reasons += kept_awake(situation, codes)
        return Config(bounds.splits[split_at], bounds.tdd_ratios[tdd_at], mec_fraction, asleep)

    def _enumerate(self, situation: Situation, case: Case, reasons: list[Reason]) -> Config:
        """Equations 12 to 14 over the paper's grid, on the fitted twin taken at its word."""
        bounds, goal, twin = case
        order = [ru for ru in least_loaded(situation) if ru not in bounds.keep_awake]
        counts = range(min(PAPER_MAX_ASLEEP, bounds.max_asleep, len(order)) + 1)
        ranked = [
            twin.appraise(
                Config(split, tdd_dl, 0.0, situation.unavailable.union(order[:count])),
                goal,
                bounds.mec_fractions,
            )
            for count, split, tdd_dl in product(counts, bounds.splits, bounds.tdd_ratios)
        ]
        ranked.sort(key=lambda each: (not each.sla_met, -score(each.kpis, goal)))
        best = next(each for each in ranked if each.covers_area)
        if needed := ranked[0].config.asleep - best.config.asleep:
            reasons.append(about_rus("coverage", situation.site, needed))
        return best.config
