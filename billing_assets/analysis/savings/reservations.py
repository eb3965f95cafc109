"""On which days an AWS reservation went unused. Its report gives one amount a month, which the marts spread evenly."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from billing_assets.analysis.savings.saving import Daily
from billing_assets.analysis.shares import total_on
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO


def corrections(cost: Daily, spread: Daily, window: Window) -> dict[date, Decimal]:
    """What to add to each day's `spread` amount. A reservation has one price a day, and loses what it does not use.

    A whole month's mean is that price, so its corrections sum to nothing. Any other month takes the last whole one's.
    """
    seen = Window(window.start, window.last - DAY)  # The last two days may not have been delivered.
    months = {month: [day for day in month if day in cost] for month in sorted(set(map(Window.month_of, cost)))}
    prices = {month: _mean(cost, days) for month, days in months.items() if month & seen == month}
    held = [month for month in prices if len(months[month]) == len(month)]  # A purchase's own day is only a part.
    usual = prices[held[-1]] if held else _mean(cost, [day for day in cost if day in seen] or cost)
    found: dict[date, Decimal] = {}
    for month, days in months.items():
        price = max(prices.get(month, usual), *(cost[day] - spread.get(day, ZERO) for day in days))
        found |= {day: price - cost[day] for day in days if spread.get(day)}
    return found


def _mean(cost: Daily, days: Iterable[date]) -> Decimal:
    days = list(days)
    return round(total_on(cost, days) / len(days), 9)
