"""Each method as: cases in, and for each the day on which every incident opened."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from benchmarks.scoring.series import Case
from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS, Floor, Series
from billing_assets.core.days import Window

FLOOR = Floor()
BASELINES_PYTHON = Path(__file__).parents[2] / ".tools" / "baselines" / "bin" / "python"

Detector = Callable[[Sequence[Case]], list[list[date]]]


def decimals(amounts: dict[date, float]) -> dict[date, Decimal]:
    return {day: Decimal(str(amount)) for day, amount in amounts.items()}


def ours(cases: Sequence[Case]) -> list[list[date]]:
    replays = (detect(Series("v", "e", decimals(case.usage)), Window.spanning(case.usage), FLOOR) for case in cases)
    return [[episode.days.start for episode in episodes] for episodes in replays]


def plain_z_score(cases: Sequence[Case]) -> list[list[date]]:
    def band(before: list[float]) -> tuple[float, float, float]:
        mean, spread = fmean(before[-14:]), stdev(before[-14:])
        return mean - 3 * spread, mean, mean + 3 * spread

    return [_by_rule(case, band) for case in cases]


def above_the_week(cases: Sequence[Case]) -> list[list[date]]:
    return [_by_rule(case, lambda before: (-1.0, fmean(before[-7:]), 1.3 * fmean(before[-7:]))) for case in cases]


def auto_ets(cases: Sequence[Case]) -> list[list[date]]:
    answers = ask_auto_ets([["bands", [case.usage.get(day) for day in Window.spanning(case.usage)]] for case in cases])
    return [
        _openings(case, dict(zip(Window.spanning(case.usage), bands, strict=True)))
        for case, bands in zip(cases, answers, strict=True)
    ]


def ask_auto_ets(jobs: list[list[Any]]) -> list[Any]:
    command = [BASELINES_PYTHON, "-P", Path(__file__).with_name("auto_ets.py")]
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, input=json.dumps(jobs), stdout=subprocess.PIPE, text=True, check=True, env=one_core)
    return list(json.loads(done.stdout))


def _by_rule(case: Case, band: Callable[[list[float]], Sequence[float]]) -> list[date]:
    amounts = list(case.usage.values())
    return _openings(case, {day: band(amounts[:n]) for n, day in enumerate(case.usage) if n >= MIN_HISTORY_DAYS})


def _openings(case: Case, bands: dict[date, Sequence[float]]) -> list[date]:
    """Every rival gets our floor and 14 days to learn from, and a run of flagged days counts once."""
    opened, was_flagged = [], False
    for day, amount in list(case.usage.items())[MIN_HISTORY_DAYS:]:
        low, expected, high = bands[day]
        floor = max(FLOOR.on(day, expected), case.floors.get(day, 0.0))
        is_flagged = (amount < low or amount > high) and abs(amount - expected) > floor
        if is_flagged and not was_flagged:
            opened.append(day)
        was_flagged = is_flagged
    return opened
