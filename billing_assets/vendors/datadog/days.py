"""From a month's running totals, and in the end its bill, to what each day cost."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import pairwise
from statistics import median
from typing import Any

from billing_assets.connector.api.apportion import apportion
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.vendors.datadog.replies import ByDay, Item, Organization, Totals

_UNLISTED = Item("other", "total")
# Datadog has been seen to round a total to eight digits.
_TOLERANCE = Decimal("1e-7")
_FIRST_DAYS, _MUCH_LARGER = 8, 5
_WEEK = 7
# So many rises within so many days. The second lets an item rest at weekends.
_KEEPS_RISING = ((3, 3), (4, _WEEK))

Rise = tuple[str, Item, date]
"""An organization's public id, an item and a day."""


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
    is_correction: bool = False
    """The bill's difference from the estimates."""

    @property
    def prepaid_until(self) -> date | None:
        """A fee buys the rest of its month."""
        return Window.month_of(self.day).end if self.charge_category == "fee" else None

    def payload(self) -> dict[str, Any]:
        own = {f"_{name}": getattr(self, name) for name in (*_OWN_FIELDS, "prepaid_until")}
        return self.organization._asdict() | self.item._asdict() | own

    @classmethod
    def from_payload(cls, day: date, payload: Mapping[str, Any]) -> "Line":
        own = {name: payload[f"_{name}"] for name in _OWN_FIELDS}
        own |= {name: Decimal(own[name]) for name in ("cost", "month_to_date")}
        organization = Organization(*(payload[name] for name in Organization._fields))
        return cls(day, organization, Item(*(payload[name] for name in Item._fields)), **own)


_OWN_FIELDS = ("cost", "month_to_date", "charge_category", "is_billed", "is_spread", "is_correction")


def booked_ahead(months: Iterable[ByDay]) -> set[Item]:
    """The items whose whole month is booked on the 1st, such as hosts: in each month it dwarfs the days after it."""
    verdicts: dict[Item, list[bool]] = defaultdict(list)
    for answers in months:
        days = sorted(answers)[:_FIRST_DAYS]
        if len(days) < 2 or days[0].day != 1:
            continue
        for item in {item for day in days for totals in answers[day].values() for item in totals.items}:
            running = [sum((totals.items.get(item, ZERO) for totals in answers[day].values()), ZERO) for day in days]
            usual = median(abs(later - earlier) for earlier, later in pairwise(running))
            if any(running):
                verdicts[item].append(running[0] > _MUCH_LARGER * usual)
    ahead = {item for item, found in verdicts.items() if all(found)}
    # Passing a commitment of hosts or custom metrics also charges for the month at once. Passing one of logs does not.
    return ahead | {Item(name, "on_demand") for name, _ in ahead if "host" in name or "timeseries" in name}


def accruing(months: Mapping[Window, ByDay]) -> set[Rise]:
    """The rises that are one of a run, as an autoscaler's hosts are and a high-water mark's jump is not."""
    lines = [line for days, answers in months.items() for line in Month(days, ()).estimated(answers) if line.cost]
    added: dict[tuple[str, Item], dict[date, Decimal]] = defaultdict(dict)
    for line in lines:
        # A 1st holds whatever is booked ahead, and a shared figure may be a single jump.
        if line.day.day > 1 and not line.is_spread:
            added[line.organization.public_id, line.item][line.day] = line.cost
    return {
        (line.organization.public_id, line.item, line.day)
        for line in lines
        if line.cost > 0 and _is_in_a_run(line, added[line.organization.public_id, line.item])
    }


def _is_in_a_run(line: Line, added: Mapping[date, Decimal]) -> bool:
    near = {n: added.get(line.day + n * DAY, ZERO) if n else line.cost for n in range(1 - _WEEK, _WEEK)}
    # An average, as of custom metrics, gives back much of what it gains.
    if 2 * sum(near.values()) < sum(map(abs, near.values())):
        return False
    # A 1st that stands out even a little is likely the month's fee.
    most = 2 if line.day.day == 1 else _MUCH_LARGER
    alike = {n for n, cost in near.items() if cost * most >= line.cost}
    return any(
        len(alike.intersection(range(first, first + days))) >= rises
        for rises, days in _KEEPS_RISING
        for first in range(1 - days, 1)
    )


@dataclass(frozen=True)
class Month:
    days: Window
    ahead: Collection[Item]
    """As `booked_ahead` gives them."""
    accruing: Collection[Rise] = ()
    """The days on which such an item is usage all the same."""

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
                own += [replace(d, charge_category="adjustment", is_correction=True) for d in differences if d.cost]
            lines += [replace(line, is_billed=True) for line in own]
        return lines

    def _lines(
        self, organization: Organization, before: Mapping[Item, Decimal], now: Mapping[Item, Decimal], days: Window
    ) -> Iterator[Line]:
        for item in sorted({*before, *now}):
            running = before.get(item, ZERO)
            change = now.get(item, ZERO) - running
            category = "usage"
            if item in self.ahead and (organization.public_id, item, days.last) not in self.accruing:
                # As usage, each 1st would be a spike. Later changes restate the month's fee, unless they double it.
                category = "fee" if change > max(running, ZERO) else "adjustment"
            # A later day's category can change with the days after it, and its amount must not.
            is_opening = category != "usage" and days.start == self.days.start
            shares = {days.start: change} if is_opening else apportion(change, dict.fromkeys(days, 1))
            for day in days:
                running += (cost := shares.get(day, ZERO))
                if cost or running:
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
