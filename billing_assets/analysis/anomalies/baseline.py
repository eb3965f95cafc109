"""A series' baseline: the expected cost of a day, and its normal spread."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import date
from math import sqrt
from statistics import fmean, median

from billing_assets.analysis.seasonality import MAD_TO_SIGMA, autocorrelation, weekday_factors
from billing_assets.core.days import DAY

Z_LIMIT = 3.0
BASELINE_DAYS = 56

_LEVEL_DAYS = 14
_ORDINARY_GROWTH = 1.1  # in that many days
# A series with no noise still needs a finite z-score.
_LEAST_SPREAD_USD, _LEAST_SPREAD_SHARE = 0.01, 0.01
# Tuned by the scorecard. Three true standard deviations would cry wolf once a year on every series,
# and far more often when the deviation is estimated from a few days of a cost that is skewed upward.
_CAUTION, _FEW_DAYS_CAUTION = 1.35, 6.0
_SPIKE_ROOM = 1.75
_UNKNOWN_NOISE = 0.15
_SHIFT_RATIO = 2.0
_DRIFT_GAP, _DRIFT_REFERENCE = 14 * DAY, 42 * DAY
_DRIFT_RATIO, _DRIFT_SPREADS = 1.3, 1.1


@dataclass(frozen=True)
class Baseline:
    """The expected cost and its spread for each weekday, Monday first."""

    means: tuple[float, ...]
    spreads: tuple[float, ...]

    def expected(self, day: date) -> float:
        return self.means[day.weekday()]

    def spread(self, day: date) -> float:
        return max(self.spreads[day.weekday()], _LEAST_SPREAD_USD, _LEAST_SPREAD_SHARE * self.expected(day))

    def scaled(self, ratio: float, spread_ratio: float) -> "Baseline":
        return Baseline(tuple(ratio * each for each in self.means), tuple(spread_ratio * each for each in self.spreads))

    def to_json(self) -> str:
        return json.dumps(astuple(self))

    @classmethod
    def from_json(cls, text: str) -> "Baseline":
        return cls(*map(tuple, json.loads(text)))


def fit(normal: Mapping[date, float], spikes: Sequence[float] = ()) -> Baseline:
    """Fit a baseline to normal days, given in order.

    `spikes` are the excesses of past short incidents. If there were several, they widen the spread.
    """
    factors = weekday_factors(normal)
    # A quiet weekday is noisier for its size than a busy one, and a peak's height rests on few weeks.
    widths = [factor * 1.2 if factor > 1.5 else max(factor, factor**0.5, 0.3) for factor in factors]
    points = [(amount, factors[day.weekday()], widths[day.weekday()]) for day, amount in normal.items()]
    # A weekday that never costs anything would make the others look steadier than they are.
    busy = [point for point in points if point[0] or point[1] > 0.05]
    points = busy if len(busy) >= 7 else points
    level = _level(points[-_LEVEL_DAYS:])
    residuals = []
    for end in range(len(points), 0, -_LEVEL_DAYS):
        # Each fortnight is set against its own level, so that slow growth does not count as noise.
        start = max(end - _LEVEL_DAYS, 0)
        then = _level(points[start : start + _LEVEL_DAYS])
        growth = min(max(level / then, 0.5), 2.0) if then > 0 and level > 0 else 1.0
        residuals += [(amount - then * factor) / width * growth for amount, factor, width in points[start:end]]
    spread = _spread(residuals)
    skew = min(spread / level, 1.0) if level > 0 else 1.0
    spread *= _CAUTION * (1 + _FEW_DAYS_CAUTION / len(points)) * (1 + skew)
    # A series that has spiked three times is a spiky one.
    spread = max(spread, _SPIKE_ROOM * sorted([*residuals, *spikes])[-3] / Z_LIMIT)
    if len(points) >= 2 * _LEVEL_DAYS and (before := _level(points[-2 * _LEVEL_DAYS : -_LEVEL_DAYS])) > 0:
        # The level is that of a week ago, and ordinary growth has gone on since.
        level *= min(max(level / before, 1.0), _ORDINARY_GROWTH) ** 0.5
    return Baseline(tuple(level * factor for factor in factors), tuple(spread * width for width in widths))


def fit_young(normal: Mapping[date, float]) -> Baseline:
    """A baseline from under two weeks. Any weekday may prove as costly as the highest day: the band begins there."""
    fitted, highest = fit(normal), max(normal.values())
    noise = min(max(max(fitted.spreads) / max(*fitted.means, _LEAST_SPREAD_USD), _UNKNOWN_NOISE), 0.5)
    return Baseline(fitted.means, tuple(max(highest - mean, 0.0) / Z_LIMIT + noise * highest for mean in fitted.means))


def last_shift(normal: Mapping[date, float]) -> date:
    """The day since which a service or app has had its present size.

    Work moves among them with no incident. The days before would pass for noise, and blind it for eight weeks.
    """
    days, amounts = list(normal), list(normal.values())
    if len(days) >= 14 and (size := median(amounts[-7:])) > 0:
        low, high = size / _SHIFT_RATIO, size * _SHIFT_RATIO
        for end in range(len(days) - 4, 6, -1):
            if not low <= median(amounts[end - 7 : end]) <= high:
                return days[end - 3]
    began = next((n for n, amount in enumerate(amounts) if amount), 0)
    return days[began] if began >= 7 else date.min


def _level(points: Sequence[tuple[float, float, float]]) -> float:
    return median([amount / factor for amount, factor, _ in points if factor > 0.2] or [0.0])


def _spread(residuals: Sequence[float]) -> float:
    sizes = sorted(map(abs, residuals))
    # Clipped, so that one wild day among the first fourteen does not blind the weeks after it.
    clip = max(3 * MAD_TO_SIGMA * median(sizes), sizes[-2])
    return sqrt(fmean([min(size, clip) ** 2 for size in sizes]))


def rebased(frozen: Baseline, since: Mapping[date, float]) -> Baseline:
    """A stand-in baseline for the first days after a step change, which are too few to fit.

    The step may have added to each day or multiplied it. The two differ on weekends, so the higher is expected.
    """
    shift = median(amount - frozen.expected(day) for day, amount in since.items())
    ratio = median([amount / mean for day, amount in since.items() if (mean := frozen.expected(day)) > 0] or [0.0])
    means = tuple(max(mean + shift, mean * ratio) for mean in frozen.means)
    noise = min(max(frozen.spreads) / max(*frozen.means, _LEAST_SPREAD_USD), 0.3)
    # The new cost has a noise of its own, which is still unknown.
    return Baseline(means, tuple(max(noise, _UNKNOWN_NOISE) * mean for mean in means))


def before_drift(baseline: Baseline, normal: Mapping[date, float], day: date, amount: float) -> Baseline | None:
    """Detect slow drift: the baseline of some weeks ago if the week up to `day` is clearly above it, else None."""
    busy = max(baseline.means) / 5
    ratios = {
        each: value / mean
        for each, value in {**normal, day: amount}.items()
        if (mean := baseline.expected(each)) > busy
    }
    week = [ratio for each, ratio in ratios.items() if day - each < 7 * DAY]
    earlier = [ratio for each, ratio in ratios.items() if _DRIFT_GAP <= day - each < _DRIFT_REFERENCE]
    if len(week) < 4 or len(earlier) < 7 or day not in ratios:
        return None
    now, then = fmean(sorted(week)[1:-1]), fmean(sorted(earlier)[2:-2])
    # A week varies less than a day, and it is the week that is judged.
    carried = min(max(autocorrelation([ratio - then for ratio in earlier]) - 0.2, 0.0), 0.5)
    narrowing = _DRIFT_SPREADS * ((1 / len(week) + 1 / len(earlier)) * (1 + carried) / (1 - carried)) ** 0.5
    noise = narrowing * median(
        spread / mean for spread, mean in zip(baseline.spreads, baseline.means, strict=True) if mean > busy
    )
    if then <= 0 or min(now, ratios[day]) < _DRIFT_RATIO * then or now - then <= Z_LIMIT * noise * then:
        return None
    return baseline.scaled(then, then * narrowing)
