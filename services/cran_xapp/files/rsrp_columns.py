"""What maps and measurement reports share: columns named for cells, and RSRP in them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from cran_xapp.errors import InputError, quoted
from cran_xapp.files.cells import loose
from cran_xapp.files.numbers import parse_number
from cran_xapp.files.table import Column, Table
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

MAX_VALUES = 20_000_000
LEAST_DBM = -160  # tools write such values as -999 for "not heard"


def cell_columns(columns: Sequence[Column], site: Site) -> dict[int, Column]:
    """By RU. A title is a cell's id: exactly, or but for case, punctuation, "RSRP" and a unit."""
    exact: dict[str, list[Column]] = {}
    near: dict[str, list[Column]] = {}
    for column in columns:
        exact.setdefault(column.title, []).append(column)
        name = column.title.rsplit("(", 1)[0].rsplit("[", 1)[0] if column.unit == "dbm" else column.title
        name = loose(name).removesuffix("dbm").removeprefix("rsrp").removesuffix("rsrp")
        near.setdefault(name, []).append(column)
    alike, found = Counter(map(loose, site.ru_ids)), {}
    for at, ru_id in enumerate(site.ru_ids):
        own = exact.get(ru_id) or (near.get(loose(ru_id), []) if alike[loose(ru_id)] == 1 else [])
        if len(own) > 1:
            raise InputError(f"two columns are named {quoted(ru_id)}; rename or remove one")
        if own:
            found[at] = own[0]
    return found


def read_texts(table: Table, columns: Sequence[Column], most: int, limit: str) -> pl.DataFrame:
    """These columns and `row`, for the rows that are not blank. `limit` says what `most` counts."""
    texts = (column.text.str.strip_chars().replace("", None) for column in columns)
    rows = table.rows.head(most + 1).select(*texts, "more").with_row_index("row").collect()
    if len(rows) > most:
        raise InputError(f"has over the limit of {most:,} {limit}")
    if len(wide := rows.filter(pl.col("more").str.strip_chars() != "")):
        raise table.too_wide(table.place(wide["row"][0]))
    rows = rows.drop("more").filter(pl.any_horizontal(pl.exclude("row").is_not_null()))
    if rows.is_empty():
        raise InputError("has no rows under its header; give one for each point")
    return rows


def rsrp_of(table: Table, rows: pl.DataFrame, column: Column) -> Floats:
    """In dBm, and NaN where the cell is not heard."""
    rsrp_dbm = numbers_of(table, rows, column, None)
    if len(strange := np.flatnonzero(rsrp_dbm >= 0)):
        why = f"{rsrp_dbm[strange[0]]:g} is no RSRP; give dBm below 0, or nothing where the cell is not heard"
        raise fault(table, rows, strange[0], column, why)
    return np.where(rsrp_dbm < LEAST_DBM, np.nan, rsrp_dbm)


def numbers_of(table: Table, rows: pl.DataFrame, column: Column, mark: str | None) -> Floats:
    """polars reads the plain numbers. With a `mark`, a dot may group thousands, so none is plain."""
    texts = rows[str(column.at)]
    plain = texts.cast(pl.Float64, strict=False)
    odd = texts.is_not_null() & ~(plain.is_finite().fill_null(False) & (mark is None))
    parsed = {}
    for text in texts.filter(odd).unique(maintain_order=True):
        try:
            parsed[text] = parse_number(text, mark)
        except InputError as error:
            raise fault(table, rows, (texts == text).arg_true()[0], column, str(error)) from None
    return (
        texts.replace_strict(parsed, default=plain, return_dtype=pl.Float64) if parsed else plain
    ).to_numpy()


def fault(table: Table, rows: pl.DataFrame, at: int, column: Column, why: str) -> InputError:
    return InputError(f"{table.place(rows['row'][int(at)])}, column {quoted(column.title)}: {why}")
