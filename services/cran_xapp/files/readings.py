"""A table of counters as arrays: a time, a cell and some numbers for each row.

One pass over the file gives plain numbers and a code for each distinct time and cell. Only the distinct
texts are then read in Python, and only unusual rows are fetched again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.cells import Cell, RuFinder
from cran_xapp.files.layout import Layout
from cran_xapp.files.numbers import decimal_mark, parse_number
from cran_xapp.files.periods import Clock, read_clock
from cran_xapp.files.sources import Source
from cran_xapp.files.table import Column, Hints, Table, fold, is_summary, label, titles
from cran_xapp.files.times import TimeError, is_remark
from cran_xapp.files.titles import FLAGS, SHARES, UNITS
from cran_xapp.ran.model import Floats

MAX_DISTINCT = 1_000_000  # times, or cells
_JOIN = "\x1f"
_ODD = -np.inf  # a field that is not a plain number

Indices = NDArray[np.integer]
Mask = NDArray[np.bool_]


class _Keys(NamedTuple):
    texts: list[list[str]]  # the fields of each distinct key
    of_row: Indices

    def first_row(self, key: int) -> int:
        return int((self.of_row == key).argmax())


@dataclass
class Readings:
    layout: Layout
    clock: Clock
    times_s: Floats  # distinct; NaN for rows that are left out
    time_of: Indices  # for each row
    cells: list[Cell | None]
    cell_of: Indices  # for each row of a long table
    cell_columns: list[Column]
    numbers: dict[Column, Floats]  # for each row; NaN if not measured
    signed: set[Column]  # those that have values with a percent sign


def read_rows(layout: Layout, hints: Hints, finder: RuFinder, zone: tzinfo) -> Readings:
    table = layout.table
    sources = {column: source for source in layout.sources for column in source.columns}
    sample = {text for row in table.sample[[str(each.at) for each in sources]].rows() for text in row if text}
    numerals = filter(re.compile(r"[\d., ]+").fullmatch, (text.rstrip("% ") for text in sample))
    mark = hints.get("decimal") or decimal_mark(numerals, table.separator)
    times, names, numbers, too_wide = _scan(layout, [*sources], mark)
    timeless = np.array([is_remark(text[[*layout.times].index("time")]) for text in times.texts])
    cells, cell_columns = _cells(layout, names, finder)
    nameless = np.array([cell is None for cell in cells])
    skipped = np.zeros(len(times.of_row), bool)
    if timeless.any() or nameless.any():
        skipped = timeless[times.of_row] | nameless[names.of_row]
        _check_skipped(layout, np.flatnonzero(skipped), np.flatnonzero(~skipped), numbers)
        in_data = np.bincount(names.of_row[~skipped], minlength=len(cells))
        cells = [cell if count else None for cell, count in zip(cells, in_data, strict=True)]
        timeless = np.bincount(times.of_row[~skipped], minlength=len(timeless)) == 0
    if skipped.all():
        raise InputError("has a header but no rows of data")
    if len(longer := np.flatnonzero(too_wide)):
        filled = table.pick(longer, pl.col("more").str.contains(r"\S")).to_series().to_numpy()
        if len(longer := longer[filled & ~skipped[longer]]):
            raise table.too_wide(table.place(int(longer[0])))
    clock, times_s = _clock(layout, times, timeless, int(skipped.argmin()), hints, zone)
    if layout.flags:
        skipped |= _flagged(layout, names, skipped)
    if skipped.any():
        for values in numbers.values():
            values[skipped] = np.nan
    signed = _read_odd(table, sources, numbers, mark)
    readings = Readings(
        layout, clock, times_s, times.of_row, cells, names.of_row, cell_columns, numbers, signed
    )
    _tell_repeated_hour_apart(readings, hints)
    return readings


def _scan(
    layout: Layout, columns: list[Column], mark: str
) -> tuple[_Keys, _Keys, dict[Column, Floats], Mask]:
    keys = {"time": [*layout.times.values()], "cell": layout.cell_columns + layout.flags}
    categories = {name: pl.Categories.random() for name in keys}
    codes = [
        _joined(key).cast(pl.Categorical(categories[name])).to_physical().alias(name)
        for name, key in keys.items()
    ]
    rows = layout.table.rows
    if layout.counter:  # the terms of a formula stand in separate rows
        later = [column.text for source in layout.sources for column in source.columns[1:]]
        rows = rows.with_columns(
            text.drop_nulls().first().over(*map(_joined, keys.values())) for text in later
        )
    texts = pl.col([str(column.at) for column in columns]).fill_null("nan")
    if mark != ".":  # then a dot may group thousands
        texts = texts.str.replace(".", "?", literal=True)
    if mark == ",":
        texts = texts.str.replace(",", ".", literal=True)
    too_wide = pl.col("more").is_not_null()
    query = rows.select(*codes, too_wide, texts.cast(pl.Float64, strict=False).fill_null(_ODD))
    time_of, cell_of, more, *numbers = _gathered(
        query, [np.uint32, np.uint32, np.bool_] + [np.float64] * len(columns)
    )
    found = []
    for (name, each), of_row in zip(categories.items(), (time_of, cell_of), strict=True):
        if len(distinct := each.to_series().fill_null("")) > MAX_DISTINCT:
            raise InputError(
                f"{titles(keys[name])} has over {MAX_DISTINCT:,} different values; split the file"
            )
        width = len(keys[name])
        fields = [[part.strip() for part in (text + _JOIN * width).split(_JOIN)[:width]] for text in distinct]
        found.append(_Keys(fields, of_row))
    return found[0], found[1], dict(zip(columns, numbers, strict=True)), more


def _gathered(query: pl.LazyFrame, kinds: list[type]) -> list[np.ndarray]:
    """Batch by batch, so that no second copy of the whole is ever held."""
    buffers = [bytearray() for _ in kinds]
    for batch in query.collect_batches():
        for buffer, column in zip(buffers, batch.get_columns(), strict=True):
            buffer += column.to_numpy().data
    return [np.frombuffer(buffer, kind) for buffer, kind in zip(buffers, kinds, strict=True)]


def _joined(columns: Sequence[Column]) -> pl.Expr:
    texts = [column.text.fill_null("") for column in columns] or [pl.repeat("", pl.len())]
    return pl.concat_str(texts, separator=_JOIN) if len(texts) > 1 else texts[0]


def _cells(layout: Layout, names: _Keys, finder: RuFinder) -> tuple[list[Cell | None], list[Column]]:
    """Of the columns that may name the cells, those that name most of the site's RUs, and then most cells."""
    if not layout.names:
        return [Cell()] * len(names.texts), []
    texts: dict[Column | None, list[str]] = {None: [""] * len(names.texts)}
    for at, column in enumerate(layout.cell_columns):
        texts[column] = []
        for key, fields in enumerate(names.texts):
            try:
                texts[column].append(label(fields[at]))
            except InputError as error:
                raise InputError(f"{layout.table.place(names.first_row(key))}: {error}") from None
    joined = layout.names.get("joined", [])
    if joined:
        texts[joined[0]] = ["/".join(parts) for parts in zip(*(texts[each] for each in joined), strict=True)]
    options: dict[str, Sequence[Column | None]] = {"station": joined[:1], **layout.names}
    choices = [
        (columns, [finder.cell(*fields) for fields in zip(*(texts[each] for each in columns), strict=True)])
        for columns in product(*(options.get(field) or [None] for field in Cell._fields))
    ]
    layers = layout.names.get("layer", [])
    for layer in layers:
        choices = [(columns, [*map(finder.layer, cells, texts[layer])]) for columns, cells in choices]
    columns, cells = choices[0]
    if len(choices) > 1:
        columns, cells = max(
            choices, key=lambda each: (len({*map(finder, each[1])} - {None}), len({*each[1]}))
        )

    def is_cell(cell: Cell) -> bool:
        remark = any(is_summary(part) or part.startswith("# ") for part in (cell.station, cell.own))
        return bool(cell.name) and not (remark and finder.named(cell.own or cell.station) is None)

    used = [*dict.fromkeys([*joined, *filter(None, columns), *layers])]
    return [cell if is_cell(cell) else None for cell in cells], used


