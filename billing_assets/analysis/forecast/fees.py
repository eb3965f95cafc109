"""Projecting fees, which arrive as a share each day or as a lump each month."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import groupby
from operator import add
from typing import Literal

from billing_assets.analysis.seasonality import month_after, month_before
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

# A 30-day cycle, or one anchored on the 31st, wanders against the calendar.
SLACK = 3 * DAY


@dataclass(frozen=True)
class Fee:
    amounts: Mapping[date, Decimal]
    is_spread: bool = False
    """Known to come as a share each day, which its first days alone would not show."""


@dataclass(frozen=True)
class ToCome:
    likely: Decimal = ZERO
    low: Decimal = ZERO
    high: Decimal = ZERO

    @classmethod
    def exactly(cls, amount: Decimal) -> "ToCome":
        return cls(amount, amount, amount)

    def __iter__(self) -> Iterator[Decimal]:
        return iter((self.likely, self.low, self.high))

    def __add__(self, other: "ToCome") -> "ToCome":
        return ToCome(*map(add, self, other))


def shape(fee: Fee, delivered: Sequence[date]) -> Literal["steady", "varying", "lumps"]:
    """How a fee is charged: the same amount each day, a daily amount that varies with usage, or monthly lump sums."""
    amounts = [fee.amounts.get(day, ZERO) for day in delivered]
    longest_run = max((len(list(run)) for is_charged, run in groupby(amounts, bool) if is_charged), default=0)
    if not (fee.is_spread or longest_run >= 5 or (len(amounts) > 1 and all(amounts[-3:]))):
        return "lumps"
    # A share changes with the length of the cycle, or with the plan.
    shares = {round(amount, 6) for amount in amounts[-14:]}
    return "steady" if fee.is_spread or (len(shares) <= 3 and min(shares) >= 0) else "varying"


def lumps_to_come(fee: Fee, delivered: Sequence[date], month: Window, last_whole: date) -> ToCome:
    """The lump sums still expected in a month: the latest ones again, unless they have come or are overdue."""
    known = set(delivered)
    charged = [day for day in delivered if fee.amounts.get(day, ZERO) > 0]
    unmatched = list(charged)
    total = ToCome()
    for day in charged:
        due = month_after(day)
        if match := next((each for each in unmatched if abs(each - due) <= SLACK), None):
            unmatched.remove(match)
        elif due not in known or due + SLACK > last_whole:
            while due < month.start:
                due = month_after(due)
            if due in month:
                # Seen once, it may be a subscription's first month or a purchase that will not come again.
                before, amount = month_before(day), fee.amounts[day]
                has_recurred = any(abs(each - before) <= SLACK for each in charged)
                is_likely = has_recurred or before not in known
                total += ToCome(amount if is_likely else ZERO, amount if has_recurred else ZERO, amount)
    return total
