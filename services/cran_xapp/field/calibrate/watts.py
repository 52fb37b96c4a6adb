"""Each RU's idle, full-load and sleep watts, from the meters of cells or of whole masts."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from cran_xapp.field.calibrate.history import History
from cran_xapp.field.calibrate.jobs import Track, in_processes, untracked
from cran_xapp.files.counters import Meter
from cran_xapp.ran.model import Flags, Floats
from cran_xapp.ran.site import Site

MIN_INTERVALS, MIN_OFF_INTERVALS = 12, 3
# The weight of what the site file says, in intervals at full load. It decides only what the loads cannot.
PRIOR_WEIGHT = 0.01
# A cell counts as off if the vendor says so for this share of an interval or, with no such counter, if it
# has no traffic and its meter is short by this share of its idle watts.
OFF_SHARE, LEAST_SAVING = 0.95, 0.15
OUTLIER_DEVIATIONS, REWEIGHTINGS = 2.0, 4
# A meter over the site file's idle watts. No data sheet is further off, but kW read as W, or the reverse, is.
LEAST_RATIO, MOST_RATIO = 1 / 200, 30
STUCK_LOAD_RANGE = 0.05  # a meter that shows nothing of this change in load is stuck


class Watts(NamedTuple):
    """For each RU."""

    idle_w: Floats
    full_load_w: Floats
    sleep_w: Floats


class WattsFit(NamedTuple):
    watts: Watts  # NaN where not fitted
    sleep_measured: Flags
    wrong_unit: Flags  # not fitted, as its meter is nowhere near the site file's watts
    error: float  # on held-out intervals, as a share of the metered energy
    stated_error: float  # the same for the site file's watts


class _Metered(NamedTuple):
    """One meter's intervals with a reading and every load."""

    power_w: Floats
    load: Floats  # (intervals, its RUs), as is the next
    sleep_share: Floats
    held_out: Flags

    @property
    def plain(self) -> Flags:
        """No saving was on. A cell with no traffic may be off unreported, so such hours are used last."""
        plain = ~(self.sleep_share > 0).any(axis=1)
        busy = plain & (self.load[:, self.load.any(axis=0)] > 0).all(axis=1)
        return np.asarray(busy if busy.sum() >= 2 * MIN_INTERVALS else plain)


class _MeterFit(NamedTuple):
    watts: Watts  # of its RUs
    sleep_measured: Flags
    sums_w: Floats  # over the held-out intervals: its error, the site file's, and the readings


def fit_watts(history: History, site: Site, track: Track = untracked) -> WattsFit:
    stated = Watts(*map(site.per_ru, Watts._fields))
    found, sums_w = np.full((3, len(site.rus)), np.nan), np.zeros(3)
    sleep_measured, wrong_unit = np.zeros((2, len(site.rus)), np.bool_)
    # The site's model adds these to an RU's own watts.
    base_w = site.power.baseband_split72_w if site.baseline.split == "7.2" else site.power.baseband_split2_w
    tdd = np.array([each.duplex == "tdd" for each in site.carrier_list])[site.carrier_of]
    on_air, held_out = np.where(tdd & bool(site.extends), site.baseline.tdd_dl, 1.0), history.held_out
    meters = []
    # A cell's own meter comes last, and so overrules its mast's.
    for meter in sorted(history.meters, key=lambda each: -len(each.rus)):
        rus, read_w = list(meter.rus), meter.power_w[meter.power_w > 0]
        stated_w = (stated.idle_w[rus] + base_w).sum()
        if len(read_w) and stated_w and not LEAST_RATIO < np.median(read_w) / stated_w < MOST_RATIO:
            wrong_unit[rus] = True
        else:
            meters.append((meter, rus))
    work = (
        (_metered(history, meter, base_w, on_air[rus], held_out), Watts(*(w[rus] for w in stated)), base_w)
        for meter, rus in meters
    )
    fits = track(in_processes(_fit_meter, work, len(meters)), len(meters), "Fitting the meters")
    for (_, rus), fit in zip(meters, fits, strict=True):
        if fit:
            found[:, rus], sleep_measured[rus] = fit.watts, fit.sleep_measured
            sums_w += fit.sums_w
    error, stated_error = sums_w[:2] / sums_w[2] if sums_w[2] else (np.nan, np.nan)
    return WattsFit(Watts(*found), sleep_measured, wrong_unit & np.isnan(found[0]), error, stated_error)


