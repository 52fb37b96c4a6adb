"""From measurement reports to the points of a gains table."""

import numpy as np
from scipy.sparse import csr_array

from cran_xapp.ran.gains import LISTED, report_groups
from cran_xapp.ran.model import Floats, Ints
from cran_xapp.ran.site import Site

MAX_POINTS, MIN_GROUP_POINTS, MAX_GROUP_POINTS = 40_000, 128, 2048
ALIKE = 24  # the reports that tell what one of them left out
MOST_ADDED = 6  # cells, to one list
UNHEARD_DB = 10.0  # below the weakest cell of a report, when reports are compared


def survey_points(site: Site, reports: csr_array) -> tuple[csr_array, Floats]:
    """An even sample of each cell's reports with their gaps filled, and how many each point stands for."""
    groups, rng = report_groups(reports), np.random.default_rng(0)
    most = int(np.clip(MAX_POINTS // len(groups), MIN_GROUP_POINTS, MAX_GROUP_POINTS))
    longest, offsets_db = _longest_lists(site, reports), _sector_offsets_db(site)
    values, columns, counts, weights = [], [], [], []
    for group in groups:
        heard = reports[rng.permutation(group)[:most]]
        rus, times = np.unique(heard.indices, return_counts=True)
        rus = np.sort(rus[np.argsort(-times, kind="stable")[:LISTED]])
        rus = np.union1d(rus, [other for ru in rus for other in site.layout.sector[ru]]).astype(np.int32)
        rsrp_dbm = heard[:, rus].toarray()
        rsrp_dbm = np.where(rsrp_dbm < 0, rsrp_dbm, np.nan)[rsrp_dbm.any(axis=1)]
        rsrp_dbm = _with_cut_cells(rsrp_dbm, site.carrier_of[rus], longest)
        _fill_lower_carriers(site, rsrp_dbm, rus, offsets_db)
        known = np.isfinite(rsrp_dbm)
        values.append(rsrp_dbm[known])
        columns.append(rus[np.nonzero(known)[1]])
        counts.append(known.sum(axis=1))
        weights.append(np.full(len(known), len(group) / len(known)))
    starts = np.r_[0, np.cumsum(np.concatenate(counts))]
    table = csr_array(
        (np.concatenate(values), np.concatenate(columns), starts), (len(starts) - 1, len(site.rus))
    )
    return table, np.concatenate(weights)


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


def _fill_lower_carriers(site: Site, rsrp_dbm: Floats, rus: Ints, offsets_db: Floats) -> None:
    """Devices often measure only their own carrier. A lower one reaches as far, from the same antennas."""
    carrier, columns = site.carrier_of[rus], {ru: at for at, ru in enumerate(rus.tolist())}
    for own in np.unique(carrier)[::-1]:
        rows = np.flatnonzero(np.isnan(rsrp_dbm[:, carrier == own]).all(axis=1))
        for at in np.flatnonzero(carrier == own) if len(rows) else ():
            for mate in site.layout.sector[rus[at]]:
                if site.carrier_of[mate] > own and mate in columns:
                    told_dbm = np.minimum(
                        rsrp_dbm[rows, columns[mate]] + offsets_db[rus[at]] - offsets_db[mate], -1
                    )
                    rsrp_dbm[rows, at] = np.fmin(rsrp_dbm[rows, at], told_dbm)
