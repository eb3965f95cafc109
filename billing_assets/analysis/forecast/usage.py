"""Projecting usage: weekly seasonality on a level that follows a step and ignores a spike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from math import exp, log
from statistics import fmean, median

from billing_assets.analysis.forecast.holidays import holiday_dip
from billing_assets.analysis.seasonality import MAD_TO_SIGMA, autocorrelation, month_before, shrink, weekday_factors
from billing_assets.core.days import DAY

# Tuned by the scorecard.
_OUTLIER_SIGMAS, _LEAST_OUTLIER_SHARE = 4.5, 0.15
_DAYS_TO_FOLLOW, _DAYS_TO_TRUST = 2, 5
_SMALL_STEP_SIGMAS = 4.0
_TREND_DAYS, _TREND_THRESHOLD = 42, 2.0
_GROWTH_DAYS, _GROWTH_THRESHOLD = 17, 3.5
_SLOWEST_GROWTH, _SLOWEST_NOISY_GROWTH, _FASTEST_GROWTH = 0.06, 0.12, 0.25  # a week
_RANGE_SIGMAS, _UNFORESEEN_SHARE = 2.4, 0.07
_SPIKES_THAT_ARE_A_HABIT = 3

_WEEK, _MOST_DOUBT = 7, 0.25
# The drift is the least that held 80% of the twelfth months in the scorecard's three years of real demand.
_DRIFT_A_MONTH, _FADING_DAYS = 0.06, 90
_FALLING_DAYS = 14
_A_MONTH, _LIKE_LAST_MONTH = 31, 0.25

Point = tuple[int, float]
"""A day's ordinal, and its cost with the weekday's factor taken out."""


@dataclass(frozen=True)
class Projection:
    days: Mapping[date, float]
    below: float
    above: float
    """How far the sum of the days may be off, each way."""

    def __add__(self, other: "Projection") -> "Projection":
        days = {day: usd + other.days[day] for day, usd in self.days.items()}
        return Projection(days, self.below + other.below, self.above + other.above)


@dataclass
class _Levels:
    """A series split at its last step change, with its spikes set aside."""

    current: list[Point] = field(default_factory=list)
    previous: float | None = None
    previous_days: int = _A_MONTH
    """How long it might come back for. A burst that has ended may come again, but only as a burst."""
    undecided: list[Point] = field(default_factory=list)
    """Trailing days out of line, which may be a spike or the start of a step."""
    spikes: list[float] = field(default_factory=list)
    passed: dict[int, float] = field(default_factory=dict)
    """The days of those spikes, with their cost."""


class UsageModel:
    def __init__(self, whole: Mapping[date, float], partial: Mapping[date, float]) -> None:
        """`whole` has the finished days, at least one and in order. `partial` has the others, as lower bounds."""
        self._whole, self._factors = whole, weekday_factors(whole)
        points, lower_bounds = _deseasonalized(whole, self._factors), _deseasonalized(partial, self._factors)
        dip = holiday_dip(points, self._factors)
        points = [point for point in points if point[0] not in dip]
        self._points, self._last = points, points[-1][0]
        lower_bounds = [point for point in lower_bounds if point[0] > self._last]
        self._growth = _growth(points)
        if growth := self._growth:
            # Seen as of the last day, steady growth is a level like any other.
            points, lower_bounds = (
                [(day, value * growth ** (self._last - day)) for day, value in each[-_GROWTH_DAYS:]]
                for each in (points, lower_bounds)
            )
        levels = _cut(points, lower_bounds)
        level, self._slope, noise, level_error, carried = _smooth(levels.current[-_TREND_DAYS:])
        # Real demand wanders: a busy or quiet spell lingers for some days, and then fades.
        self._spell, self._lingering = levels.current[-1][1] - level, carried**0.5
        if len(levels.current) < _DAYS_TO_TRUST:
            noise = max(noise, _relative_noise(points) * abs(level))
            level_error = max(noise, 0.2 * abs(level) * (len(points) < 7)) / len(levels.current) ** 0.5
        if len(levels.spikes) >= _SPIKES_THAT_ARE_A_HABIT:
            level += sum(levels.spikes) / len(points)
            noise = (noise**2 + sum(spike**2 for spike in levels.spikes) / len(points)) ** 0.5
        self.level, self._noise, self._level_error, self._level_day = level, noise, level_error, levels.current[-1][0]
        # The other reading of the last few days: that a spike stays, or that a step ends.
        self._other_levels = [
            (value, _A_MONTH) for day, value in levels.undecided if not _is_monthly_job(day, value, levels)
        ]
        if levels.previous is not None and len(levels.current) < _DAYS_TO_TRUST:
            self._other_levels.append((levels.previous, levels.previous_days))
        self._repeats_monthly = _repeats_monthly(whole)
        self._quietest = _quietest_week(self._points)

    def project(self, wanted: Sequence[date], months_ahead: int = 0) -> Projection:
        """Project the `wanted` days, which are of one month."""
        days = {day: self._expected(day) for day in wanted}
        count, total = len(wanted), sum(days.values())
        error = (count * self._noise**2 + (count * self._level_error) ** 2 + (self._slope * count**2 / 4) ** 2) ** 0.5
        margin = _RANGE_SIGMAS * error + _UNFORESEEN_SHARE * abs(total)
        shifts = [0.0, *((other - self.level) * min(count, most) for other, most in self._other_levels)]
        if self._growth or months_ahead:
            added = total - self.level * count
            shifts += [-added, added / 2]
        below = margin - min(shifts)
        if self._quietest is not None:
            # One odd day, or doubt about a new and higher level, is no reason to expect a month quieter than any week.
            own_doubt = min(margin, _MOST_DOUBT * abs(total)) if count > _WEEK else margin
            below = min(below, max(own_doubt, total - (1 - _UNFORESEEN_SHARE) * self._quietest * count))
        above = margin + max(shifts)
        # Each end drifts from where it stands. A short month gets a long one's share, so that the range never narrows.
        drift = _DRIFT_A_MONTH * months_ahead * 31 / max(count, 28)
        return Projection(days, below + drift * abs(total - below), above + drift * abs(total + above))

    def _expected(self, day: date) -> float:
        if self._repeats_monthly:
            then = month_before(day)
            while then.toordinal() > self._last:
                then = month_before(then)
            if then in self._whole:
                return self._whole[then]
        number, factor = day.toordinal(), self._factors[day.weekday()]
        if number < self._last:
            nearest = sorted(self._points, key=lambda point: abs(point[0] - number))[:5]
            return median(value for _, value in nearest) * factor
        if self._growth:
            return self.level * self._growth ** min(number - self._last, 31) * factor
        # Six weeks of slope say less and less about the months beyond, so it flattens out.
        ahead = number - self._level_day
        if ahead > _TREND_DAYS:
            ahead = _TREND_DAYS + round(_FADING_DAYS * (1 - exp((_TREND_DAYS - ahead) / _FADING_DAYS)))
        spell = self._spell * self._lingering**ahead if ahead > 0 else 0.0
        if self._slope < 0:  # A fall is mostly the end of a busy spell, and seldom goes on.
            ahead = min(ahead, _FALLING_DAYS)
        return max(self.level + self._slope * ahead + spell, min(self.level, 0.0)) * factor


def _is_monthly_job(day: int, value: float, levels: _Levels) -> bool:
    """Whether a spike like this one came and went on the same day of last month."""
    then = levels.passed.get(month_before(date.fromordinal(day)).toordinal())
    return then is not None and abs(value - then) <= _LIKE_LAST_MONTH * abs(then)


def _quietest_week(points: Sequence[Point]) -> float | None:
    """The lowest median of seven days in a row, given two weeks."""
    values = [value for _, value in points]
    if len(values) < 2 * _WEEK:
        return None
    return min(median(values[n : n + _WEEK]) for n in range(len(values) - _WEEK + 1))


def _deseasonalized(amounts: Mapping[date, float], factors: Sequence[float]) -> list[Point]:
    """Each day's cost divided by its weekday's factor. Weekdays that cost next to nothing are dropped as noise."""
    return [(day.toordinal(), amount / f) for day, amount in amounts.items() if (f := factors[day.weekday()]) > 0.1]


def _relative_noise(points: Sequence[Point], lag: int = 1) -> float:
    pairs = zip(points, points[lag:], strict=False)
    changes = [abs(b - a) / size for (_, a), (_, b) in pairs if (size := (abs(a) + abs(b)) / 2)]
    return MAD_TO_SIGMA * median(changes or [0.0]) / 1.414


def _growth(points: Sequence[Point]) -> float | None:
    """The daily factor of fast and steady growth, from each day against the same weekday before.

    A step changes only seven of those comparisons, which is too few to move their median.
    """
    values = dict(points[-_GROWTH_DAYS - 7 :])
    weekly = [
        log(now / then) for day, now in points[-_GROWTH_DAYS:] if now > 0 and (then := values.get(day - 7, 0)) > 0
    ]
    if len(weekly) < _GROWTH_DAYS - 2:
        return None
    middle = median(weekly)
    error = MAD_TO_SIGMA * median(abs(each - middle) for each in weekly) / len(weekly) ** 0.5
    slowest = min(max(2 * _relative_noise(points), _SLOWEST_GROWTH), _SLOWEST_NOISY_GROWTH)
    if sorted(weekly)[len(weekly) // 3] <= 0 or middle < max(slowest, _GROWTH_THRESHOLD * error):
        return None
    return exp(min(middle, _FASTEST_GROWTH) / 7)


def _cut(points: Sequence[Point], lower_bounds: Sequence[Point]) -> _Levels:
    # A series that wanders moves further in a week than its days suggest. So does one with a step, hence the cap.
    daily = _relative_noise(points)
    tolerance = max(_OUTLIER_SIGMAS * min(max(_relative_noise(points, _WEEK), daily), 2 * daily), _LEAST_OUTLIER_SHARE)
    levels = _Levels()
    level = median(value for _, value in points[:5]) if len(points) > 2 else points[0][1]
    for position, (day, value) in enumerate([*points, *lower_bounds]):
        is_in_line = abs(value - level) <= tolerance * min(abs(level), max(abs(value), abs(level) / 2))
        if position >= len(points):
            # An unfinished day is evidence only of a rise, and of no smaller one than the day before showed.
            if is_in_line or value < level:
                continue
            value = max([value, *(earlier for _, earlier in levels.undecided)])
        if levels.undecided and (is_in_line or (value > level) != (levels.undecided[0][1] > level)):
            levels.spikes += [odd - level for _, odd in levels.undecided]
            levels.passed.update(levels.undecided)
            levels.undecided = []
        if is_in_line:
            levels.current.append((day, value))
            level += (value - level) * max(0.25, 1 / len(levels.current))
            continue
        levels.undecided.append((day, value))
        if len(levels.undecided) >= _DAYS_TO_FOLLOW:
            # A step seldom falls at midnight, so its first day is only a part of it.
            is_whole = abs(levels.undecided[0][1] - value) <= tolerance * abs(value)
            is_back = levels.previous is not None and abs(value - levels.previous) <= tolerance * abs(levels.previous)
            is_burst = is_back and len(levels.current) < _DAYS_TO_TRUST
            levels.previous, levels.previous_days = level, len(levels.current) if is_burst else _A_MONTH
            levels.current, levels.undecided = levels.undecided[not is_whole :], []
            level = fmean(each for _, each in levels.current)
    levels.current = _since_small_step(levels.current or list(points), tolerance / _OUTLIER_SIGMAS)
    return levels


def _since_small_step(points: list[Point], noise: float) -> list[Point]:
    """The points after a step too small for any one day to show, found by comparing the means on each side."""
    count, total = len(points), sum(value for _, value in points)
    best, start, before = _SMALL_STEP_SIGMAS * noise * abs(total) / count, 0, 0.0
    for position, (_, value) in enumerate(points[: 1 - _DAYS_TO_TRUST], 1):
        before += value
        contrast = abs(before / position - (total - before) / (count - position))
        if (evidence := contrast * (position * (count - position) / count) ** 0.5) > best:
            best, start = evidence, position
    return points[start:]


def _smooth(points: Sequence[Point]) -> tuple[float, float, float, float, float]:
    """The level on the last day, its slope, the noise of a day, the level's standard error and the autocorrelation."""
    count, last = len(points), points[-1][0]
    mean_day, mean = sum(day for day, _ in points) / count, sum(value for _, value in points) / count
    if count < 7:
        noise = (sum((value - mean) ** 2 for _, value in points) / max(count - 1, 1)) ** 0.5
        return mean, 0.0, noise, noise / count**0.5, 0.0
    width = sum((day - mean_day) ** 2 for day, _ in points)
    slope = sum((day - mean_day) * (value - mean) for day, value in points) / width
    residuals = [value - mean - slope * (day - mean_day) for day, value in points]
    noise = (sum(residual * residual for residual in residuals) / (count - 2)) ** 0.5
    carried = autocorrelation(residuals)
    redundancy = (1 + carried) / (1 - carried)
    slope = shrink(slope, _TREND_THRESHOLD * noise * (redundancy / width) ** 0.5) if count >= 14 else 0.0
    keep = 0.94 - 0.1 * carried**2
    total = weights = 0.0
    for day, value in points:
        total, weights = keep * total + value + slope * (last - day), keep * weights + 1
    return total / weights, slope, noise, noise * (redundancy / min(count, 21)) ** 0.5, carried


def _repeats_monthly(whole: Mapping[date, float]) -> bool:
    """Whether days resemble the month before far more than two weeks before, as with a monthly job or allowance."""
    monthly = fortnightly = 0.0
    compared = 0
    for day, amount in whole.items():
        if (then := whole.get(month_before(day))) is not None and (lately := whole.get(day - 14 * DAY)) is not None:
            monthly, fortnightly, compared = (
                monthly + abs(amount - then),
                fortnightly + abs(amount - lately),
                compared + 1,
            )
    return compared >= 14 and monthly < 0.35 * fortnightly
