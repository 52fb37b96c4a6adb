"""A run's saving as energy, money and CO2, for its period and for a year, each with a range."""

import math
from collections import defaultdict
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from cran_xapp.errors import InputError
from cran_xapp.field.logbook import DAY_S, HOUR_S, Totals, seconds_by_hour
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

DAYS_A_YEAR = 365
USUAL_CO2_KG_KWH = 0.45  # about the world's mean for electricity
MAX_CO2_KG_KWH = 5
# What a range is made of. The first two are the trial's usual errors against a simulated closed loop.
TRIAL_DOUBT, HARM_FACTOR = 0.1, 2
UNMETERED_DOUBT = 0.2  # assumed, for watts that no meter has checked
FEW_DAYS, FEW_DAYS_DOUBT = 3, 0.15  # assumed, for traffic whose change from day to day is not known


class Rates(NamedTuple):
    price_per_kwh: float
    currency: str
    co2_kg_per_kwh: float
    price_assumed: bool
    co2_assumed: bool


def rates_for(
    site: Site,
    price_per_kwh: float | None = None,
    currency: str | None = None,
    co2_kg_per_kwh: float | None = None,
) -> Rates:
    for option, value in (("--price-per-kwh", price_per_kwh), ("--co2-kg-per-kwh", co2_kg_per_kwh)):
        if value is not None and not 0 <= value <= 1e6:
            raise InputError(f"should be from 0 to 1,000,000, not {value:g}", option)
    if currency and price_per_kwh is None:
        raise InputError("nothing is converted, so give --price-per-kwh in that currency too", "--currency")
    if co2_kg_per_kwh is not None and co2_kg_per_kwh > MAX_CO2_KG_KWH:
        raise InputError(
            f"{co2_kg_per_kwh:g} is more than any grid emits; give kg, not g", "--co2-kg-per-kwh"
        )
    return Rates(
        site.prices.energy_usd_kwh if price_per_kwh is None else price_per_kwh,
        currency or "USD",
        USUAL_CO2_KG_KWH if co2_kg_per_kwh is None else co2_kg_per_kwh,
        price_per_kwh is None and "energy_usd_kwh" not in site.prices.model_fields_set,
        co2_kg_per_kwh is None,
    )


class Span(NamedTuple):
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Span":
        return Span(*(factor * each for each in self))


class Savings(NamedTuple):
    period_kwh: Span
    year_kwh: Span
    saved_fraction: float
    harmed_share: Span
    watts_doubt: float
    days_doubt: float
    whole_days: int


def savings_of(totals: Totals, zone: ZoneInfo, meter_error: float | None) -> Savings:
    """A year is 365 mean days. An hour of the day that was never judged saves nothing.

    The doubts are relative, and are added: the trial's, the watts', and for a year also the days'.
    """
    by_day: defaultdict[date, Floats] = defaultdict(lambda: np.zeros((2, 24)))  # kWh and seconds, by hour
    for entry in totals.entries:
        start = entry.start.astimezone(zone)
        seconds = seconds_by_hour(start, entry.interval_s)
        by_day[start.date()] += (entry.saved_kwh * seconds / entry.interval_s, seconds)
    kwh, seconds = sum(by_day.values(), np.zeros((2, 24)))
    day_kwh = float(np.divide(kwh * HOUR_S, seconds, out=np.zeros(24), where=seconds > 0).sum())
    days = [own[0].sum() / own[1].sum() for own in by_day.values() if own[1].sum() >= 0.9 * DAY_S]
    days_doubt = FEW_DAYS_DOUBT
    if len(days) >= FEW_DAYS and np.mean(days) > 0:
        days_doubt = float(2 * np.std(days, ddof=1) / math.sqrt(len(days)) / np.mean(days))
    watts_doubt, harmed = UNMETERED_DOUBT if meter_error is None else meter_error, totals.harmed_share
    return Savings(
        _around(totals.sum("saved_kwh"), TRIAL_DOUBT + watts_doubt),
        _around(DAYS_A_YEAR * day_kwh, TRIAL_DOUBT + watts_doubt + days_doubt),
        totals.saved_fraction,
        Span(harmed, harmed / HARM_FACTOR, min(harmed * HARM_FACTOR, 1)),
        watts_doubt,
        days_doubt,
        len(days),
    )


def _around(value: float, doubt: float) -> Span:
    return Span(value, *sorted((value * max(1 - doubt, 0), value * (1 + doubt))))
