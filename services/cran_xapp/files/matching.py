"""Which of a file's cells belong to which of a site's RUs."""

import re
from itertools import cycle

import numpy as np

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.cells import RuFinder
from cran_xapp.files.series import MAX_GRID, Series
from cran_xapp.files.titles import SHARES
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

CellsOfRus = list[list[int]]  # for each RU, positions in the series' cells


def match_cells(series: Series, site: Site, notes: list[str]) -> CellsOfRus:
    """By id, or by cell identity. An RU whose cells have no load gets none."""
    finder, has_load = RuFinder(site), measurements(series) > 0
    cells: CellsOfRus = [[] for _ in site.rus]
    for at, cell in enumerate(series.cells):
        if (ru := finder(cell)) is not None:
            cells[ru].append(at)
    shared = []
    for ru, own in enumerate(cells):
        # A station may bear the name of its first cell, and have others that the site lacks.
        if len(own) > 1 and (named := [at for at in own if finder.named(series.cells[at].own) == ru]):
            own[:] = [at for at in own if at in named or finder.named(series.cells[at].station) != ru]
        if len(own) > 1 and (exact := [at for at in own if series.cells[at].name == site.ru_ids[ru]]):
            own[:] = [at for at in own if at in exact or series.cells[at].station]
        loaded = [at for at in own if has_load[at]]
        if not loaded:
            own.clear()
        elif len(loaded) > 1 and (~np.isnan(series.values["load"][:, loaded])).sum(axis=1).max() > 1:
            if any(finder.named(series.cells[at].station) != ru for at in loaded):
                raise InputError(
                    f"the cells {listed((quoted(series.cells[at].name) for at in loaded), 3)} all match "
                    f"the RU {quoted(site.ru_ids[ru])}; give the RU the whole name of one, or its nci or eci"
                )
            shared.append(site.ru_ids[ru])
    matched = sum(int(has_load[own].sum()) for own in cells)
    notes.append(
        f"{matched:,} of the {has_load.sum():,} cells with a load match "
        f"{sum(map(bool, cells)):,} of the site's {len(cells):,} RUs"
    )
    if shared:
        notes.append(f"several cells belong to each of {listed(shared)}: loads are averaged, and users added")
    return cells


def pair_the_rest(series: Series, site: Site, cells: CellsOfRus, notes: list[str]) -> CellsOfRus:
    """Gives the RUs that have no cell, in the site's order, the spare cells in the order of their names.

    Cells with under half the measurements of the best are passed over. If they run out, they repeat.
    """
    lacking = [ru for ru, own in enumerate(cells) if not own]
    if not lacking:
        return cells
    counts = measurements(series)
    usable = np.flatnonzero(counts >= counts.max() / 2).tolist()
    usable.sort(key=lambda at: _natural(series.cells[at].name))
    taken = {at for own in cells for at in own}
    order = [at for at in usable if at not in taken] + [at for at in usable if at in taken]
    paired = dict(zip(lacking, cycle(order)))
    pairs = listed((f"{site.ru_ids[ru]} = {series.cells[at].name}" for ru, at in paired.items()), 10)
    repeats = ", and some repeat" if len(lacking) > len(set(order) - taken) else ""
    notes.append(
        f"no cell has the id of {len(lacking):,} of the {len(cells):,} RUs, "
        f"so cells are paired with them in order of name{repeats}: {pairs}"
    )
    return [own or [paired[ru]] for ru, own in enumerate(cells)]


def by_ru(series: Series, measurement: str, cells: CellsOfRus) -> Floats:
    """Shape (intervals, RUs), NaN if not measured. An RU's cells share its load, and add up otherwise."""
    if len(series.intervals) * len(cells) > MAX_GRID:
        raise InputError(
            f"the intervals times the site's RUs pass the limit of {MAX_GRID:,}; choose a shorter span"
        )
    grid = series.values[measurement]
    values = grid.take([own[0] if own else 0 for own in cells], axis=1)
    values[:, [not own for own in cells]] = np.nan
    for ru, own in enumerate(cells):
        if len(own) > 1:
            count = (~np.isnan(grid[:, own])).sum(axis=1)
            divisor = count if measurement in SHARES else 1
            np.divide(np.nansum(grid[:, own], axis=1), divisor, out=values[:, ru], where=count > 0)
    return values


def measurements(series: Series) -> Floats:
    """How many loads each cell has."""
    return np.asarray((~np.isnan(series.values["load"])).sum(axis=0), float)


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
