"""Times, in any common spelling, as Unix seconds."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial
from itertools import pairwise

import numpy as np
from dateutil import parser

from cran_xapp.errors import InputError, quoted
from cran_xapp.files.numbers import parse_number
from cran_xapp.files.table import Column
from cran_xapp.files.titles import SECONDS

DAY_S = 86_400
DATE_ORDERS = ("dmy", "mdy", "ymd")
# Where a file with only clock times or elapsed times starts.
UNDATED_START = datetime(2026, 1, 1)  # noqa: DTZ001
NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
CLOCK_ALONE = re.compile(r"(?i)\d\d?([:.]\d\d){1,2}(\.\d+)?( ?[ap]m)?")
SPREADSHEET_DAY_0 = datetime(1899, 12, 30)  # noqa: DTZ001
_DIGITS_ONLY_DATE = re.compile(r"(20\d\d(?:0[1-9]|1[0-2])[0-3]\d)[ _.]?((?:[0-2]\d)(?:[0-5]\d){0,2})?")
_SHORT_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_SHORT_HOUR = re.compile(r" (?=\d:)")
_DOTTED_CLOCK = re.compile(r"(?<=\d[ T])\d\d?(\.\d\d){1,2}$")
_END_OF_DAY = re.compile(r"(?<![\d:])24(?=:00)")
_WORDS = parser.parserinfo()


class TimeError(InputError):
    """Its `text` and `row` tell the reader of the table which line to name."""

    row = 0

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(f"{quoted(text)} {problem}")
        self.text = text


def is_remark(text: str) -> bool:
    """Whether a field of a time column holds words, as a footer does."""
    words = re.findall(r"[^\W\d_]{3,}", text)
    strange = (word for word in words if not _WORDS.month(word) and _WORDS.weekday(word) is None)
    return not re.search(r"\d", text) or text.startswith("#") or not all(map(str.isupper, strange))


def parse_times(
    texts: Sequence[str], column: Column, zone: tzinfo, order: str | None, notes: list[str]
) -> list[datetime]:
    """`texts` start with the file's first. A time with no offset is in `zone`."""
    if all(map(NUMBER.fullmatch, texts)) and not all(map(_DIGITS_ONLY_DATE.fullmatch, texts)):
        return _from_numbers(texts, column, zone)
    order = order or _date_order(texts, column, notes)
    times = _each(texts, lambda text: parse_time(text, order, zone))
    if all(map(CLOCK_ALONE.fullmatch, texts)):
        # With no dates, 23:45 and then 00:00 are a night, and not the two ends of one day.
        onward = [time + timedelta(days=time < times[0]) for time in times]
        return min(times, onward, key=lambda each: max(each) - min(each))
    return times


def _each(texts: Sequence[str], parse: Callable[[str], datetime]) -> list[datetime]:
    times = []
    for text in texts:
        try:
            times.append(parse(text))
        except (ValueError, OverflowError):
            raise TimeError(
                text,
                "is not a time like the others; write it as in 2026-03-14 09:15, with any time zone as an "
                "offset such as +01:00, or name its zone as in --csv time_zone=Europe/Berlin",
            ) from None
    return times


def _from_numbers(texts: Sequence[str], column: Column, zone: tzinfo) -> list[datetime]:
    numbers = np.array([parse_number(text) for text in texts])
    low, high = float(numbers.min()), float(numbers.max())
    for per_second in (1, 1e3, 1e6, 1e9):
        if low / per_second >= 3e8 and high / per_second < 8e9:
            return [datetime.fromtimestamp(number / per_second, UTC) for number in numbers]
    unit_s = SECONDS.get(column.unit) or SECONDS.get(
        re.sub("^(timestamp|time|elapsed|t)|id$", "", column.name)
    )
    if unit_s and high * unit_s < 3e8 and column.name not in ("day", "ts"):
        start = UNDATED_START.replace(tzinfo=zone).astimezone(UTC)
        return [start + timedelta(seconds=number * unit_s) for number in numbers]
    if low > 30_000 and high < 80_000:
        return [SPREADSHEET_DAY_0.replace(tzinfo=zone) + timedelta(seconds=round(n * DAY_S)) for n in numbers]
    raise InputError(
        f"the times run from {low:g} to {high:g}, in no known unit; "
        "give dates or Unix times, or name the column seconds, minutes or hours"
    )


