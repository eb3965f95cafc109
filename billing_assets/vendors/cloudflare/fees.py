"""Subscription fees. Cloudflare shows only the running period, so each one is remembered once it has been seen."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from billing_assets.errors import SourceError
from billing_assets.money import stored
from billing_assets.vendors.api_replies import Amount, Moment, Shape
from billing_assets.vendors.cycles import boundary
from billing_assets.vendors.delivery import Record
from billing_assets.window import DAY, Window

if TYPE_CHECKING:
    from billing_assets.vendors.api_client import ApiClient

REMEMBERED = 366 * DAY

_UNPAID_STATES = ("Trial", "Cancelled", "Failed", "Expired")
_TIMES_A_YEAR = {"weekly": 52, "quarterly": 4, "yearly": 1}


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

    @property
    def days(self) -> Window:
        return Window(self.since, self.until)

    def record(self, day: date, account_id: str) -> Record:
        return Record(day, self.model_dump(exclude={"since", "until"}) | {"account_id": account_id})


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


def update(memo: Iterable[Mapping[str, Any]], subscriptions: list[Subscription], today: date) -> list[Charge]:
    """Add today's subscriptions to the remembered charges. No two charges of a subscription share a day."""
    charges = [Charge.model_validate(each) for each in memo]
    paid = [each for each in subscriptions if each.price and each.state not in _UNPAID_STATES]
    for position, subscription in enumerate(paid):
        new = _charge(subscription, position, today)
        earlier = [old for old in charges if old.id == new.id]
        if earlier and (earlier[-1].period_start, earlier[-1].period_end) == (new.period_start, new.period_end):
            if earlier[-1].price == new.price:
                continue
            new.since = max(today, new.since)  # a change of plan: the days gone by keep their price
        for old in earlier:
            old.until = min(old.until, new.since)
        charges.append(new)
    return [charge for charge in charges if charge.days]


def _charge(subscription: Subscription, position: int, today: date) -> Charge:
    start, end, price = subscription.current_period_start, subscription.current_period_end, subscription.price
    assert price
    if not (start and end and (period := Window(start.date(), boundary(end)))):
        period = Window.month_of(today)
        price = stored(price * _TIMES_A_YEAR.get(subscription.frequency or "", 12) / 12)
    plan = subscription.rate_plan or _Named()
    return Charge(
        id=subscription.id or f"unnamed-{position}",
        plan=plan.public_name or plan.id,
        zone=subscription.zone.name if subscription.zone else None,
        price=price,
        period_start=period.start,
        period_end=period.end,
        since=period.start,
        until=period.end,
    )
