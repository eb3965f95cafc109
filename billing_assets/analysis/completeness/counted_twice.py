"""Vendors that are in a sheet and in another source too. No row of a sheet says which charges it stands for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import permutations

from billing_assets.connector.bills import Bill, read_bills
from billing_assets.core.days import Window, months_after
from billing_assets.project import Project
from billing_assets.vendors.fixed_fees import FixedFees
from billing_assets.vendors.sheet import Sheet
from billing_assets.vendors.sheet.companies import company_of
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.runs import DAILY_TOTALS

FeedKey = tuple[str, str]
"""A source's name, and a vendor."""


@dataclass(frozen=True)
class CountedTwice:
    sheet: str
    vendor: str
    other: str
    days: frozenset[date]
    """Those that both have cost for."""
    billed_on: frozenset[date]
    """The dates of the sheet's bills for those days."""

    @property
    def other_name(self) -> str:
        return "[[fixed_fees]]" if self.other == "fixed_fees" else self.other

    def __str__(self) -> str:
        days = Window.spanning(self.days)
        return f"{self.vendor} is in both {self.sheet} and {self.other_name} for {days}, and both count."


def counted_twice(reader: Reader, project: Project, feeds: Iterable[FeedKey] | None = None) -> list[CountedTwice]:
    """BigQuery bills nothing for it. Given the `feeds` that exist, it reads nothing unless two are one company."""
    if feeds is not None and not any(_pairs(project, feeds)):
        return []
    bills = read_bills(reader)
    covered = _covered_days(project, bills, reader.read_whole(DAILY_TOTALS))
    found = []
    for (sheet, vendor), other in _pairs(project, covered):
        if days := covered[sheet, vendor] & covered[other]:
            own = (bill for bill in bills[sheet] if bill.vendor == vendor and bill.amount)
            billed = {bill.billed_on for bill in own if not days.isdisjoint(_days_paid_for(bill))}
            found.append(CountedTwice(sheet, vendor, other[0], frozenset(days), frozenset(billed)))
    return found


def _pairs(project: Project, feeds: Iterable[FeedKey]) -> Iterator[tuple[FeedKey, FeedKey]]:
    """A sheet's vendor, and the same company in another source."""
    sheets = {source.name: source for source in project.sources if isinstance(source, Sheet)}
    companies: dict[str, list[FeedKey]] = defaultdict(list)
    for source, vendor in sorted(feeds) if sheets else ():
        if source not in sheets or vendor not in sheets[source].separate_vendors:
            companies[company_of(vendor)].append((source, vendor))
    for alike in companies.values():
        for one, other in permutations(alike, 2):
            if one[0] in sheets and (other[0] not in sheets or other[0] > one[0]):
                yield one, other


def _covered_days(
    project: Project, bills: Mapping[str, Sequence[Bill]], daily_totals: Sequence[Row]
) -> dict[FeedKey, set[date]]:
    """The days that each source and vendor has cost for."""
    lifetimes = {each.name: each.lifetime(project.settings.start_date, project.today) for each in project.sources}
    keeping_bills = {source.name for source in project.sources if source.keeps_bills}
    rows = sorted(daily_totals, key=lambda row: row["sequence"])
    latest = {(row["source"], row["vendor"], row["usage_date"]): row["cost_usd"] for row in rows}
    covered: dict[FeedKey, set[date]] = defaultdict(set)
    for (name, vendor, day), usd in latest.items():
        if usd and day in lifetimes.get(name, ()) and name not in keeping_bills:
            covered[name, vendor].add(day)
    for source in project.sources:
        for bill in bills.get(source.name, ()):
            if bill.amount:
                covered[source.name, bill.vendor].update(_days_paid_for(bill) & lifetimes[source.name])
        for fee in source.fixed_fees if isinstance(source, FixedFees) else ():
            if fee.amount or fee.monthly_usd:
                covered[source.name, fee.vendor].update(filter(fee.applies_on, lifetimes[source.name]))
    return covered


def _days_paid_for(bill: Bill) -> Window:
    """With no period, it may be the invoice for the month before."""
    return bill.period if bill.is_spread else Window.inclusive(months_after(bill.billed_on, -1), bill.billed_on)
