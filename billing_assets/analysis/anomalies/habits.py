"""Changes that the calendar explains: a monthly job, a weekly one, a day off, the end of the year."""

from collections.abc import Iterable, Mapping
from datetime import date
from statistics import median

from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS
from billing_assets.analysis.seasonality import is_year_end, month_before
from billing_assets.core.days import DAY, Window

_LEAST_OF_A_DAY_OFF, _LEAST_AT_YEAR_END = 0.75, 0.5  # as a share of a weekend day
_DIP = 0.85
_MOST_UNEVEN = 2


def comes_monthly(amounts: Mapping[date, float], baseline: Baseline, day: date, excess: float) -> bool:
    """Whether the same change came and went at this point of the last two months, as a monthly job's does."""
    last = month_before(day)
    first = month_before(last)

    def shares(days: Window) -> list[float]:
        known = days & Window.ending(day, LOOK_BACK_DAYS + 1)
        return [(amounts[each] - baseline.expected(each)) / excess for each in known if each in amounts]

    came = all(max(shares(Window.ending(then + 2 * DAY, 5)), default=0) > 0.7 for then in (first, last))
    return came and all(min(shares(days), default=1) < 0.3 for days in (Window(first, last), Window(last, day)))


def weekly_habit(episodes: Iterable[Episode], day: date) -> list[Episode]:
    """The latest three dips, or rises of one part, that came a week apart, as when weekends change. Else none."""
    over = (each for each in episodes if (each.closed_on or date.max) <= day and not each.is_new_normal)
    short = [each for each in over if len(each.days) < 7 and not is_year_end(each.days.start)]
    for last in reversed(short):
        alike = [each for each in short if each.sign == last.sign and (each.sign < 0 or each.part == last.part)]
        weeks = [Window(last.days.start - back, last.days.end - back) for back in (14 * DAY, 7 * DAY)]
        before = [next((each for each in alike if each.days & week), None) for week in weeks]
        habit = [*filter(None, before), last]
        if all(before) and (last.sign < 0 or _are_of_a_size(habit)):
            return habit
    return []


def _are_of_a_size(rises: Iterable[Episode]) -> bool:
    """A runaway that follows two blips must not become the normal."""
    peaks = [max(day.excess for day in each.anomalous) for each in rises]
    return max(peaks) <= _MOST_UNEVEN * min(peaks)


def is_day_off(baseline: Baseline, day: date, amount: float) -> bool:
    """Whether a low day cost about what a weekend does, as a public holiday does."""
    weekend = min(baseline.expected(day), *baseline.means[5:])
    return amount >= (_LEAST_AT_YEAR_END if is_year_end(day) else _LEAST_OF_A_DAY_OFF) * weekend


def without_year_end_dip(normal: dict[date, float]) -> dict[date, float]:
    """Left in, the holidays would lower the baseline, and January's return to work would be a rise."""

    def is_dip(day: date) -> bool:
        same_weekday = (day - weeks * 7 * DAY for weeks in range(1, 6))
        before = [normal[each] for each in same_weekday if each in normal and not is_year_end(each)]
        return len(before) >= 2 and normal[day] < _DIP * median(before)

    return {day: amount for day, amount in normal.items() if not (is_year_end(day) and is_dip(day))}
