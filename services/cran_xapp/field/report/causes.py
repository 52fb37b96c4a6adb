"""Why the cells that never slept stayed awake."""

from typing import NamedTuple

import numpy as np

from cran_xapp.control.controller import Controller
from cran_xapp.control.reasons import KEPT_AWAKE
from cran_xapp.field.logbook import Logbook

TELLING_LOAD = 0.3  # a neighbour's lower load explains nothing
_TEXTS = KEPT_AWAKE | {
    "vendor_saving": "the vendor's own saving had it asleep already",
    "coverage": "part of the area would have no coverage without it",
    "limit": "the site's limits or a recent switch held it back",
    "load": "its sleep would not pay for the risk to users",
    "no_saving": "other cells would spend more on its users than its sleep saves",
    "policy": "the policy chose to keep it awake",
    "no_counters": "no interval had counters that could be trusted",
}


class Cause(NamedTuple):
    code: str
    detail: str = ""

    @property
    def text(self) -> str:
        return _TEXTS[self.code]


def causes(controller: Controller, logbook: Logbook) -> dict[int, Cause]:
    """For a cell that may sleep, the cause is the one at the time when most others slept."""
    site, rule = controller.site, controller.site.sleep_rule
    awake = np.flatnonzero(~logbook.asleep_s.any(axis=1)).tolist()
    found = {ru: Cause(rule.never.get(ru, "no_counters")) for ru in awake}
    if logbook.deepest is None:
        return found
    request, asleep = logbook.deepest
    situation = controller.read(request)
    bounds, goal, twin = controller.open_case(situation)
    chosen = twin.appraise(situation.current._replace(asleep=asleep | situation.unavailable), goal)
    held = bounds.keep_awake | dict.fromkeys(situation.unavailable.difference(rule.never), "vendor_saving")
    found |= {ru: Cause(held[ru]) for ru in awake if ru in held}
    free = [ru for ru in awake if ru not in held]
    for ru, without in zip(free, twin.accounts(chosen, goal, free), strict=True):
        if not asleep.isdisjoint(rule.ties(ru)):
            found[ru] = Cause("cover_asleep")
        elif not without.covers_area:
            found[ru] = Cause("coverage")
        elif without.value > chosen.value:
            found[ru] = Cause("limit" if request.policy == "pchac" else "policy")
        elif without.power_w >= chosen.kpis.power_w:
            found[ru] = Cause("no_saving")
        elif without.busiest_load > TELLING_LOAD:
            busiest = site.ru_ids[without.busiest_ru]
            found[ru] = Cause("load", f"{busiest} would be at {without.busiest_load:.0%} load")
        else:
            found[ru] = Cause("load")
    return found
