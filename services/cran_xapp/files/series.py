"""Counters over time, from the files of an export."""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, partial
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files import sources
from cran_xapp.files.cells import Cell, RuFinder
from cran_xapp.files.grid import Part, fill_grid
from cran_xapp.files.layout import HEADER_NEEDS, Layout, is_header, read_layout
from cran_xapp.files.opening import naming, open_tables
from cran_xapp.files.periods import SAY_PERIOD, interval_s
from cran_xapp.files.readings import Indices, Readings, read_rows
from cran_xapp.files.table import Column, Hints, Wanted, check_hints, choice, titles
from cran_xapp.files.times import DAY_S
from cran_xapp.files.titles import UNITS
from cran_xapp.files.volume_unit import settle_volume
from cran_xapp.ran.hours import TimeZone
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

MAX_GRID = 50_000_000  # intervals times cells
MEASUREMENTS = tuple(UNITS)
HINT_KEYS = (
    "time",
    "cell",
    "counter",
    "value",
    *sources.HINT_KEYS,
    "period",
    "time_zone",
    "date_order",
    "repeats",
)
_STEP_ROWS = 100_000  # about this many tell the usual step


@dataclass(frozen=True)
class Series:
    """`values` has an array of (intervals, cells) for each measurement in the files, NaN if not measured.

    `load`, `ul_load`, `fh_load` and `sleep_share` run from 0 to 1; the last is the share of the interval
    that the vendor's own saving was on. `dl_mbps` and `power_w` are means, also where a file has totals.
    """

    start: datetime
    interval_s: float
    marks_end: bool  # whether a time is its interval's end, not its start
    intervals: NDArray[np.int64]  # those that have any row, counted from `start`
    cells: list[Cell]
    values: dict[str, Floats]
    notes: list[str]

    def time(self, interval: int) -> datetime:
        return self.start + timedelta(seconds=interval * self.interval_s)


def read_series(
    paths: Path | Sequence[Path],
    hints: Hints,
    site: Site | None = None,
    wanted: Collection[str] = MEASUREMENTS,
    span: tuple[str | None, str | None] = (None, None),
    is_part: bool = False,
) -> Series:
    """The `site` tells which column names the cells, the time zone, and the period of a file with one time.

    `span` keeps the intervals that start from its first time and before its second, as a user writes them.
    With `is_part` the files are only some of an export, so they may lack any measurement but not all.
    """
    check_hints(hints, HINT_KEYS)
    choice(hints, "repeats", ("add", "same"))
    zone, finder, names = _zone(hints, site), RuFinder(site), sources.counter_names(hints)
    from_s, to_s = span_s(span, hints, site)
    is_counter = cache(lambda name: Column.of(0, name).name in names)
    looked_for = Wanted(partial(is_header, hints=hints), HEADER_NEEDS, is_counter, several=True)
    tables = open_tables([paths] if isinstance(paths, Path) else paths, hints, looked_for)
    files = [file for table in tables for file in table.files]
    layouts, read = [], []
    for table in tables:
        with naming(*table.files):
            layouts.append(read_layout(table, hints, wanted, finder))
    with naming(*files):
        if not (is_part and any(layout.sources for layout in layouts)):
            _check_found(layouts, hints, wanted)
    for layout in layouts:
        with naming(*layout.table.files):
            if layout.sources:
                read.append(read_rows(layout, hints, finder, zone))
            else:
                layout.table.notes.append(f"nothing is read from {listed(layout.table.files, 1)}")
    notes = [*map(_how_read, read), *(note for table in tables for note in table.notes)]
    with naming(*files):
        series = _series(read, site.epoch_s if site else 900, from_s, to_s, hints, zone, notes)
        if not is_part and all(np.isnan(row).all() for row in series.values["load"]):
            loads = (each for own in read for each in own.layout.sources if each.measurement == "load")
            raise InputError(f"there is no load in {titles(each.over[0] for each in loads)}")
    volumes = [source for layout in layouts for source in layout.sources if source.measurement == "dl_mbps"]
    series.notes.extend(settle_volume(series.values, volumes, site))
    return series


