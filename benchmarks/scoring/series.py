"""Daily costs to replay: seeded ones whose incidents are known, and real ones labelled by others."""

import csv
import json
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from statistics import fmean

from benchmarks.reference import REFERENCE
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS
from billing_assets.core.days import DAY, Window

DAYS = 100
SHAPES = ("flat", "weekly", "workdays only", "weekly job", "growing", "wandering", "heavy tails", "gaps")
NOISES = (0.02, 0.05, 0.1, 0.2, 0.3)
CHANGES = {
    "step 1.5×": 1.5,
    "step 2×": 2.0,
    "step 3×": 3.0,
    "step 10×": 10.0,
    "spike 3×": 3.0,
    "drift 3%": 1.03,
    "halving": 0.5,
}


@dataclass(frozen=True)
class Case:
    name: str
    usage: dict[date, float]
    noise: float = 0.0
    change: str | None = None
    incidents: tuple[Window, ...] = ()
    """The days on which an alert is right."""
    usual: float = 0.0
    """What the change's first day would cost on average without it."""
    fees: dict[date, float] = field(default_factory=dict)
    floors: dict[date, float] = field(default_factory=dict)
    """For a series within a larger bill, the least change that our detector would report."""


def seeded(seed: int, shape: str, noise: float, change: str | None = None, *, days: int = DAYS) -> Case:
    rng = random.Random(f"{seed} {shape} {noise} {change}")
    start = date(2027, 10, 1) + rng.randrange(365) * DAY
    level = math.exp(rng.uniform(math.log(2), math.log(500)))
    week = {
        "weekly": [1.0] * 5 + [rng.uniform(0.3, 0.8)] * 2,
        "workdays only": [1.0] * 5 + [0.0] * 2,
        "weekly job": rng.sample([rng.uniform(2, 4)] + [1.0] * 6, 7),
    }.get(shape, [1.0] * 7)
    growth = rng.uniform(0.001, 0.006) if shape == "growing" else 0.0
    changed_on = start + rng.randrange(21, days - 22) * DAY
    while not week[changed_on.weekday()]:
        changed_on += DAY
    usage, wander, usual = {}, rng.gauss(0, 1), 0.0
    for age, day in enumerate(Window(start, start + days * DAY)):
        shock = rng.gauss(0, 1)
        if shape == "wandering":
            shock = wander = 0.7 * wander + 0.714 * shock
        elif shape == "heavy tails":  # Student's t with five degrees of freedom, scaled to unit variance
            shock *= math.sqrt(3 / rng.gammavariate(2.5, 2))
        mean = level * week[day.weekday()] * (1 + growth) ** age
        usual = mean if day == changed_on else usual
        if shape != "gaps" or day == changed_on or rng.random() > 0.05:
            usage[day] = round(mean * _factor(change, (day - changed_on).days) * math.exp(noise * shock), 4)
    end = changed_on + DAY if change == "spike 3×" else start + days * DAY
    return Case(shape, usage, noise, change, (Window(changed_on, end),) if change else (), usual)


def _factor(change: str | None, days_since: int) -> float:
    if not change or days_since < 0 or (change.startswith("spike") and days_since):
        return 1.0
    return CHANGES[change] ** (days_since + 1 if change.startswith("drift") else 1)


def with_fee(case: Case, seed: int) -> Case:
    """Adds a lump of a fifth to a half of a month's usage, on one day of each month."""
    rng = random.Random(f"{seed} {case.name} {case.noise} fee")
    anchor, amount = rng.choice([1, rng.randint(2, 28)]), round(fmean(case.usage.values()) * rng.uniform(6, 15), 2)
    fees = {day: amount for day in case.usage if day.day == anchor}
    return Case(case.name, case.usage, case.noise, "monthly fee", fees=fees)


def real_cases() -> Iterator[Case]:
    """Numenta's series by day, scaled to $100 a day. None if the reference data is not here."""
    folder = REFERENCE / "data" / "anomaly"
    if not folder.is_dir():
        return
    for name, labels in json.loads((folder / "labels.json").read_text()).items():
        readings = defaultdict(list)
        for row in csv.DictReader((folder / name).read_text().splitlines()):
            readings[date.fromisoformat(row["timestamp"][:10])].append(float(row["value"]))
        whole = list(readings) if name.startswith("nyc_taxi") else list(readings)[1:-1]
        if len(whole) <= MIN_HISTORY_DAYS:
            continue
        daily = {day: (fmean if "cpc" in name else sum)(readings[day]) for day in whole}
        scale = 100 / fmean(daily.values())
        windows = [Window.inclusive(*(date.fromisoformat(edge[:10]) for edge in each)) for each in labels["windows"]]
        yield Case(name, {day: round(value * scale, 4) for day, value in daily.items()}, incidents=tuple(windows))
