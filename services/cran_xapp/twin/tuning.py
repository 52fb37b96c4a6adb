"""The tuned constants of the twin and its search. `benchmarks/ablation.py` measures what each one earns."""

from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from cran_xapp.ran.model import Records
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import Calibration, surveyed


@dataclass(frozen=True)
class Tuning:
    """The defaults are for an operator's network, where a decision meets the next interval's users."""

    # The test points.
    points_per_ru: float = 64
    edge_bias: float = 0.4  # points are denser where users take more airtime, by this power of it
    # The fit.
    spill: float = 0.5  # how strongly a crowd in one cell is taken to reach into the next
    max_lean: float = 0.9  # how far a cell's users may be moved toward its edge or its centre
    airtime_spread: float = 1.0  # the variance of one user's airtime, over its squared mean
    density_spread: float = 0.25  # the same for a cell's user count, beyond chance
    capacity_gain: float = 0.05  # of a cell's capacity, each epoch; 0 takes the site file's as true
    appetite_users: float = 10  # with this many, what a volume counter shows of their demand is half believed
    # The forecast: the share of a change believed in a quarter of an hour.
    user_gain: float = 0.4
    airtime_gain: float = 0.33
    # The doubt about a load: relative deviations, then variances in units of one user's airtime.
    drift: float = 0.1
    ramp: float = 0.1  # more, for each quarter of an hour by which an epoch is longer than one
    spread_weight: float = 2.0  # in their place, on the variance of the past errors of a cell's profile
    late_drift: float = 0.12  # for each epoch of the telemetry's age
    moved_doubt: float = 0.3  # of the load that a switch moves
    moved_lumps: float = 1.2
    turnover_lumps: float = 2.0  # users are replaced between one interval and the next
    unrest_gain: float = 0.125  # how fast a cell's own record of surprises adds to the doubt
    uplink_doubt: float = 0.14  # without an uplink counter
    uplink_distrust: float = 1.3  # and more, for each unit of log by which demand belies the site file
    hole_weight: float = 10.0  # a user who loses coverage is priced as this many more harmed ones
    # The search. The site's `harm_penalty` and `reversal_cost` are for a twin that guesses at the radio.
    harm_scale: float = 1
    reversal_scale: float = 1
    tolerance: float = 0.02  # a smaller change in an RU's interference is not followed up
    woken_neighbours: float = 8  # of a congested cell, whatever the twin believes
    miss_doubt: float = 0.4  # what a sleep must gain beside an overload, as a share of the SLA's penalty
    same_traffic: float = 0.16  # within this share of the users, a reason to switch back is mostly noise
    settled_factor: float = 1  # on a sleep's cost, while the traffic is as it was at the last switch

    def packed(self) -> Records:
        return np.array([astuple(self)], [(each.name, np.float64) for each in fields(self)])


# The paper's model scores a decision on the users that it measured, and its peak rates are known. Its SLA
# turns on a few users at a cell's edge, so it needs more points and a sharper map of the crowd.
PAPER = Tuning(
    points_per_ru=128,
    spill=1.75,
    capacity_gain=0,
    user_gain=1,
    airtime_gain=1,
    drift=0.035,
    ramp=0,
    moved_doubt=0.2,
    turnover_lumps=0,
    unrest_gain=0,
    tolerance=0.005,
    settled_factor=3,
)


# For a twin that knows most sectors' capacity and radio. It has less to learn from a few noisy intervals,
# and foresees more of the harm that it does, so the same caution takes a lower price.
CALIBRATED = Tuning(
    spill=0,
    capacity_gain=0.03,
    appetite_users=60,
    airtime_gain=0.15,
    moved_doubt=0.08,
    moved_lumps=0.6,
    turnover_lumps=1.6,
    unrest_gain=0,
    harm_scale=0.53,
    reversal_scale=0.67,
)


def tuning_for(site: Site, calibration: Calibration | None = None) -> Tuning:
    if site.follows_paper:
        return PAPER
    if calibration is None:
        return Tuning()
    known = surveyed(site, calibration) & np.isfinite(calibration.cells["users"])
    tuning = CALIBRATED if site.is_sectored and known.mean() > 0.5 else Tuning()
    return replace(tuning, user_gain=calibration.about.user_gain)
