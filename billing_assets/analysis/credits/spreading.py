"""Which days a month-long credit paid for. AWS books a month's credit as one row, dated the 1st, that grows.

A row that holds less than last month's share of the usage has three readings: it trails the usage, it has run out,
or there is new spend that it does not cover. Only the row's size and the usage are there to choose by.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from statistics import mean
from typing import Literal

from billing_assets.analysis.seasonality import month_before
from billing_assets.analysis.shares import Amounts, fill, in_proportion, total_on
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, ZERO

TRAILING_DAYS = 3
"""A month-long credit can trail the usage that it pays for, and is not in a month's first export."""
_BEYOND_DOUBT, _EXACT, _ROOM_FOR_FEES = Decimal("0.2"), Decimal("0.002"), Decimal("1.1")


@dataclass
class Spread:
    rows: dict[date, Decimal] = field(default_factory=dict)
    """The month-long credits, by their 1st."""
    shares: dict[date, Decimal] = field(default_factory=dict)
    """The same by day of use."""
    awaited: dict[date, Decimal] = field(default_factory=dict)
    """What a row that trails has yet to pay of each day."""
    uncovered_daily: Decimal = ZERO
    """What the latest row lacks a day, if that is put down to spend that it does not cover."""


@dataclass(frozen=True)
class _Usual:
    """The month before."""

    share: Decimal
    usage: Amounts

    def explains(self, usage: Amounts) -> Decimal:
        """How much credit would be lacking if all of a rise in usage were uncovered, or all of a fall were covered."""
        weekdays = [[usd for day, usd in self.usage.items() if day.weekday() == n] for n in range(7)]
        means = [mean(each or self.usage.values()) for each in weekdays]
        change = sum((usd - means[day.weekday()] for day, usd in usage.items()), ZERO)
        return max(self.share * change, (self.share - 1) * change, ZERO)


def covered_services(credits: Mapping[str, Amounts], used: Collection[str]) -> Collection[str]:
    """A grant need not pay for every service. A credit under a service that has no usage may be for any."""
    names = [name for name, amounts in credits.items() if any(amount > 0 for amount in amounts.values())]
    return names if all(name in used for name in names) else used


def spread_credits(booked: Amounts, usage: Amounts, grants: Sequence[Window], *, has_balance: bool = False) -> Spread:
    """`usage` is that of the covered services, on each delivered day. With `has_balance`, some is known to be left."""
    found, usual = Spread(), None
    for first in sorted(day for day in booked if _is_month_long(booked, day)):
        month, amount, before = Window.month_of(first), booked[first], month_before(first)
        days = _payable(amount, {day: usage[day] for day in month if day in usage}, grants)
        cost, is_first = total_on(days, days), before not in found.rows
        is_one_off = is_first and before in usage and not grants and amount < cost / 2
        if not days or is_one_off:
            continue
        found.rows[first], found.uncovered_daily = amount, ZERO
        usual = None if is_first else usual
        expected: Amounts = {day: usual.share * max(usd, ZERO) for day, usd in days.items()} if usual else {}
        total, reading = total_on(expected, days), "goes on"
        lacking = total - amount
        if usual and lacking > 0:
            explained, following = usual.explains(days), Window.month_of(month.end)
            if sum(day in usage for day in following) <= TRAILING_DAYS or total_on(booked, following) > 0:
                reading = _reading(lacking, expected, explained, has_balance)
            else:
                reading = "ran out"
                if explained > _BEYOND_DOUBT * total:
                    # The share says little after so great a change, and a late date is better than an early one.
                    expected = in_proportion(max(total - explained, amount), expected)
        if usual and reading != "goes on":
            found.shares |= fill(amount, list(days), expected)
            if reading == "trails":
                found.awaited |= {day: usd - found.shares[day] for day, usd in expected.items()}
        else:
            found.shares |= in_proportion(amount, days)
            found.uncovered_daily = max(lacking, ZERO) / len(days)
        usual = _Usual((total if reading == "trails" else amount) / cost, days) if cost > 0 else None
    return found


def _reading(
    lacking: Decimal, expected: Amounts, explained: Decimal, has_balance: bool
) -> Literal["trails", "ran out", "goes on"]:
    """Of a row that lacks some of the expected credit. A change in usage could account for `explained` of that."""
    amounts = list(expected.values())
    total = sum(amounts, ZERO)
    last_days = [sum(amounts[-n:], ZERO) for n in range(1, TRAILING_DAYS + 1)]
    if any(abs(lacking - each) <= max(_EXACT * each, HALF_A_CENT) for each in last_days):
        return "trails"
    if lacking <= 2 * explained:
        return "goes on"
    if lacking <= last_days[-1]:
        return "trails"
    return "ran out" if lacking - 2 * explained > _BEYOND_DOUBT * total and not has_balance else "goes on"


def _payable(amount: Decimal, usage: Amounts, grants: Sequence[Window]) -> Amounts:
    """The days of a grant that begins or expires in mid-month, unless the row holds more than they cost."""
    days = {day: usd for day, usd in usage.items() if any(day in each for each in grants)}
    return days if amount <= _ROOM_FOR_FEES * total_on(days, days) else usage


def _is_month_long(amounts: Amounts, day: date) -> bool:
    """Whether a day's amount looks like its month's so far: it is on the 1st, with nothing in the days around."""
    if day.day != 1 or amounts.get(day, ZERO) <= 0:
        return False
    around = sum(abs(amounts.get(day + n * DAY, ZERO)) for n in (-3, -2, -1, 1, 2, 3))
    return around <= amounts[day] / 10
