"""Counters over time, from a long or a wide table."""

import math
import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cran_xapp.errors import InputError, quoted
from cran_xapp.files.layout import END_NAMES, EXPECTED, HINT_KEYS, Layout, Source, is_header, read_layout
from cran_xapp.files.layout import MEASUREMENTS as ALL_MEASUREMENTS
from cran_xapp.files.numbers import decimal_mark, parse_number
from cran_xapp.files.table import SUMMARIES, Hints, Table, check_hints, label, open_table, titles
from cran_xapp.files.times import DAY_S, interval_s, parse_times
from cran_xapp.ran.model import Floats

MAX_GRID = 50_000_000  # intervals times cells
MAX_AMOUNT = 1_000_000
MARK_WITHIN_FIELDS = 5000  # the first ones, which tell whether 1,250 has decimals or thousands
_NUMERAL = re.compile(r"[\d., ]+")
_CLOCK = re.compile(r"(?i)\d\d?(:| ?[ap]m)")
_WORDS = re.compile(r"(?i)(?!inf)[^\W\d]\D*")

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Cell:
    parts: tuple[str, ...]  # such as the station and its sector
    nci: str = ""

    @property
    def name(self) -> str:
        return "/".join(self.parts) or self.nci


@dataclass(frozen=True)
class Series:
    start: datetime
    interval_s: float
    marks_end: bool  # whether a time is its interval's end, not its start
    intervals: Indices  # those that have any row, counted from `start`
    cells: list[Cell]
    values: dict[str, Floats]  # by measurement: (intervals, cells), loads from 0 to 1, NaN if not measured
    notes: list[str]

    def time(self, interval: int) -> datetime:
        return self.start + timedelta(seconds=interval * self.interval_s)


@dataclass(frozen=True)
class _Rows:
    lines: Indices
    times_s: Floats
    cell_of: Indices  # (rows, sources)
    values: Floats  # (rows, sources)
    cells: list[Cell]


def read_series(
    path: Path,
    hints: Hints,
    wanted: tuple[str, ...] = tuple(ALL_MEASUREMENTS),
    lone_interval_s: float = 900,
    ru_ids: Iterable[str] = (),
) -> Series:
    """`lone_interval_s` is the period of a file in which no cell has two times."""
    check_hints(hints, HINT_KEYS)
    with open_table(path, partial(is_header, hints=hints), EXPECTED) as table:
        layout = read_layout(table, hints, wanted, ru_ids)
        rows = _read_rows(table, layout, hints)
        period_s = _period_s(rows) or lone_interval_s
        start_s = float(rows.times_s.min())
        slots = np.floor((rows.times_s - start_s) / period_s + 0.5).astype(np.int64)
        intervals, interval_of = np.unique(slots, return_inverse=True)
        if len(intervals) * len(rows.cells) > MAX_GRID:
            raise InputError(f"its intervals times its cells pass the limit of {MAX_GRID:,}; split it")
        values = {
            measurement: _grid(rows, layout, measurement, interval_of, table.notes)
            for measurement in dict.fromkeys(source.measurement for source in layout.sources)
        }
        if np.isnan(values["load"]).all():
            columns = [source.column for source in layout.sources if source.measurement == "load"]
            raise InputError(f"there is no load in {titles(columns)}")
        start, marks_end = datetime.fromtimestamp(start_s, UTC), layout.time.name in END_NAMES
        return Series(start, period_s, marks_end, intervals, rows.cells, values, table.notes)


