"""Which cells that must stay awake the reports show to be covered by others."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cran_xapp.ran.site import Site

COVERED_DBM, COVERED_SHARE = -105.0, 0.99
MIN_REPORTS, MOST_COVERS = 100, 4


class Suggestion(NamedTuple):
    ru: int
    covers: list[int]
    share: float  # of the reports in which the cell is its carrier's strongest
    reports: int


def suggest_covers(site: Site, reports: csr_array) -> list[Suggestion]:
    """All of them can be taken together: no cell that one counts on is suggested itself."""
    never, found = site.sleep_rule.never, []
    awake = np.isin(np.arange(len(site.rus)), list(never))
    by_cell = reports.tocsc()
    strong = csr_array((reports.data >= COVERED_DBM, reports.indices, reports.indptr), reports.shape)
    needed = {
        cover for ru in range(len(site.rus)) if site.rus[ru].covered_by for cover in site.layout.cover[ru]
    }
    for ru in site.id_order:
        if never.get(ru, "always_on") == "always_on" or ru in needed:
            continue
        points = by_cell.indices[by_cell.indptr[ru] : by_cell.indptr[ru + 1]]
        if len(points) >= MIN_REPORTS:
            rivals = reports[points]
            rivals.data[site.carrier_of[rivals.indices] != site.carrier_of[ru]] = -np.inf
            points = points[rivals.argmax(axis=1, explicit=True) == ru]
        if len(points) < MIN_REPORTS:
            continue
        heard = strong[points]
        others = np.setdiff1d(heard.indices[awake[heard.indices]], [ru])
        left, covers = heard[:, others].toarray(), list[int]()
        while left.any() and len(covers) < MOST_COVERS and len(left) > (1 - COVERED_SHARE) * len(points):
            best = left.sum(axis=0).argmax()
            left = left[~left[:, best]]
            covers.append(int(others[best]))
        if (share := 1 - len(left) / len(points)) >= COVERED_SHARE:
            found.append(Suggestion(ru, covers, share, len(points)))
            needed.update(covers)
            awake[ru] = False
    return found
