"""From a month's running totals, and in the end its bill, to what each day cost."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from billing_assets.connector.api.apportion import apportion
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.vendors.datadog.replies import ByDay, Item, Organization, Totals

_UNLISTED = Item("other", "total")
# Datadog has been seen to round a total to eight digits.
_TOLERANCE = Decimal("1e-7")
# Hosts are billed on a high-water mark and custom metrics on an average.
_LEVEL_PRODUCTS = re.compile("host|timeseries|custom_metric")


@dataclass(frozen=True)
class Line:
    day: date
    organization: Organization
    item: Item
    cost: Decimal
    month_to_date: Decimal
    charge_category: str
    is_billed: bool = False
    is_spread: bool = False
    """Datadog gave one figure for several days."""

    def payload(self) -> dict[str, Any]:
        own = {f"_{name}": getattr(self, name) for name in _OWN_FIELDS}
        return self.organization._asdict() | self.item._asdict() | own

    @classmethod
    def from_payload(cls, day: date, payload: Mapping[str, Any]) -> "Line":
        own = {name: payload[f"_{name}"] for name in _OWN_FIELDS}
        own |= {name: Decimal(own[name]) for name in ("cost", "month_to_date")}
        organization = Organization(*(payload[name] for name in Organization._fields))
        return cls(day, organization, Item(*(payload[name] for name in Item._fields)), **own)


_OWN_FIELDS = ("cost", "month_to_date", "charge_category", "is_billed", "is_spread")


def flat_commitments(months: Iterable[ByDay]) -> set[Item]:
    """Those that are booked whole on the 1st, as shown by a running total that then stands still."""
    return {
        item
        for days in months
        for day in days
        if day.day == 1
        for key, second in days.get(day + DAY, {}).items()
        if key in days[day]
        for item, cost in days[day][key].items.items()
        if item.charge_type == "committed" and cost and cost == second.items.get(item)
    }


@dataclass(frozen=True)
class Month:
    days: Window
    flat: Collection[Item]

    def estimated(self, answers: ByDay) -> list[Line]:
        """Each day's running totals less those before, for each organization by itself. A fall stays negative."""
        lines: list[Line] = []
        latest: dict[str, tuple[date, Mapping[Item, Decimal]]] = {}
        for day in sorted(answers):
            for key, totals in answers[day].items():
                since, before = latest.get(key, (self.days.start, {}))
                now = _agreeing_with_total(totals, before)
                lines += self._lines(totals.organization, before, now, Window.inclusive(since, day))
                latest[key] = day + DAY, now
        return lines

    def settled(self, estimated: Sequence[Line], bill: Mapping[str, Totals]) -> list[Line]:
        """With the difference from the bill: spread over the days that have no estimate, or else on the last day."""
        lines = [line for line in estimated if line.organization.public_id not in bill]
        for key, totals in bill.items():
            own = sorted((line for line in estimated if line.organization.public_id == key), key=lambda line: line.day)
            before, final = {line.item: line.month_to_date for line in own}, _agreeing_with_total(totals, {})
            if own:  # stored days can begin later in the month, if `start_date` did
                opening = {line.item: line.month_to_date - line.cost for line in own if line.day == own[0].day}
                if earlier := Window(self.days.start, own[0].day):
                    own = [*self._lines(totals.organization, {}, opening, earlier), *own]
            if unknown := Window(own[-1].day + DAY if own else self.days.start, self.days.end):
                own += self._lines(totals.organization, before, final, unknown)
            else:
                differences = self._lines(totals.organization, before, final, Window.ending(self.days.last, 1))
                own += [replace(line, charge_category="adjustment") for line in differences if line.cost]
            lines += [replace(line, is_billed=True) for line in own]
        return lines

    def _lines(
        self, organization: Organization, before: Mapping[Item, Decimal], now: Mapping[Item, Decimal], days: Window
    ) -> Iterator[Line]:
        for item in sorted({*before, *now}):
            running = before.get(item, ZERO)
            change = now.get(item, ZERO) - running
            # A month's charge that comes at once is a fee. As usage, it would be a spike on every 1st.
            is_fee = item in self.flat or bool(_LEVEL_PRODUCTS.search(item.product_name))
            shares = {days.start: change} if is_fee else apportion(change, dict.fromkeys(days, 1))
            for day in days:
                running += (cost := shares.get(day, ZERO))
                if cost or running:
                    category = "fee" if is_fee else "usage"
                    yield Line(day, organization, item, cost, running, category, is_spread=len(shares) > 1)


def _agreeing_with_total(totals: Totals, before: Mapping[Item, Decimal]) -> Mapping[Item, Decimal]:
    """`total_cost` decides whether an item that dropped out stands or is reversed, and shows cost that has none."""
    listed = {item.product_name for item in totals.items}
    standing = {item: cost for item, cost in before.items() if item.product_name not in listed} | dict(totals.items)
    if (total := totals.total) is None:
        return standing
    items = min(totals.items, standing, key=lambda each: abs(total - sum(each.values())))
    rest = total - sum(items.values())
    if abs(rest) <= max(abs(total) * _TOLERANCE, HALF_A_CENT):
        return items
    return {**items, _UNLISTED: items.get(_UNLISTED, ZERO) + rest}
