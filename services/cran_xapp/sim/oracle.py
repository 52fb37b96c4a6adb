"""The yardstick: a controller that sees the true users, and flips one RU at a time while the score rises."""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import entry, inner
from cran_xapp.ran.model import Flags, Floats, Model, PackedModel
from cran_xapp.ran.network import Network, awake_flags, solve
from cran_xapp.ran.radio import Links, Mode, Radio, new_radio
from cran_xapp.ran.score import Goal, score
from cran_xapp.ran.service import Ledger, new_ledger, price
from cran_xapp.ran.site import Config

# Up to this size, every flip is priced again after each step, and the climb is made for every knob pair.
THOROUGH_RUS = 16


class _Table(NamedTuple):
    links: Links
    radio: Radio
    ledger: Ledger
    mec_fractions: Floats
    goal: Goal


@inner
def _best_level(model: Model, table: _Table, awake: Flags, mode: Mode) -> tuple[float, float]:
    service = solve(model, table.links, table.radio, table.ledger, awake, mode)
    best = (-np.inf, 0.0)
    for level in table.mec_fractions:
        value = score(price(model, table.ledger, service, level), table.goal)
        if value > best[0]:
            best = (value, level)
    return best


@entry
def _climb(
    packed: PackedModel,
    links: Links,
    mode: Mode,
    mec_fractions: Floats,
    goal: Goal,
    may_sleep: Flags,
    max_asleep: int,
    awake: Flags,
) -> tuple[float, float]:
    """Improves `awake` in place. Returns its score and its best offload level."""
    model = packed[0]
    table = _Table(links, new_radio(model, links), new_ledger(model), mec_fractions, goal)
    best, gain = _best_level(model, table, awake, mode), np.empty(len(awake))
    asleep, improved = len(awake) - np.count_nonzero(awake), True
    while improved:
        for ru in range(len(awake)):
            gain[ru] = 0.0
            if may_sleep[ru] and (asleep < max_asleep or not awake[ru]):
                awake[ru] = not awake[ru]
                gain[ru] = _best_level(model, table, awake, mode)[0] - best[0]
                awake[ru] = not awake[ru]
        improved = False
        while gain.max() > 1e-12 and not (improved and len(awake) <= THOROUGH_RUS):
            ru = int(gain.argmax())
            gain[ru], awake[ru] = 0.0, not awake[ru]
            tried, change = _best_level(model, table, awake, mode), -1 if awake[ru] else 1
            if tried[0] > best[0] + 1e-12 and asleep + change <= max_asleep:
                best, asleep, improved = tried, asleep + change, True
            else:
                awake[ru] = not awake[ru]
    return best


def oracle(network: Network, links: Links, demand_scale: float = 1.0) -> Config:
    """It keeps to the site's limits, but pays nothing to switch and needs no coverage without users."""
    site, limits = network.site, network.site.limits
    n_rus, levels = len(site.rus), np.array(limits.mec_fractions, float)
    pairs = [Config(split, tdd_dl, 0.0) for split in limits.splits for tdd_dl in limits.tdd_dl]

    def climb(start: Config, may_sleep: Flags) -> tuple[float, Config]:
        awake, mode = awake_flags(n_rus, start.asleep).copy(), network.mode(start, demand_scale)
        value, level = _climb(
            network.model, links, mode, levels, network.goal, may_sleep, limits.max_asleep, awake
        )
        return value, start._replace(mec_fraction=level, asleep=frozenset(np.flatnonzero(~awake).tolist()))

    may_sleep, frozen = awake_flags(n_rus, site.always_on), np.zeros(n_rus, np.bool_)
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
