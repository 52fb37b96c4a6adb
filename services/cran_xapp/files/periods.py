"""When each row of a table starts, and how long the table's intervals are."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import cycle
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.table import Column, Hints, choice, fold, titles
from cran_xapp.files.times import (
    CLOCK_ALONE,
    DATE_ORDERS,
    DAY_S,
    NUMBER,
    SPREADSHEET_DAY_0,
    TimeError,
    parse_time,
    parse_times,
)
from cran_xapp.files.titles import END_NAMES, PERIOD_NAMES, SECONDS
from cran_xapp.ran.model import Floats

SAY_PERIOD = "say how long each row was measured, as in --csv period=15min"
_SPAN = re.compile(r"((?:.*?[ ])?(\d\d?:\d\d(?::\d\d)?)) ?(?:[-~\N{EN DASH}]|to) ?(\d\d?:\d\d(?::\d\d)?)")
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$")
_SPREADSHEET_NO_DATE = re.compile(r"^1899-12-3[01] ")
_SET_ZONE = re.compile(r"(?i:(?<![a-z])(?:utc|gmt)(?![a-z])(?: ?[+-][\d:]+)?)|(?<=[(\[])[A-Z]{2,4}T(?=[)\]])")
_NAMED_PERIODS = {"hour": "1h", "hourly": "1h", "day": "1d", "daily": "1d"}

Fields = dict[str, str]  # a row's text for each part of the time


class Clock(NamedTuple):
    """The times of a table's distinct `Fields`."""

    times_s: Floats
    repeats_s: Floats  # the same, but the second of a local time that comes twice as the clocks go back
    period_s: float | None  # if the table states it
    marks_end: bool
    columns: list[Column]
    zone: tzinfo | None  # that of times with no offset, if there are any


def read_clock(
    rows: Sequence[Fields], columns: dict[str, Column], hints: Hints, zone: tzinfo, notes: list[str]
) -> Clock:
    """`rows` start with the file's first."""
    time, order = columns["time"], choice(hints, "date_order", DATE_ORDERS)
    used, zones = {"time"}, {}
    if "time_zone" not in hints:
        if found := _SET_ZONE.search(time.title + " UTC" * (time.unit == "utc")):
            zone = _zone(found[0], time, zone)
        elif "zone" in columns:
            zones = {
                name: _zone(name, columns["zone"], zone) for name in {row["zone"] for row in rows} - {""}
            }
            used.add("zone")
    clocks = [row["time"] for row in rows]
    if "date" in columns and all(map(str.isdecimal, clocks)) and 2 < (digits := max(map(len, clocks))) <= 6:
        # Beside 930, a 15 is a quarter past midnight.
        rows = [
            row | {"time": ":".join(re.findall("..", row["time"].zfill(digits + digits % 2)))} for row in rows
        ]
    dated = any(_has_clock(row["time"]) for row in rows)
    starts = [_stamp(row, "time", dated, used) for row in rows]
    starts, ends = _spans(starts)
    if "end" in columns and "period" not in hints and all(row["end"] for row in rows):
        ends = [_stamp(row, "end", True, used) for row in rows]
        ends = [
            end if len(end) > 8 else f"{start.rpartition(' ')[0]} {end}".strip()
            for start, end in zip(starts, ends, strict=True)
        ]
        used.add("end")
    # UTC under another name, to tell times with no offset from those that state UTC.
    local = timezone(timedelta(), "UTC") if zone is UTC else zone
    try:
        times = parse_times([*starts, *ends], time, local, order, notes)
        if zones:
            times = [
                each.replace(tzinfo=zones.get(row["zone"], zone)) if each.tzinfo is local else each
                for each, row in zip(times, cycle(rows))
            ]
        marks_end = time.name in END_NAMES
        for text, each in zip(starts, times, strict=False):
            if not marks_end and each.timestamp() > each.replace(fold=1).timestamp():
                raise TimeError(
                    text, f"is skipped when the clocks go forward in {zone}; add --csv time_zone=UTC"
                )
    except TimeError as error:
        error.row = [*starts, *ends].index(error.text) % len(rows)
        raise
    times_s, repeats_s = (
        np.array([each.replace(fold=fold).timestamp() for each in times]) for fold in (0, 1)
    )
    period_s = duration_s(hints["period"], "--csv") if "period" in hints else None
    if not period_s and ends:
        lengths_s = times_s[len(rows) :] - times_s[: len(rows)]
        lengths_s[lengths_s < 0] %= DAY_S
        lengths_s = lengths_s[(times_s == repeats_s).reshape(2, -1).all(axis=0) & (lengths_s > 0)]
        lengths_s[lengths_s % 300 == 240] += 60  # an end such as 09:14 names the last minute
        period_s = _one_period({_rounded_s(each) for each in np.unique(lengths_s)})
    if not period_s and "period" in columns:
        period_s = _stated_s({row["period"] for row in rows} - {""}, columns["period"], times_s[: len(rows)])
        used |= {"period"} if period_s else set()
    is_local = any(each.tzinfo is local for each in times)
    in_use = [column for part, column in columns.items() if part in used]
    repeats_s = np.maximum(times_s, repeats_s)
    if any(text.endswith("DST") for text in starts):  # so a time without it is the later of two
        times_s = repeats_s
    own = slice(len(rows))
    return Clock(
        times_s[own], repeats_s[own], period_s, marks_end, sorted(in_use), zone if is_local else None
    )


