"""One calibration, from all that the history and the reports have."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cran_xapp.field.calibrate.capacity import MIN_INTERVALS, CapacityFit, fit_capacity
from cran_xapp.field.calibrate.covers import Suggestion, suggest_covers
from cran_xapp.field.calibrate.habits import fit_habits
from cran_xapp.field.calibrate.history import History
from cran_xapp.field.calibrate.jobs import Track, untracked
from cran_xapp.field.calibrate.profile import ProfileFit, fit_profile
from cran_xapp.field.calibrate.survey import names_neighbours, survey_points
from cran_xapp.field.calibrate.watts import WattsFit, fit_watts
from cran_xapp.ran.gains import gains_from_reports
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import CELL, About, Calibration

# Where only loads were recorded. The twin scales a profile to the users that it sees, so this hardly matters.
USERS_PER_LOAD = 60.0


class Findings(NamedTuple):
    calibration: Calibration
    capacity: CapacityFit
    profile: ProfileFit
    watts: WattsFit
    suggestions: list[Suggestion]


def calibrate(
    site: Site,
    history: History,
    reports: csr_array | None,
    time_zone: str,
    earlier: Calibration | None = None,
    track: Track = untracked,
) -> Findings:
    """With no `reports`, the gains table of an `earlier` calibration is kept."""
    capacity, cells = fit_capacity(history), np.full(len(site.rus), np.nan, CELL)
    means = capacity.means
    # A volume shows a cell's capacity whatever the number of users that it is taken to be for.
    users = np.where(np.isfinite(means.users), means.users, means.dl_mbps / _demand_mbps(site, capacity))
    cells["load"], cells["users"], cells["dl_mbps"] = means.load, users, means.dl_mbps
    # A cell whose capacity is unknown, as under a saving mode that is always on, may still count its users.
    counted = (history.users > 0).sum(axis=0) >= MIN_INTERVALS
    traffic = np.where(
        counted, history.users, history.load * np.nan_to_num(users / means.load, nan=USERS_PER_LOAD)
    )
    profile = fit_profile(history, traffic, site.carrier_of, time_zone, track)
    cells["spread"] = profile.spread
    table, weights = csr_array((0, len(site.rus))), np.empty(0)
    suggestions = [] if reports is None else suggest_covers(site, reports)
    if reports is not None and names_neighbours(site, reports):
        table, weights = survey_points(site, reports, track)
    elif earlier:
        table, weights = earlier.rsrp_dbm, earlier.point_weights
    if table.nnz:
        habits = fit_habits(site, gains_from_reports(site, table, weights), means.users)
        cells["reach_dbm"], cells["take_share"] = (each[site.carrier_of] for each in habits)
    about = About(
        time_zone=time_zone,
        interval_s=history.interval_s,
        user_gain=profile.user_gain,
        persistence=profile.persistence,
    )
    calibration = Calibration(about, cells, profile.users_by_time, table, weights)
    return Findings(calibration, capacity, profile, fit_watts(history, site, track), suggestions)


def _demand_mbps(site: Site, capacity: CapacityFit) -> float:
    both = np.isfinite(capacity.means.users + capacity.means.dl_mbps)
    if not both.any():
        return max(site.traffic.demand_mbps, 1e-3)
    return float(capacity.means.dl_mbps[both].sum() / capacity.means.users[both].sum())
