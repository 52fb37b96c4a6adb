"""The same recording under other settings: PCHAC at several prices of harm, and the vendors' layer rule."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from joblib import Parallel, delayed

from cran_xapp.control.bounds import confine, open_bounds
from cran_xapp.control.controller import Controller
from cran_xapp.control.rule_grid import layer_rule, threshold_pairs
from cran_xapp.control.situation import Situation
from cran_xapp.field.logbook import Totals
from cran_xapp.field.recording import Recording
from cran_xapp.field.replay import Player
from cran_xapp.field.stand_in import StandIn
from cran_xapp.ran.settings import Thresholds
from cran_xapp.ran.site import Config, Site
from cran_xapp.ran.sleep import Troubles
from cran_xapp.twin.twin import Twin

HARM_PENALTIES = (9.0, 18.0, 35.0, 70.0, 140.0, 280.0)

Setting = float | Thresholds  # PCHAC's `sla.harm_penalty`, or the layer rule's loads


class Trial(NamedTuple):
    setting: Setting
    totals: Totals

    @property
    def power_w(self) -> float:
        return self.totals.power_w

    @property
    def harmed_share(self) -> float:
        return self.totals.harmed_share


class _VendorRule:
    """The layer rule with no guard, held only to what the site file allows and to cells with counters."""

    def __init__(self, site: Site, pair: Thresholds) -> None:
        self._rule = layer_rule(site, pair)

    def propose(self, situation: Situation) -> Config:
        site, seen = situation.site, Troubles(situation.unavailable, situation.unmeasured)
        bounds = replace(
            open_bounds(situation),
            keep_awake=site.sleep_rule.must_wake((situation.now_s, situation.epoch_s), seen),
            max_asleep=site.limits.max_asleep,
        )
        return confine(self._rule.propose(situation), situation, bounds, [])


def jobs(site: Site, policy: str) -> list[list[Setting]]:
    """What is left to try beside `policy`. The rule is quick, so several of its pairs share a stand-in."""
    own = site.sla.harm_penalty
    work: list[list[Setting]] = [
        [penalty] for penalty in sorted({*HARM_PENALTIES, own}) if (policy, penalty) != ("pchac", own)
    ]
    pairs = sorted(threshold_pairs(site), key=lambda pair: pair.wake_above) if any(site.layout.cover) else []
    return work + [list(alike) for _, alike in groupby(pairs, lambda pair: pair.wake_above)]


def run(twin: Twin, recording: Recording, work: Sequence[Sequence[Setting]]) -> Iterator[list[Trial]]:
    """The results of `jobs`, in order. The kernel releases the GIL, so threads can share one twin."""
    parallel = Parallel(-1, prefer="threads", return_as="generator", batch_size=1)
    yield from parallel(delayed(_try)(twin, recording, settings) for settings in work)


def _try(twin: Twin, recording: Recording, settings: Sequence[Setting]) -> list[Trial]:
    trials = [Trial(setting, Totals()) for setting in settings]
    players = [_player(twin, setting) for setting in settings]
    for scene in map(StandIn(twin).scene, recording):
        for trial, player in zip(trials, players, strict=True):
            if judged := player.judge(scene):
                trial.totals.add(judged)
            player.decide(scene)
    return trials


def _player(twin: Twin, setting: Setting) -> Player:
    site = twin.site
    if isinstance(setting, Thresholds):
        return Player(Controller(site, {"rule": _VendorRule(site, setting)}, guard=False, twin=twin), "rule")
    priced = site.model_copy(update={"sla": site.sla.model_copy(update={"harm_penalty": setting})})
    return Player(Controller(priced, twin=twin), "pchac")
