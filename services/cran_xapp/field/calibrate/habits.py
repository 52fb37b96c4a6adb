"""The reach and the share of each carrier that explain how the users divide among the cells."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from cran_xapp.ran.channel import snr_of_rsrp
from cran_xapp.ran.gains import Gains
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import MIN_REPORTS
from cran_xapp.twin.habits import Habits, carrier_shares

# How far a cell's users, as a log, a reach and a share's log odds are expected to be off.
USERS_DEVIATION, REACH_DEVIATION_DB, ODDS_DEVIATION = 0.15, 10.0, 2.0
REACH_RANGE_DBM = (-118, -70)  # no network keeps users on a carrier that they can barely decode
DENSITY_ROUNDS = 6
MIN_CELLS = 3


def fit_habits(site: Site, reports: Gains, users: Floats) -> Habits:
    """`users` is each cell's mean. Reports need not lie as users do, so each list gets its own density."""
    carriers, known = site.carrier_list, np.isfinite(users)
    found = Habits(*np.full((2, len(carriers)), np.nan))
    best_ru, best = map(
        np.array, zip(*(reports.strongest(site.carrier_of == at) for at in range(len(carriers))), strict=True)
    )
    with np.errstate(divide="ignore"):
        best_dbm = 10 * np.log10(best / np.array([[snr_of_rsrp(0, each, site.radio)] for each in carriers]))
    known &= np.bincount(best_ru[best > 0], minlength=len(users)) >= MIN_REPORTS
    counted = known[best_ru] & (best > 0)
    free = np.flatnonzero(counted.any(axis=1))[1:]  # the lowest carrier takes the rest
    # What is fitted here applies to every cell of the carrier, also far from the reports.
    enough = np.minimum(np.bincount(site.carrier_of), MIN_CELLS)
    free = free[(np.bincount(site.carrier_of, known) >= enough)[free]]
    if not len(free):
        return found
    stated_dbm = np.array([each.reach_dbm for each in carriers])
    slack_db = np.array(
        [0 if "reach_dbm" in each.model_fields_set else REACH_DEVIATION_DB for each in carriers]
    )
    seen = np.where(known, users, 0)

    def habits(steps: Floats) -> Habits:
        reach_dbm, take_share = stated_dbm.astype(float), np.full(len(carriers), 0.5)
        reach_dbm[free] += slack_db[free] * steps[: len(free)]
        take_share[free] = expit(ODDS_DEVIATION * steps[len(free) :])
        return Habits(
            np.where(slack_db > 0, np.clip(reach_dbm, *REACH_RANGE_DBM), reach_dbm),
            np.maximum(take_share, 0.001),
        )

    def misfit(steps: Floats) -> Floats:
        reach_dbm, take_share = habits(steps)
        taken = carrier_shares(best_dbm - reach_dbm[:, None], take_share) * reports.area_m2 * counted
        for _ in range(DENSITY_ROUNDS):
            wanted = taken * (seen / (np.bincount(best_ru.ravel(), taken.ravel(), len(seen)) + 1e-9))[best_ru]
            has, wants = (np.bincount(reports.list_of, each.sum(axis=0)) + 1e-9 for each in (taken, wanted))
            taken *= (wants / has)[reports.list_of]
        told = np.bincount(best_ru.ravel(), taken.ravel(), len(seen))
        return np.concatenate([np.log((told + 0.5) / (seen + 0.5))[known] / USERS_DEVIATION, steps])

    fitted = habits(least_squares(misfit, np.zeros(2 * len(free)), loss="soft_l1", ftol=1e-4, max_nfev=30).x)
    found.reach_dbm[free], found.take_share[free] = fitted.reach_dbm[free], fitted.take_share[free]
    return found
