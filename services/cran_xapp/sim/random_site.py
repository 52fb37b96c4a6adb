"""Sites that nothing was tuned to."""

import math

import numpy as np

from cran_xapp.ran.site import Site
from cran_xapp.ran.site_file import make_site

AREA_PER_RU_M2 = 100_000


def random_site(n_rus: int, seed: int) -> Site:
    """The reference site's settings, with RUs placed uniformly at the reference site's density."""
    side_m = round(math.sqrt(n_rus * AREA_PER_RU_M2))
    positions_m = np.random.default_rng([n_rus, seed]).uniform(0, side_m, (n_rus, 2)).round().tolist()
    rus = [
        {"id": f"ru-{at}", "mast": f"ru-{at}", "x_m": x_m, "y_m": y_m, "nci": at + 1}
        for at, (x_m, y_m) in enumerate(positions_m)
    ]
    return make_site(
        {"name": f"random-{n_rus}", "extends": "reference", "area_m": [side_m, side_m], "rus": rus}
    )