def _check_skipped(layout: Layout, rows: Indices, data_rows: Indices, numbers: dict[Column, Floats]) -> None:
    """A row with no time or no cell must be blank, a remark, a summary or the header again."""
    table, time = layout.table, layout.times["time"]
    keys = [time, *layout.cell_columns]
    header = {fold(column.title): column for column in table.columns if column.title}
    columns = [*dict.fromkeys([table.columns[0], *keys, *(table.columns if len(rows) < 1000 else ())])]
    measured = np.any([np.isfinite(values[rows]) for values in numbers.values()], axis=0)
    fetched = table.pick(
        rows, *(column.text.fill_null("").str.strip_chars(" \r\t\ufeff") for column in columns)
    )
    remarks: dict[str, None] = {}
    for row, has_value, texts in zip(rows.tolist(), measured, fetched.iter_rows(), strict=True):
        fields = dict(zip(columns, texts, strict=True))
        first = next(filter(None, texts), "")
        again = [(header[fold(text)], column) for column, text in fields.items() if fold(text) in header]
        if any(title == time for title, _ in again) and len(again) > 1:
            if any(
                fold(fields[each]) != fold(each.title)
                for each in (*keys, *numbers)
                if each in fields and not layout.counter
            ):
                raise InputError(
                    f"{table.place(row)} is a header with other columns; put each export in its own file"
                )
            continue
        named = not layout.names or any(fields[column] for column in layout.cell_columns)
        at_end = not len(data_rows) or row > data_rows[-1]
        footer = at_end and is_remark(fields[time]) and not (named and layout.names)
        summary = first.startswith(("# ", "```")) or any(
            is_summary(fields[each]) for each in (columns[0], *keys)
        )
        if has_value and not footer and not summary:
            problem = f"{quoted(fields[time])} is not a time; fill it in, or remove the row"
            if not is_remark(fields[time]):
                problem = f"no cell is named in {titles(layout.cell_columns)}; fill it in, or remove the row"
            raise InputError(f"{table.place(row)}: {problem}")
        if first:
            remarks[quoted(first)] = None
    if remarks:
        table.notes.append(f"rows that are no measurements are left out: {listed(remarks, 3)}")


