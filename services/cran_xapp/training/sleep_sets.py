"""The sleep choices of the default action grid, from a site's geometry alone.

There are too many subsets of RUs to explore, and nearly all leave a hole. So for each number of sleeping
RUs the grid offers the few subsets that leave the area nearest to an awake one.
"""

import numpy as np

from cran_xapp.ran.channel import Channel
from cran_xapp.ran.model import Singles
from cran_xapp.ran.site import Site

MAX_ALTERNATIVES = 3
# Larger sites get fewer alternatives, to stay near this many choices.
CHOICES = 96


def sleep_sets(site: Site) -> list[frozenset[int]]:
    """A beam search from nobody asleep to as many as the site allows, with one RU always awake."""
    order, reach = site.id_order, _reach(site)
    width = int(np.clip(CHOICES // len(order), 1, MAX_ALTERNATIVES))
    rule = site.sleep_rule
    ties = {slot: site.id_rank[rule.ties(ru)] for slot, ru in enumerate(order) if ru not in rule.never}
    beam: list[frozenset[int]] = [frozenset()]
    found = list(beam)
    for _ in range(min(len(ties), len(order) - 1, site.limits.max_asleep)):
        costs: dict[frozenset[int], float] = {}
        for asleep in beam:
            cost = _cost_without_each(reach, asleep)
            costs |= {asleep | {slot}: cost[slot] for slot in ties if asleep.isdisjoint([slot, *ties[slot]])}
        beam = sorted(costs, key=costs.__getitem__)[:width]
        found += beam
    return [frozenset(order[slot] for slot in asleep) for asleep in found]


def _reach(site: Site) -> Singles:
    """Shape (spots, RUs in id order): in proportion to distance, allowing for each RU's power and height."""
    side = max(24, round(3 * len(site.rus) ** 0.5))
    axis, (low, high) = (np.arange(side) + 0.5) / side, site.bounds_m
    spots_m = low + np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2) * (high - low)
    channel = Channel(site)
    snr_db = channel.mean_snr_db(spots_m, channel.antennas(np.array(site.id_order, np.int32)))
    return np.ascontiguousarray(10 ** (-snr_db.T / site.radio.pathloss_slope_db))


def _cost_without_each(reach: Singles, asleep: frozenset[int]) -> list[float]:
    """The summed reach from each spot to its nearest awake RU, if one more RU slept."""
    reach, spots = reach.copy(), np.arange(len(reach))
    reach[:, list(asleep)] = np.inf
    nearest = reach.argmin(axis=1)
    first = reach[spots, nearest]
    reach[spots, nearest] = np.inf
    return list(first.sum(dtype=float) + np.bincount(nearest, reach.min(axis=1) - first, reach.shape[1]))
