"""What the rest of a series did while one service or app changed."""

from collections.abc import Mapping, Sequence
from datetime import date
from statistics import fmean

from billing_assets.analysis.anomalies.baseline import BASELINE_DAYS, Baseline, fit
from billing_assets.analysis.anomalies.series import WHOLE, Part, Series
from billing_assets.analysis.seasonality import is_year_end
from billing_assets.core.days import DAY, Window

_LEAST_OFFSET, _MOST_OFFSET, _LEAST_SIBLING = 0.5, 3.0, 0.1  # as shares of the part's excess
_OFFSET_Z, _SURE_Z, _WEIGHT_OF_LAST_DAYS = 0.9, 2.0, 0.7  # tuned by the scorecard
_LATELY_DAYS = 21
_IN_PROPORTION = 0.5


def plain_baseline(series: Series, amounts: Mapping[date, float], day: date) -> Baseline | None:
    """Fitted to the finished days before `day`, whatever episodes they had."""
    days = Window(max(day - BASELINE_DAYS * DAY, series.comparable_from(day)), day)
    history = {each: amounts[each] for each in days if series.is_whole(each)}
    # A step some weeks ago would pass for noise, and the last days alone are then the better guide.
    lately = dict(list(history.items())[-_LATELY_DAYS:])
    return min(fit(history), fit(lately), key=lambda each: sum(each.spreads)) if len(history) >= 3 else None


def is_moved_work(series: Series, part: Part, run: Sequence[date], excess: float) -> bool:
    """Whether other services, or other apps, lost about what this one gained on those days, or the reverse."""
    size = abs(excess)

    def offset(amounts: Mapping[date, float]) -> float:
        expected, shortfall, spread = _shortfall(series, amounts, run)
        lost = shortfall if excess > 0 else -shortfall
        is_clear = lost > _OFFSET_Z * spread or lost > 0.75 * expected > 0
        # A far larger fall has a cause of its own, such as a holiday, unless little is left of what fell.
        is_alike = lost < _MOST_OFFSET * size or lost > expected / 2 or not series.is_whole(run[-1])
        is_holiday = lost < expected / 2 and excess > 0 and is_year_end(run[-1])
        return lost if is_clear and is_alike and not is_holiday else 0.0

    # A steady total settles it, even for a slow move, which the siblings' own baselines follow.
    total = series.daily(WHOLE)
    if baseline := plain_baseline(series, total, run[0]):
        day = run[-1]
        if max(abs(total[day] - baseline.expected(day)), baseline.spread(day)) < _LEAST_OFFSET * size:
            return True
    if offset(_rest(series, part)) >= _LEAST_OFFSET * size:
        return True
    days = Window.ending(run[-1], 14)
    large = (
        sibling
        for sibling in series.parts
        if sibling != part and not sibling.overlaps(part)
        if any(series.usage_of(sibling).get(day, 0) > _LEAST_SIBLING * size for day in days)
    )
    return sum(offset(series.daily(sibling)) for sibling in large) >= _LEAST_OFFSET * size


def may_be_moved_work(series: Series, part: Part, day: date, excess: float) -> bool:
    """Whether the rest is too noisy for one day to show that it did not lose what the part gained."""
    _, lost, spread = _shortfall(series, _rest(series, part), [day])
    return excess - lost < _SURE_Z * spread


def moved_alone(series: Series, part: Part, run: Sequence[date], excess: float, expected: float) -> bool:
    """Whether there is a rest of the series, and it did not change in proportion to the part."""
    rest, day = _rest(series, part), run[-1]
    if not (baseline := plain_baseline(series, rest, run[0])) or not (rest[day] or any(baseline.means)):
        return False
    sign, usual = (1 if excess > 0 else -1), baseline.expected(day)
    return sign * (rest[day] - usual) * expected <= _IN_PROPORTION * abs(excess) * usual


def _shortfall(series: Series, amounts: Mapping[date, float], run: Sequence[date]) -> tuple[float, float, float]:
    """The expected cost of a day of the run, how much less it was, and its spread."""
    if not (baseline := plain_baseline(series, amounts, run[0])):
        return 0.0, 0.0, 0.0
    expected = fmean(map(baseline.expected, run))
    # A move shows as a change from the days just before. What was low already has lost nothing to it.
    before = [day for day in Window.ending(run[0] - DAY, 3) if series.is_whole(day)]
    if usual := sum(map(baseline.expected, before)):
        expected *= 1 + _WEIGHT_OF_LAST_DAYS * (sum(amounts[day] for day in before) / usual - 1)
    return expected, expected - fmean(amounts[day] for day in run), fmean(map(baseline.spread, run))


def _rest(series: Series, part: Part) -> dict[date, float]:
    own = series.usage_of(part)
    return {day: float(total - own.get(day, 0)) for day, total in series.usage.items()}
