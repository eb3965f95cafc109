"""Scoring month-end forecasts against what each month came to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import fmean

from benchmarks.scoring.rivals import ask_auto_ets, decimals
from benchmarks.scoring.series import Case
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS
from billing_assets.analysis.forecast.fees import Fee
from billing_assets.analysis.forecast.month import Costs, forecast_month
from billing_assets.core.days import DAY, Window

AS_OF_DAYS = (2, 7, 12, 17, 22, 27)


@dataclass(frozen=True)
class Trial:
    case: Case
    as_of: date
    outcome: float
    spent: float
    ours: float
    linear: float
    is_in_range: bool
    range_width: float

    @property
    def is_foreseeable(self) -> bool:
        """False when a change that has not begun yet falls in the month."""
        end = Window.month_of(self.as_of).end
        return not (self.case.change and any(self.as_of < each.start < end for each in self.case.incidents))

    def error(self, forecast: float) -> float:
        return abs(forecast - self.outcome) / self.outcome


def trials(cases: Sequence[Case]) -> Iterator[Trial]:
    for case in cases:
        for as_of in list(case.usage)[MIN_HISTORY_DAYS - 1 :]:
            month = Window.month_of(as_of)
            if as_of.day in AS_OF_DAYS and all(day in case.usage for day in month):
                usage, fees = (
                    {day: usd for day, usd in each.items() if day <= as_of} for each in (case.usage, case.fees)
                )
                found = forecast_month(Costs(decimals(usage), fees=[Fee(decimals(fees))]), as_of)
                assert found.outlook and found.linear is not None and found.month_to_date is not None
                outcome = sum(case.usage[day] + case.fees.get(day, 0) for day in month)
                low, high = float(found.outlook.low), float(found.outlook.high)
                figures = map(float, (found.month_to_date, found.outlook.likely, found.linear))
                spent, ours, linear = figures
                yield Trial(case, as_of, outcome, spent, ours, linear, low <= outcome <= high, (high - low) / outcome)


def auto_ets_errors(chosen: Sequence[Trial]) -> list[float]:
    """AutoETS projects usage, and is told the month's remaining fees outright."""
    jobs = []
    for trial in chosen:
        history = [trial.case.usage.get(day) for day in Window.inclusive(min(trial.case.usage), trial.as_of)]
        jobs.append(["rest", history, (Window.month_of(trial.as_of).last - trial.as_of).days])
    return [
        trial.error(trial.spent + rest + sum(trial.case.fees.get(day, 0) for day in _rest_of_month(trial.as_of)))
        for trial, rest in zip(chosen, ask_auto_ets(jobs), strict=True)
    ]


def _rest_of_month(day: date) -> Window:
    return Window(day + DAY, Window.month_of(day).end)


def mean_errors(chosen: Sequence[Trial]) -> tuple[float, float]:
    """Ours and the linear forecast's."""
    return fmean(each.error(each.ours) for each in chosen), fmean(each.error(each.linear) for each in chosen)
