"""How often alerts are false or missing, and how far off the forecast is, beside three other methods.

Every method sees each day only after the days before it. The forecaster's constants were tuned on seeds below 100,
and these figures use none of those.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean

from benchmarks import detection
from benchmarks.scoring import demand_forecasts
from benchmarks.scoring.demand import HELD_OUT_REGION, demand
from benchmarks.scoring.forecasting import Trial, auto_ets_errors, mean_errors, trials
from benchmarks.scoring.later_months import later_months
from benchmarks.scoring.series import CHANGES, NOISES, SHAPES, real_cases, seeded, with_fee
from benchmarks.scoring.tables import Target, heading, row, verdicts

FORECAST_SEEDS = range(2000, 2002)
# AutoETS is far slower than the rest, so it gets a sample, on which all are scored again.
ETS_FORECASTS = 300


def main() -> None:
    verdicts([*detection.print_tables(), *print_forecast_tables()])


def print_forecast_tables() -> list[Target]:
    real = list(real_cases())
    cases = [seeded(*each) for each in product(FORECAST_SEEDS, SHAPES, NOISES, [None, *CHANGES])]
    cases += [with_fee(seeded(*each), each[0]) for each in product(FORECAST_SEEDS, SHAPES, NOISES)]
    forecasts = list(trials(cases))
    ets_sample = random.Random(0).sample(forecasts, ETS_FORECASTS)
    heading("Month-end error", "Forecasts", "Ours", "Linear", "AutoETS", "In range", "Range's width")
    _forecast_row("All seeded series", forecasts)
    _forecast_row("No change still to come", [each for each in forecasts if each.is_foreseeable])
    _forecast_row("No change and no fee", [each for each in forecasts if not each.case.change])
    ets_error = _forecast_row("The sample that AutoETS also ran", ets_sample, with_ets=True)
    targets = list(_forecast_targets("seeded", forecasts, mean_errors(ets_sample)[0], ets_error))
    if real:
        real_forecasts = list(trials(real))
        real_ets_error = _forecast_row("Real series", real_forecasts, with_ets=True)
        targets += _forecast_targets("real", real_forecasts, mean_errors(real_forecasts)[0], real_ets_error)

    targets += _demand_targets()

    if later := later_months():
        heading("Month, from this one", "Forecasts", "Median error", "In range", "Median width")
        for cells in later:
            row(*cells)
    return targets


def _demand_targets() -> Iterator[Target]:
    if not (usage := demand().get(HELD_OUT_REGION)):
        return
    errors = {months: demand_forecasts.errors(usage, months) for months in (1, 3)}
    heading("Real demand, month from this one", "Ours", "Linear", "AutoETS")
    for months, found in errors.items():
        row(months, *(f"{error:.2%}" for error in found.values()))
        ratio = found["ours"] / found["AutoETS"]
        yield Target(f"Error no worse than AutoETS's (demand, month {months})", f"{ratio:.2f}×", ratio <= 1)
    ratio = errors[1]["ours"] / errors[1]["linear"]
    yield Target("Error at most half the linear forecast's (demand)", f"{ratio:.2f}×", ratio <= 0.5)


def _forecast_row(name: str, chosen: Sequence[Trial], *, with_ets: bool = False) -> float:
    ets = fmean(auto_ets_errors(chosen)) if with_ets else 0.0
    errors = [*(f"{error:.2%}" for error in mean_errors(chosen)), f"{ets:.2%}" if with_ets else "–"]
    held, width = fmean(each.is_in_range for each in chosen), fmean(each.range_width for each in chosen)
    row(name, f"{len(chosen):,}", *errors, f"{held:.1%}", f"{width:.1%}")
    return ets


def _forecast_targets(label: str, chosen: Sequence[Trial], ours_beside_ets: float, ets: float) -> Iterator[Target]:
    ours, linear = mean_errors(chosen)
    held = fmean(each.is_in_range for each in chosen)
    yield Target(f"Error at most half the linear forecast's ({label})", f"{ours / linear:.2f}×", ours <= linear / 2)
    yield Target(f"Error no worse than AutoETS's ({label})", f"{ours_beside_ets / ets:.2f}×", ours_beside_ets <= ets)
    yield Target(f"The range holds the outcome 80% of the time ({label})", f"{held:.1%}", held >= 0.8)