def parse_time(text: str, order: str, zone: tzinfo) -> datetime:
    if len(text) > 100:
        raise ValueError
    if digits := _DIGITS_ONLY_DATE.fullmatch(text):
        text = f"{digits[1]}T{digits[2] or '00'}"
    text = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), text)
    text = _SHORT_DATE.sub(lambda date: _date(date, order).date().isoformat(), text, count=1)
    text, next_day = _END_OF_DAY.subn("00", re.sub("[年月]", "-", text).replace("日", " "), count=1)
    try:
        time = datetime.fromisoformat(_SHORT_HOUR.sub(" 0", text))
    except ValueError:
        if NUMBER.fullmatch(text):
            raise
        # dateutil reads UTC+1 as POSIX does, with the sign reversed.
        text = re.sub(r"(UTC|GMT) ?(?=[+-])", "", text)
        time = parser.parse(text, default=UNDATED_START, tzinfos=partial(_offset, zone))
    if not 1971 <= time.year <= 2200:
        raise ValueError
    time.utcoffset()  # fails on an offset of a day or more
    return time.replace(tzinfo=time.tzinfo or zone) + timedelta(days=next_day)


def _offset(zone: tzinfo, name: str | None, offset_s: int | None) -> tzinfo | None:
    """An abbreviation counts only if it is the zone's own, as CST alone means three things."""
    if offset_s is not None or name is None:
        return None if offset_s is None else timezone(timedelta(seconds=offset_s))
    for month in (1, 7):
        season = UNDATED_START.replace(month=month, tzinfo=zone)
        if name == season.tzname() or (name == "DST" and season.dst()):
            return timezone(season.utcoffset() or timedelta())
    raise ValueError


def _date(match: re.Match[str], order: str) -> datetime:
    part = dict(zip(order, map(int, match.group(1, 3, 4)), strict=True))
    return datetime(part["y"] + 2000 * (part["y"] < 100), part["m"], part["d"], tzinfo=UTC)


def _date_order(texts: Sequence[str], column: Column, notes: list[str]) -> str:
    """Day or month first: the reading that gives real dates, or else the one whose days follow on."""
    matches = [*{match[0]: match for text in texts[::-1] if (match := _SHORT_DATE.search(text))}.values()][
        ::-1
    ]
    if (doubt := next((match for match in matches if int(match[1]) != int(match[3])), None)) is None:
        return "dmy"
    longest_gap = {}
    for order in DATE_ORDERS[: 3 if len(matches) > 1 and len(doubt[4]) == 2 else 2]:
        try:
            days = sorted(_date(match, order) for match in matches)
        except ValueError:
            continue
        longest_gap[order] = max(((late - early).days for early, late in pairwise(days)), default=0)
    if longest_gap.pop("ymd", 8) <= 7 < min(longest_gap.values(), default=8):
        notes.append("dates are read year first, as only then do the days follow one another")
        return "ymd"
    if len(longest_gap) < 2:
        # With neither, reading the dates names the line that is wrong.
        return next(iter(longest_gap), "mdy" if int(matches[0][3]) > 12 else "dmy")
    if len(continuous := [order for order, gap in longest_gap.items() if gap <= 7]) == 1:
        first = "day" if continuous == ["dmy"] else "month"
        notes.append(f"dates are read {first} first, as only then do the days follow one another")
        return continuous[0]
    if doubt[2] == "." and column.name != "periodstarttime":  # Nokia's title, whose dots may follow the month
        notes.append("dates with dots are read day first; if they are not, add --csv date_order=mdy")
        return "dmy"
    raise TimeError(
        doubt.string, "may have the day or the month first; add --csv date_order=dmy or --csv date_order=mdy"
    )
