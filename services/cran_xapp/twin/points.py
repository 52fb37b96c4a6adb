"""A site's test points: a stratified sample of the gains table, with a tile for each cell's own users."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.gains import Gains
from cran_xapp.ran.links import Band, Links, bands_of, join_tiles, new_demand
from cran_xapp.ran.masts import Role
from cran_xapp.ran.model import Floats, Ints, Model, Records, Singles
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import MIN_REPORTS
from cran_xapp.twin.coverage import MAX_SLOTS, Patches, join_patches, patches_of
from cran_xapp.twin.habits import Habits, carrier_shares
from cran_xapp.twin.tuning import Tuning

OWN_SLOTS, OTHER_SLOTS = 24, 16
NEIGHBOURS = 8
# A cell of a large site has fewer points: its neighbours' errors average out, and time matters more.
MIN_POINTS, MAX_POINTS, MIN_POINTS_PER_RU = 512, 8192, 32

# Whose users a tile holds. Where they could fall back on either of two carriers, the cell has a tile for
# each; `rival` is the other tile's choice, or -1, and `share` this tile's part of them if that was measured.
HOME = np.dtype([("ru", np.int32), ("fallback", np.int32), ("rival", np.int32), ("share", np.float32)])
# A zone is the points of one list on one carrier, and has the few RUs that serve most of them.
ZONE_RUS = 4
ZONE = np.dtype([("ru", np.int32, ZONE_RUS), ("share", np.float32, ZONE_RUS)])


class Points(NamedTuple):
    links: Links  # each tile's users sum to 1
    homes: Records  # (tiles,) of `HOME`
    zone_of: Ints  # (tiles, points)
    zones: Records  # of `ZONE`
    usual_users: Floats  # (RUs,): in proportion to what a cell would have, were nothing known
    neighbours: Ints  # (RUs, a few): its sector, then the RUs that its users hear best; -1 past the last
    patches: Patches


def build_points(
    site: Site, model: Model, gains: Gains, reports: Gains | None, habits: Habits, tuning: Tuning
) -> Points:
    """`gains` covers the whole area. A cell that is the strongest in enough `reports` takes those instead."""
    n_rus = len(site.rus)
    each = int(tuning.points_per_ru)
    while each > MIN_POINTS_PER_RU and each * n_rus > MAX_POINTS:
        each //= 2
    each *= -(-MIN_POINTS // (each * n_rus))
    tiles, homes, weights, zone_keys, patches = [], [], [], [], []
    area_m2, neighbours = np.zeros(n_rus), np.full((n_rus, NEIGHBOURS), -1, np.int32)
    served = []
    for ru, ground, crowd in _samples(site, model, gains, reports, habits):
        users, zone, rus, snr = crowd
        area_m2[ru], carrier = ground.weight.sum(), int(site.carrier_of[ru])
        zone_key = zone.astype(np.int64) * len(site.carrier_list) + carrier
        keys, counts = np.unique(zone_key, return_counts=True)
        served.append(np.array([keys, np.full(len(keys), ru), counts]))
        heir, quality = _strata(ru, rus, snr, site.carrier_of[rus] == carrier)
        orders = _preferences(carrier, site.carrier_of[rus[snr.max(axis=1) >= model["cqi_sinr"][0]]])
        for at, order in enumerate(orders):
            chosen, weight = _sample(users, site.id_rank[heir], quality, each, tuning.edge_bias)
            listed = dict.fromkeys(order, OTHER_SLOTS) | {carrier: OWN_SLOTS}
            bands = bands_of(site, rus, snr[:, chosen], listed)
            # A layer only adds capacity, so its ground is no other cell's to cover.
            covers = at == 0 and (site.layout.role[ru] is not Role.CAPACITY or bool(site.rus[ru].covered_by))
            heard = np.concatenate([band.rus for band in bands])[:MAX_SLOTS]
            own_slot = int(np.argmax(heard == ru))
            patches.append(
                patches_of(site, model, ground.snr_of(heard), own_slot, ground.weight) if covers else None
            )
            if len(orders) > 1:
                share = habits.take_share[orders[0][1]]
                homes.append((ru, order[1], orders[1 - at][1], 1 - share if at else share))
            else:
                homes.append((ru, -1, -1, np.nan))
            tiles.append(bands)
            weights.append(weight)
            zone_keys.append(zone_key[chosen])
        near = _neighbours(site, ru, tiles[-1])
        neighbours[ru, : len(near)] = near
    links = join_tiles(n_rus, tiles, new_demand(np.array(weights)), np.empty(0, np.int32))
    bandwidth_mhz = np.array([carrier.bandwidth_mhz for carrier in site.carrier_list])[site.carrier_of]
    # A rural cell is vast because few live there.
    usual = np.clip(area_m2 / np.median(area_m2), 1 / 4, 3) * np.sqrt(bandwidth_mhz)
    return Points(
        links,
        np.array(homes, HOME),
        *_zones(np.array(zone_keys), np.hstack(served)),
        usual / usual.mean(),
        neighbours,
        join_patches(patches),
    )


def _zones(keys: NDArray[np.int64], served: NDArray[np.int64]) -> tuple[Ints, Records]:
    """Numbers the zones that `keys` has. A column of `served` is a zone's key, an RU and its points there."""
    used, zone_of = np.unique(keys, return_inverse=True)
    served = served[:, np.isin(served[0], used)]
    key, ru, count = served[:, np.lexsort((-served[2], served[0]))]
    zone, rank = np.searchsorted(used, key), np.arange(len(key)) - np.searchsorted(key, key)
    zones, top = np.zeros(len(used), ZONE), rank < ZONE_RUS
    zones["ru"][zone[top], rank[top]], zones["share"][zone[top], rank[top]] = ru[top], count[top]
    zones["share"] /= zones["share"].sum(axis=1, keepdims=True)
    return zone_of.reshape(keys.shape).astype(np.int32), zones