def _read_rows(table: Table, layout: Layout, hints: Hints) -> _Rows:
    """One pass. Each distinct time and cell is kept once, and everything else as packed numbers."""
    time_of = itemgetter(*(column.at for column in (layout.date, layout.time) if column))
    cell_of = itemgetter(*(column.at for column in layout.cell)) if layout.cell else lambda row: ""
    times: dict[str | tuple[str, str], int] = {}
    keys: dict[str | tuple[str, ...], int] = {}
    lines, time_at, key_at, values = array("q"), array("q"), array("q"), array("d")
    sources = [(source.column.at, _top(source), source) for source in layout.sources]
    remarks: set[int] = set()
    rest = iter(table)
    head = list(islice(rest, 1 + MARK_WITHIN_FIELDS // len(sources)))
    numbers = (row[at].rstrip("% ") for _, row in head for at, _, _ in sources)
    mark = decimal_mark(filter(_NUMERAL.fullmatch, numbers), table.separator)
    to_python = str.maketrans(",.", ".,") if mark == "," else {}
    for line, row in chain(head, rest):
        lines.append(line)
        time_at.append(times.setdefault(time_of(row), len(times)))
        key_at.append(keys.setdefault(cell_of(row), len(keys)))
        for at, top, source in sources:
            try:
                value = float(row[at].replace(",", ".") if top <= 100 else row[at].translate(to_python))
            except ValueError:
                value = math.nan
            if not 0 <= value <= top:
                value = _unusual(row[at], source, line, table, mark, remarks)
            values.append(value)

    line_of, time_index, key_index = np.asarray(lines), np.asarray(time_at), np.asarray(key_at)
    texts = [_time_text(time) for time in times]
    first_lines = dict(zip(texts, line_of[np.unique(time_index, return_index=True)[1]].tolist(), strict=True))
    parsed = parse_times(first_lines, layout.time_unit, hints.get("date_order"), table.notes)
    seconds = dict(zip(first_lines, parsed.tolist(), strict=True))
    if layout.cell:
        key_lines = line_of[np.unique(key_index, return_index=True)[1]].tolist()
        named = [_cell(key, layout, line) for key, line in zip(keys, key_lines, strict=True)]
        name_at = key_index[:, None]
    else:
        named = [Cell((source.cell or "",)) for source in layout.sources]
        name_at = np.arange(len(named))[None]
    cells = {cell: at for at, cell in enumerate(dict.fromkeys(named))}
    grid = np.asarray(values).reshape(len(lines), -1)
    grid /= [100 if _top(source) == 100 else 1 for source in layout.sources]
    cell_at = np.broadcast_to(np.array([cells[cell] for cell in named])[name_at], grid.shape)
    return _Rows(line_of, np.array([seconds[text] for text in texts])[time_index], cell_at, grid, list(cells))


def _top(source: Source) -> float:
    return MAX_AMOUNT if not source.measurement.endswith("load") else 100 if source.percent else 1


def _unusual(text: str, source: Source, line: int, table: Table, mark: str, remarks: set[int]) -> float:
    """A field that is not a plain number within its range. `remarks` gathers the columns of words."""
    if not text or source.column.at in remarks:
        return math.nan
    top, number = _top(source), text.strip().removesuffix("%")
    where = f"line {line}, column {quoted(source.column.title)}"
    try:
        value = parse_number(number, mark if mark and top > 100 else None)
    except InputError as error:
        if source.cell and line == table.first_line and _WORDS.fullmatch(text.strip()):
            remarks.add(source.column.at)
            table.notes.append(f"column {quoted(source.column.title)} holds words, and is left out")
            return math.nan
        raise InputError(f"{where}: {error}") from None
    if top == 1 and number != text.strip():
        value /= 100
    if value < 0:
        raise InputError(f"{where}: {quoted(text)} is negative; leave the field empty if it was not measured")
    if value > top:
        mend = (
            "if the loads are in percent, add --csv unit=percent" if top == 1 else "check the column's unit"
        )
        raise InputError(f"{where}: {quoted(text)} is above {top:,}; {mend}")
    return value


def _time_text(time: str | tuple[str, str]) -> str:
    if isinstance(time, str):
        return time.strip()
    date, clock = map(str.strip, time)
    if clock.isdecimal() and len(clock) <= 2:
        clock += ":00"
    # Beside a whole timestamp, a column of dates adds nothing.
    return f"{date} {clock}" if _CLOCK.match(clock) else clock


def _cell(key: str | tuple[str, ...], layout: Layout, line: int) -> Cell:
    texts = [label(text, line) for text in ((key,) if isinstance(key, str) else key)]
    if not any(texts):
        raise InputError(f"line {line}: no cell is named in {titles(layout.cell)}")
    nci = texts.pop() if layout.cell[-1].name == "nci" else ""
    return Cell(tuple(filter(None, texts)), nci)


def _period_s(rows: _Rows) -> float | None:
    order = np.lexsort((rows.times_s, rows.cell_of[:, 0]))
    steps_s = np.diff(rows.times_s[order])[np.diff(rows.cell_of[order, 0]) == 0]
    if not steps_s.any():
        steps_s = np.diff(np.unique(rows.times_s))
    if not steps_s.any():
        return None
    period_s = interval_s(steps_s[steps_s > 0])
    if not 0.001 <= period_s <= DAY_S:
        raise InputError(f"its times are {period_s:g} s apart; give intervals from a millisecond to a day")
    return period_s


def _grid(rows: _Rows, layout: Layout, measurement: str, interval_of: Indices, notes: list[str]) -> Floats:
    sources = [at for at, source in enumerate(layout.sources) if source.measurement == measurement]
    values = rows.values[:, sources]
    spots = (interval_of[:, None] * len(rows.cells) + rows.cell_of[:, sources]).ravel()
    measured = np.flatnonzero(~np.isnan(values))
    spots, values = spots[measured], values.ravel()[measured]
    size = (int(interval_of.max()) + 1) * len(rows.cells)
    counts = np.bincount(spots, minlength=size)
    if (shared := counts[spots] > 1).any():
        _refuse_conflicts(rows, spots[shared], values[shared], measured[shared] // len(sources))
        if measurement == "load":
            notes.append(
                f"{shared.sum():,} loads share their cell and interval with another, and are averaged"
            )
    with np.errstate(invalid="ignore"):
        grid = (np.bincount(spots, values, size) / counts).reshape(-1, len(rows.cells)).round(12)
    grid[:, [cell.name.lower() in SUMMARIES for cell in rows.cells]] = np.nan
    first = layout.sources[sources[0]]
    if measurement == "load" and first.percent and 0 < values.max(initial=0) <= 0.01:
        notes.append(
            "the loads are read as percent, and none is above 1%; for 0 to 1, add --csv unit=fraction"
        )
    return np.asarray(grid)


def _refuse_conflicts(rows: _Rows, spots: Indices, values: Floats, row_of: Indices) -> None:
    times_s = rows.times_s[row_of]
    order = np.lexsort((times_s, spots))
    clash = (np.diff(spots[order]) == 0) & (np.diff(times_s[order]) == 0) & (np.diff(values[order]) != 0)
    if clash.any():
        pair = order[clash.argmax() :][:2]
        first, second = rows.lines[row_of[pair]]
        where = f"line {first} gives" if first == second else f"lines {first} and {second} give"
        raise InputError(
            f"{where} {quoted(rows.cells[spots[pair[0]] % len(rows.cells)].name)} two values for one time; "
            "remove one, name the columns that tell cells apart (--csv cell=COLUMN+COLUMN), "
            "or, if the clocks went back, export the times in UTC"
        )
