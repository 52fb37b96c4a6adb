"""The local hours in which an operator allows sleep."""

import re
from datetime import datetime
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from cran_xapp.errors import quoted

DAY_MINUTES = 1440
LATE_SHARE = 0.05
_TIME = r"([01]?[0-9]|2[0-4])(?:[:.h]([0-5][0-9]))?"
_SPAN = re.compile(rf"{_TIME}\s*(?:-|\N{{EN DASH}}|to)\s*{_TIME}")


def _minutes(span: str) -> range:
    """From midnight. A span that passes midnight runs on past a day's minutes."""
    found = _SPAN.fullmatch(span.strip())
    if found is None:
        raise ValueError(f'{quoted(span)} is no span of hours; write it as in "23:00-06:00"')
    start, end = (60 * int(found[at]) + int(found[at + 1] or 0) for at in (1, 3))
    if start == end or max(start, end) > DAY_MINUTES:
        raise ValueError(f'{quoted(span)} is empty or past 24:00; the whole day is "00:00-24:00"')
    return range(start, end if end > start else end + DAY_MINUTES)


@cache
def _allowed_minutes(spans: tuple[str, ...]) -> frozenset[int]:
    return frozenset(minute % DAY_MINUTES for span in spans for minute in _minutes(span))


def _checked_spans(spans: tuple[str, ...]) -> tuple[str, ...]:
    _allowed_minutes(spans)
    return spans


def _known_zone(name: str) -> str:
    # "localtime" is whatever the machine is set to.
    if name == "localtime" or name not in available_timezones():
        raise ValueError(f"{quoted(name)} is no time zone; use an IANA name, such as Europe/Berlin or UTC")
    return name


TimeZone = Annotated[str, AfterValidator(_known_zone)]
SleepHours = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
    Field(min_length=1, max_length=24),
    AfterValidator(_checked_spans),
]


def within_hours(spans: tuple[str, ...], zone: str, start_s: float, length_s: float) -> bool:
    """Whether every minute of an interval is allowed, across clock changes too. Times are Unix seconds."""
    allowed, local = _allowed_minutes(spans), ZoneInfo(zone)
    # A decision comes a moment after its epoch begins, which must not cost the last epoch of the night.
    end_s = start_s + length_s - min(LATE_SHARE * length_s, 60)
    minutes = range(int(start_s // 60), -int(-end_s // 60))
    try:
        clocks = [datetime.fromtimestamp(60 * minute, local) for minute in minutes]
    except (OverflowError, ValueError):  # past the calendar's ends
        return False
    return all(60 * clock.hour + clock.minute in allowed for clock in clocks)
