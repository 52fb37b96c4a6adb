"""A map of what each point receives from each cell, as a planning tool exports it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.numbers import decimal_mark, parse_number
from cran_xapp.files.opening import naming, open_tables
from cran_xapp.files.table import Column, Hints, Table, Wanted, choice, find, fold, titles
from cran_xapp.ran.gains import Gains, gains_from_rsrp
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

MAX_VALUES = 20_000_000  # points times cells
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
    cells, most = _cell_columns(table, site), MAX_VALUES // len(site.rus)
    texts = (column.text.str.strip_chars().replace("", None) for column in (*axes, *cells))
    rows = table.rows.head(most + 1).select(*texts, "more").with_row_index("row").collect()
    if len(rows) > most:
        raise InputError(f"has over the limit of {most:,} points for {len(cells):,} cells; use larger pixels")
    if len(wide := rows.filter(pl.col("more").str.strip_chars() != "")):
        raise table.too_wide(table.place(wide["row"][0]))
    rows = rows.filter(pl.any_horizontal(pl.exclude("row", "more").is_not_null()))
    if rows.is_empty():
        raise InputError("has no rows under its header; give one for each point")

    sample = rows.head(200).drop("row", "more").unpivot()["value"].drop_nulls().unique()
    mark = choice(hints, "decimal", (".", ",")) or decimal_mark(sample, table.separator)
    positions_m = np.column_stack([_numbers(table, rows, column, mark) for column in axes])
    if len(lacking := np.argwhere(np.isnan(positions_m))):
        raise _fault(
            table, rows, lacking[0, 0], axes[lacking[0, 1]], "has no value; give each point's position"
        )
    if (
        repeated := ~pl.DataFrame(positions_m).select(pl.struct(pl.all()).is_first_distinct()).to_series()
    ).any():
        place = table.place(rows["row"].filter(repeated)[0])
        raise InputError(f"{place} repeats an earlier position; keep one row for each point")
    rsrp_dbm = np.column_stack([_numbers(table, rows, column, None) for column in cells])
    if (rsrp_dbm >= 0).any():
        at, ru = np.unravel_index(np.argmax(rsrp_dbm >= 0), rsrp_dbm.shape)
        why = f"{rsrp_dbm[at, ru]:g} is no RSRP; give dBm below 0, or nothing where the cell is not heard"
        raise _fault(table, rows, int(at), cells[ru], why)
    return positions_m, rsrp_dbm


def _cell_columns(table: Table, site: Site) -> list[Column]:
    """A title is a cell's id: exactly, or but for case, punctuation and a unit where that leaves no doubt."""
    exact: dict[str, list[Column]] = {}
    loose: dict[str, list[Column]] = {}
    for column in table.columns:
        exact.setdefault(column.title, []).append(column)
        loose.setdefault(column.name, []).append(column)
    alike = Counter(map(fold, site.ru_ids))
    found: dict[str, Sequence[Column]] = {
        ru_id: exact.get(ru_id) or (loose.get(fold(ru_id), []) if alike[fold(ru_id)] == 1 else [])
        for ru_id in site.ru_ids
    }
    if missing := [ru_id for ru_id, columns in found.items() if not columns]:
        raise InputError(
            f"has no column for {listed(map(quoted, missing), 4)}; "
            "give each cell of the site one, with its id as the title"
        )
    if twice := [ru_id for ru_id, columns in found.items() if len(columns) > 1]:
        raise InputError(f"two columns are named {quoted(twice[0])}; rename or remove one")
    return [columns[0] for columns in found.values()]


def _numbers(table: Table, rows: pl.DataFrame, column: Column, mark: str | None) -> Floats:
    """polars reads the plain numbers. With a `mark`, a dot may group thousands, so none is plain."""
    texts = rows[str(column.at)]
    plain = texts.cast(pl.Float64, strict=False)
    odd = texts.is_not_null() & ~(plain.is_finite().fill_null(False) & (mark is None))
    parsed = {}
    for text in texts.filter(odd).unique(maintain_order=True):
        try:
            parsed[text] = parse_number(text, mark)
        except InputError as error:
            raise _fault(table, rows, (texts == text).arg_true()[0], column, str(error)) from None
    return (
        texts.replace_strict(parsed, default=plain, return_dtype=pl.Float64) if parsed else plain
    ).to_numpy()


def _fault(table: Table, rows: pl.DataFrame, at: int, column: Column, why: str) -> InputError:
    return InputError(f"{table.place(rows['row'][int(at)])}, column {quoted(column.title)}: {why}")
