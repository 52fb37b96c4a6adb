"""Local time as a place in the week, which is what a traffic profile is indexed by."""

from datetime import datetime
from zoneinfo import ZoneInfo

KNOTS_A_DAY = 48
KNOTS = 7 * KNOTS_A_DAY


def place_in_week(time_s: float, zone: str) -> float:
    """In knots from Monday's midnight. NaN past the calendar's ends."""
    try:
        clock = datetime.fromtimestamp(time_s, ZoneInfo(zone))
    except (OverflowError, ValueError):
        return float("nan")
    return KNOTS_A_DAY * (clock.weekday() + (clock.hour + (clock.minute + clock.second / 60) / 60) / 24)