def _fit_meter(own: _Metered, prior: Watts, base_w: float) -> _MeterFit | None:
    plain, sums_w = own.plain, np.zeros(3)
    if plain.sum() < MIN_INTERVALS or not _is_live(own.power_w[plain], own.load[plain]):
        return None
    idle_w, rise_w = _fit_line(own, plain, prior)
    if not idle_w.all():
        return None
    if (plain & ~own.held_out).sum() >= MIN_INTERVALS:
        tested = plain & own.held_out
        lines = _fit_line(own, plain & ~tested, prior), (prior.idle_w, prior.full_load_w - prior.idle_w)
        off_w = [idle.sum() + own.load[tested] @ rise - own.power_w[tested] for idle, rise in lines]
        sums_w += *np.abs(off_w).sum(axis=1), (own.power_w[tested] + base_w * len(idle_w)).sum()
    saving_w, measured = _fit_savings(own, idle_w, rise_w, prior, base_w)
    return _MeterFit(Watts(idle_w, idle_w + rise_w, np.clip(idle_w - saving_w, 0, idle_w)), measured, sums_w)


def _is_live(power_w: Floats, load: Floats) -> bool:
    """A radio that never has a load may be off, and then its meter does not show its idle watts."""
    return bool(load.any() and (np.ptp(power_w) > 0 or np.ptp(load, axis=0).max() < STUCK_LOAD_RANGE))


def _metered(history: History, meter: Meter, base_w: float, on_air: Floats, held_out: Flags) -> _Metered:
    rus = list(meter.rus)
    load = history.load[:, rus]
    # A meter that reads 0 has failed: even a sleeping radio draws something.
    rows = (meter.power_w > 0) & np.isfinite(load).all(axis=1)
    power_w, sleep_share = meter.power_w[rows] - base_w * len(rus), history.sleep_share[:, rus][rows]
    return _Metered(power_w, load[rows] * on_air, sleep_share, held_out[rows])


def _fit_line(own: _Metered, rows: Flags, prior: Watts) -> tuple[Floats, Floats]:
    """Idle watts, and what full load adds. A shared meter shows only the sum of the idle watts."""
    shares = (prior.idle_w + 1e-9) / (prior.idle_w + 1e-9).sum()
    usual_rise = (prior.full_load_w - prior.idle_w) / max(prior.idle_w.sum(), 1.0)
    measured, power_w = np.c_[np.ones(rows.sum()), own.load[rows]], own.power_w[rows]
    like_stated = np.sqrt(PRIOR_WEIGHT) * np.c_[-usual_rise, np.eye(len(shares))]
    weights = np.ones(len(power_w))
    for _ in range(REWEIGHTINGS):
        equations = np.r_[measured * weights[:, None], like_stated]
        fitted = nnls(equations, np.r_[power_w * weights, np.zeros(len(shares))])[0]
        off_w = np.abs(measured @ fitted - power_w) + 1e-9
        weights = np.minimum(OUTLIER_DEVIATIONS * 1.5 * np.median(off_w) / off_w, 1)
    return fitted[0] * shares, fitted[1:]


def _fit_savings(
    own: _Metered, idle_w: Floats, rise_w: Floats, prior: Watts, base_w: float
) -> tuple[Floats, Flags]:
    """What each RU's sleep takes off its idle watts, and whether the meter has shown that."""
    scale = idle_w / np.maximum(prior.idle_w, 1e-9)
    # A mast's meter also feeds things that never sleep, so a higher reading promises no higher saving.
    assumed_w = (prior.idle_w - prior.sleep_w) * (np.minimum(scale, 1) if len(idle_w) > 1 else scale)
    short_w = idle_w.sum() + own.load @ rise_w - own.power_w
    unreported = np.isnan(own.sleep_share) & (short_w[:, None] > LEAST_SAVING * idle_w)
    off = (own.load == 0) & ((own.sleep_share >= OFF_SHARE) | unreported)
    rows = off.any(axis=1) & ~((own.sleep_share > 0) & ~off).any(axis=1)
    shown = off[rows].sum(axis=0) >= MIN_OFF_INTERVALS
    equations = np.r_[off[rows], np.sqrt(PRIOR_WEIGHT) * np.eye(len(idle_w))]
    saving_w = nnls(equations, np.r_[short_w[rows], np.sqrt(PRIOR_WEIGHT) * assumed_w])[0] - base_w
    return np.where(shown, saving_w, assumed_w), shown
