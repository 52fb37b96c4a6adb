"""A column of times, in any common spelling, and the regular intervals that they fall into."""

import re
import warnings
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
from dateutil import parser

from cran_xapp.errors import InputError, quoted
from cran_xapp.files.numbers import parse_number
from cran_xapp.ran.model import Floats

DAY_S = 86_400
DATE_ORDERS = ("dmy", "mdy", "ymd")
# Where a file with only clock times or elapsed times starts.
UNDATED_START = datetime(2026, 1, 1, tzinfo=UTC)
ELAPSED_UNITS_S = {
    **dict.fromkeys(("s", "sec", "second", "seconds", "times", "elapseds"), 1),
    **dict.fromkeys(("min", "minute", "minutes", "timemin"), 60),
    **dict.fromkeys(("h", "hour", "hours", "timeh"), 3600),
}
_SPREADSHEET_DAY_0_S = datetime(1899, 12, 30, tzinfo=UTC).timestamp()
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_DIGITS_ONLY_DATE = re.compile(r"(20\d\d(?:0[1-9]|1[0-2])[0-3]\d)((?:[0-2]\d)(?:[0-5]\d){0,2})?")
_SHORT_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_SHORT_HOUR = re.compile(r" (?=\d:)")
_CLOCK_ALONE = re.compile(r"(?i)\d\d?(:\d\d){1,2}( ?[ap]m)?")
_DOTTED_CLOCK = re.compile(r"(?<=\d[ T])\d\d?(\.\d\d){1,2}$")
_PERIOD = re.compile(r"(.*?(\d\d?:\d\d(?::\d\d)?)) ?[-~\N{EN DASH}] ?(\d\d?:\d\d(?::\d\d)?)")
_END_OF_DAY = re.compile(r"(?<![\d:])24(?=:00)")

Lines = Mapping[str, int]  # each distinct text, and the first line that has it


def parse_times(lines: Lines, unit: str, order: str | None, notes: list[str]) -> Floats:
    """Unix seconds for each text. A time with no offset is UTC. `unit` is from the column's name."""
    if order not in (None, *DATE_ORDERS):
        raise InputError(f"date_order is {quoted(order)}; use one of {', '.join(DATE_ORDERS)}", "--csv")
    if all(map(_NUMBER.fullmatch, lines)) and not all(map(_DIGITS_ONLY_DATE.fullmatch, lines)):
        return _from_numbers(lines, unit)
    order = order or _date_order(lines, notes)
    starts = _period_starts(lines)
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        seconds = np.array(_each(lines, lambda text: _from_text(starts.get(text, text), order)))
    return _past_midnight(seconds) if all(map(_CLOCK_ALONE.fullmatch, lines)) else seconds


def _past_midnight(seconds: Floats) -> Floats:
    """With no dates, 23:45 and then 00:00 are a night, and not the two ends of one day."""
    onward = seconds + DAY_S * (seconds < seconds[0])
    return onward if np.ptp(onward) < np.ptp(seconds) else seconds


def _period_starts(lines: Lines) -> dict[str, str]:
    """`09:00-09:15` is a period, and `09:00-05:00` has an offset: only an end moves with the start."""
    periods = [match for text in lines if len(text) <= 100 and (match := _PERIOD.fullmatch(text))]
    starts, ends = ({period[part] for period in periods} for part in (2, 3))
    return {period[0]: period[1] for period in periods} if len(starts) == len(ends) > 2 else {}


def _each(lines: Lines, parse: Callable[[str], float]) -> list[float]:
    seconds = []
    for text, line in lines.items():
        try:
            seconds.append(parse(text))
        except (ValueError, OverflowError, InputError, parser.UnknownTimezoneWarning):
            raise InputError(
                f"line {line}: {quoted(text)} is not a time like the others; write it as in "
                "2026-03-14 09:15, with any time zone as an offset such as +01:00"
            ) from None
    return seconds