class _Sample(NamedTuple):
    """Points where a cell's carrier's users would take it."""

    weight: Floats  # their area, or their users in proportion
    zone: Ints
    rus: Ints  # those that they hear, rising
    snr: Singles  # (those RUs, points)

    def snr_of(self, rus: Ints) -> Singles:
        rows = np.minimum(np.searchsorted(self.rus, rus), len(self.rus) - 1)
        return np.asarray(self.snr[rows] * (self.rus[rows] == rus)[:, None])


def _samples(
    site: Site, model: Model, gains: Gains, reports: Gains | None, habits: Habits
) -> Iterator[tuple[int, _Sample, _Sample]]:
    """Each RU's ground, and where its users are. Reports show no holes, as none is sent from one."""
    reported, shares = dict[int, NDArray[np.intp]](), np.empty(0)
    if reports is not None:
        reported, best = _members(site, model, reports)
        with np.errstate(divide="ignore"):
            above_reach_db = 10 * np.log10(best / model["reach_snr"][: len(best), None], dtype=float)
        shares = carrier_shares(above_reach_db, np.nan_to_num(habits.take_share, nan=0.5))
    for ru, points, rus, snr in _homes(site, model, gains):
        ground = crowd = _Sample(gains.area_m2[points], gains.list_of[points], rus, snr)
        if reports is not None and len(own := reported.get(ru, points[:0])) >= MIN_REPORTS:
            users = reports.area_m2[own] * (shares[site.carrier_of[ru], own] + 1e-6)
            crowd = _Sample(users, len(gains.lists) + reports.list_of[own], *reports.heard_at(own))
        yield ru, ground, crowd


def _members(site: Site, model: Model, gains: Gains) -> tuple[dict[int, NDArray[np.intp]], Singles]:
    """Each RU's points, and what every point receives of each carrier's strongest RU."""
    strongest = [gains.strongest(site.carrier_of == carrier) for carrier in range(len(site.carrier_list))]
    by_carrier = np.array([best for _, best in strongest])
    loudest = by_carrier.max(axis=0)
    members: dict[int, NDArray[np.intp]] = {}
    for carrier, (best_ru, best) in enumerate(strongest):
        taken = (best >= model["reach_snr"][carrier]) | ((best == loudest) & (best >= model["cqi_sinr"][0]))
        points = np.flatnonzero(taken)[np.argsort(best_ru[taken], kind="stable")]
        rus, starts = np.unique(best_ru[points], return_index=True)
        members |= zip(rus.tolist(), np.split(points, starts[1:]), strict=False)
    return members, by_carrier


