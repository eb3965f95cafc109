"""Daily series written as lists. `None` is a missing day."""

import random
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.series import Floor, Series
from billing_assets.core.days import DAY, Window

MONDAY = date(2026, 5, 4)


def day(number):
    return MONDAY + number * DAY


def amounts(values, start=MONDAY):
    return {start + n * DAY: Decimal(str(value)) for n, value in enumerate(values) if value is not None}


def series(values, unfinished=0, **more):
    last = {day(n) for n in range(len(values) - unfinished, len(values))}
    return Series("aws", "prod", amounts(values), last, **more)


def episodes(values, unfinished=0, accepted=(), **more):
    return detect(series(values, unfinished, **more), Window(day(0), day(len(values))), Floor(), accepted=accepted)


def noisy(values, share, seed=1):
    rng = random.Random(seed)
    return [round(value * rng.lognormvariate(0, share), 2) for value in values]


def acceptance(first, last, service=None, app=None):
    return SimpleNamespace(days=Window.inclusive(day(first), day(last)), service=service, app=app)


def outline(found):
    """Each episode's kind, first and last day by number, and whether it is open."""
    return [(e.kind, (e.days.start - MONDAY).days, (e.days.last - MONDAY).days, not e.closed_on) for e in found]