def _from_numbers(lines: Lines, unit: str) -> Floats:
    numbers: Floats = np.array(_each(lines, parse_number))
    low, high = float(numbers.min()), float(numbers.max())
    for per_second in (1, 1e3, 1e6, 1e9):
        if low / per_second >= 3e8 and high / per_second < 8e9:
            return numbers / per_second
    if unit in ELAPSED_UNITS_S and high * ELAPSED_UNITS_S[unit] < 3e8:
        return UNDATED_START.timestamp() + numbers * ELAPSED_UNITS_S[unit]
    if low > 30_000 and high < 80_000:
        return np.round(_SPREADSHEET_DAY_0_S + numbers * DAY_S)
    raise InputError(
        f"the times run from {low:g} to {high:g}, in no known unit; "
        "give dates or Unix times, or name the column seconds, minutes or hours"
    )


def _from_text(text: str, order: str) -> float:
    if digits := _DIGITS_ONLY_DATE.fullmatch(text):
        text = f"{digits[1]}T{digits[2] or '00'}"
    text = _SHORT_DATE.sub(lambda date: _date(date, order).date().isoformat(), text, count=1)
    text = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), text)
    text, next_day = _END_OF_DAY.subn("00", text, count=1)
    try:
        time = datetime.fromisoformat(_SHORT_HOUR.sub(" 0", text))
    except ValueError:
        if _NUMBER.fullmatch(text) or len(text) > 100:
            raise
        # dateutil reads UTC+1 as POSIX does, with the sign reversed.
        text = re.sub(r"(UTC|GMT)(?=[+-])", "", text)
        time = parser.parse(text, default=UNDATED_START.replace(tzinfo=None))
    if not 1971 <= time.year <= 2200:
        raise ValueError
    return (time.replace(tzinfo=time.tzinfo or UTC) + timedelta(days=next_day)).timestamp()


def _date(match: re.Match[str], order: str) -> datetime:
    part = dict(zip(order, map(int, match.group(1, 3, 4)), strict=True))
    return datetime(part["y"] + 2000 * (part["y"] < 100), part["m"], part["d"], tzinfo=UTC)


def _date_order(lines: Lines, notes: list[str]) -> str:
    """Day or month first: the reading that gives real dates, or else the one whose days follow on."""
    dates: dict[str, tuple[re.Match[str], int]] = {}
    for text, line in lines.items():
        if match := _SHORT_DATE.search(text):
            dates.setdefault(match[0], (match, line))
    matches = [match for match, _ in dates.values()]
    if all(match[2] == "." or int(match[1]) == int(match[3]) for match in matches):
        return "dmy"
    longest_gap = {}
    for order in ("dmy", "mdy"):
        try:
            days = sorted(_date(match, order) for match in matches)
        except ValueError:
            continue
        longest_gap[order] = max(((late - early).days for early, late in pairwise(days)), default=0)
    if len(longest_gap) < 2:
        # With neither, reading the dates names the line that is wrong.
        return next(iter(longest_gap), "mdy" if int(matches[0][3]) > 12 else "dmy")
    if len(continuous := [order for order, gap in longest_gap.items() if gap <= 7]) == 1:
        first = "day" if continuous == ["dmy"] else "month"
        notes.append(f"dates are read {first} first, as only then do the days follow one another")
        return continuous[0]
    text, (_, line) = next(each for each in dates.items() if int(each[1][0][1]) != int(each[1][0][3]))
    raise InputError(
        f"line {line}: {quoted(text)} may have the day or the month first; "
        "add --csv date_order=dmy or --csv date_order=mdy"
    )


def interval_s(steps_s: Floats) -> float:
    """The reporting period, from the steps between each cell's own measurements, gaps and jitter included."""
    usual, shortest = np.quantile(steps_s, 0.5, method="lower"), steps_s.min()
    multiples = steps_s / shortest
    if usual <= 8 * shortest and np.abs(multiples - multiples.round()).max() < 0.02:
        usual = shortest
    for whole_s in (60, 1, 0.001):
        if abs((rounded := round(usual / whole_s) * whole_s) - usual) <= 0.02 * usual:
            return float(round(rounded, 3))
    return float(usual)
