"""Puts the rows of one measurement into a grid of intervals by cells."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from cran_xapp.errors import InputError, quoted
from cran_xapp.files.cells import Cell
from cran_xapp.files.readings import Indices, Readings
from cran_xapp.files.sources import Source, unit_key
from cran_xapp.files.table import Hints, find, titles
from cran_xapp.files.titles import NS_O_RAN, SHARES, UNITS, USER_NAMES
from cran_xapp.ran.model import Floats

MAX_AMOUNT = 1_000_000
SHARE_SLACK = 1.05  # a ratio of rounded counters may pass 1
_BLOCK_ROWS = 1 << 14
_ADDED = ("load", "ul_load", "dl_mbps")
_SAY_REPEATS = (
    "if each row is one user's or slice's part, add them up with --csv repeats=add; "
    "if each gives the whole cell's value, add --csv repeats=same"
)


class Part(NamedTuple):
    """One source of one table."""

    readings: Readings
    source: Source
    time_offsets: Indices  # in the flat grid, for each distinct time; far below 0 for one that is left out
    cell_offsets: Indices  # the same for each distinct cell

    def spots(self, rows: slice | Indices) -> Indices:
        times, cells = self.readings.time_of[rows], self.readings.cell_of[rows]
        return self.time_offsets.take(times) + self.cell_offsets.take(cells)


def fill_grid(
    parts: Sequence[Part], intervals: int, cells: list[Cell], period_s: float, hints: Hints, notes: list[str]
) -> Floats:
    grid, count = np.full((intervals, len(cells)), np.nan), 0
    flat, measurement = grid.ravel(), parts[0].source.measurement
    for _, spots, values in _measured(parts, period_s):
        flat[spots] = values
        count += len(spots)
    if sum(np.count_nonzero(row == row) for row in np.array_split(flat, 64)) < count:
        rows, spots, values = map(
            np.concatenate, zip(*_measured(parts, period_s, numbered=True), strict=True)
        )
        counts = np.bincount(spots, minlength=grid.size)
        shared = counts[spots] > 1
        if not (add := hints.get("repeats") == "add" and measurement in _ADDED):
            _check_repeats(parts, rows[shared], values[shared], cells, hints, notes)
        totals = np.bincount(spots[shared], values[shared], grid.size)
        np.divide(totals, 1 if add else counts, out=flat, where=counts > 1)
        grid = np.minimum(grid.round(12), 1 if measurement in SHARES else MAX_AMOUNT)
    if measurement == "load" and not any((row > 0.01).any() for row in grid) and (grid > 0).any():
        _doubt_percent(parts[0], hints, notes)
    return grid


def _measured(
    parts: Sequence[Part], period_s: float, numbered: bool = False
) -> Iterator[tuple[Indices, Indices, Floats]]:
    """Row numbers, spots and values, in blocks that stay in the processor's cache."""
    before = 0
    for part in parts:
        amounts, divisor = _amounts(part, period_s)
        for start in range(0, len(amounts), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            spots, values = part.spots(block), amounts[block]
            known = (values == values) & (spots >= 0)
            rows = before + start + np.flatnonzero(known if numbered else ())
            if not known.all():
                spots, values = spots[known], values[known]
            yield rows, spots, values / divisor
        before += len(amounts)


def _amounts(part: Part, period_s: float) -> tuple[Floats, float]:
    """Each row's value, checked for its range, and what divides it to give the measurement's unit."""
    source, numbers, table = part.source, part.readings.numbers, part.readings.layout.table
    for column in source.columns:
        if np.fmin.reduce(numbers[column]) < 0:
            row = int((numbers[column] < 0).argmax())
            raise InputError(
                f"{table.place(row)}, column {quoted(column.title)}: {numbers[column][row]:g} is negative; "
                "leave the field empty if it was not measured"
            )
    values = sum((numbers[column] for column in source.over[1:]), numbers[source.over[0]])
    if source.under:
        under = np.sum([numbers[column] for column in source.under], axis=0)
        values = np.divide(
            values, under, out=np.full(len(values), np.nan), where=(under > 0) & (under < np.inf)
        )
    unit = UNITS[source.measurement][source.unit]
    divisor = (period_s if unit.total else 1) / unit.factor
    is_share, highest = source.measurement in SHARES, np.fmax.reduce(values)
    top = divisor * (1 if is_share else MAX_AMOUNT)
    # Several ways of saving may be on at once.
    slack: float = len(source.over) if source.measurement == "sleep_share" else 1
    slack *= SHARE_SLACK if source.under or unit.total else 1
    if highest > top * slack:
        row = int((values > top * slack).argmax())
        mend = f"check the column, or state its unit with --csv {source.measurement}_unit="
        if source.under:
            mend = "if the divisor counts only what is free, write USED/USED+FREE"
        elif top == 1 and source.measurement.endswith("load"):
            key = "unit" if source.measurement == "load" else f"{source.measurement}_unit"
            mend = f"if the loads are in percent, add --csv {key}=percent"
        problem = (
            f"is above {top:,.10g}; {mend}" if values[row] < np.inf else "is not a finite number; correct it"
        )
        raise InputError(f"{table.place(row)}, column {titles(source.columns)}: {values[row]:g} {problem}")
    return np.minimum(values, top) if highest > top else values, divisor


def _doubt_percent(part: Part, hints: Hints, notes: list[str]) -> None:
    """No load is above 1%. Fractions under a title that says percent would make busy cells look idle."""
    column = part.source.over[0]
    if part.source.unit == "fraction" or column in part.readings.signed or unit_key("load", hints):
        return
    doubt = (
        f"{titles([column])} is read as percent, and none is above 1%; for 0 to 1, add --csv unit=fraction"
    )
    # A workbook shows 0.46 as 46%.
    if part.readings.layout.table.kind == "workbook" or column.title == NS_O_RAN[0][1]:
        raise InputError(f"{doubt}, and otherwise --csv unit=percent")
    notes.append(doubt)


def _check_repeats(
    parts: Sequence[Part], rows: Indices, values: Floats, cells: list[Cell], hints: Hints, notes: list[str]
) -> None:
    """Rows of one cell and time must agree, and be copies: five users at 8% each are not a cell at 8%."""
    ends = np.cumsum([len(part.readings.time_of) for part in parts])
    frames = []
    for at in np.unique(part_of := np.searchsorted(ends, rows, "right")).tolist():
        readings, source, own = parts[at].readings, parts[at].source, part_of == at
        own_rows = rows[own] - (ends[at] - len(readings.time_of))
        table, others = readings.layout.table, np.zeros(len(own_rows), np.uint64)
        told = "repeats" in hints or any(title == source.over[0].title for _, title, _ in NS_O_RAN)
        if source.measurement in _ADDED and not told:
            if user := find(table.columns, USER_NAMES):
                raise InputError(f"has a row for each user, by {titles([user])}; {_SAY_REPEATS}")
            if source.cell is None:
                rest = [
                    column.text for column in table.columns if column not in readings.numbers and column.title
                ]
                others = table.pick(own_rows, pl.struct(rest).hash()).to_series().to_numpy()
        times_s = readings.times_s[readings.time_of[own_rows]]
        columns = {
            "spot": parts[at].spots(own_rows),
            "time": times_s,
            "value": values[own],
            "row": own_rows,
            "rest": others,
        }
        frames.append(pl.DataFrame(columns).with_columns(part=pl.lit(at, pl.Int32)))
    frame = pl.concat(frames).sort("spot", "time", maintain_order=True)
    again = (pl.col("spot").diff() == 0) & (pl.col("time").diff() == 0)
    differs = pl.col("value").diff() != 0
    unlike = (pl.col("rest") != pl.col("rest").shift()) & (pl.col("part").diff() == 0)
    if (clash := frame.select((again & (differs | unlike)).arg_true().first()).item()) is not None:
        first, second = frame[clash - 1 : clash + 1].rows(named=True)
        places = [parts[each["part"]].readings.layout.table.place(each["row"]) for each in (first, second)]
        clashing = (
            f"{' and '.join(dict.fromkeys(places))} give {quoted(cells[first['spot'] % len(cells)].name)}"
        )
        if first["value"] == second["value"]:
            raise InputError(f"{clashing} one value, but are not copies; {_SAY_REPEATS}")
        raise InputError(
            f"{clashing} two values for one time; name the columns that tell cells apart (--csv cell=A+B), "
            "add up users' rows (--csv repeats=add) or, if the clocks went back, add --csv time_zone=ZONE"
        )
    if parts[0].source.measurement == "load":
        if copies := frame.select(again.sum()).item():
            notes.append(
                f"{copies:,} loads repeat another and count once; --csv repeats=add would add them up"
            )
        if averaged := frame.height - copies - frame["spot"].n_unique():
            notes.append(f"{averaged:,} loads share their cell and interval with another, and are averaged")
