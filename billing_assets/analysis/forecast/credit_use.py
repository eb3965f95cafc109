"""Which part of a feed's usage promotional credits are paying for, and whether they have stopped."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from itertools import pairwise
from statistics import median

from billing_assets.analysis.credits.spreading import TRAILING_DAYS, covered_services, spread_credits
from billing_assets.analysis.forecast.charges import Charges
from billing_assets.analysis.forecast.fees import SLACK
from billing_assets.analysis.forecast.month import LOOK_BACK_DAYS
from billing_assets.analysis.forecast.month_long import daily_usage
from billing_assets.analysis.seasonality import month_after
from billing_assets.analysis.shares import Amounts, added, moved, total_on
from billing_assets.core.days import Window, runs_of
from billing_assets.core.money import ZERO

_A_GOOD_PART, _NEXT_TO_NOTHING = Decimal("0.25"), Decimal("0.1")


@dataclass(frozen=True)
class Grants:
    """What the settings add to the bills."""

    days: Sequence[Window]
    has_balance: bool
    """Some credit is known to be left."""
    new_from: date | None
    """The first day of a grant that no bill can show yet, if no credits are running."""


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
    awaited: Amounts = field(default_factory=dict)
    """Credit that is expected for usage that has already come."""
    uncovered_daily: Decimal = ZERO
    """Usage that we take to be uncovered, though its credit may only be late."""
    is_in_doubt: bool = False
    """The bills would look the same if no more credit came."""
    services: Collection[str] = ()
    """Those that `demand` is for."""


def credit_use(charges: Charges, seen: Window, grants: Grants) -> CreditUse:
    found, days = _from_bills(charges, seen, grants), charges.days
    if not days.partial or grants.new_from or not (found.stop or found.is_in_doubt):
        return found
    # The credits that seem to be lacking may be in the export that is.
    whole = replace(days, usage={day: usd for day, usd in days.usage.items() if day not in days.partial})
    found = _from_bills(replace(charges, days=whole), seen, grants)
    if not found.demand:
        return found
    usage, recent = _usage_of(list(charges.usage_by_service), charges, seen), list(found.demand)[-7:]
    never_paid = (total_on(usage, recent) - total_on(found.demand, recent)) / len(recent)
    shown = {day: max(usage[day] - never_paid, ZERO) for day in days.partial if day in usage and day in seen}
    return replace(found, demand=dict(sorted({**found.demand, **shown}.items())))


def paid_shares(use: CreditUse, charges: Charges, seen: Window) -> Amounts:
    """How much of its services' usage the credits pay on each day. Where that is free, they would have paid it all."""
    usage, whole = _usage_of(use.services, charges, seen), Decimal(1)
    return {day: min(usd / usage[day], whole) if usage.get(day, ZERO) > 0 else whole for day, usd in use.demand.items()}


def _from_bills(charges: Charges, seen: Window, grants: Grants) -> CreditUse:
    by_service = {name: {day: usd for day, usd in own.items() if day in seen} for name, own in charges.credits.items()}
    booked = added(by_service.values())
    if not grants.new_from and not any(amount > 0 for amount in booked.values()):
        return CreditUse()
    month = Window.month_of(seen.last)
    used = [name for name, own in charges.usage_by_service.items() if any(day in seen for day in own)]
    # Until a bill shows what a new grant pays for, it is taken to pay for all usage.
    services = used if grants.new_from else covered_services(by_service, used)
    covered = _usage_of(services, charges, seen)
    spread = spread_credits(booked, covered, grants.days, has_balance=grants.has_balance)
    paid, ahead = moved(booked, spread.rows, spread.shares), total_on(spread.shares, Window(seen.end, month.end))
    days = [day for day in Window.ending(seen.last, LOOK_BACK_DAYS + 1) if day in covered]
    if grants.new_from:
        demand = {day: max(covered[day], ZERO) for day in days}
        awaited = {day: max(demand[day] - paid.get(day, ZERO), ZERO) for day in days if day >= grants.new_from}
        return CreditUse(demand, ahead=ahead, awaited=awaited, is_in_doubt=True, services=services)

    credits = {day: paid.get(day, ZERO) + spread.awaited.get(day, ZERO) for day in days}
    found = replace(
        _from_days(charges, credits, covered, month_long_rows=len(spread.rows)), ahead=ahead, services=services
    )
    if not found.demand:
        return found
    awaited = added([found.awaited, {day: usd for day, usd in spread.awaited.items() if day in credits}])
    latest = [day for day in days if day in Window.month_of(days[-1])]
    lacking = total_on(awaited, latest) + spread.uncovered_daily * len(latest)
    is_in_doubt = lacking > _NEXT_TO_NOTHING * total_on(found.demand, latest) / len(latest)
    return replace(found, awaited=awaited, uncovered_daily=spread.uncovered_daily, is_in_doubt=is_in_doubt)


def _usage_of(services: Collection[str], charges: Charges, seen: Window) -> Amounts:
    """Through the end of the month, since a month-long credit has by now grown to hold its later days."""
    booked = added(charges.usage_by_service[name] for name in services)
    multi_day = added(charges.multi_day_by_service.get(name, {}) for name in services)
    end = Window.month_of(seen.last).end
    return {day: usd for day, usd in daily_usage(booked, multi_day, charges.days, seen).days.items() if day < end}


def _credited(credits: Amounts, covered: Amounts) -> list[date]:
    """The days on which credits ran. A small credit that goes on must not hide the end of a large one.

    Dollars also fall when a burst of usage ends, and the share when uncovered spend begins, so both must have fallen.
    """
    shares = {day: min(usd / covered[day], Decimal(1)) if covered[day] > 0 else ZERO for day, usd in credits.items()}
    found: set[date] = set()
    for series in (credits, shares):
        values = list(series.values())
        peak = max((median(values[n : n + 7]) for n in range(len(values) - 6)), default=ZERO)
        found |= {day for day, value in series.items() if value > max(peak * _NEXT_TO_NOTHING, ZERO)}
    # Days that are missing between two of them are no pause.
    found |= {day for ends in pairwise(credits) if found.issuperset(ends) for day in Window(*ends)}
    return sorted(found)


def _from_days(charges: Charges, credits: Amounts, covered: Amounts, month_long_rows: int) -> CreditUse:
    """`credits` has each delivered day, in order."""
    credited = _credited(credits, covered)
    runs = runs_of(credited, SLACK.days)
    if len(runs) > 1 and abs(month_after(runs[-2].start) - runs[-1].start) <= SLACK:
        # A monthly allowance, or a credit that is booked once a month, pauses without having stopped.
        return CreditUse(credits, credited[-1])
    # One day is a single credit, unless the source has no other to show.
    is_young = sum(day not in charges.days.unfinished for day in list(credits)[1:]) == 0
    run = next((each for each in reversed(runs) if len(each) > 1 or is_young), None)
    if not run:
        return CreditUse(last_day=max(credited, default=None))
    days, after = [day for day in credits if day in run], [day for day in credits if day > run.last]

    recent = days[-8:-1] or days  # the last may be the day on which the grant ran out
    daily = total_on(credits, recent) / len(recent)
    never_paid = max(total_on(covered, recent) / len(recent) - daily, ZERO)
    unpaid = sum(max(covered[day] - never_paid - credits[day], ZERO) for day in after)
    if month_long_rows:
        is_awaited = len(after) <= TRAILING_DAYS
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
    awaited = {day: max(demand[day] - credits[day], ZERO) for day in after if is_awaited}
    return CreditUse(demand, run.last, awaited=awaited)
