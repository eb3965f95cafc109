"""Scoring forecasts on real demand: this month's end, and a later month."""

from collections.abc import Iterator
from datetime import date
from statistics import fmean

from benchmarks.scoring.demand import Daily
from benchmarks.scoring.forecasting import AS_OF_DAYS
from benchmarks.scoring.rivals import ask_auto_ets
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS
from billing_assets.analysis.forecast.month import Costs, Stream, months_from
from billing_assets.analysis.shares import total_on
from billing_assets.core.days import DAY, Window


def errors(usage: Daily, months: int) -> dict[str, float]:
    """Each method's mean miss of the total of the last of `months` months, as a share of it."""
    days = list(_as_of_days(usage, months))
    targets = [months_from(day, months)[-1] for day in days]
    jobs = [
        [
            "rest",
            [float(usage[each]) for each in Window.inclusive(min(usage), day)],
            (month.last - day).days,
            len(month),
        ]
        for day, month in zip(days, targets, strict=True)
    ]
    found: dict[str, list[float]] = {"ours": [], "linear": [], "AutoETS": []}
    for day, month, ets in zip(days, targets, ask_auto_ets(jobs), strict=True):
        rest = month & Window(day + DAY, date.max)
        daily = total_on(usage, Window.ending(day, day.day)) / day.day
        ours = Stream(Costs(usage), day).usage_to_come(month).likely
        for name, forecast in zip(found, (float(ours), float(daily * len(rest)), ets), strict=True):
            found[name].append(abs(forecast - float(total_on(usage, rest))) / float(total_on(usage, month)))
    return {name: fmean(misses) for name, misses in found.items()}


def _as_of_days(usage: Daily, months: int) -> Iterator[date]:
    for day in list(usage)[MIN_HISTORY_DAYS - 1 :]:
        if day.day in AS_OF_DAYS and months_from(day, months)[-1].last in usage:
            yield day
