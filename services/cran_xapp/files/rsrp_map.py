"""A map of what each point receives from each cell, as a planning tool exports it."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.numbers import decimal_mark
from cran_xapp.files.opening import naming, open_tables
from cran_xapp.files.rsrp_columns import MAX_VALUES, cell_columns, fault, numbers_of, read_texts, rsrp_of
from cran_xapp.files.table import Hints, Table, Wanted, choice, find, titles
from cran_xapp.ran.gains import Gains, gains_from_rsrp
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

_AXES = (("xm", "x"), ("ym", "y"))
_WANTED = Wanted(lambda columns: all(find(columns, names) for names in _AXES), "x_m and y_m")


class RsrpMap(NamedTuple):
    positions_m: Floats  # (points, 2)
    rsrp_dbm: Floats  # (points, RUs), NaN where a cell is not heard
    notes: tuple[str, ...]

    def gains(self, site: Site) -> Gains:
        return gains_from_rsrp(site, self.positions_m, self.rsrp_dbm)

    @property
    def sha256(self) -> str:
        """Of the values, so it survives saving the file another way."""
        values = np.nan_to_num(np.hstack([self.positions_m, self.rsrp_dbm]))
        return hashlib.sha256(values.astype("<f8").tobytes()).hexdigest()


def read_rsrp_map(path: Path, site: Site, hints: Hints | None = None) -> RsrpMap:
    """The points that lie in the site's area. Show the `notes` to the user."""
    table, *others = open_tables([path], hints or {}, _WANTED)
    with naming(str(path)):
        if others:
            raise InputError("holds tables with different columns; give the one that is the map")
        positions_m, rsrp_dbm = _values(table, site, hints or {})
        low, high = site.bounds_m
        inside = ((positions_m >= low) & (positions_m <= high)).all(axis=1)
        area = f"the site's area, x_m {low[0]:.0f} to {high[0]:.0f} and y_m {low[1]:.0f} to {high[1]:.0f}"
        if not inside.any():
            raise InputError(f"no point lies in {area}; give the map the site file's coordinates")
        if np.isnan(rsrp_dbm[inside]).all():
            raise InputError(f"no cell is heard in {area}; fill in each cell's RSRP in dBm")
    notes = list(table.notes)
    if outside := int((~inside).sum()):
        notes.append(
            f"{outside:,} of the map's {len(inside):,} points are left out, as they lie outside {area}"
        )
    if silent := site.names(np.flatnonzero(np.isnan(rsrp_dbm[inside]).all(axis=0))):
        notes.append(f"these cells are heard nowhere on the map, so they serve nobody: {listed(silent, 4)}")
    return RsrpMap(positions_m[inside], rsrp_dbm[inside], tuple(notes))


def _values(table: Table, site: Site, hints: Hints) -> tuple[Floats, Floats]:
    axes = [column for names in _AXES if (column := table.column("", names, {}))]
    if strange := [column for column in axes if column.unit not in ("", "m")]:
        raise InputError(f"{titles(strange)}: give positions in metres")
    found = cell_columns(table.columns, site)
    if missing := [ru_id for at, ru_id in enumerate(site.ru_ids) if at not in found]:
        raise InputError(
            f"has no column for {listed(map(quoted, missing), 4)}; "
            "give each cell of the site one, with its id as the title"
        )
    cells, most = list(found.values()), MAX_VALUES // len(site.rus)
    rows = read_texts(table, [*axes, *cells], most, f"points for {len(cells):,} cells; use larger pixels")
    sample = rows.head(200).drop("row").unpivot()["value"].drop_nulls().unique()
    mark = choice(hints, "decimal", (".", ",")) or decimal_mark(sample, table.separator)
    positions_m = np.column_stack([numbers_of(table, rows, column, mark) for column in axes])
    if len(lacking := np.argwhere(np.isnan(positions_m))):
        raise fault(
            table, rows, lacking[0, 0], axes[lacking[0, 1]], "has no value; give each point's position"
        )
    if (
        repeated := ~pl.DataFrame(positions_m).select(pl.struct(pl.all()).is_first_distinct()).to_series()
    ).any():
        place = table.place(rows["row"].filter(repeated)[0])
        raise InputError(f"{place} repeats an earlier position; keep one row for each point")
    return positions_m, np.column_stack([rsrp_of(table, rows, column) for column in cells])
