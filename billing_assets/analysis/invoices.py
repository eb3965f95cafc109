"""Our total for a vendor's invoice month, against the invoices typed into the settings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.config.settings import Settings
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project

USAGE_MONTH = "substr(cast(usage_date as string), 1, 7)"
INVOICE_MONTH = f"coalesce(invoice_month, {USAGE_MONTH})"
IS_ON_AN_INVOICE = "(cost_usd != 0 or absolute_gross_usd != 0 or amortized_cost_usd = 0)"
"""A day's share of a prepayment is on none, and must not make an unknown month read as $0."""

InvoiceStatus = Literal["matched", "gap", "no_source", "not_comparable"]
"""Not comparable: the month is still arriving, or began before `start_date`."""
VendorMonth = tuple[str, str]


@dataclass(frozen=True)
class Match:
    vendor: str
    month: str
    invoice_usd: Decimal
    cost_usd: Decimal | None
    """None when no source has anything for the vendor and month."""
    status: InvoiceStatus

    @property
    def gap_usd(self) -> Decimal | None:
        return None if self.cost_usd is None else self.cost_usd - self.invoice_usd

    @property
    def is_finding(self) -> bool:
        return self.status in ("gap", "no_source")

    def __str__(self) -> str:
        invoice = f"The {self.month} invoice of {self.vendor} is {dollars(self.invoice_usd)}"
        if self.status == "no_source":
            return f"{invoice}, and no source has that vendor's cost for the month, so it is in no total."
        if self.gap_usd is None:
            return f"{invoice}, and its source has delivered nothing for the month."
        side = "more" if self.gap_usd > 0 else "less"
        return f"{invoice}, and we have {dollars(self.cost_usd)}: {dollars(abs(self.gap_usd))} {side}."


def days_of(month: str) -> Window:
    return Window.month_of(date.fromisoformat(f"{month}-01"))


def invoiced_days(months: Window) -> Window:
    """The days whose cost can be on these months' invoices. One can correct usage of many months before."""
    return Window(months.start - 400 * DAY, months.end + 31 * DAY)


def typed_invoices(settings: Settings, days: Window) -> dict[VendorMonth, Decimal]:
    """Those of the months that overlap the days. Several for one vendor and month add up."""
    totals: dict[VendorMonth, Decimal] = defaultdict(Decimal)
    for invoice in settings.invoices:
        if f"{days.start:%Y-%m}" <= invoice.month <= f"{days.last:%Y-%m}":
            totals[invoice.vendor, invoice.month] += invoice.total_usd
    return dict(sorted(totals.items()))


def by_vendor_month(days: Iterable[SourceDay]) -> dict[VendorMonth, list[SourceDay]]:
    found: dict[VendorMonth, list[SourceDay]] = defaultdict(list)
    for day in days:
        found[day.vendor, day.month].append(day)
    return found


def is_within_tolerance(settings: Settings, invoice: Decimal, ours: Decimal) -> bool:
    return abs(ours - invoice) <= settings.close.tolerance_for(invoice)


def match_invoices(
    project: Project, months: Window, costs: Mapping[VendorMonth, Decimal], days: Iterable[SourceDay]
) -> list[Match]:
    """`costs` has our total for each vendor and invoice month that has any rows."""
    behind = by_vendor_month(days)
    return [
        _match(project, key, invoice, costs.get(key), behind[key])
        for key, invoice in typed_invoices(project.settings, months).items()
    ]


def _match(
    project: Project, key: VendorMonth, invoice: Decimal, ours: Decimal | None, days: Sequence[SourceDay]
) -> Match:
    month = days_of(key[1])
    if ours is None and any(day.is_delivered for day in days):
        ours = ZERO
    # A day that stays unfinished after its vendor's lag, as the last of a cut export does, must not hide a gap.
    sources, a_day_ago = {source.name: source for source in project.sources}, project.clock() - DAY
    is_arriving = month.end > project.today or any(
        day.is_untested
        or day.is_dropped
        or (day.status != "final" and not sources[day.source].is_final(day.usage_date, a_day_ago))
        for day in days
    )
    status: InvoiceStatus
    if is_within_tolerance(project.settings, invoice, ours or ZERO):
        status = "matched"
    elif ours is None and not days:
        status = "no_source"
    else:
        status = "not_comparable" if is_arriving or month.start < project.history.start else "gap"
    return Match(*key, invoice, ours, status)
