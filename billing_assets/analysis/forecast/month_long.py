"""Usage that is booked on the 1st and grows with the month.

To project such a row, we share what it holds among the days that it has covered.
"""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.analysis.forecast.fees import ToCome
from billing_assets.analysis.forecast.month import Costs
from billing_assets.analysis.seasonality import month_before
from billing_assets.analysis.shares import Amounts, fill, moved, total_on
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

_ALIKE, _SAME = Decimal("0.04"), Decimal("0.001")
# Sooner than this into a month, a row would have to grow four times as fast as the last to have caught up with it.
_TOO_SOON = Decimal("0.25")


@dataclass(frozen=True)
class DailyUsage:
    days: Amounts
    """Each delivered day's."""
    ahead: Decimal = ZERO
    """How much of what is booked this month is for later days."""
    otherwise: Decimal = ZERO
    """If this month's row may be whole or still growing, what the reading that we did not take would add."""

    def less_booked(self, expected: ToCome) -> ToCome:
        """What is still to be booked of this month's expected usage."""
        likely, low, high = (max(usd - self.ahead, ZERO) for usd in expected) if self.ahead else expected
        other = max(likely + self.otherwise, ZERO) if self.otherwise else likely
        return ToCome(likely, min(low, other), max(high, other))


def daily_usage(booked: Amounts, multi_day: Amounts, days: Costs, seen: Window) -> DailyUsage:
    """`multi_day` is the part of `booked` that covers several days."""
    usage = {day: booked.get(day, ZERO) for day in days.usage if day >= seen.start}
    rows = _month_long(multi_day, seen)
    if not rows:
        return DailyUsage(usage)
    this_month = Window.month_of(seen.last)
    shares: dict[date, Decimal] = {}
    otherwise = ZERO
    for first, amount in sorted(rows.items()):
        # Also the days after the one that is forecast from, since the row has by now grown to hold them.
        month = Window.month_of(first)
        covered = [day for day in month if day in days.usage]
        elapsed = Decimal(len(covered))
        if covered and covered[-1] in days.unfinished:
            # How much of its last day the row holds is unknown, so last month's rate decides.
            usual = shares.get(month_before(first))
            elapsed = min(max(amount / usual, elapsed - 1), elapsed) if usual else max(elapsed - 1, Decimal(1))
        rate = amount / max(elapsed, Decimal("0.25"))
        is_whole, is_sure = _reading(rows, first, elapsed / len(month))
        if is_whole:
            # Earlier months get its share too: their lengths differ, and that is no trend.
            shares = dict.fromkeys([*shares, *month], amount / len(month))
        else:
            shares |= fill(amount, covered, dict.fromkeys(covered, rate))
        if month == this_month and not is_sure:
            otherwise = (rate * len(month) - amount) * (1 if is_whole else -1)
    ahead = total_on(shares, (day for day in this_month if day > seen.last or day not in usage))
    return DailyUsage(moved(usage, rows, {day: usd for day, usd in shares.items() if day in usage}), ahead, otherwise)


def _month_long(multi_day: Amounts, seen: Window) -> dict[date, Decimal]:
    """Those of the rows of several days that are dated the 1st, unless they are one of a weekly series."""
    return {
        day: amount
        for day, amount in multi_day.items()
        if day.day == 1 and day in seen and amount > 0
        if total_on(multi_day, Window(day - 7 * DAY, day) & seen) < amount / 2
    }


def _reading(rows: Amounts, first: date, elapsed: Decimal) -> tuple[bool, bool]:
    """Whether a row is for its whole month, and whether that is sure. One that grows passes last month's on its way."""
    months = [first, month_before(first), month_before(month_before(first))]
    now, last, earlier = (rows.get(each, ZERO) for each in months)
    if abs(now - last) > _ALIKE * last:
        return False, True
    if elapsed < _TOO_SOON or now == last == earlier:
        return True, True
    rate, last_rate, earlier_rate = (rows.get(each, ZERO) / len(Window.month_of(each)) for each in months)
    # A price by the day tells what the whole month would come to.
    is_by_the_day = last != earlier and abs(last_rate - earlier_rate) <= _SAME * last_rate
    return not is_by_the_day or abs(rate - last_rate) <= _SAME * last_rate, False
