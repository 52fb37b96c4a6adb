"""Recorded counters in the site's order, with the days that are held out to test a fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cran_xapp.errors import InputError, listed
from cran_xapp.files.counters import Meter, cells_of_rus, site_meters
from cran_xapp.files.matching import by_ru
from cran_xapp.files.series import Series
from cran_xapp.files.times import DAY_S
from cran_xapp.files.volume_unit import full_load_mbps, is_likely
from cran_xapp.ran.model import Flags, Floats, Ints
from cran_xapp.ran.site import Site

MEASUREMENTS = ("load", "users", "dl_mbps", "power_w", "sleep_share")
MIN_HOURS = 44  # two days, with room for a few gaps
MAX_INTERVAL_S = 4 * 3600
# Users or a volume that would take this many times the load, and a little more, are a counter's fault.
WILD_FACTOR, WILD_LOAD = 10, 0.05


class History(NamedTuple):
    """Counters are (intervals, RUs), and NaN where not measured."""

    interval_s: float
    times_s: Floats  # the middle of each interval
    load: Floats
    users: Floats
    dl_mbps: Floats
    sleep_share: Floats  # of the interval, for the vendor's own saving
    meters: list[Meter]

    @property
    def day(self) -> NDArray[np.intp]:
        """Of each interval, counting stretches of 24 hours. One with a few stray rows joins its neighbour."""
        _, day, counts = np.unique(
            (self.times_s - self.times_s[0]) // DAY_S, return_inverse=True, return_counts=True
        )
        return np.asarray(np.maximum(np.cumsum(counts > counts.max() / 4) - 1, 0)[day])

    @property
    def held_out(self) -> Flags:
        """The last third of the days, rounded down, and at least the last."""
        day = self.day
        days = round(len(day) / np.bincount(day).max())
        return np.asarray(day >= day[int(len(day) * (1 - (max(days // 3, 1) - 0.5) / days))])

    @property
    def switched_off(self) -> Flags:
        """Where the vendor's saving left a cell with no traffic, so that its demand is unknown."""
        return np.asarray((self.sleep_share > 0) & (self.load == 0))


def history_of(series: Series, site: Site, notes: list[str], pair_cells: bool) -> History:
    if series.interval_s > MAX_INTERVAL_S:
        raise InputError(
            f"intervals of {series.interval_s / 3600:g} hours hide the time of day; export hourly counters"
        )
    if (hours := len(series.intervals) * series.interval_s / 3600) < MIN_HOURS:
        raise InputError(f"the counters cover {hours:.3g} hours; calibrating takes two days or more")
    cells, shape = cells_of_rus(series, site, notes, pair_cells), (len(series.intervals), len(site.rus))
    load, users, dl_mbps, sleep_share = (
        by_ru(series, name, cells) if name in series.values else np.broadcast_to(np.nan, shape)
        for name in ("load", "users", "dl_mbps", "sleep_share")
    )
    wild = sum(_drop_wild(each, load) for each in (users, dl_mbps) if each.flags.writeable)
    if np.any(wild):
        notes.append(
            f"{np.sum(wild):,} user counts or volumes are far more than their load allows, and are left out: "
            f"{listed(site.names(np.flatnonzero(wild)), 6)}"
        )
    if (full_mbps := full_load_mbps(dl_mbps, load)) > 0 and not is_likely(full_mbps, site):
        dl_mbps = np.broadcast_to(np.nan, shape)
        notes.append(
            f"the volumes are left out, as {full_mbps:,.2f} Mbit/s at full load does not fit the site's "
            "bandwidths; give their unit with --csv dl_mbps_unit="
        )
    times_s = series.start.timestamp() + (series.intervals + 0.5 - series.marks_end) * series.interval_s
    meters = site_meters(series, site, notes)
    return History(series.interval_s, times_s, load, users, dl_mbps, sleep_share, meters)


def _drop_wild(values: Floats, load: Floats) -> Ints:
    """Blanks what a wrapped counter or a lost load gives, and returns how many there were for each RU."""
    counts = np.zeros(load.shape[1], np.int32)
    for ru, (own, own_load) in enumerate(zip(values.T, load.T, strict=True)):
        if (busy := (own > 0) & (own_load > 0)).any():
            wild = own > np.quantile(own[busy] / own_load[busy], 0.9) * (WILD_FACTOR * own_load + WILD_LOAD)
            own[wild], counts[ru] = np.nan, wild.sum()
    return counts
