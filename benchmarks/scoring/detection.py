"""Scoring detectors: false incidents on quiet series, and missed ones on changed series."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from benchmarks.scoring.rivals import FLOOR
from benchmarks.scoring.series import CHANGES, Case
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS

CLEARS_NOISE_SIGMAS = 6


@dataclass
class Score:
    quiet_days: int = 0
    false: int = 0
    changes: int = 0
    missed: int = 0
    repeats: int = 0
    """Further incidents for a change that was already caught."""
    clear_steps: list[bool] = field(default_factory=list)
    drifts: list[bool] = field(default_factory=list)

    @property
    def false_rate(self) -> float:
        return 1000 * self.false / max(self.quiet_days, 1)


def score(cases: Sequence[Case], openings: Sequence[Sequence[date]]) -> Score:
    total = Score()
    for case, opened in zip(cases, openings, strict=True):
        judged = list(case.usage)[MIN_HISTORY_DAYS:]
        if not case.change:
            total.quiet_days += sum(not any(day in each for each in case.incidents) for day in judged)
            total.false += sum(not any(day in each for each in case.incidents) for day in opened)
        for incident in case.incidents:
            if any(day in incident for day in judged) and _clears_floor(case):
                _score_change(total, case, [(day - incident.start).days for day in opened if day in incident])
    return total


def _score_change(total: Score, case: Case, delays: Sequence[int]) -> None:
    is_drift = case.change == "drift 3%"
    is_caught = bool(delays) and (not case.change or delays[0] < (21 if is_drift else 7))
    total.changes += 1
    total.missed += not is_caught
    total.repeats += len(delays[1:])
    if is_drift:
        total.drifts.append(is_caught)
    elif is_clear_step(case):
        total.clear_steps.append(0 in delays)


def _clears_floor(case: Case) -> bool:
    if not case.change:
        return True
    # Drift is judged by where it stands after two weeks.
    factor = CHANGES[case.change] ** (14 if case.change == "drift 3%" else 1)
    return abs(factor - 1) * case.usual > FLOOR.on(date.min, case.usual)


def is_clear_step(case: Case) -> bool:
    """A doubling or more whose first day stands clear of the floor, and of the noise that the series was given."""
    if not case.change or not case.change.startswith("step") or CHANGES[case.change] < 2:
        return False
    excess = case.usage[case.incidents[0].start] - case.usual
    return excess > max(FLOOR.on(date.min, case.usual), CLEARS_NOISE_SIGMAS * case.noise * case.usual)
