"""Every tuned constant of the twin and its search. `benchmarks/ablation.py` measures what each one earns."""

from dataclasses import astuple, dataclass, fields

import numpy as np

from cran_xapp.ran.model import Records
from cran_xapp.ran.site import Site


@dataclass(frozen=True)
class Tuning:
    """The defaults are for an operator's network, where a decision meets the next interval's users."""

    # The test points.
    points_per_ru: float = 64
    edge_bias: float = 0.4  # points are denser where users take more airtime, by this power of it
    # The fit.
    airtime_spread: float = 1.2  # the variance of one user's airtime, over its squared mean
    density_spread: float = 0.16  # the same for a cell's user count, beyond chance
    max_lean: float = 0.9  # how far a cell's users may be moved toward its edge or centre
    spill: float = 0.5  # how much a busy neighbour draws a cell's users toward their border
    demand_drift: float = 0.0005  # of the log of demand, as a variance for each epoch
    demand_noise: float = 0.04  # the variance of that log as one epoch's loads show it
    # The forecast: how much of a change is believed at once, unless it is beyond chance.
    user_gain: float = 0.5
    airtime_gain: float = 0.4
    capacity_gain: float = 0.15  # 0 takes the site file's peak rates as true
    chance_deviations: float = 2.0
    # The doubt about a load: relative deviations, and variances in units of one user's airtime.
    drift: float = 0.08
    late_drift: float = 0.12  # for each epoch of the telemetry's age
    moved_doubt: float = 0.3
    moved_lumps: float = 1.0
    turnover_lumps: float = 1.0
    uplink_doubt: float = 0.1  # without an uplink counter
    common_variance: float = 0.3  # the part that all cells share; the rest averages out on a large site
    congested_load: float = 0.8
    # Prices.
    overload_weight: float = 1.0  # harmed users for each user and unit of load past congestion
    hole_weight: float = 10.0  # harmed users for each who loses coverage
    hole_share: float = 0.2  # of the holes that the coverage margin finds, those that are real
    # The search.
    swaps: float = 2  # sleeping neighbours to try waking, so that an RU can sleep
    same_traffic: float = 0.16  # within this share of the users, a reason to switch back is mostly noise
    settled_factor: float = 1  # what a sleep costs once the traffic has not changed since the last switch
    miss_doubt: float = 0.2  # what a sleep must gain in overload, as a share of the SLA's penalty
    share1: float = 0.34
    share2: float = 0.09
    share3: float = 0.015
    tolerance: float = 0.01
    fallback: float = 1
    knee: float = 0.8
    fall: float = 1
    corr: float = 1
    unrest_gain: float = 0.15
    unrest_weight: float = 1
    x1: float = 0
    x2: float = 0
    x3: float = 0

    def packed(self) -> Records:
        return np.array([astuple(self)], [(each.name, np.float64) for each in fields(self)])


# The paper's model scores a decision on the users that it measured, and its peak rates are known.
PAPER = Tuning(
    user_gain=1,
    airtime_gain=1,
    capacity_gain=0,
    drift=0.015,
    moved_doubt=0.2,
    moved_lumps=1.2,
    turnover_lumps=0,
    unrest_weight=0,
    settled_factor=3,
)


def tuning_for(site: Site) -> Tuning:
    return PAPER if site.follows_paper else Tuning()
