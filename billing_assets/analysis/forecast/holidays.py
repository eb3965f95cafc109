"""The turn of the year, when cost that falls at weekends falls on workdays too."""

from collections.abc import Sequence
from datetime import date
from statistics import median

_FIRST, _LAST = (12, 24), (1, 2)
_QUIET_WEEKEND = 0.95


def holiday_dip(points: Sequence[tuple[int, float]], weekday_factors: Sequence[float]) -> set[int]:
    """The ordinals of quiet holidays, which say nothing of January. A rise, or a fall by half, may be meant to last."""
    holidays = {day for day, _ in points if _is_holiday(date.fromordinal(day))}
    first = min(holidays, default=0)
    before = [value for day, value in points if day < first][-7:]
    if len(before) < 7 or max(weekday_factors[5:]) >= _QUIET_WEEKEND * min(weekday_factors[:5]):
        return set()
    usual = median(before)
    return {day for day, value in points if day in holidays and usual / 2 < value < usual}


def _is_holiday(day: date) -> bool:
    return not _LAST < (day.month, day.day) < _FIRST
