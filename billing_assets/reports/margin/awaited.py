"""The cost of serving that a margin lacks, because a sheet awaits a bill for days that are counted."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count, takewhile

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.completeness.overdue import Overdue, overdue_bills
from billing_assets.analysis.forecast.bills import matched_shares
from billing_assets.connector.bills import Bill, read_bills
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.vendors.sheet import Sheet
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row


@dataclass(frozen=True)
class Awaited:
    """A recurring bill, expected again at its last price."""

    last: Bill
    days: frozenset[date]
    """Those on which its sheet awaits the vendor."""
    serving_usd: Decimal | None
    """The part of one bill that is not overhead. None if its currency has no rate."""
    overdue: Overdue | None

    def bills_on(self, days: Collection[date]) -> Decimal:
        """How many bills these days come to."""
        chosen = self.days.intersection(days)
        last_day = max(chosen, default=date.min)
        bills = takewhile(lambda bill: bill.first_day <= last_day, map(self.last.renewal, count(1)))
        return sum((Decimal(len(chosen.intersection(bill.period))) / len(bill.period) for bill in bills), ZERO)


def awaited_usd(awaited: Iterable[Awaited], days: Collection[date]) -> Decimal | None:
    total = ZERO
    for each in awaited:
        if each.serving_usd is None:
            return None
        total += each.serving_usd * each.bills_on(days)
    return round(total, 2)


def read_awaited(reader: Reader, project: Project, deliveries: Sequence[SourceDay]) -> Iterator[Awaited]:
    waiting = [day for day in deliveries if day.awaits_bill]
    bills = read_bills(reader) if waiting else {}
    found = [
        (sheet, bill, days)
        for sheet in project.sources
        if isinstance(sheet, Sheet)
        for bill in bills.get(sheet.name, ())
        if bill.is_awaiting_next
        if (
            days := frozenset(
                day.usage_date for day in waiting if (day.source, day.vendor) == (sheet.name, bill.vendor)
            )
        )
    ]
    since = min((bill.first_day for _, bill, _ in found), default=date.max)
    costs = _read_costs(reader, Window(since, date.max) & project.history)
    for sheet, bill, days in found:
        # Only the build can tell overhead, so the next bill is taken to be as much of it as the last was.
        overhead = matched_shares((row for row in costs if row["vendor"] == bill.vendor), "is_overhead")
        rate = project.settings.units_per_usd(bill.currency, bill.billed_on)
        if share := 1 - overhead.get(bill.service, overhead[None]):
            overdue = overdue_bills(sheet, [bill], project.today).get(bill.vendor)
            yield Awaited(bill, days, bill.amount / rate * share if rate else None, overdue)


def _read_costs(reader: Reader, days: Window) -> list[Row]:
    if not days:
        return []
    return reader.query(
        "select vendor, service, coalesce(metric = 'not serving', false) as is_overhead, 0 as cost_usd, "
        "sum(underlying_cost_usd) as underlying_cost_usd "
        f"from {reader.table('billing_marts.daily_serving_costs', days)} "
        f"where {within('usage_date', days)} group by 1, 2, 3"
    )