def span_s(span: tuple[str | None, str | None], hints: Hints, site: Site | None) -> tuple[float, float]:
    zone = _zone(hints, site)
    return _bound_s(span[0], zone, "--from", -np.inf), _bound_s(span[1], zone, "--to", np.inf)


def _zone(hints: Hints, site: Site | None) -> tzinfo:
    name = hints.get("time_zone") or (site.time_zone if site else None) or "UTC"
    try:
        return ZoneInfo(TypeAdapter(TimeZone).validate_python(name)) if name != "UTC" else UTC
    except ValueError:
        raise InputError(f"{quoted(name)} is no time zone; use one such as Europe/Berlin", "--csv") from None


def _bound_s(text: str | None, zone: tzinfo, option: str, default: float) -> float:
    try:
        time = None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{quoted(text)} is no time; write it as in 2026-03-14 or 2026-03-14T09:00", option
        ) from None
    return time.replace(tzinfo=time.tzinfo or zone).timestamp() if time else default


def _check_found(layouts: list[Layout], hints: Hints, wanted: Collection[str]) -> None:
    found = {
        source.measurement for layout in layouts for source in layout.sources if source.cell in (None, "cell")
    }
    columns = layouts[0].table.columns
    for measurement, formula in sources.hinted(hints).items():
        if measurement in wanted and measurement not in found:
            raise InputError(f"there is no column {quoted(formula)}; its columns are {titles(columns)}")
    if not any(source.measurement == "load" for layout in layouts for source in layout.sources):
        counts = any(re.search("(?i)prb.*used", column.title) for column in columns)
        offered = "its counters" if layouts[0].table.kind == "3gpp" else titles(columns)
        raise InputError(
            f"none of {offered} is known as the downlink load; name it with --csv load=COLUMN"
            + (
                ". PRB counts do not give the load, unless you add --csv load=USED/AVAILABLE"
                if counts
                else ""
            )
        )


def _how_read(readings: Readings) -> str:
    layout, files = readings.layout, [*dict.fromkeys(Path(file).name for file in readings.layout.table.files)]
    parts = [f"time = {titles(readings.clock.columns) or 'the first column'}"]
    if layout.names:
        parts.append(f"cell = {titles(readings.cell_columns)}")
        for source in layout.sources:
            signed = source.over[0] in readings.signed
            parts.append(str(source._replace(unit="percent") if signed else source))
    else:
        kinds = {(source.measurement, source.unit): source for source in reversed(layout.sources)}
        parts += [f"{source} and so on for each cell" for source in reversed(kinds.values())]
    used = {*readings.clock.columns, *readings.cell_columns, *readings.numbers, *layout.flags, layout.counter}
    unused = [
        each for each in layout.table.columns if each.title and each not in used and each.name != "value"
    ]
    if unused and layout.table.kind != "3gpp":
        parts.append(f"not used: {listed((quoted(each.title) for each in unused), 6)}")
    return f"{listed(files, 1)}: {'; '.join(parts)}"


def _series(
    read: list[Readings],
    lone_s: float,
    from_s: float,
    to_s: float,
    hints: Hints,
    zone: tzinfo,
    notes: list[str],
) -> Series:
    period_s, why = _period_s(read, lone_s, zone)
    marks_end = all(each.clock.marks_end and not each.clock.period_s for each in read)
    starts_s = []
    for each in read:
        own_s = each.times_s - period_s * each.clock.marks_end
        starts_s.append(np.where((own_s >= from_s - 0.002) & (own_s < to_s - 0.002), own_s, np.nan))
    if np.isnan(all_s := np.concatenate(starts_s)).all():
        first, last = (_shown(pick([pick(each.clock.times_s) for each in read]), zone) for pick in (min, max))
        raise InputError(f"no interval starts between --from and --to; its times run from {first} to {last}")
    start_s = float(np.nanmin(all_s))
    start_s = round(start_s, 2 if period_s >= 1 else 6)  # a spreadsheet may give 09:14:59.999
    slots = [np.floor((own_s - start_s) / period_s + 0.5) for own_s in starts_s]
    intervals = np.unique(np.concatenate(slots)[~np.isnan(all_s)]).astype(np.int64)
    wide = (
        Cell(own=source.cell) for each in read for source in each.layout.sources if source.cell is not None
    )
    cells = sorted({*wide, *(cell for each in read if each.layout.names for cell in each.cells if cell)})
    if len(intervals) * len(cells) > MAX_GRID:
        raise InputError(
            f"its intervals times its cells pass the limit of {MAX_GRID:,}; choose a shorter span"
        )
    parts: dict[str, list[Part]] = {}
    for each, own in zip(read, slots, strict=True):
        for part in _parts(each, np.where(np.isnan(own), -1, np.searchsorted(intervals, own)), cells):
            parts.setdefault(part.source.measurement, []).append(part)
    fill = partial(
        fill_grid, intervals=len(intervals), cells=cells, period_s=period_s, hints=hints, notes=notes
    )
    with ThreadPoolExecutor(2) as pool:
        values = dict(zip(parts, pool.map(fill, parts.values()), strict=True))
    first, last = (_shown(start_s + period_s * at, zone) for at in (0, int(intervals[-1]) + 1))
    local = [f"; times with no offset are read as {each.clock.zone}" for each in read if each.clock.zone]
    notes.insert(
        len(read),
        f"intervals: {len(intervals):,} of {period_s:g} s ({why}), {first} to {last}{''.join(local[:1])}",
    )
    start = datetime.fromtimestamp(start_s + period_s * marks_end, UTC)
    return Series(start, period_s, marks_end, intervals, cells, values, [*dict.fromkeys(notes)])


