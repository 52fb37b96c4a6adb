"""Groups cells into masts and sectors, and finds each cell's role and cover."""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SAME_MAST_M = 30.0
SAME_DIRECTION_DEG = 25.0
MAX_SECTOR_M = 100.0  # cells further apart are no cover for each other, whatever their mast is called
MAX_MAST_RUS = 256
_NEAREST = 8  # positions that are linked to each, which is enough to join a cluster


class Role(Enum):
    COVERAGE = "coverage"  # the lowest carrier of its sector
    CAPACITY = "capacity"  # a higher one, or any cell with `covered_by`
    INDOOR = "indoor"
    LONE = "lone"  # radiates all round, alone on its mast


class Masts(NamedTuple):
    """Each field has one entry for each RU."""

    mast: NDArray[np.int32]  # numbered from 0 in id order; an indoor cell has one of its own
    role: tuple[Role, ...]
    cover: tuple[tuple[int, ...], ...]  # the cells that must be up while it sleeps
    sector: tuple[tuple[int, ...], ...]  # the cells that point its way, itself too, lowest carrier first


def typical_spacing_m(positions_m: NDArray[np.float64]) -> float:
    """The median distance from an RU to the next mast. Infinite if there is only one."""
    spots_m, spot_of = _spots(positions_m)
    distances_m, _ = KDTree(spots_m).query(spots_m, k=_NEAREST + 1)
    return float(np.median(np.where(distances_m < SAME_MAST_M, np.inf, distances_m).min(axis=1)[spot_of]))


def lay_out(
    positions_m: NDArray[np.float64],
    mast_names: Sequence[str | None],
    azimuths_deg: NDArray[np.float64],
    frequencies_mhz: NDArray[np.float64],
    indoors: NDArray[np.bool_],
    covered_by: Sequence[Sequence[int]],
    id_order: Sequence[int],
) -> Masts:
    count = len(id_order)
    mast, role = np.empty(count, np.int32), [Role.COVERAGE] * count
    cover: list[tuple[int, ...]] = [()] * count
    sectors: list[tuple[int, ...]] = [()] * count
    azimuths, frequencies = azimuths_deg.tolist(), frequencies_mhz.tolist()
    places_m = positions_m.tolist()
    for number, rus in enumerate(_masts(positions_m, mast_names, indoors, id_order)):
        if len(rus) > MAX_MAST_RUS:
            raise ValueError(f"rus: {len(rus)} stand on one mast, which may have {MAX_MAST_RUS}; check them")
        mast[rus] = number
        for sector in _sectors(rus, azimuths, frequencies, places_m):
            lowest = tuple(ru for ru in sector if frequencies[ru] == frequencies[sector[0]])
            for ru in sector:
                sectors[ru] = sector
                if covered_by[ru] or ru not in lowest:
                    role[ru], cover[ru] = Role.CAPACITY, tuple(covered_by[ru]) or lowest
                elif indoors[ru]:
                    role[ru] = Role.INDOOR
                elif len(rus) == 1 and math.isnan(azimuths[ru]):
                    role[ru] = Role.LONE
    return Masts(mast, tuple(role), tuple(cover), tuple(sectors))


def _spots(positions_m: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    spots_m, spot_of = np.unique(positions_m, axis=0, return_inverse=True)
    return spots_m, spot_of.ravel()


def _clusters(positions_m: NDArray[np.float64]) -> list[int]:
    """A label for each position, which it shares with those within a mast's width."""
    spots_m, spot_of = _spots(positions_m)
    distances_m, near = KDTree(spots_m).query(spots_m, k=_NEAREST + 1, distance_upper_bound=SAME_MAST_M)
    spots, columns = np.nonzero(np.isfinite(distances_m))
    pairs = coo_array((np.ones(len(spots)), (spots, near[spots, columns])), (len(spots_m),) * 2)
    labels: list[int] = connected_components(pairs, directed=False)[1][spot_of].tolist()
    return labels


def _masts(
    positions_m: NDArray[np.float64],
    names: Sequence[str | None],
    indoors: NDArray[np.bool_],
    id_order: Sequence[int],
) -> list[list[int]]:
    """Outdoor cells share a mast by its name. One with no name joins those that stand near it."""
    outdoor = [ru for ru in id_order if not indoors[ru]]
    cluster_of = dict(zip(outdoor, _clusters(positions_m[outdoor]), strict=True)) if outdoor else {}
    named: dict[int, object] = {cluster_of[ru]: names[ru] for ru in reversed(outdoor) if names[ru]}
    masts: defaultdict[object, list[int]] = defaultdict(list)
    for ru in id_order:
        key: object = (
            ("indoor", ru) if indoors[ru] else names[ru] or named.get(cluster_of[ru], cluster_of[ru])
        )
        masts[key].append(ru)
    return list(masts.values())


def _sectors(
    rus: list[int], azimuths: list[float], frequencies: list[float], places_m: list[list[float]]
) -> list[tuple[int, ...]]:
    """From the lowest carrier up, each cell joins the nearest sector that points its way, or starts one.

    Cells with no azimuth form one sector, so that a layer above them counts on all of them.
    """
    sectors: list[list[int]] = []
    for ru in sorted(rus, key=frequencies.__getitem__):
        turns = [
            _turn_deg(azimuths[ru], azimuths[first])
            if math.dist(places_m[ru], places_m[first]) <= MAX_SECTOR_M
            else math.inf
            for first, *_ in sectors
        ]
        if min(turns, default=math.inf) <= SAME_DIRECTION_DEG:
            sectors[turns.index(min(turns))].append(ru)
        else:
            sectors.append([ru])
    return [tuple(sector) for sector in sectors]


def _turn_deg(one: float, other: float) -> float:
    if math.isnan(one) or math.isnan(other):
        return 0.0 if math.isnan(one) and math.isnan(other) else math.inf
    return abs((one - other + 180) % 360 - 180)
