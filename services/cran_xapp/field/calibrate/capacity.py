"""Each cell's mean load, users and volume, whose ratios are its capacity and its users' demand."""

from typing import NamedTuple

import numpy as np

from cran_xapp.field.calibrate.history import History
from cran_xapp.ran.model import Flags, Floats
from cran_xapp.twin.cells import SATURATED

MIN_INTERVALS = 12


class Means(NamedTuple):
    """For each RU, and NaN where too little was measured."""

    load: Floats
    users: Floats
    dl_mbps: Floats


class CapacityFit(NamedTuple):
    means: Means
    load_error: float  # of a held-out load, told from the interval's volume or users; as a share of the mean


def fit_capacity(history: History) -> CapacityFit:
    later = history.held_out
    early = _means(history, ~later)
    by_volume = history.dl_mbps[later] * early.load / early.dl_mbps
    told = np.where(np.isnan(by_volume), history.users[later] * early.load / early.users, by_volume)
    tested = np.isfinite(off := np.minimum(told, 1) - history.load[later])
    total = history.load[later][tested].sum()
    return CapacityFit(_means(history, later | True), np.abs(off[tested]).sum() / total if total else np.nan)


def _means(history: History, rows: Flags) -> Means:
    # A full cell carries less than it is asked for, and a vendor's saving takes capacity away.
    usable = rows[:, None] & (history.load < SATURATED) & ~(history.sleep_share > 0)
    counters = history.load, history.users, history.dl_mbps
    has = [(usable & (each > 0)).sum(axis=0) >= MIN_INTERVALS for each in counters]
    for each, own in zip(counters, has, strict=True):
        usable &= np.isfinite(each) | ~own
    count = usable.sum(axis=0)
    means = [np.sum(each, axis=0, where=usable) / np.maximum(count, 1) for each in counters]
    enough = has[0] & (count >= MIN_INTERVALS)
    return Means(
        *(np.where(enough & own & (mean > 1e-6), mean, np.nan) for mean, own in zip(means, has, strict=True))
    )
