"""What the twin takes a site's cells to be like before it sees a request: measured, or else assumed."""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.model import Records, Singles
from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import Calibration

USUAL_CELL = np.dtype(
    [
        ("cost", np.float64),  # the airtime that it needs, over what the model's peak rates say
        ("appetite", np.float64),  # what its own users ask for, over the site's typical user
        ("spread", np.float64),  # as in the calibration, or NaN
    ],
    align=True,
)


class Usual(NamedTuple):
    cells: Records  # (RUs,) of `USUAL_CELL`
    users_by_time: Singles  # as in the calibration


def usual_of(site: Site, calibration: Calibration | None) -> Usual:
    """The costs start at 1, as it takes the twin to tell what a measured load means."""
    cells = np.ones(len(site.rus), USUAL_CELL)
    cells["spread"] = np.nan
    if calibration is None:
        return Usual(cells, np.full((1, len(cells)), np.nan, np.float32))
    measured = calibration.cells
    each_mbps = measured["dl_mbps"] / measured["users"]
    cells["appetite"] = np.clip(np.nan_to_num(each_mbps / demand_mbps(calibration), nan=1), 0.1, 10)
    cells["spread"] = measured["spread"]
    return Usual(cells, calibration.users_by_time)


def demand_mbps(calibration: Calibration) -> float:
    """Of the site's typical user; NaN if the history had no volumes."""
    cells = calibration.cells[np.isfinite(calibration.cells["dl_mbps"] + calibration.cells["users"])]
    return float(cells["dl_mbps"].sum() / cells["users"].sum()) if len(cells) else np.nan
