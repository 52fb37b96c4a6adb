"""The rows of an inventory that are cells."""

import math
import re
from typing import Any, NamedTuple

import polars as pl

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.numbers import parse_number
from cran_xapp.files.table import Column, Table, is_summary, label

MAX_ROWS = 100_000


class Row(NamedTuple):
    line: int
    texts: list[str]
    fields: dict[str, Any]


def read_cell_rows(table: Table, position: list[Column]) -> list[Row]:
    """Without blank rows, remarks, summaries and repeats of the header."""
    frame = table.rows.head(MAX_ROWS + 1).select("line", pl.exclude("line", "place").fill_null("")).collect()
    if frame.height > MAX_ROWS:
        raise InputError(f"has over {MAX_ROWS:,} rows; cut it down to the area of one site")
    lines = [(line, [text.strip(" \r\t\ufeff") for text in texts]) for line, *texts in frame.iter_rows()]
    placed = {
        line for line, texts in lines if all(re.match(r"\W?\.?\d", texts[each.at]) for each in position)
    }
    last, header = max(placed, default=0), [column.title for column in table.columns]
    rows, remarks = [], []
    for line, (*texts, more) in lines:
        first = next(filter(None, texts), "")
        if not first or texts == header:
            continue
        # A footer stands below the last position, and is a sentence or a label with a value.
        filled = sum(map(bool, texts))
        short = filled < len(texts) or any(re.match(r"\d+[-/]\d+[-/]", text) for text in texts)
        footer = line > last and (filled == 1 or (filled <= 3 and short and bool(re.search("[ :]", first))))
        footer = footer and not any(re.match(r"\W?\d+[.,]\d+$", texts[each.at]) for each in position)
        summary = is_summary(first) and (line not in placed or _sums_up(line, lines, placed, position[0]))
        if summary or footer or first.startswith(("# ", "```")):
            remarks.append(quoted(first))
        elif more:
            raise table.too_wide(f"line {line}")
        else:
            rows.append(Row(line, texts, {}))
    if not rows:
        raise InputError("has a header but no rows of data")
    if remarks:
        table.notes.append(f"rows that are no cells are left out: {listed(remarks, 3)}")
    return rows


def _sums_up(line: int, lines: list[tuple[int, list[str]]], placed: set[int], column: Column) -> bool:
    """Whether the last row holds the total or the mean of the others, and is no cell named `Total`."""
    if line != max(placed) or len(placed) < 3:
        return False
    *others, own = (
        parse_number(texts[column.at].rstrip("\N{DEGREE SIGN} m")) for at, texts in lines if at in placed
    )
    return any(
        math.isclose(own, sum(others) / count, rel_tol=1e-4, abs_tol=0.5 * (own > 180))
        for count in (1, len(others))
    )


def row_label(row: Row, column: Column) -> str:
    try:
        return label(row.texts[column.at])
    except InputError as error:
        raise InputError(f"line {row.line}: {error}") from None
