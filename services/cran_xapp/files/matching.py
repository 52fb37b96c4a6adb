"""Which of a file's cells belong to which of a site's RUs."""

import re
from itertools import cycle

import numpy as np

from cran_xapp.errors import listed
from cran_xapp.files.series import Cell, Series
from cran_xapp.files.table import fold
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

CellsOfRus = list[list[int]]  # for each RU, positions in the series' cells


def match_cells(series: Series, site: Site, notes: list[str]) -> CellsOfRus:
    """By id, or by NR cell identity. Letter case and punctuation count only where they tell RUs apart."""
    folded = [_loose(ru_id) for ru_id in site.ru_ids]
    by_folded = {key: ru for ru, key in enumerate(folded) if key and folded.count(key) == 1}
    by_nci = {str(ru.nci): at for at, ru in enumerate(site.rus) if ru.nci is not None}

    def ru_of(cell: Cell) -> int | None:
        parts = [part.rpartition("=")[2] for part in cell.parts]  # the last step of a distinguished name
        # A station that is an RU's id may have a sector 1, which is not the RU with the id 1.
        for name in (cell.name, "/".join(parts), *parts):
            if (ru := site.ru_index.get(name, by_folded.get(_loose(name)))) is not None:
                return ru
        return by_nci.get(cell.nci)

    cells: CellsOfRus = [[] for _ in site.rus]
    for at in np.flatnonzero(_measurements(series)).tolist():
        if (ru := ru_of(series.cells[at])) is not None:
            cells[ru].append(at)
    if shared := [site.ru_ids[ru] for ru, own in enumerate(cells) if len(own) > 1]:
        notes.append(f"several cells belong to each of {listed(shared)}: loads are averaged, and users added")
    return cells


def _loose(name: str) -> str:
    """Folded, but with numbers kept apart: station 1's cell 11 is not RU 111."""
    return "/".join(map(fold, re.split(r"(?<=\d)[\W_]+(?=\d)", name)))


def pair_the_rest(series: Series, site: Site, cells: CellsOfRus, notes: list[str]) -> CellsOfRus:
    """Gives the RUs that have no cell, in the site's order, the spare cells in the order of their names.

    Cells with under half the measurements of the best are passed over. If they run out, they repeat.
    """
    lacking = [ru for ru, own in enumerate(cells) if not own]
    if not lacking:
        return cells
    counts = _measurements(series)
    usable = np.flatnonzero(counts >= counts.max() / 2).tolist()
    usable.sort(key=lambda at: _natural(series.cells[at].name))
    taken = {at for own in cells for at in own}
    order = [at for at in usable if at not in taken] + [at for at in usable if at in taken]
    paired = dict(zip(lacking, cycle(order)))
    pairs = listed((f"{site.ru_ids[ru]} = {series.cells[at].name}" for ru, at in paired.items()), 16)
    repeats = ", and some repeat" if len(lacking) > len(set(order) - taken) else ""
    notes.append(
        f"no cell has the id of {len(lacking)} of the {len(cells)} RUs, "
        f"so cells are paired with them in order of name{repeats}: {pairs}"
    )
    return [own or [paired[ru]] for ru, own in enumerate(cells)]


def by_ru(series: Series, measurement: str, cells: CellsOfRus) -> Floats:
    """Shape (intervals, RUs), NaN if not measured. An RU's cells share its load, and add up otherwise."""
    values = np.full((len(series.intervals), len(cells)), np.nan)
    for ru, own in enumerate(cells):
        block = series.values[measurement][:, own]
        count = (~np.isnan(block)).sum(axis=1)
        divisor = count if measurement.endswith("load") else 1
        np.divide(np.nansum(block, axis=1), divisor, out=values[:, ru], where=count > 0)
    return values


def _measurements(series: Series) -> Floats:
    return np.asarray((~np.isnan(series.values["load"])).sum(axis=0), float)


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
