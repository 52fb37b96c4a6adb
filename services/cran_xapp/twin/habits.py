"""How users divide among the carriers, where a calibration has measured it."""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import Calibration

EDGE_DB = 1.5  # of a carrier's reach, which fading and the error of a report blur


class Habits(NamedTuple):
    """By carrier, from the lowest up, as in `calibration.CELL`. NaN where not measured."""

    reach_dbm: Floats
    take_share: Floats


def habits_of(site: Site, calibration: Calibration | None) -> Habits:
    """A reach that the site file states comes first."""
    found = Habits(*np.full((2, len(site.carrier_list)), np.nan))
    for name, values in found._asdict().items() if calibration else ():
        assert calibration
        np.fmax.at(values, site.carrier_of, calibration.cells[name])
    for at, carrier in enumerate(site.carrier_list):
        if "reach_dbm" in carrier.model_fields_set or np.isnan(found.reach_dbm[at]):
            found.reach_dbm[at] = carrier.reach_dbm
    return found


def carrier_shares(above_reach_db: Floats, take_share: Floats) -> Floats:
    """How the users of each point divide, given each carrier's strongest cell there: (carriers, points).

    From the highest carrier down, each takes its share of those in reach. The lowest that is heard takes
    the rest.
    """
    shares, left = np.zeros(above_reach_db.shape), np.ones(above_reach_db.shape[1])
    for at in reversed(range(len(shares))):
        shares[at] = left * take_share[at] * (1 + np.tanh(above_reach_db[at] / (2 * EDGE_DB))) / 2
        left -= shares[at]
    shares[np.isfinite(above_reach_db).argmax(axis=0), np.arange(len(left))] += left
    return shares
