"""Subscription fees. Cloudflare shows only the running period, so each one is remembered once it has been seen."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from billing_assets.connector.api.cycles import boundary, cycle_of
from billing_assets.connector.api.replies import Amount, Moment, Shape
from billing_assets.connector.delivery import Record
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError
from billing_assets.core.money import stored

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

REMEMBERED = 366 * DAY

_UNPAID_STATES = ("Trial", "Cancelled", "Failed", "Expired")
_TIMES_A_YEAR = {"weekly": 52, "quarterly": 4, "yearly": 1}
_ZONE_PLAN = re.compile(r"(?<![a-z])(lite|pro|business|enterprise)(?![a-z])", re.IGNORECASE)
# Periods of a month can be 30 days long, or follow the calendar.
_SHORTEST_WHOLE_PERIOD = 0.9


class _Named(Shape):
    id: str | None = None
    name: str | None = None
    public_name: str | None = None


class Subscription(Shape):
    id: str | None = None
    price: Amount | None = None
    state: str | None = None
    frequency: str | None = None
    current_period_start: Moment | None = None
    current_period_end: Moment | None = None
    rate_plan: _Named | None = None
    zone: _Named | None = None


class _Totals(Shape):
    total_count: int = 0


class _Page(Shape):
    result: list[Subscription] | None
    result_info: _Totals | None = None


class Charge(Shape):
    """One price for one period. It applies from `since` to `until`, which is all of the period unless it changed."""

    id: str
    plan: str | None
    zone: str | None
    price: Decimal
    period_start: date
    period_end: date
    since: date
    until: date
    line: str | None = None
    """Set when the subscription carries on from one with another id."""

    @property
    def scope(self) -> str:
        return self.line or self.id

    @property
    def days(self) -> Window:
        return Window(self.since, self.until)

    def record(self, day: date, account_id: str) -> Record:
        return Record(day, self.model_dump(exclude={"since", "until", "line"}) | {"account_id": account_id})


def read(client: "ApiClient", account_id: str) -> list[Subscription]:
    found: list[Subscription] = []
    pages = 0

    def after(page: _Page) -> tuple[bool, int | None]:
        total = page.result_info.total_count if page.result_info else 0
        return total > len(found), pages + 1 if page.result else None

    path = f"/accounts/{account_id}/subscriptions"
    for page in client.pages(lambda number: client.get(path, _Page, {"page": number or 1}), after):
        if {each.id for each in page.result or () if each.id} & {each.id for each in found}:
            raise SourceError("a page of subscriptions repeats an earlier one, so nothing was stored")
        found += page.result or ()
        pages += 1
    return found


def update(
    memo: Iterable[Mapping[str, Any]], subscriptions: list[Subscription], today: date, last_read: date
) -> list[Charge]:
    """Add today's subscriptions to the remembered charges. No two charges of a scope share a day."""
    charges = [Charge.model_validate(each) for each in memo]
    paid = [each for each in subscriptions if each.price and each.state not in _UNPAID_STATES]
    current = [_charge(each, position, today) for position, each in enumerate(paid)]
    for new, subscription in zip(current, paid, strict=True):
        if old := _predecessor(new, charges, {each.id for each in current}):
            new.line = old.scope if old.scope != new.id else None
            if old.period_end == new.period_end:
                if new.price <= old.price:
                    continue  # a downgrade takes effect with the next period
                # An upgrade costs its share of the period, and the days gone by keep their price.
                new.since = new.since if new.since > old.since else max(today, new.since)
                new.period_start = old.period_start
            elif last_read < old.until:
                charges += _unseen_renewals(old, new.since, subscription.frequency)
        elif any(each.scope == new.id for each in charges):
            new.line = f"{new.id}-{new.since}"
        for each in charges:
            if each.scope == new.scope:
                each.until = min(each.until, new.since)
        charges.append(new)
    return [charge for charge in charges if charge.days]


def _predecessor(new: Charge, charges: list[Charge], paid_ids: set[str]) -> Charge | None:
    """The subscription's latest charge or, under another id, that of the zone's plan which it replaces."""
    latest = {each.scope: each for each in sorted(charges, key=lambda each: each.since)}.values()
    replaced = [
        old
        for old in latest
        if old.id not in paid_ids and old.until > new.since and old.zone == new.zone
        if all(_ZONE_PLAN.search(each.plan or "") for each in (old, new))
        # With no zone named, a plan that costs no more may as well be another zone's.
        if new.zone or new.price > old.price
    ]
    return next(iter([old for old in latest if old.id == new.id] or replaced), None)


def _unseen_renewals(old: Charge, until: date, frequency: str | None) -> Iterator[Charge]:
    """The periods that began and ended between two runs, at the last price seen."""
    while until > old.until:
        period = _period_ending(until, frequency)
        days = {"since": max(period.start, old.until), "until": until}
        yield old.model_copy(update={"period_start": period.start, "period_end": until} | days)
        until = period.start


def _period_ending(end: date, frequency: str | None) -> Window:
    if frequency == "weekly":
        return Window(end - 7 * DAY, end)
    start = end
    for _ in range(12 // _TIMES_A_YEAR.get(frequency or "", 12)):
        start = cycle_of(start - DAY, end.day).start
    return Window(start, end)


def _charge(subscription: Subscription, position: int, today: date) -> Charge:
    start, end, price = subscription.current_period_start, subscription.current_period_end, subscription.price
    assert price
    if not (start and end and (period := Window(start.date(), boundary(end)))):
        period = Window.month_of(today)
        price = stored(price * _TIMES_A_YEAR.get(subscription.frequency or "", 12) / 12)
    # A subscription that starts in mid-cycle runs to the cycle's end, and is prorated.
    whole = _period_ending(period.end, subscription.frequency)
    is_prorated = len(period) < len(whole) * _SHORTEST_WHOLE_PERIOD
    plan = subscription.rate_plan or _Named()
    return Charge(
        id=subscription.id or f"unnamed-{position}",
        plan=plan.public_name or plan.id,
        zone=subscription.zone.name if subscription.zone else None,
        price=price,
        period_start=whole.start if is_prorated else period.start,
        period_end=period.end,
        since=period.start,
        until=period.end,
    )
