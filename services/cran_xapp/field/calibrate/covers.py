"""Which cells that must stay awake the reports show to be covered by others."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cran_xapp.ran.site import Site
from cran_xapp.twin.calibration import strongest_cells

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
    points, best = strongest_cells(site, reports)
    by_cell = csr_array((np.ones(len(best)), (best, points)), reports.shape[::-1])
    strong = csr_array((reports.data >= COVERED_DBM, reports.indices, reports.indptr), reports.shape)
    needed = {
        cover for ru in range(len(site.rus)) if site.rus[ru].covered_by for cover in site.layout.cover[ru]
    }
    for ru in site.id_order:
        if never.get(ru, "always_on") == "always_on" or ru in needed:
            continue
        points = by_cell.indices[by_cell.indptr[ru] : by_cell.indptr[ru + 1]]
        if len(points) < MIN_REPORTS:
            continue
        heard = strong[points]
        named, columns = np.unique(heard.indices, return_inverse=True)
        left = csr_array((heard.data, columns, heard.indptr), (len(points), len(named))).toarray()
        usable = awake[named] & (named != ru)
        others, left, covers = named[usable], left[:, usable], list[int]()
        while left.any() and len(covers) < MOST_COVERS and len(left) > (1 - COVERED_SHARE) * len(points):
            best = left.sum(axis=0).argmax()
            left = left[~left[:, best]]
            covers.append(int(others[best]))
        if (share := 1 - len(left) / len(points)) >= COVERED_SHARE:
            found.append(Suggestion(ru, covers, share, len(points)))
            needed.update(covers)
            awake[ru] = False
    return found