def _homes(site: Site, model: Model, gains: Gains) -> Iterator[tuple[int, NDArray[np.intp], Ints, Singles]]:
    """For each RU, the points where its carrier's users would take it, and what they hear."""
    members, _ = _members(site, model, gains)
    nearest = _loudest_points(gains, [ru for ru in site.id_order if ru not in members])
    for ru in site.id_order:
        points = members[ru] if ru in members else nearest[ru]
        rus, snr = gains.heard_at(points)
        if ru not in members:
            # It is hardly ever the strongest, yet its load must be explained.
            least = 1.01 * np.maximum(
                snr[site.carrier_of[rus] == site.carrier_of[ru]].max(axis=0, initial=0),
                model["reach_snr"][site.carrier_of[ru]],
            )
            others = rus != ru
            at = np.searchsorted(rus[others], ru)
            rus, snr = np.insert(rus[others], at, ru), np.insert(snr[others], at, least, axis=0)
        yield ru, points, rus, snr


def _loudest_points(gains: Gains, rus: list[int]) -> dict[int, NDArray[np.intp]]:
    """For each of these RUs, the points of the list that receives it best."""
    if not rus:
        return {}
    by_list = np.argsort(gains.list_of, kind="stable")
    starts = np.searchsorted(gains.list_of[by_list], np.arange(len(gains.lists) + 1))
    peak = np.maximum.reduceat(gains.snr[by_list], starts[:-1]).ravel()
    rising = np.argsort(peak)
    best_list = dict(
        zip(gains.lists.ravel()[rising].tolist(), (rising // gains.lists.shape[1]).tolist(), strict=True)
    )
    return {ru: by_list[starts[at] : starts[at + 1]] for ru in rus for at in [best_list.get(ru, 0)]}


def _strata(ru: int, rus: Ints, snr: Singles, on_carrier: NDArray[np.bool_]) -> tuple[Ints, Singles]:
    """For each point, the RU that would serve it next, and its SINR under a light load."""
    rivals = snr * (on_carrier & (rus != ru))[:, None]
    heir = np.where(rivals.any(axis=0), rus[rivals.argmax(axis=0)], ru)
    return heir, snr[np.searchsorted(rus, ru)] / (1 + 0.2 * rivals.sum(axis=0))


def _preferences(own: int, audible: Ints) -> list[list[int]]:
    """Users fall back on a lower carrier, and on a higher one last, as their devices may lack it."""
    others = sorted(set(audible.tolist()) - {own})
    lower, higher = [each for each in others if each < own][::-1], [each for each in others if each > own]
    swapped = [[own, lower[1], lower[0], *lower[2:], *higher]] if len(lower) > 1 else []
    return [[own, *lower, *higher], *swapped]


def _sample(
    users: Floats,
    heir_rank: NDArray[np.intp],
    quality: Singles,
    count: int,
    edge_bias: float,
) -> tuple[NDArray[np.intp], Floats]:
    """A systematic sample along heir and SINR, and the share of the users that each point stands for."""
    order = np.lexsort((quality, heir_rank))
    need = np.log1p(np.clip(quality[order], 0.4, 100), dtype=float) ** -edge_bias
    chances = np.cumsum(users[order] * need)
    picks = np.searchsorted(chances, (np.arange(count) + 0.5) * chances[-1] / count)
    return order[picks], 1 / need[picks] / (1 / need[picks]).sum()


def _neighbours(site: Site, ru: int, bands: list[Band]) -> list[int]:
    by_sway = bands[0].rus[np.argsort(-bands[0].sway, kind="stable")].tolist()
    return [other for other in dict.fromkeys([*site.layout.sector[ru], *by_sway]) if other != ru][:NEIGHBOURS]
