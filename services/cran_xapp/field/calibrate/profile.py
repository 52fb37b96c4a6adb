"""Each cell's traffic through the week, how long a surprise lasts, and how far off the forecast is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array
from scipy.special import ndtri

from cran_xapp.field.calibrate.history import History
from cran_xapp.field.calibrate.jobs import Track, in_threads, untracked
from cran_xapp.files.times import DAY_S
from cran_xapp.ran.model import Flags, Floats, Ints, Singles
from cran_xapp.twin.forecast import backtest
from cran_xapp.twin.twin import QUARTER_S
from cran_xapp.twin.week import KNOTS, KNOTS_A_DAY, place_in_week

BOUND = 0.95
MIN_HOURS = 12  # measured, for a cell to have a profile
DAY_PARTS = 4  # and in each of this many parts of the day
MOST_WHOLE_DAYS = 4  # tested at once; each takes 200 MB for 5,000 cells
TRIAL_CELLS = 256  # the settings are chosen on this many


@dataclass(frozen=True)
class Settings:
    width_h: float = 0.7  # over which the profile is smoothed
    other_days: float = 1.0  # their weight beside the same day of the week
    site_days: float = 0.5  # the whole site's shape counts as this many days of a cell's own
    hourly_persistence: float = 0.7
    user_gain: float = 0.3


# The one that leans least on the history comes first, and is kept unless another does better by this share.
CLEARLY_BETTER = 0.005
_CHOICES = {
    "other_days": (1.0, 0.2, 0.04, 0.005),
    "user_gain": (0.3, 0.5, 0.75, 1.0),
    # No lower: a history with no lasting surprise cannot show that the next one will fade.
    "hourly_persistence": (0.9, 0.8, 0.7, 0.6, 0.5),
    "width_h": (1.5, 1.0, 0.8, 0.6, 0.4, 0.25),
    "site_days": (1.5, 0.5, 0.1),
}


class Errors(NamedTuple):
    """Mean absolute errors on held-out intervals, as shares of the mean traffic."""

    forecast: float
    last_interval: float
    yesterday: float
    within_bound: float  # the share of those intervals at or under the forecast's bound


class ProfileFit(NamedTuple):
    users_by_time: Singles
    spread: Floats
    user_gain: float
    persistence: float
    by_weekday: bool
    errors: Errors


class _Traffic(NamedTuple):
    users: Floats  # (intervals, cells)
    carrier: Ints
    places: Floats  # in the week
    day: NDArray[np.intp]
    interval_s: float

    def binned(self, rows: Flags) -> Floats:
        """The sums of users and of hours measured at each knot: (2, knots, cells)."""
        places, users = self.places[rows], self.users[rows]
        knots, after = places.astype(int), places % 1
        columns = np.tile(np.arange(len(places)), 2)
        to_knots = csr_array(
            (np.r_[1 - after, after], (np.r_[knots, knots + 1] % KNOTS, columns)), (KNOTS, len(places))
        )
        hours = to_knots * self.interval_s / 3600
        return np.array([hours @ np.nan_to_num(users), hours @ np.isfinite(users)])

    def forecasts(self, profile: Singles, rows: Flags, settings: Settings) -> Floats:
        quarters = max(self.interval_s / QUARTER_S, 1.0)
        persistence = settings.hourly_persistence ** (self.interval_s / 3600)
        return backtest(
            self.carrier,
            profile,
            self.places[rows],
            self.users[rows],
            settings.user_gain,
            quarters,
            persistence,
        )


def fit_profile(
    history: History, users: Floats, carrier: Ints, time_zone: str, track: Track = untracked
) -> ProfileFit:
    """What is tested here is the forecast that the twin will make."""
    places = np.array([place_in_week(time_s, time_zone) for time_s in history.times_s])
    users = np.where(history.switched_off | ~_shows_a_day(places, users), np.nan, users)
    if np.isnan(users).all():
        nothing = np.full((KNOTS, len(carrier)), np.nan, np.float32)
        return ProfileFit(
            nothing, np.full(len(carrier), np.nan), Settings.user_gain, 1.0, False, Errors(*[np.nan] * 4)
        )
    traffic = _Traffic(users, carrier, places, history.day, history.interval_s)
    early, everything = ~history.held_out, np.ones(len(places), np.bool_)
    # A lone early day has no other to be forecast from.
    settings, spread = _learn(traffic, early, early if traffic.day[early].max() else everything, track)
    forecasts = traffic.forecasts(_profile(traffic.binned(early), settings), everything, settings)
    errors = _errors(history, users, forecasts, spread)
    settings, spread = _learn(traffic, everything, everything, track)
    profile = _profile(traffic.binned(everything), settings)
    persistence = settings.hourly_persistence ** (history.interval_s / 3600)
    return ProfileFit(
        profile,
        np.where(np.isnan(profile[0]), np.nan, spread),
        settings.user_gain,
        persistence,
        settings.other_days < 1,
        errors,
    )


def _shows_a_day(places: Floats, users: Floats) -> Flags:
    """A stuck counter, or one kept only for some hours, would promise steady traffic where it rises."""
    part = places % KNOTS_A_DAY * DAY_PARTS // KNOTS_A_DAY
    seen = [np.isfinite(users[part == at]).any(axis=0) for at in range(DAY_PARTS)]
    return np.asarray(np.all(seen, axis=0) & (np.fmax.reduce(users) > np.fmin.reduce(users)))


def _profile(binned: Floats, settings: Settings) -> Singles:
    """A smoothed mean, drawn toward the whole site's shape where a cell has little history of its own."""
    knot_h = 24 / KNOTS_A_DAY
    smooth = gaussian_filter1d(binned, settings.width_h / knot_h, axis=1, mode="wrap") / knot_h
    by_day = (smooth + 1e-9 * binned.mean(axis=1, keepdims=True)).reshape(2, 7, KNOTS_A_DAY, -1)
    others = by_day.sum(axis=1, keepdims=True) - by_day
    sums, hours = (by_day + settings.other_days * others).reshape(binned.shape)
    totals, measured_h = binned.sum(axis=1)
    size = totals / np.maximum(measured_h, 1e-9)
    # With `@`, the last bits would depend on the number of cores.
    for _ in range(4):  # a cell that was measured only by day is smaller than its mean suggests
        shape = sums.sum(axis=1) / np.maximum(np.einsum("kc,c->k", hours, size), 1e-30)
        size = totals / np.maximum(np.einsum("k,kc->c", shape, binned[1]), 1e-9)
    profile = (sums + settings.site_days * np.outer(shape, size)) / (hours + settings.site_days)
    return np.where((measured_h >= MIN_HOURS) & (totals > 0), profile, np.nan).astype(np.float32)


