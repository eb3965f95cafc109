"""Drawing a vendor's promotional credits from its grants. A bill does not say which grant paid, so we go by order."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from billing_assets.config.credits import Grant
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, ZERO


@dataclass
class Balance:
    grant: Grant
    used: Decimal = ZERO
    used_up_on: date | None = None
    last_used_on: date | None = None
    known_from: date = date.min
    """Use before this day is settled by the balance in the settings."""
    unloaded: Window = field(default=Window(date.min, date.min))
    """The grant's days before the vendor's first loaded one."""
    missing: Sequence[date] = ()
    """Later days that are not delivered."""
    overdue_days: int = 0

    @property
    def remaining(self) -> Decimal:
        return self.grant.amount_usd - self.used

    def can_pay(self, day: date) -> bool:
        return day in self.grant.days and self.used_up_on is None

    def set_used(self, used: Decimal, day: date) -> None:
        self.used = used
        self.used_up_on = (self.used_up_on or day) if self.remaining < HALF_A_CENT else None


@dataclass(frozen=True)
class Balances:
    """A vendor's grants at the end of a day, in the order in which they are drawn on."""

    grants: Sequence[Balance] = ()
    last_drawn_on: date = date.min
    """The latest day whose credits some grant paid. Any after it are from one that the settings lack."""


@dataclass(frozen=True)
class Ledger:
    grants: Sequence[Grant]
    credits: Mapping[date, Decimal]
    """The vendor's, as positive amounts, on the days that have any."""
    delivered: Sequence[date]
    missing: Collection[date] = ()
    first_day: date = date.max
    """The vendor's first day in the warehouse."""
    due_through: Callable[[date], date] = lambda as_of: as_of

    def balances(self, as_of: date) -> Balances:
        # What expires first is spent first, as the vendors do it.
        order = sorted(self.grants, key=lambda grant: (grant.days.end, grant.since, grant.name))
        balances = [Balance(grant, known_from=grant.since) for grant in order]
        credits = self._by_day_of_use()
        last_drawn_on = date.min
        for day in sorted({*credits, *(grant.balance_on for grant in order if grant.balance_on)}):
            if day > as_of:
                break
            if _draw(balances, day, credits.get(day, ZERO)):
                last_drawn_on = day
            for each in balances:
                if each.grant.balance_on == day and each.grant.balance_usd is not None:
                    each.set_used(each.grant.amount_usd - each.grant.balance_usd, day)
                    each.known_from = day + DAY
        for each in balances:
            open_days = Window.inclusive(each.known_from, min(as_of, each.used_up_on or as_of)) & each.grant.days
            each.unloaded = open_days & Window(date.min, self.first_day)
            each.missing = sorted(day for day in self.missing if day in open_days)
            each.overdue_days = bisect_right(each.missing, self.due_through(as_of))
        return Balances(balances, last_drawn_on)

    def _by_day_of_use(self) -> dict[date, Decimal]:
        """A month-long credit is shared among its days, since a grant may begin, expire or be read in mid-month."""
        credits = dict(self.credits)
        for first in [day for day in credits if is_month_long(credits, day)]:
            month = Window.month_of(first)
            days = [day for day in self.delivered if day in month and any(day in each.days for each in self.grants)]
            if not days:
                continue
            amount = credits.pop(first)
            share = round(amount / len(days), 6)
            for day in days:
                credits[day] = credits.get(day, ZERO) + share
            credits[days[-1]] += amount - share * len(days)
        return credits


def is_month_long(amounts: Mapping[date, Decimal], day: date) -> bool:
    """Whether a day's amount looks like its month's so far: it is on the 1st, with nothing in the days around."""
    if day.day != 1 or amounts.get(day, ZERO) <= 0:
        return False
    around = sum(abs(amounts.get(day + n * DAY, ZERO)) for n in (-3, -2, -1, 1, 2, 3))
    return around <= amounts[day] / 10


def _draw(balances: Sequence[Balance], day: date, amount: Decimal) -> bool:
    """Returns whether any grant paid. Credit that the vendor takes back returns to the grant that last paid."""
    if amount < 0:
        if paid := [each for each in balances if each.last_used_on]:
            last = max(paid, key=lambda each: each.last_used_on or date.min)
            last.set_used(max(last.used + amount, ZERO), day)
        return False
    left = amount
    for each in balances:
        if left > 0 and each.can_pay(day):
            taken = min(left, each.remaining)
            each.set_used(each.used + taken, day)
            each.last_used_on, left = day, left - taken
    return left < amount
