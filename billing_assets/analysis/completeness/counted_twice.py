"""Vendors that are in a sheet and in another source too. No row of a sheet says which charges it stands for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from billing_assets.connector.bills import Bill
from billing_assets.core.days import Window, months_after
from billing_assets.project import Project
from billing_assets.vendors.fixed_fees import FixedFees
from billing_assets.vendors.sheet import Sheet
from billing_assets.warehouse.interface import Row

_LEGAL_WORDS = {"inc", "llc", "ltd", "limited", "gmbh", "corp", "corporation", "co", "pbc", "bv", "sarl", "emea", "com"}
_INVOICED_AS = {
    "amazonwebservices": "aws",
    "amazonaws": "aws",
    "googlecloud": "gcp",
    "googlecloudplatform": "gcp",
    "microsoftazure": "azure",
    "oraclecloud": "oci",
    "claude": "anthropic",
}


@dataclass(frozen=True)
class CountedTwice:
    sheet: str
    vendor: str
    other: str
    days: Window

    def __str__(self) -> str:
        other = "[[fixed_fees]]" if self.other == "fixed_fees" else self.other
        return f"{self.vendor} is in both {self.sheet} and {other} for {self.days}, and both count."


def counted_twice(
    project: Project, bills: Mapping[str, Sequence[Bill]], daily_totals: Sequence[Row]
) -> Iterator[CountedTwice]:
    covered = _covered_days(project, bills, daily_totals)
    sheets = {source.name: source for source in project.sources if isinstance(source, Sheet)}
    companies: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for source, vendor in sorted(covered):
        if source not in sheets or vendor not in sheets[source].separate_vendors:
            companies[_company(vendor)].append((source, vendor))
    for feeds in companies.values():
        for one, other in ((one, other) for one in feeds for other in feeds if one[0] in sheets):
            is_pair = other[0] not in sheets or other[0] > one[0]
            if is_pair and (days := covered[one] & covered[other]):
                yield CountedTwice(*one, other[0], Window.spanning(days))


def _covered_days(
    project: Project, bills: Mapping[str, Sequence[Bill]], daily_totals: Sequence[Row]
) -> dict[tuple[str, str], set[date]]:
    """The days that each source and vendor has cost for."""
    lifetimes = {each.name: each.lifetime(project.settings.start_date, project.today) for each in project.sources}
    rows = sorted(daily_totals, key=lambda row: row["sequence"])
    latest = {(row["source"], row["vendor"], row["usage_date"]): row["cost_usd"] for row in rows}
    covered: dict[tuple[str, str], set[date]] = defaultdict(set)
    for (name, vendor, day), usd in latest.items():
        if usd and day in lifetimes.get(name, ()) and not bills.get(name):
            covered[name, vendor].add(day)
    for source in project.sources:
        for bill in bills.get(source.name, ()):
            # With no period, it may be the invoice for the month before.
            days = bill.period if bill.is_spread else Window.inclusive(months_after(bill.billed_on, -1), bill.billed_on)
            covered[source.name, bill.vendor].update(days & lifetimes[source.name] if bill.amount else ())
        for fee in source.fixed_fees if isinstance(source, FixedFees) else ():
            if fee.amount or fee.monthly_usd:
                covered[source.name, fee.vendor].update(filter(fee.applies_on, lifetimes[source.name]))
    return covered


def _company(vendor: str) -> str:
    """`GitHub, Inc.` is `github`."""
    name = "".join(word for word in re.findall(r"\w+", vendor) if word not in _LEGAL_WORDS) or vendor
    return _INVOICED_AS.get(name, name)
