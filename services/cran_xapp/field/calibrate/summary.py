"""What a calibration found, as data for `--json` and in plain words."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cran_xapp.errors import listed
from cran_xapp.field.calibrate.covers import COVERED_DBM
from cran_xapp.field.calibrate.fit import Findings
from cran_xapp.field.calibrate.history import History
from cran_xapp.field.calibrate.profile import BOUND
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import MIN_REPORTS, surveyed
from cran_xapp.twin.habits import habits_of

MOST_SHOWN = 40  # of the suggestions
# Why a cell is listed under each heading of `not_fitted`.
_CAUSES = {
    "capacity": "too few intervals with a load under 1 and users or a volume, and no saving mode on",
    "profile": "under 12 hours of counters, or ones that never change or miss part of the day",
    "watts": "no working meter, or too few readings with every load of the meter known and no saving mode on",
    "gains": f"its carrier's strongest in under {MIN_REPORTS} reports",
}


def _number(value: float) -> float | None:
    return float(f"{value:.5g}") if math.isfinite(value) else None


def summarise(site: Site, history: History, found: Findings) -> dict[str, Any]:
    """None stands for what could not be fitted."""
    means, watts, calibration = found.capacity.means, found.watts, found.calibration
    by_cell = {
        "capacity_mbps": means.dl_mbps / means.load,
        "capacity_users": means.users / means.load,
        "demand_mbps": means.dl_mbps / means.users,
        **watts.watts._asdict(),
    }
    unfitted = {
        "capacity": np.isnan(calibration.cells["users"]),
        "profile": np.isnan(calibration.users_by_time[0]),
        "watts": np.isnan(watts.watts.idle_w),
    }
    if calibration.rsrp_dbm.nnz:
        unfitted["gains"] = ~surveyed(site, calibration)
    users, habits = np.nan_to_num(means.users), habits_of(site, calibration)
    carriers = {
        site.rus[own[0]].carrier or "all": {
            "share_of_users": _number(users[own].sum() / users.sum() if users.any() else math.nan),
            "reach_dbm": _number(habits.reach_dbm[at] if habits.take_share[at] > 0 else math.nan),
            "take_share": _number(habits.take_share[at]),
            **{name: _number(_median(values[own])) for name, values in by_cell.items()},
        }
        for at in range(len(site.carrier_list))
        if len(own := np.flatnonzero(site.carrier_of == at))
    }
    forecast = found.profile.errors
    errors = {
        "forecast": forecast.forecast,
        "same_as_last_interval": forecast.last_interval,
        "same_as_yesterday": forecast.yesterday,
        "within_bound": forecast.within_bound,
        "load": found.capacity.load_error,
        "watts": watts.error,
        "stated_watts": watts.stated_error,
    }
    return {
        "site": site.name,
        "hours": _number(len(history.times_s) * history.interval_s / 3600),
        "held_out_hours": _number(history.held_out.sum() * history.interval_s / 3600),
        "forecast_of": "users" if (history.users > 0).any() else "load",
        "by_weekday": found.profile.by_weekday,
        "held_out": {name: _number(value) for name, value in errors.items()},
        "carriers": carriers,
        "not_fitted": {name: site.names(np.flatnonzero(flags)) for name, flags in unfitted.items()},
        "sleep_w_measured": site.names(np.flatnonzero(watts.sleep_measured)),
        "meter_unit_doubted": site.names(np.flatnonzero(watts.wrong_unit)),
        "covered_by": [
            {
                "id": site.ru_ids[ru],
                "covered_by": site.names(covers),
                "share": _number(share),
                "reports": count,
            }
            for ru, covers, share, count in found.suggestions
        ],
        "cells": {
            ru_id: {name: _number(values[at]) for name, values in by_cell.items()}
            for at, ru_id in enumerate(site.ru_ids)
        },
    }


def _median(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else math.nan


def in_words(summary: dict[str, Any]) -> Iterator[str]:
    errors, n_cells = summary["held_out"], len(summary["cells"])
    yield (
        f"Fitted on {summary['hours']:g} hours, with traffic by time of "
        f"{'day and day of the week' if summary['by_weekday'] else 'day'}. For the median cell:"
    )
    for name, carrier in summary["carriers"].items():
        yield f"  {name}: {'; '.join(_carrier_facts(carrier)) or 'no users, volume or meter was recorded'}"
    yield f"Mean errors on the last {summary['held_out_hours']:g} hours, from a fit that left them out:"
    if errors["forecast"] is not None:
        yield (
            f"  forecast of {summary['forecast_of']}: {errors['forecast']:.1%}, against "
            f"{errors['same_as_last_interval']:.1%} for the same as the last interval and "
            f"{errors['same_as_yesterday']:.1%} for the same as yesterday; "
            f"its {BOUND:.0%} bound held in {errors['within_bound']:.1%} of intervals"
        )
    if errors["load"] is not None:
        yield f"  load, from the traffic and the capacity: {errors['load']:.1%}"
    if errors["watts"] is not None:
        yield f"  watts: {errors['watts']:.1%}, against {errors['stated_watts']:.1%} for the site file's"
    if all(error is None for error in errors.values()):
        yield "  none could be measured, as those hours have too many gaps"
    if assumed := n_cells - len(summary["not_fitted"]["watts"]) - len(summary["sleep_w_measured"]):
        yield f"{assumed:,} metered cells were never seen off, so their sleep_w is scaled, not measured."
    for name, ids in summary["not_fitted"].items():
        if ids:
            cells = (
                "any cell" if len(ids) == n_cells else f"{len(ids):,} of {n_cells:,} cells ({listed(ids, 8)})"
            )
            yield f"No {name} fitted for {cells}: {_CAUSES[name]}."
    if doubted := summary["meter_unit_doubted"]:
        yield (
            f"The meters of {listed(doubted, 4)} are nowhere near the site file's watts, and are not used. "
            "Give their unit, as in --csv energy_unit=kWh or --csv power_unit=kW, or correct idle_w."
        )
    if suggested := summary["covered_by"]:
        yield (
            f"Others reach these cells' reports at {COVERED_DBM:g} dBm or more. "
            "If the reports cover their whole area, indoors too, you may let them sleep by adding:"
        )
        for each in suggested[:MOST_SHOWN]:
            covers = ", ".join(each["covered_by"])
            yield f"  {each['id']}: covered_by: [{covers}]  # {each['share']:.1%} of {each['reports']:,}"
        if len(suggested) > MOST_SHOWN:
            yield f"  and {len(suggested) - MOST_SHOWN:,} more, which --json lists"


_FACTS = {
    "capacity_mbps": "{capacity_mbps:,.1f} Mbit/s at full load",
    "capacity_users": "{capacity_users:.0f} users at full load",
    "demand_mbps": "{demand_mbps:.2g} Mbit/s a user",
    "idle_w": "{sleep_w:.0f} W asleep, {idle_w:.0f} idle and {full_load_w:.0f} at full load",
    "share_of_users": "the carrier has {share_of_users:.0%} of all users",
    "take_share": "it takes {take_share:.0%} of those left who hear it above {reach_dbm:.0f} dBm",
}


def _carrier_facts(carrier: dict[str, float | None]) -> list[str]:
    return [text.format(**carrier) for key, text in _FACTS.items() if carrier[key] is not None]
