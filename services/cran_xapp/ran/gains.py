"""The gains table: for each sample point, what it receives from the few strongest cells of each carrier."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from cran_xapp.ran.channel import Channel, snr_of_rsrp
from cran_xapp.ran.model import Floats, Ints, Singles
from cran_xapp.ran.site import Site

LISTED_PER_CARRIER, LISTED = 27, 81
# A patch of the area is no wider than the masts around it stand apart, within these limits.
MIN_PATCH_M, MAX_PATCH_M = 60.0, 600.0
INDOOR_PATCH_M = 120.0
MIN_PATCH_POINTS, MAX_PATCH_POINTS = 8, 400
_CHUNK_LINKS = 1 << 20


class Gains(NamedTuple):
    """Points that lie near each other share one list of RUs, so the table grows in step with the site."""

    lists: Ints  # (lists, listed RUs), each from the smallest id up, which wins a tie
    list_of: Ints  # (points,)
    snr: Singles  # (points, listed RUs): received power over noise
    area_m2: Floats  # (points,): how much ground each stands for
    positions_m: Floats  # (points, 2)

    def heard_at(self, points: NDArray[np.intp]) -> tuple[Ints, Singles]:
        """The RUs that any of these points lists, and what each point receives of them: (RUs, points)."""
        lists, own = np.unique(self.list_of[points], return_inverse=True)
        rus, rows = np.unique(self.lists[lists], return_inverse=True)
        snr = np.zeros((len(rus), len(points)), np.float32)
        snr[rows.reshape(len(lists), -1)[own], np.arange(len(points))[:, None]] = self.snr[points]
        return rus, snr

    def strongest(self, among: NDArray[np.bool_]) -> tuple[Ints, Singles]:
        """For each point, the strongest of the flagged RUs and its power. That is 0 if it lists none."""
        rus, best = np.empty(len(self.snr), np.int32), np.empty(len(self.snr), np.float32)
        flagged, step = among[self.lists], _CHUNK_LINKS // self.lists.shape[1] + 1
        for start in range(0, len(rus), step):
            part = slice(start, start + step)
            snr = self.snr[part] * flagged[self.list_of[part]]
            columns = snr.argmax(axis=1)
            rus[part], best[part] = self.lists[self.list_of[part], columns], snr[np.arange(len(snr)), columns]
        return rus, best


def gains_by_formula(site: Site, n_points: int, rng: np.random.Generator) -> Gains:
    """About `n_points` random points, which are denser where the masts are."""
    channel = Channel(site)
    centres_m, sides_m = _patches(site)
    while n_points > MAX_PATCH_POINTS * len(centres_m):
        centres_m, sides_m = _quarters(centres_m, sides_m), sides_m.repeat(4, axis=0) / 2
    each = max(math.ceil(n_points / len(centres_m)), MIN_PATCH_POINTS)
    positions_m = centres_m[:, None] + sides_m[:, None] * (rng.random((len(centres_m), each, 2)) - 0.5)
    lists = _nearest_rus(site, centres_m)
    snr = np.empty((len(lists), each, lists.shape[1]), np.float32)
    step = _CHUNK_LINKS // (lists.shape[1] * max(each, lists.shape[1])) + 1
    for start in range(0, len(lists), step):
        part = slice(start, start + step)
        antennas = channel.antennas(lists[part])
        shadowing_db = channel.draw_shadowing_db(each, rng, antennas)
        snr[part] = channel.snr(positions_m[part], shadowing_db, antennas).swapaxes(1, 2)
    return Gains(
        lists,
        np.arange(len(lists), dtype=np.int32).repeat(each),
        snr.reshape(-1, lists.shape[1]),
        (sides_m.prod(axis=1) / each).repeat(each),
        positions_m.reshape(-1, 2),
    )


def gains_from_rsrp(site: Site, positions_m: Floats, rsrp_dbm: Floats) -> Gains:
    """From a map whose pixels are of one size: (pixels, RUs), with NaN where a cell is not heard."""
    snr = np.empty(rsrp_dbm.shape, np.float32)
    for at, carrier in enumerate(site.carrier_list):
        own = site.carrier_of == at
        snr[:, own] = np.nan_to_num(snr_of_rsrp(rsrp_dbm[:, own], carrier, site.radio))
    lists = _by_id(site, np.argsort(-snr, axis=1, kind="stable")[:, :LISTED])
    pixels = np.arange(len(snr), dtype=np.int32)
    return Gains(lists, pixels, np.take_along_axis(snr, lists, axis=1), np.ones(len(snr)), positions_m)


def gains_from_reports(site: Site, rsrp_dbm: csr_array, weights: Floats) -> Gains:
    """From (points, RUs) with no positions. The points that hear the same cell best share a list."""
    width, groups = min(LISTED, len(site.rus)), report_groups(rsrp_dbm)
    unit_snr = np.array([snr_of_rsrp(0, each, site.radio) for each in site.carrier_list])[site.carrier_of]
    lists, snr = np.empty((len(groups), width), np.int32), []
    for own, points in zip(lists, groups, strict=True):
        heard = rsrp_dbm[points]
        heard.data = 10 ** (heard.data / 10) * unit_snr[heard.indices]
        loudness = np.bincount(heard.indices, np.log1p(heard.data), len(site.rus))
        own[:] = _by_id(site, np.argpartition(-loudness, width - 1)[None, :width])
        snr.append(heard[:, own].toarray().astype(np.float32))
    list_of = np.arange(len(groups), dtype=np.int32).repeat([len(each) for each in groups])
    nowhere = np.full((len(list_of), 2), np.nan)
    return Gains(lists, list_of, np.concatenate(snr), weights[np.concatenate(groups)], nowhere)


def report_groups(rsrp_dbm: csr_array) -> list[NDArray[np.intp]]:
    """The points that hear anything, by the cell that they hear best."""
    points = np.flatnonzero(np.diff(rsrp_dbm.indptr))
    best = rsrp_dbm.argmax(axis=1, explicit=True)[points]
    order = np.argsort(best, kind="stable")
    return np.split(points[order], np.flatnonzero(np.diff(best[order])) + 1)


def _by_id(site: Site, lists: NDArray[np.integer]) -> Ints:
    return np.asarray(np.take(site.id_order, np.sort(site.id_rank[lists], axis=1)), np.int32)


def _patches(site: Site) -> tuple[Floats, Floats]:
    """The centres and sides of rectangles that tile the area, and of one more around each indoor cell."""
    masts = KDTree(site.positions_m[np.unique(site.layout.mast, return_index=True)[1]])
    low, high = site.bounds_m
    counts = np.maximum(np.round((high - low) / (high - low).min()), 1).astype(int)
    side_m = (high - low) / counts
    centres_m = low + side_m * (np.indices(tuple(counts)).reshape(2, -1).T + 0.5)
    indoor_m = np.unique(site.positions_m[site.indoors], axis=0)
    found = [(indoor_m, np.full(indoor_m.shape, INDOOR_PATCH_M))]
    while len(centres_m):
        nearest_m, next_m = masts.query(centres_m, k=2)[0].T
        fine = side_m.max() <= np.maximum(nearest_m, np.clip(next_m, MIN_PATCH_M, MAX_PATCH_M))
        found.append((centres_m[fine], np.tile(side_m, (fine.sum(), 1))))
        centres_m, side_m = _quarters(centres_m[~fine], side_m), side_m / 2
    return np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])


def _quarters(centres_m: Floats, sides_m: Floats) -> Floats:
    corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) / 4
    return np.reshape(centres_m[:, None] + sides_m[..., None, :] * corners, (-1, 2))


def _nearest_rus(site: Site, centres_m: Floats) -> Ints:
    """For each centre, the nearest RUs of each carrier. Past `LISTED` in all, the farthest give way."""
    order = np.array(site.id_order, np.int32)
    rus, distances_m = [], []
    # Indoor systems are many and reach nowhere, so they must not crowd out the masts.
    for kind in np.unique(kinds := 2 * site.carrier_of[order] + site.indoors[order]):
        own = order[kinds == kind]
        ranks = range(1, min(len(own), LISTED_PER_CARRIER // (4 if kind % 2 else 1)) + 1)
        distance_m, near = KDTree(site.positions_m[own]).query(centres_m, k=ranks)
        rus.append(own[near])
        distances_m.append(distance_m)
    kept = np.argsort(np.hstack(distances_m), axis=1, kind="stable")[:, :LISTED]
    return _by_id(site, np.take_along_axis(np.hstack(rus), kept, axis=1))
