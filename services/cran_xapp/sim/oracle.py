"""The yardstick: a controller that sees the true users, and flips one RU at a time while the score rises."""

import numpy as np

from cran_xapp.ran.exact import Rig, kpis_of, new_rig, solve
from cran_xapp.ran.jit import entry, inner
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import Flags, Floats, Model, PackedModel
from cran_xapp.ran.network import awake_flags, flagged
from cran_xapp.ran.radio import Mode
from cran_xapp.ran.score import Goal, score
from cran_xapp.ran.site import Config
from cran_xapp.ran.sleep import Ties
from cran_xapp.sim.world import Snapshot, World

# Up to this size, every flip is priced again after each step, and the climb is made for every knob pair.
THOROUGH_RUS = 16
# It solves the whole site for every flip, so its time grows with the square of the site.
MAX_ORACLE_RUS = 600


@inner
def _best_level(model: Model, rig: Rig, awake: Flags, levels: Floats, goal: Goal) -> tuple[float, float]:
    solution, best = solve(model, rig, awake), (-np.inf, 0.0)
    for level in levels:
        value = score(kpis_of(model, rig, solution, level), goal)
        if value > best[0]:
            best = (value, level)
    return best


@inner
def _untied(ties: Ties, awake: Flags, ru: int) -> bool:
    free = True
    for other in ties.rus[ties.first[ru] : ties.first[ru + 1]]:
        free &= awake[other]
    return free


@entry
def _climb(
    packed: PackedModel,
    links: Links,
    mode: Mode,
    levels: Floats,
    goal: Goal,
    may_sleep: Flags,
    ties: Ties,
    max_asleep: int,
    awake: Flags,
) -> tuple[float, float]:
    """Improves `awake` in place. Returns its score and its best offload level."""
    model = packed[0]
    rig = new_rig(model, links, mode)
    best, gain = _best_level(model, rig, awake, levels, goal), np.empty(len(awake))
    asleep, improved = len(awake) - np.count_nonzero(awake), True
    while improved:
        for ru in range(len(awake)):
            gain[ru] = 0.0
            if may_sleep[ru] and _untied(ties, awake, ru) and (asleep < max_asleep or not awake[ru]):
                awake[ru] = not awake[ru]
                gain[ru] = _best_level(model, rig, awake, levels, goal)[0] - best[0]
                awake[ru] = not awake[ru]
        improved = False
        while gain.max() > 1e-12 and not (improved and len(awake) <= THOROUGH_RUS):
            ru = int(gain.argmax())
            gain[ru], awake[ru] = 0.0, not awake[ru]
            tried, change = _best_level(model, rig, awake, levels, goal), -1 if awake[ru] else 1
            if tried[0] > best[0] + 1e-12 and asleep + change <= max_asleep and _untied(ties, awake, ru):
                best, asleep, improved = tried, asleep + change, True
            else:
                awake[ru] = not awake[ru]
    return best


def oracle(world: World, snapshot: Snapshot) -> Config:
    """It keeps to the site's limits and sleep rule, but pays nothing to switch and needs no coverage
    without users."""
    site, network, links, demand_scale = world.site, world.network, snapshot.links, snapshot.demand_scale
    interval_s = (snapshot.time.timestamp(), world.epoch_s)
    limits, rule = site.limits, site.sleep_rule
    n_rus, levels = len(site.rus), np.array(limits.mec_fractions, float)
    pairs = [Config(split, tdd_dl, 0.0) for split in limits.splits for tdd_dl in limits.tdd_dl]

    def climb(start: Config, may_sleep: Flags) -> tuple[float, Config]:
        awake, mode = awake_flags(n_rus, start.asleep).copy(), network.mode(start, demand_scale)
        value, level = _climb(
            network.model,
            links,
            mode,
            levels,
            network.goal,
            may_sleep,
            rule.tie_table,
            limits.max_asleep,
            awake,
        )
        return value, start._replace(mec_fraction=level, asleep=flagged(~awake))

    may_sleep, frozen = awake_flags(n_rus, frozenset(rule.must_wake(interval_s))), np.zeros(n_rus, np.bool_)
    if n_rus <= THOROUGH_RUS:
        return max((climb(pair, may_sleep) for pair in pairs), key=lambda each: each[0])[1]
    best: Config | None = None
    while True:
        asleep = best.asleep if best else frozenset()
        _, start = max(
            (climb(pair._replace(asleep=asleep), frozen) for pair in pairs), key=lambda each: each[0]
        )
        if best and start[:2] == best[:2]:
            return best
        _, best = climb(start, may_sleep)
