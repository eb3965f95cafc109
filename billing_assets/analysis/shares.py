"""Sharing an amount among days."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.core.money import ZERO

Amounts = Mapping[date, Decimal]


def total_on(amounts: Amounts, days: Iterable[date]) -> Decimal:
    return sum((amounts.get(day, ZERO) for day in days), ZERO) if amounts else ZERO


def added(series: Iterable[Amounts]) -> dict[date, Decimal]:
    total: dict[date, Decimal] = {}
    for each in series:
        for day, amount in each.items():
            total[day] = total.get(day, ZERO) + amount
    return total


def fill(amount: Decimal, days: Sequence[date], room: Amounts) -> dict[date, Decimal]:
    """Give each day as much as it has room for, until the amount is used up."""
    shares = {}
    for day in days:
        shares[day] = min(amount, max(room.get(day, ZERO), ZERO))
        amount -= shares[day]
    return shares


def in_proportion(amount: Decimal, weights: Amounts) -> dict[date, Decimal]:
    """The shares add up to the amount exactly. They are equal if no day weighs anything."""
    weights = {day: each for day, each in weights.items() if each > 0} or dict.fromkeys(weights, Decimal(1))
    total = sum(weights.values())
    shares = {day: round(amount * each / total, 9) for day, each in weights.items()}
    shares[max(shares)] += amount - sum(shares.values())
    return shares


def moved(amounts: Amounts, rows: Amounts, shares: Amounts) -> dict[date, Decimal]:
    """The amounts with these rows taken off their days, and their shares put on."""
    return {
        day: amounts.get(day, ZERO) - rows.get(day, ZERO) + shares.get(day, ZERO) for day in sorted({*amounts, *shares})
    }