def _zone(name: str, column: Column, usual: tzinfo) -> tzinfo:
    with suppress(ValueError, LookupError, OSError, OverflowError):
        if "/" in name:
            return ZoneInfo(name)
        if not name[0].isdigit():  # a bare number may be hours or minutes
            return parse_time(f"00:00 {name.upper()}", "ymd", usual).tzinfo or usual
    raise InputError(f"the zone {quoted(name)} of {titles([column])} is not known; add --csv time_zone=ZONE")


def _has_clock(text: str) -> bool:
    """Midnight does not count, as a spreadsheet's date has it."""
    return bool(re.search(r"\d:\d", _MIDNIGHT.sub("", text)))


def _stamp(row: Fields, part: str, has_clock: bool, used: set[str]) -> str:
    """One text from a date in one column, and a time or an hour in another."""
    text = _SPREADSHEET_NO_DATE.sub("", row[part])
    if "date" in row and (
        CLOCK_ALONE.fullmatch(text) or re.fullmatch(r"(?i)\d\d?(\.0)?|\d\d?( ?[ap]m|:.*)|0[.,]\d+", text)
    ):
        day, clock = row["date"], text
        used.add("date")
        if _has_clock(day):
            return day
    elif "hour" in row and not has_clock and not (NUMBER.fullmatch(text) and len(text) != 8):
        day, clock = text, _SPREADSHEET_NO_DATE.sub("", row["hour"])
        used.add("hour")
    else:
        return text
    if "month" in row and day.isdecimal() and len(day) <= 2:
        day = f"{row.get('year', 2026)}-{row['month']}-{day}"
        used |= {"month", "year"}
    if re.fullmatch(r"[3-7]\d{4}", day):
        day = f"{SPREADSHEET_DAY_0 + timedelta(days=int(day)):%Y-%m-%d}"
    if re.fullmatch(r"0[.,]\d*[1-9]\d*", clock):  # a spreadsheet's share of a day
        clock = f"{datetime.fromtimestamp(round(float(clock.replace(',', '.')) * DAY_S), UTC):%H:%M:%S}"
    elif (digits := clock.removesuffix(".0")).isdecimal():
        clock = f"{digits}:{row.get('minute', ''):0>2}"
        used.add("minute")
    return f"{_MIDNIGHT.sub('', day)} {clock}"


