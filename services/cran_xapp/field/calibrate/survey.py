"""From measurement reports to the points of a gains table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cran_xapp.field.calibrate.jobs import Track, in_processes, untracked
from cran_xapp.ran.gains import LISTED, report_groups
from cran_xapp.ran.model import Floats, Ints
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import strongest_cells

MAX_POINTS, MIN_GROUP_POINTS, MAX_GROUP_POINTS = 40_000, 128, 2048
LEAST_NEIGHBOURS = 0.1  # for each carrier of the mean report
ALIKE = 24  # the reports that tell what one of them left out
MOST_ADDED = 6  # cells, to one list
UNHEARD_DB = 10.0  # below the weakest cell of a report, when reports are compared


class _Group(NamedTuple):
    """A sample of the reports that hear one cell best."""

    rsrp_dbm: Floats  # (reports, RUs); NaN where not heard
    rus: Ints
    carrier: Ints  # of each of `rus`
    mates: list[
        tuple[int, int, float]
    ]  # two columns of one sector, and the lower carrier's dB over the higher
    reports: int  # how many it stands for


def survey_points(site: Site, reports: csr_array, track: Track = untracked) -> tuple[csr_array, Floats]:
    """An even sample of each cell's reports with their gaps filled, and how many each point stands for."""
    groups, longest = report_groups(reports), _longest_lists(site, reports)
    filled = in_processes(_filled, ((each, longest) for each in _samples(site, reports, groups)), len(groups))
    values, columns, counts, weights = map(
        np.concatenate, zip(*track(filled, len(groups), "Filling gaps in the reports"), strict=True)
    )
    return csr_array((values, columns, np.r_[0, np.cumsum(counts)]), (len(counts), len(site.rus))), weights


def names_neighbours(site: Site, reports: csr_array) -> bool:
    """Reports of the serving cell alone would show no interference, and no cell to take over."""
    shared = np.bincount(site.carrier_of)[site.carrier_of] > 1
    strongest = shared[strongest_cells(site, reports)[1]].sum()
    return bool(shared[reports.indices].sum() >= (1 + LEAST_NEIGHBOURS) * strongest)


def _samples(site: Site, reports: csr_array, groups: list[NDArray[np.intp]]) -> Iterator[_Group]:
    most = int(np.clip(MAX_POINTS // len(groups), MIN_GROUP_POINTS, MAX_GROUP_POINTS))
    rng, offsets_db, carrier = np.random.default_rng(0), _sector_offsets_db(site), site.carrier_of.tolist()
    sectors = site.layout.sector
    for group in groups:
        heard = reports[rng.permutation(group)[:most]].tocoo()
        rus, times = np.unique(heard.col, return_counts=True)
        rus = rus[np.argsort(-times, kind="stable")[:LISTED]]
        rus = np.union1d(rus, [other for ru in rus for other in sectors[ru]]).astype(np.int32)
        rsrp_dbm, kept = np.full((heard.shape[0], len(rus)), np.nan), np.isin(heard.col, rus)
        rsrp_dbm[heard.row[kept], np.searchsorted(rus, heard.col[kept])] = heard.data[kept]
        columns = {ru: at for at, ru in enumerate(rus.tolist())}
        mates = [
            (at, columns[mate], float(offsets_db[ru] - offsets_db[mate]))
            for ru, at in columns.items()
            for mate in sectors[ru]
            if carrier[mate] > carrier[ru] and mate in columns
        ]
        yield _Group(rsrp_dbm[(rsrp_dbm < 0).any(axis=1)], rus, site.carrier_of[rus], mates, len(group))


def _filled(group: _Group, longest: Ints) -> tuple[Floats, Ints, Ints, Floats]:
    """The values and their RUs; then each point's count of values, and its weight."""
    rsrp_dbm = _with_cut_cells(group.rsrp_dbm, group.carrier, longest)
    _fill_lower_carriers(rsrp_dbm, group)
    known = np.isfinite(rsrp_dbm)
    weights = np.full(len(known), group.reports / len(known))
    return rsrp_dbm[known], group.rus[np.nonzero(known)[1]], known.sum(axis=1), weights


def _longest_lists(site: Site, reports: csr_array) -> Ints:
    """For each carrier, the most cells that any report names."""
    on_carrier = csr_array((np.ones(len(site.rus)), (np.arange(len(site.rus)), site.carrier_of)))
    return np.asarray(((reports < 0) @ on_carrier).max(axis=0).toarray(), np.int32)


def _with_cut_cells(rsrp_dbm: Floats, carrier: Ints, longest: Ints) -> Floats:
    """A device reports only its few strongest cells, but the next ones interfere, and take over in a sleep.

    A full list is continued from its last step, with the cells that alike reports name most often.
    """
    heard, filled = np.isfinite(rsrp_dbm), rsrp_dbm.copy()
    compared = np.where(heard, rsrp_dbm - np.nanmin(rsrp_dbm, axis=1, keepdims=True) + UNHEARD_DB, 0)
    compared = compared.round()  # whole numbers sum exactly, in any order and on any number of cores
    distances = (compared**2).sum(axis=1) - 2 * compared @ compared.T
    count = min(ALIKE, len(heard))
    named = heard[np.argpartition(distances, count - 1, axis=1)[:, :count]].sum(axis=1) + heard.mean(axis=0)
    for own in np.unique(carrier[heard.any(axis=0)]):
        columns = (carrier == own) & heard.any(axis=0)
        full = np.ix_(heard[:, columns].sum(axis=1) == longest[own], columns)
        if longest[own] > 1 and rsrp_dbm[full].size:
            last, before = np.sort(rsrp_dbm[full], axis=1)[:, :2].T
            place = np.argsort(np.argsort(np.where(heard[full], 1, -named[full]), axis=1), axis=1) + 1
            # The step from the nth cell to the next shrinks as 1/n.
            steps = (longest[own] - 1) * np.log1p(place / (longest[own] - 0.5))
            told_dbm = last[:, None] - steps * max((before - last).mean(), 1)
            filled[full] = np.where(heard[full] | (place > MOST_ADDED), rsrp_dbm[full], told_dbm)
    return filled


def _sector_offsets_db(site: Site) -> Floats:
    """What each cell's RSRP is in free space, but for a constant: power for each hertz, less frequency."""
    mhz = np.array([(each.frequency_mhz, each.bandwidth_mhz) for each in site.carrier_list])[site.carrier_of]
    return np.asarray(site.per_ru("tx_power_dbm") - 20 * np.log10(mhz[:, 0]) - 10 * np.log10(mhz[:, 1]))


def _fill_lower_carriers(rsrp_dbm: Floats, group: _Group) -> None:
    """Devices often measure only their own carrier. A lower one reaches as far, from the same antennas."""
    for own in np.unique(group.carrier)[::-1]:
        rows = np.flatnonzero(np.isnan(rsrp_dbm[:, group.carrier == own]).all(axis=1))
        for lower, higher, more_db in group.mates if len(rows) else ():
            if group.carrier[lower] == own:
                told_dbm = np.minimum(rsrp_dbm[rows, higher] + more_db, -1)
                rsrp_dbm[rows, lower] = np.fmin(rsrp_dbm[rows, lower], told_dbm)