def _clock(
    layout: Layout, times: _Keys, timeless: Mask, first_row: int, hints: Hints, zone: tzinfo
) -> tuple[Clock, Floats]:
    first = times.of_row[first_row]
    keys = sorted(np.flatnonzero(~timeless).tolist(), key=lambda key: (key != first, times.texts[key]))
    rows = [dict(zip(layout.times, times.texts[key], strict=True)) for key in keys]
    try:
        clock = read_clock(rows, layout.times, hints, zone, layout.table.notes)
    except TimeError as error:
        raise InputError(f"{layout.table.place(times.first_row(keys[error.row]))}: {error}") from None
    times_s = np.full((2, len(timeless)), np.nan)
    times_s[:, keys] = clock.times_s, clock.repeats_s
    return clock, times_s.ravel()


def _tell_repeated_hour_apart(readings: Readings, hints: Hints) -> None:
    """As the clocks go back, a cell's row is an hour later if its local time has come or passed before."""
    first_s, second_s = readings.times_s.reshape(2, -1)
    twice, table = second_s > first_s, readings.layout.table
    later_s, second_s[:] = second_s.copy(), np.nan
    if not twice.any():
        return
    rows, times_s = np.flatnonzero(twice[readings.time_of]), first_s[readings.time_of]
    if "repeats" in hints:
        for values in readings.numbers.values():
            values[rows] = np.nan
        table.notes.append("the hour that comes twice as the clocks go back is left out, as rows repeat")
        return
    # A cell may have a row for each counter, or one from its DU and one from its CU.
    kinds = {str(column.at): np.isnan(values[rows]) for column, values in readings.numbers.items()}
    frame = pl.DataFrame({"row": rows, "time": times_s[rows], "cell": readings.cell_of[rows]} | kinds)
    kind = pl.struct(*kinds) if _in_parts(frame, [*kinds]) else pl.lit(0)
    if counter := readings.layout.counter:
        kind = pl.lit(table.pick(rows, counter.text).to_series())
    frame, time = frame.with_columns(kind=kind), pl.col("time")
    if np.nansum(np.sign(np.diff(times_s))) < 0:  # the newest row comes first
        frame = frame.reverse()
    again = frame.filter((time <= time.cum_max().shift()).over("cell", "kind"))["row"].to_numpy()
    second_s[readings.time_of[again]] = later_s[readings.time_of[again]]
    readings.time_of[again] += len(first_s)


def _in_parts(frame: pl.DataFrame, columns: list[str]) -> bool:
    """Whether no row has all of the measurements, so that one with a gap is not just incomplete."""
    return bool(frame.select(pl.any_horizontal(pl.col(columns) & ~pl.col(columns).all()).all()).item())


def _flagged(layout: Layout, names: _Keys, skipped: Mask) -> Mask:
    flags = [zip(layout.flags, fields[-len(layout.flags) :], strict=True) for fields in names.texts]
    doubted = np.array(
        [any(not re.fullmatch(FLAGS[flag.name], text.lower()) for flag, text in each) for each in flags]
    )
    rows: Mask = doubted[names.of_row] & ~skipped
    if count := int(rows.sum()):
        layout.table.notes.append(
            f"rows that are flagged in {titles(layout.flags)} count as not measured: {count:,}"
        )
    return rows


def _read_odd(
    table: Table, sources: dict[Column, Source], numbers: dict[Column, Floats], mark: str
) -> set[Column]:
    """Reads the fields that are not plain numbers into `numbers`. Returns the columns with percent signs."""
    odd = {column: values == _ODD for column, values in numbers.items() if np.fmin.reduce(values) == _ODD}
    if not odd:
        return set()
    rows = np.flatnonzero(np.any([*odd.values()], axis=0))
    fetched = table.pick(rows, *(column.text for column in odd))
    texts = {column: fetched[str(column.at)].filter(mask[rows]).fill_null("") for column, mask in odd.items()}
    distinct = {column: each.unique(maintain_order=True) for column, each in texts.items()}
    mark = mark or decimal_mark((text.rstrip("% ") for each in distinct.values() for text in each), "")
    signed = set()
    for column, mask in odd.items():
        source, values = sources[column], []
        unit = UNITS[source.measurement][source.unit]
        is_share = source.measurement in SHARES and not source.under and not unit.total
        for text in distinct[column]:
            number = text.strip().removesuffix("%") if is_share else text.strip()
            digits = re.sub(rf"(?i)(?<=\d) ?{source.unit}$", "", number)
            try:
                values.append(parse_number(digits, None if is_share else mark))
            except InputError as error:
                row = int(np.flatnonzero(mask)[texts[column].index_of(text)])
                raise InputError(f"{table.place(row)}, column {quoted(column.title)}: {error}") from None
            if number != text.strip():
                values[-1] /= 100 * unit.factor
                signed.add(column)
        numbers[column][mask] = texts[column].replace_strict(
            distinct[column], values, return_dtype=pl.Float64
        )
    return signed
