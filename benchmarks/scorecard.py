"""How often alerts are false or missing, and how far off the forecast is, beside three other methods.

Every method sees each day only after the days before it. The constants in the detector and the
forecaster were tuned on seeds below 100, and these figures use none of those.
"""

import random
from collections.abc import Sequence
from itertools import product
from statistics import fmean

from benchmarks.scoring import rivals
from benchmarks.scoring.detection import Score, score
from benchmarks.scoring.forecasting import Trial, auto_ets_errors, mean_errors, trials
from benchmarks.scoring.later_months import later_months
from benchmarks.scoring.series import CHANGES, NOISES, SHAPES, Case, real_cases, seeded, with_fee

QUIET_SEEDS, CHANGED_SEEDS, FORECAST_SEEDS = range(1000, 1025), range(1000, 1003), range(2000, 2002)
# AutoETS is far slower than the rest, so it gets a sample, on which all are scored again.
ETS_QUIET_SERIES, ETS_CHANGED_SERIES, ETS_FORECASTS = 20, 25, 300

SIMPLE: dict[str, rivals.Detector] = {
    "ours": rivals.ours,
    "plain z-score": rivals.plain_z_score,
    "30% above the 7-day mean": rivals.above_the_week,
}


def main() -> None:
    quiet = [seeded(*each) for each in product(QUIET_SEEDS, SHAPES, NOISES)]
    changed = [seeded(*each) for each in product(CHANGED_SEEDS, SHAPES, NOISES, CHANGES)]
    sample = random.Random(0).sample(quiet, ETS_QUIET_SERIES) + random.Random(0).sample(changed, ETS_CHANGED_SERIES)
    real = list(real_cases())
    everyone = SIMPLE | {"AutoETS": rivals.auto_ets}

    cases = quiet + changed
    opened = rivals.ours(cases)
    seeded_scores = _compare("All seeded series", cases, SIMPLE | {"ours": lambda _: opened})
    _heading("Ours, by daily noise", *_DETECTION_COLUMNS)
    for noise in NOISES:
        chosen = [n for n, case in enumerate(cases) if case.noise == noise]
        _detection_row(f"{noise:.0%}", score([cases[n] for n in chosen], [opened[n] for n in chosen]))
    comparisons = [seeded_scores, _compare("The sample that AutoETS also ran", sample, everyone)]
    if real:
        comparisons.append(_compare("Real series", real, everyone))
    else:
        print("\nThe real series were left out: set BILLING_REFERENCE_DATA.")

    cases = [seeded(*each) for each in product(FORECAST_SEEDS, SHAPES, NOISES, [None, *CHANGES])]
    cases += [with_fee(seeded(*each), each[0]) for each in product(FORECAST_SEEDS, SHAPES, NOISES)]
    forecasts = list(trials(cases))
    ets_sample = random.Random(0).sample(forecasts, ETS_FORECASTS)
    _heading("Month-end error", "Forecasts", "Ours", "Linear", "AutoETS", "In range", "Range's width")
    _forecast_row("All seeded series", forecasts)
    _forecast_row("No change still to come", [each for each in forecasts if each.is_foreseeable])
    _forecast_row("No change and no fee", [each for each in forecasts if not each.case.change])
    ets_error = _forecast_row("The sample that AutoETS also ran", ets_sample, with_ets=True)
    real_forecasts = list(trials(real))
    real_ets_error = _forecast_row("Real series", real_forecasts, with_ets=True) if real else 0.0

    if later := later_months():
        _heading("Month, from this one", "Forecasts", "Median error", "In range", "Median width")
        for row in later:
            _row(*row)

    _heading("Target", "Result", "Verdict")
    _detection_targets(seeded_scores["ours"], comparisons)
    _forecast_targets("seeded", forecasts, mean_errors(ets_sample)[0], ets_error)
    if real:
        rate = comparisons[-1]["ours"].false_rate
        _target("At most 1 false incident per 1,000 unlabelled days (real)", f"{rate:.2f}", rate <= 1)
        _forecast_targets("real", real_forecasts, mean_errors(real_forecasts)[0], real_ets_error)


_DETECTION_COLUMNS = ("False per 1,000 days", "Missed", "Repeated", "Clear steps on day 1", "Drift in 3 weeks")


def _compare(title: str, cases: Sequence[Case], detectors: dict[str, rivals.Detector]) -> dict[str, Score]:
    _heading(title, *_DETECTION_COLUMNS)
    scores = {name: score(cases, detector(cases)) for name, detector in detectors.items()}
    for name, found in scores.items():
        _detection_row(name, found)
    return scores


def _detection_row(name: str, found: Score) -> None:
    false = f"{found.false_rate:.2f} ({found.false:,} in {found.quiet_days:,})"
    _row(name, false, f"{found.missed} of {found.changes}", found.repeats, _of(found.clear_steps), _of(found.drifts))


def _forecast_row(name: str, chosen: Sequence[Trial], *, with_ets: bool = False) -> float:
    ets = fmean(auto_ets_errors(chosen)) if with_ets else 0.0
    errors = [*(f"{error:.2%}" for error in mean_errors(chosen)), f"{ets:.2%}" if with_ets else "–"]
    held, width = fmean(each.is_in_range for each in chosen), fmean(each.range_width for each in chosen)
    _row(name, f"{len(chosen):,}", *errors, f"{held:.1%}", f"{width:.1%}")
    return ets


def _detection_targets(ours: Score, comparisons: Sequence[dict[str, Score]]) -> None:
    _target("At most 1 false incident per 1,000 quiet days (seeded)", f"{ours.false_rate:.2f}", ours.false_rate <= 1)
    better = {
        name
        for scores in comparisons
        for name, rival in scores.items()
        if rival.false < scores["ours"].false and rival.missed < scores["ours"].missed
    }
    _target("No other method better on both false and missed", ", ".join(sorted(better)) or "none is", not better)
    _target("Every clear step of 2× or more caught on its first day", _of(ours.clear_steps), all(ours.clear_steps))
    _target("Every 3% daily drift caught within three weeks", _of(ours.drifts), all(ours.drifts))


def _forecast_targets(label: str, chosen: Sequence[Trial], ours_beside_ets: float, ets: float) -> None:
    ours, linear = mean_errors(chosen)
    held = fmean(each.is_in_range for each in chosen)
    _target(f"Error at most half the linear forecast's ({label})", f"{ours / linear:.2f}×", ours <= linear / 2)
    _target(f"Error no worse than AutoETS's ({label})", f"{ours_beside_ets / ets:.2f}×", ours_beside_ets <= ets)
    _target(f"The range holds the outcome 80% of the time ({label})", f"{held:.1%}", held >= 0.8)


def _target(name: str, result: str, is_met: bool) -> None:
    _row(name, result, "met" if is_met else "MISSED")


def _of(caught: Sequence[bool]) -> str:
    return f"{sum(caught)} of {len(caught)}" if caught else "–"


def _heading(*names: str) -> None:
    print()
    _row(*names)
    print("|---" * len(names) + "|")


def _row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
