"""Rows that are booked on the 1st and grow with the month, as AWS books credits and tax, and some vendors all usage.

To project one, we share what it holds among the days that it has covered.
"""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from billing_assets.analysis.forecast.month import Amounts, Costs, total_on
from billing_assets.analysis.seasonality import month_before
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

_ALIKE = Decimal("0.04")


def days_covered(days: Costs, first: date) -> list[date]:
    """Also those after the day that is forecast from, since the row has by now grown to hold them."""
    return [day for day in Window.month_of(first) if day in days.usage]


def month_long_usage(multi_day: Amounts, seen: Window) -> dict[date, Decimal]:
    """Those of the rows of several days that are dated the 1st, unless they are one of a weekly series."""
    return {
        day: amount
        for day, amount in multi_day.items()
        if day.day == 1 and day in seen and amount > 0
        if total_on(multi_day, Window(day - 7 * DAY, day) & seen) < amount / 2
    }


def spread_usage(rows: Amounts, days: Costs) -> dict[date, Decimal]:
    """An equal share a day. A row that already holds what last month's came to is taken to be for the whole month."""
    shares: dict[date, Decimal] = {}
    for first, amount in sorted(rows.items()):
        covered, earlier = days_covered(days, first), rows.get(month_before(first))
        if earlier and abs(amount - earlier) <= _ALIKE * earlier:
            # Earlier months get its share too: their lengths differ, and that is no trend.
            month = Window.month_of(first)
            shares = dict.fromkeys([*shares, *month], amount / len(month))
            continue
        elapsed = Decimal(len(covered))
        if covered and covered[-1] in days.unfinished:
            # How much of its last day the row holds is unknown, so last month's rate decides.
            usual = shares.get(month_before(first))
            elapsed = min(max(amount / usual, elapsed - 1), elapsed) if usual else max(elapsed - 1, Decimal(1))
        shares |= fill(amount, covered, dict.fromkeys(covered, amount / max(elapsed, Decimal("0.25"))))
    return shares


def fill(amount: Decimal, days: Sequence[date], room: Amounts) -> dict[date, Decimal]:
    """Give each day as much as it has room for, until the amount is used up."""
    shares = {}
    for day in days:
        shares[day] = min(amount, max(room.get(day, ZERO), ZERO))
        amount -= shares[day]
    return shares


def in_proportion(amount: Decimal, days: Sequence[date], weights: Amounts) -> dict[date, Decimal]:
    total = total_on(weights, days)
    return {day: amount * weights.get(day, ZERO) / total for day in days}


def moved(amounts: Amounts, rows: Amounts, shares: Amounts) -> dict[date, Decimal]:
    """The amounts with these rows taken off their days, and their shares put on."""
    return {
        day: amounts.get(day, ZERO) - rows.get(day, ZERO) + shares.get(day, ZERO) for day in sorted({*amounts, *shares})
    }