def _crossed(
    traffic: _Traffic, binned: Floats, tried: list[Settings], day: int
) -> Iterator[tuple[Floats, Floats]]:
    """For each of `tried`, a day's users and their forecasts from a profile of the other days of `binned`."""
    rows = traffic.day == day
    others = np.maximum(binned - traffic.binned(rows), 0)
    for settings in tried:
        yield traffic.users[rows], traffic.forecasts(_profile(others, settings), rows, settings)


def _day_errors(traffic: _Traffic, binned: Floats, tried: list[Settings], day: int) -> list[float]:
    return [np.nansum(np.abs(seen - told)) for seen, told in _crossed(traffic, binned, tried, day)]


def _day_misses(traffic: _Traffic, binned: Floats, settings: Settings, day: int) -> Floats:
    seen, told = next(_crossed(traffic, binned, [settings], day))
    return (seen - told) / np.sqrt(told + 1)


def _learn(traffic: _Traffic, tested: Flags, known: Flags, track: Track) -> tuple[Settings, Floats]:
    """The settings that forecast best, and each cell's spread under them."""
    some = np.flatnonzero(np.isfinite(traffic.users).any(axis=0))
    some = np.random.default_rng(0).permutation(some)[:TRIAL_CELLS]
    sample = traffic._replace(
        users=np.ascontiguousarray(traffic.users[:, some]), carrier=traffic.carrier[some]
    )
    days, binned = np.unique(traffic.day[tested]), sample.binned(known)
    settings, weeks = Settings(), len(np.unique(traffic.day[known])) / 7
    for name, choices in _CHOICES.items():
        if name != "other_days" or weeks > 1:
            tried = [replace(settings, **{name: each}) for each in choices]
            by_day = in_threads(partial(_day_errors, sample, binned, tried), days, len(days))
            errors = np.sum(list(track(by_day, len(days), "Choosing the forecast")), axis=0)
            settings = tried[np.argmax(errors <= (1 + CLEARLY_BETTER) * errors.min())]
    misses = in_threads(partial(_day_misses, traffic, traffic.binned(known), settings), days, MOST_WHOLE_DAYS)
    off = np.concatenate(list(track(misses, len(days), "Testing the forecast")))
    count, squares = np.isfinite(off).sum(axis=0), np.nansum(off**2, axis=0)
    if not squares.any():
        return settings, np.zeros(len(count))
    # Errors have long tails, so the spread is scaled until the bound holds as often as it claims.
    spread = np.sqrt((squares + MIN_HOURS * squares.sum() / count.sum()) / (count + MIN_HOURS))
    return settings, spread * max(np.nanquantile((off / spread)[:, some], BOUND), 0) / ndtri(BOUND)


def _errors(history: History, users: Floats, forecasts: Floats, spread: Floats) -> Errors:
    later, times_s = history.held_out, history.times_s

    def earlier(by_s: float) -> Floats:
        rows = np.searchsorted(times_s, times_s[later] - by_s - history.interval_s / 2)
        found = np.abs(times_s[later] - by_s - times_s[rows]) <= history.interval_s / 2
        return np.where(found[:, None], users[rows], np.nan)

    seen, guesses = users[later], (forecasts[later], earlier(history.interval_s), earlier(DAY_S))
    tested = np.isfinite(seen + sum(guesses))
    if not (total := seen[tested].sum()):
        return Errors(*[np.nan] * 4)
    bound = guesses[0] + ndtri(BOUND) * spread * np.sqrt(guesses[0] + 1)
    ours, last, yesterday = (float(np.abs(each - seen)[tested].sum() / total) for each in guesses)
    return Errors(ours, last, yesterday, float((seen <= bound + 1e-6)[tested].mean()))
