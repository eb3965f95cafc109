"""Drawing a vendor's promotional credits from its grants. A bill does not say which grant paid, so we go by order."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property

from billing_assets.analysis.credits.spreading import TRAILING_DAYS, covered_services, spread_credits
from billing_assets.analysis.shares import Amounts, added, moved
from billing_assets.config.credits import Grant
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.core.money import HALF_A_CENT, ZERO

# Longer than the pause in a credit that comes once a month.
_QUIET_DAYS = 40
_ALWAYS_SHOW_CREDITS = ("aws", "gcp")
_SMALL_SHARE = Decimal("0.1")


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
    missing: Amounts = field(default_factory=dict)
    """Later days that are not delivered in full, with the credit that they show so far."""
    overdue_days: int = 0
    replaced_on: date = date.max
    """From this day a newer grant pays instead, since this one's credits had stopped long before."""

    @property
    def remaining(self) -> Decimal:
        return self.grant.amount_usd - self.used

    @property
    def is_sound(self) -> bool:
        return not self.unloaded and not self.overdue_days

    def can_pay(self, day: date) -> bool:
        return day in self.grant.days and self.used_up_on is None and day < self.replaced_on

    def set_used(self, used: Decimal, day: date) -> None:
        self.used = used
        self.used_up_on = (self.used_up_on or day) if self.remaining < HALF_A_CENT else None


@dataclass(frozen=True)
class Balances:
    """A vendor's grants at the end of a day, in the order in which they are drawn on."""

    grants: Sequence[Balance] = ()
    last_drawn_on: date = date.min
    """The latest day whose credits some grant paid."""
    last_credit_on: date | None = None
    """If that is later, it is from a grant that the settings lack."""
    is_quiet: bool = False
    """The bills have long shown no credit."""


@dataclass(frozen=True)
class Ledger:
    grants: Sequence[Grant]
    credits: Mapping[str, Amounts]
    """The vendor's by service, as positive amounts."""
    usage: Mapping[str, Amounts]
    """By service, before credits."""
    delivered: Sequence[date]
    missing: Collection[date] = ()
    first_day: date = date.max
    """The vendor's first day in the warehouse."""
    due_through: Callable[[date], date] = lambda as_of: as_of
    is_assumed: bool = False
    """The vendor's bills show no credits, so `credits` holds its usage, which the grants are taken to pay."""

    def balances(self, as_of: date) -> Balances:
        # What expires first is spent first, as the vendors do it.
        order = sorted(self.grants, key=lambda grant: (grant.days.end, grant.since, grant.name))
        balances = [Balance(grant, known_from=grant.since, replaced_on=self._replaced_on(grant)) for grant in order]
        credits = self._by_day_of_use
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
            each.missing = {day: credits.get(day, ZERO) for day in sorted(self.missing) if day in open_days}
            each.overdue_days = bisect_right(list(each.missing), self.due_through(as_of))
        return Balances(balances, last_drawn_on, self._last_credit(as_of), self._is_quiet(as_of))

    def has_balance_in(self, month: Window) -> bool:
        """Whether a grant surely has some left after all that the month's credits have by now come to."""
        last = max((day for day in self.delivered if day < month.end), default=month.start)
        return any(each.can_pay(last) and each.is_sound for each in self.balances(last).grants)

    def _last_credit(self, as_of: date) -> date | None:
        return max((day for day, amount in self._by_day_of_use.items() if amount > 0 and day <= as_of), default=None)

    def _is_quiet(self, as_of: date) -> bool:
        since = self._last_credit(as_of) or date.min
        days = bisect_right(self.delivered, as_of) - bisect_right(self.delivered, since)
        return days > _QUIET_DAYS and not self.is_assumed

    def _replaced_on(self, grant: Grant) -> date:
        starts = (each.since for each in self.grants if (each.since - grant.since).days > _QUIET_DAYS)
        return min((day for day in starts if self._is_quiet(day - DAY)), default=date.max)

    @cached_property
    def _by_day_of_use(self) -> Amounts:
        """A month-long credit is shared among its days, since a grant may begin, expire or be read in mid-month."""
        booked = added(self.credits.values())
        if self.is_assumed:
            return booked
        usage = added(self.usage[name] for name in covered_services(self.credits, self.usage))
        windows = [grant.days for grant in self.grants]
        days = sorted({*self.delivered, *(day for day in self.missing if day in usage)})
        spread = spread_credits(booked, {day: usage.get(day, ZERO) for day in days}, windows)
        shares = added({_in_force(day, windows): amount} for day, amount in spread.shares.items())
        return moved(booked, spread.rows, shares)


def shows_credits(vendor: str, credits: Amounts, usage: Amounts) -> bool:
    """Most vendors take a grant off the invoice, or off a balance. A small credit now and then is not from one."""
    paid = [day for day, amount in credits.items() if amount > _SMALL_SHARE * usage.get(day, ZERO)]
    is_running = any(len(run) > TRAILING_DAYS for run in runs_of(paid))
    is_large = sum(credits.values()) > _SMALL_SHARE * max(sum(usage.values()), 0)
    return vendor in _ALWAYS_SHOW_CREDITS or is_running or is_large


def _in_force(day: date, grants: Sequence[Window]) -> date:
    """The month's nearest day with a grant, since AWS lets one pay for the whole month in which it begins or ends."""
    parts = filter(None, (each & Window.month_of(day) for each in grants))
    return min((min(max(day, each.start), each.last) for each in parts), key=lambda near: abs(near - day), default=day)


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
