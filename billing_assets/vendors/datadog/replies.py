"""Datadog's two cost endpoints, read into one form: what a month has cost an organization up to some day."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import AfterValidator

from billing_assets.connector.api.replies import Amount, Moment, Shape
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.core.money import ZERO, stored

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

_Dollars = Annotated[Amount, AfterValidator(stored)]


class _Charge(Shape):
    product_name: str = "other"
    charge_type: str = "total"
    cost: _Dollars | None = None


class _Attributes(Shape):
    date: Moment
    public_id: str = ""
    org_name: str | None = None
    region: str | None = None
    total_cost: _Dollars | None = None
    charges: list[_Charge] | None = None


class _Entry(Shape):
    attributes: _Attributes


class _Reply(Shape):
    data: list[_Entry]


class Organization(NamedTuple):
    public_id: str
    org_name: str | None
    region: str | None


class Item(NamedTuple):
    product_name: str
    charge_type: str


@dataclass(frozen=True)
class Totals:
    """Running totals since the 1st."""

    organization: Organization
    items: Mapping[Item, Decimal]
    total: Decimal | None


ByDay = dict[date, dict[str, Totals]]
"""For each day that was answered, by organization id."""


def estimates(client: "ApiClient", month: Window, today: date) -> ByDay:
    """Always from the 1st, or the month so far would fall on the first day asked for."""
    # Whether the end is included is not certain, so one day more is asked for.
    query = {"start_date": str(month.start), "end_date": str(min(month.end, today)), "cost_aggregation": "cumulative"}
    found = _read(client, "/usage/estimated_cost", query | {"view": "sub-org"})
    return {day: found[day] for day in month if day in found}


def bills(client: "ApiClient", months: Window, view: str = "sub-org") -> dict[date, dict[str, Totals]]:
    """The final cost of each month that has one, by its first day. `months` holds only months that have ended."""
    query = {"start_month": f"{months.start:%Y-%m}", "end_month": f"{months.end:%Y-%m}", "view": view}
    found = _read(client, "/usage/historical_cost", query)
    return {day.replace(day=1): totals for day, totals in found.items() if day in months}


def _read(client: "ApiClient", path: str, query: Mapping[str, Any]) -> ByDay:
    days: ByDay = defaultdict(dict)
    for entry in (each.attributes for each in client.get(path, _Reply, query).data):
        items = _items(entry.charges or [])
        if entry.total_cost is None and not items:
            continue  # says nothing, which is not $0
        if entry.public_id in days[day := entry.date.date()]:
            raise SourceError(f"{path} holds {day} twice for one organization, so nothing was stored")
        organization = Organization(entry.public_id, entry.org_name, entry.region)
        days[day][entry.public_id] = Totals(organization, items, entry.total_cost)
    return days


def _items(charges: list[_Charge]) -> dict[Item, Decimal]:
    """A product's `total` repeats its other charges, so it counts only where it stands alone."""
    priced = [(Item(each.product_name, each.charge_type), each.cost) for each in charges if each.cost is not None]
    itemized = {item.product_name for item, _ in priced if item.charge_type != "total"}
    items: dict[Item, Decimal] = {}
    for item, cost in priced:
        if item.charge_type != "total" or item.product_name not in itemized:
            items[item] = items.get(item, ZERO) + cost
    return items
