"""Which part of a feed's usage promotional credits are paying for, and whether they have stopped."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from statistics import median

from billing_assets.analysis.credits.ledger import is_month_long
from billing_assets.analysis.forecast.charges import Charges
from billing_assets.analysis.forecast.fees import SLACK
from billing_assets.analysis.forecast.month import LOOK_BACK_DAYS, Amounts, total_on
from billing_assets.analysis.forecast.month_long import days_covered, fill, in_proportion, moved
from billing_assets.analysis.seasonality import month_after, month_before
from billing_assets.core.days import Window, runs_of
from billing_assets.core.money import ZERO

_MOST, _A_GOOD_PART, _NEXT_TO_NOTHING = Decimal("0.95"), Decimal("0.25"), Decimal("0.1")
# A month-long credit can trail the usage that it pays for, and is not in a month's first export.
_TRAILING_DAYS = 3


@dataclass(frozen=True)
class Stop:
    last_day: date
    daily_usd: Decimal
    """What the credits paid on an average day."""
    days: int
    share: Decimal
    """Of the cost of the services that they paid for."""

    @property
    def has_lasted(self) -> bool:
        """False for a credit that came and went."""
        return self.days >= (3 if self.share >= _A_GOOD_PART else 14)


@dataclass(frozen=True)
class CreditUse:
    demand: Amounts = field(default_factory=dict)
    """What credits would have paid on each day had they always run as now. Empty if they are not running."""
    last_day: date | None = None
    stop: Stop | None = None
    ahead: Decimal = ZERO
    """The part of this month's booked credit that is for later days."""


def credit_use(charges: Charges, usage: Amounts, seen: Window, *, has_grant: bool) -> CreditUse:
    """`usage` is billed before credits, for each delivered day and with month-long rows spread."""
    booked: dict[date, Decimal] = defaultdict(Decimal)
    for amounts in charges.credits.values():
        for day, amount in amounts.items():
            if day in seen:
                booked[day] += amount
    if not any(amount > 0 for amount in booked.values()):
        return CreditUse()
    covered = _covered(charges, usage, booked)
    rows, shares = _month_long(charges, booked, covered, has_grant=has_grant)
    credits = moved(booked, rows, shares)
    ahead = sum((amount for day, amount in shares.items() if day >= seen.end), ZERO)
    days = Window.ending(seen.last, LOOK_BACK_DAYS + 1)
    credits = {day: credits.get(day, ZERO) for day in sorted(usage) if day in days}
    return replace(_from_days(charges, credits, covered, month_long_rows=len(rows)), ahead=ahead)


def _from_days(charges: Charges, credits: Amounts, covered: Amounts, month_long_rows: int) -> CreditUse:
    """`credits` has each delivered day, in order."""
    amounts = list(credits.values())
    peak = max((median(amounts[n : n + 7]) for n in range(len(amounts) - 6)), default=ZERO)
    # A small credit that goes on must not hide the end of a large one.
    credited = [day for day, amount in credits.items() if amount > max(peak * _NEXT_TO_NOTHING, ZERO)]
    runs = runs_of(credited, SLACK.days)
    if len(runs) > 1 and abs(month_after(runs[-2].start) - runs[-1].start) <= SLACK:
        # A monthly allowance, or a credit that is booked once a month, pauses without having stopped.
        return CreditUse(credits, credited[-1])
    run = next((each for each in reversed(runs) if len(each) > 1), None)
    if not run:
        return CreditUse(last_day=max(credited, default=None))
    days, after = [day for day in credits if day in run], [day for day in credits if day > run.last]

    recent = days[-8:-1]  # the last may be the day on which the grant ran out
    daily = total_on(credits, recent) / len(recent)
    never_paid = max(total_on(covered, recent) / len(recent) - daily, ZERO)
    unpaid = sum(max(covered[day] - never_paid - credits[day], ZERO) for day in after)
    if month_long_rows:
        is_awaited = len(after) <= _TRAILING_DAYS
    else:
        is_awaited = not charges.nets_credits and all(day in charges.days.unfinished for day in after)
    if daily > 0 and unpaid > daily / 10 and not is_awaited:
        share = daily / (daily + never_paid)
        # One small month-long row is a single credit, however many days it was shared among.
        length = 1 if month_long_rows == 1 and share < _A_GOOD_PART else len(run)
        return CreditUse(last_day=run.last, stop=Stop(run.last, daily, length, share))

    demand = dict(credits)
    began = days[1:6] if len(days) > 2 else days  # the first may be only a part of a day
    for filled, like in (([day for day in credits if day < began[0]], began), (after if unpaid else [], recent)):
        if filled and (ratios := [credits[day] / covered[day] for day in like if covered[day] > 0]):
            demand |= {day: median(ratios) * covered[day] for day in filled}
    return CreditUse(demand, run.last)


def _covered(charges: Charges, usage: Amounts, booked: Amounts) -> Amounts:
    """The usage of the services that had credits last. A grant need not pay for the others."""
    last = max(day for day, amount in booked.items() if amount > 0)
    week = Window.ending(last, 7)
    services = [name for name, amounts in charges.credits.items() if total_on(amounts, week) > 0]
    if charges.multi_day or not all(name in charges.usage_by_service for name in services):
        return usage
    series = [charges.usage_by_service[name] for name in services]
    return {day: sum((each.get(day, ZERO) for each in series), ZERO) for day in usage}


def _month_long(charges: Charges, booked: Amounts, covered: Amounts, *, has_grant: bool) -> tuple[Amounts, Amounts]:
    """The month-long credits by their 1st, and their shares by day."""
    rows: dict[date, Decimal] = {}
    shares: dict[date, Decimal] = {}
    was_in_full = False
    for first in sorted(day for day in booked if is_month_long(booked, day)):
        days: Sequence[date] = [day for day in days_covered(charges.days, first) if day in covered]
        amount, cost, before = booked[first], total_on(covered, days), month_before(first)
        is_one_off = before in covered and before not in rows and not has_grant and amount < cost / 2
        if cost <= 0 or is_one_off:
            continue
        # A credit that paid for everything and has now fallen behind ran out on the day that it reaches.
        is_behind = was_in_full and amount < cost
        shares |= fill(amount, days, covered) if is_behind else in_proportion(amount, days, covered)
        rows[first], was_in_full = amount, amount >= _MOST * cost
    return rows, shares