def _shown(time_s: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time_s, zone):%d %b %Y %H:%M %Z}"


def _parts(readings: Readings, interval_of_time: Indices, cells: list[Cell]) -> list[Part]:
    places: dict[Cell | None, int] = {cell: at for at, cell in enumerate(cells)}
    time_offsets = np.where(interval_of_time < 0, -MAX_GRID, interval_of_time * len(cells))
    parts = []
    for source in readings.layout.sources:
        own = readings.cells if source.cell is None else [Cell(own=source.cell)] * len(readings.cells)
        parts.append(
            Part(readings, source, time_offsets, np.array([places.get(cell, -MAX_GRID) for cell in own]))
        )
    return parts


def _period_s(read: list[Readings], lone_s: float, zone: tzinfo) -> tuple[float, str]:
    stated = {each.clock.period_s for each in read if each.clock.period_s}
    unstated = [each for each in read if not each.clock.period_s]
    periods_s = stated | {interval_s(steps_s) for steps_s in map(_steps_s, unstated) if len(steps_s)}
    if len(periods_s) > 1:
        lengths = " and ".join(f"{each:g} s" for each in sorted(periods_s))
        raise InputError(
            f"the tables have periods of {lengths}; give files of one period, or choose with --csv sheet=NAME"
        )
    if stated:
        return stated.pop(), "as stated"
    times_s = np.unique(np.concatenate([each.clock.times_s for each in read]))
    if len(times_s) == 1:
        return lone_s, "the site's epoch, as there is one time"
    period_s = periods_s.pop() if periods_s else interval_s(np.diff(times_s))
    # A sample of each night is no daily mean.
    whole_days = times_s[0] % DAY_S == 0 or f"{datetime.fromtimestamp(times_s[0], zone):%H%M}" == "0000"
    if not 0.001 <= period_s <= DAY_S or (period_s > DAY_S / 2 and not whole_days):
        raise InputError(f"its times are {period_s:g} s apart; {SAY_PERIOD}")
    return period_s, "the step between its times"


def _steps_s(readings: Readings) -> Floats:
    """Between the times of one cell, for some of the cells."""
    names = (
        [cell.name if cell else "" for cell in readings.cells]
        if readings.layout.names
        else ["wide"] * len(readings.cells)
    )
    chosen = sorted(set(names) - {""})[:: 1 + len(readings.cell_of) // _STEP_ROWS]
    number = {name: at for at, name in enumerate(chosen)}
    numbers = np.array([number.get(name, -1) for name in names])
    rows = np.flatnonzero((numbers >= 0)[readings.cell_of])
    cell_of, times_s = numbers[readings.cell_of[rows]], readings.times_s[readings.time_of[rows]]
    order = np.lexsort((times_s, cell_of))
    steps_s = np.diff(times_s[order])[np.diff(cell_of[order]) == 0]
    return np.asarray(steps_s[steps_s > 0])
