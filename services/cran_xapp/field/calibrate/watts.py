"""Each RU's idle, full-load and sleep watts, from the meters of cells or of whole masts."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from cran_xapp.field.calibrate.history import History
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


class Watts(NamedTuple):
    """For each RU."""

    idle_w: Floats
    full_load_w: Floats
    sleep_w: Floats


class WattsFit(NamedTuple):
    watts: Watts  # NaN where not fitted
    sleep_measured: Flags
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
        busy = plain & (self.load > 0).all(axis=1)
        return np.asarray(busy if busy.sum() >= 2 * MIN_INTERVALS else plain)


def fit_watts(history: History, site: Site) -> WattsFit:
    stated = Watts(*map(site.per_ru, Watts._fields))
    found, sleep_measured = Watts(*np.full((3, len(site.rus)), np.nan)), np.zeros(len(site.rus), np.bool_)
    # The site's model adds these to an RU's own watts.
    base_w = site.power.baseband_split72_w if site.baseline.split == "7.2" else site.power.baseband_split2_w
    tdd = np.array([each.duplex == "tdd" for each in site.carrier_list])[site.carrier_of]
    on_air = np.where(tdd & bool(site.extends), site.baseline.tdd_dl, 1.0)
    sums_w = np.zeros(3)
    # A cell's own meter comes last, and so overrules its mast's.
    for meter in sorted(history.meters, key=lambda each: -len(each.rus)):
        rus = list(meter.rus)
        own, prior = _metered(history, meter, base_w, on_air[rus]), Watts(*(each[rus] for each in stated))
        plain = own.plain
        if plain.sum() < MIN_INTERVALS or not (line := _fit_line(own, plain, prior))[0].all():
            continue
        if (plain & ~own.held_out).sum() >= MIN_INTERVALS:
            tested = plain & own.held_out
            lines = _fit_line(own, plain & ~tested, prior), (prior.idle_w, prior.full_load_w - prior.idle_w)
            off_w = [
                idle_w.sum() + own.load[tested] @ rise_w - own.power_w[tested] for idle_w, rise_w in lines
            ]
            sums_w += *np.abs(off_w).sum(axis=1), (own.power_w[tested] + base_w * len(rus)).sum()
        idle_w, rise_w = line
        saving_w, sleep_measured[rus] = _fit_savings(own, idle_w, rise_w, prior, base_w)
        found.idle_w[rus], found.full_load_w[rus] = idle_w, idle_w + rise_w
        found.sleep_w[rus] = np.clip(idle_w - saving_w, 0, idle_w)
    error, stated_error = sums_w[:2] / sums_w[2] if sums_w[2] else (np.nan, np.nan)
    return WattsFit(found, sleep_measured, error, stated_error)


def _metered(history: History, meter: Meter, base_w: float, on_air: Floats) -> _Metered:
    rus = list(meter.rus)
    load = history.load[:, rus]
    # A meter that reads 0 has failed: even a sleeping radio draws something.
    rows = (meter.power_w > 0) & np.isfinite(load).all(axis=1)
    power_w, sleep_share = meter.power_w[rows] - base_w * len(rus), history.sleep_share[:, rus][rows]
    return _Metered(power_w, load[rows] * on_air, sleep_share, history.held_out[rows])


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