def _spans(texts: list[str]) -> tuple[list[str], list[str]]:
    """`09:00-09:15` is a period, and `09:00-05:00` has an offset: only an end moves with the start."""
    spans = [match for text in texts if len(text) <= 100 and (match := _SPAN.fullmatch(text))]
    minutes = [
        [60 * int(span[at].split(":")[0]) + int(span[at].split(":")[1]) for at in (2, 3)] for span in spans
    ]
    lengths = {(end - start) % 1440 for start, end in minutes}
    moves = len({start for start, _ in minutes}) > 1
    if len(spans) == len(texts) and len(lengths) == 1 and (moves or 0 < max(lengths) <= 60):
        return [span[1] for span in spans], [span[1].removesuffix(span[2]) + span[3] for span in spans]
    return texts, []


def duration_s(text: str, field: str | None = None) -> float:
    """From `15min`, `1 hour`, `PT900S` or `00:15:00`."""
    words = re.sub(r"^pt?(?=\d)", "", _NAMED_PERIODS.get(text.lower(), text.lower()))
    words = re.sub(r"^(?:1899-12-3. )?(\d\d?):(\d\d)(?::(\d\d))?$", r"\1h\2m0\3s", words)
    parts = re.findall(r"(\d{1,9}(?:\.\d+)?)([^\d.]*)", words)
    units_s = [(SECONDS | {"m": 60}).get(fold(unit)) for _, unit in parts]
    seconds = sum(
        float(number) * (unit_s or np.nan) for (number, _), unit_s in zip(parts, units_s, strict=True)
    )
    if not 0.001 <= seconds <= DAY_S or words.startswith("-"):
        raise InputError(f"{quoted(text)} is no period from a millisecond to a day; {SAY_PERIOD}", field)
    return float(seconds)


def _stated_s(texts: set[str], column: Column, times_s: Floats) -> float | None:
    """A bare number is in the unit that fits the times, or else in the only one that gives a usual period."""
    surely = "gran" in column.name or column.name.startswith("periodduration")
    stem = max(filter(column.name.startswith, PERIOD_NAMES), key=len)
    if (suffix := column.name.removeprefix(stem)) and re.search(rf"(?i)[\W_]{suffix}$", column.title):
        column = column._replace(unit=suffix)
    if not texts or (len(texts) > 1 and not surely):  # a column such as `interval` may count the rows
        return None
    periods_s = set()
    for text in sorted(texts):
        if NUMBER.fullmatch(text) and column.unit not in SECONDS:
            steps_s = np.diff(np.unique(times_s))
            readings = [float(text.replace(",", ".")) * unit_s for unit_s in (1, 60, 3600)]
            usual = [each for each in readings if each in (300, 600, 900, 1800, 3600, DAY_S)]
            fitting = [each for each in readings if len(steps_s) and each == interval_s(steps_s)] or usual
            text = f"{fitting[0]} s" if len(fitting) == 1 else text
        try:
            periods_s.add(duration_s(text + column.unit * bool(NUMBER.fullmatch(text))))
        except InputError:
            if surely:
                raise
    return _one_period(periods_s)


def _one_period(periods_s: set[float]) -> float | None:
    if len(periods_s) > 1:
        lengths = listed(f"{each:g} s" for each in sorted(periods_s))
        raise InputError(f"its rows have different periods ({lengths}); export one, or {SAY_PERIOD}")
    return duration_s(f"{periods_s.pop():.3f} s") if periods_s else None


def interval_s(steps_s: Floats) -> float:
    """The reporting period, from the steps between each cell's own measurements, gaps and jitter included."""
    usual, shortest = np.quantile(steps_s, 0.5, method="lower"), steps_s.min()
    multiples = steps_s / shortest
    if usual <= 8 * shortest and np.abs(multiples - multiples.round()).max() < 0.02:
        usual = shortest
    return _rounded_s(usual)


def _rounded_s(length_s: float) -> float:
    if abs(length_s - DAY_S) == 3600:  # a day on which the clocks change
        return float(DAY_S)
    for whole_s in (3600, 60, 1, 0.001):
        if abs((rounded := round(length_s / whole_s) * whole_s) - length_s) <= 0.02 * length_s:
            return float(round(rounded, 3))
    return float(length_s)
