"""Tax that a vendor adds only with the invoice, some days after the month's usage is final."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from billing_assets.analysis.completeness.days import feed_name
from billing_assets.analysis.invoices import INVOICE_MONTH, invoiced_days, is_within_tolerance, typed_invoices
from billing_assets.core.cost_model import BY_APP_SERVICE
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, dollars
from billing_assets.core.notes import Unfinished
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_INVOICED_WITHIN = 10 * DAY


@dataclass(frozen=True)
class LateTax:
    source: str
    vendor: str
    days: Window
    earlier_usd: Decimal

    @property
    def month(self) -> str:
        return f"{self.days.start:%Y-%m}"

    def is_in(self, total: Mapping[str, Any]) -> bool:
        return all(total[key] == getattr(self, key) for key in ("month", "source", "vendor") if key in total)

    @property
    def note(self) -> str:
        return Unfinished.saying(
            f"{feed_name(self.source, self.vendor)} has no tax for {self.month} yet, and had "
            f"{dollars(self.earlier_usd)} the month before. Tax can come with the invoice, so it is awaited through "
            f"{invoiced_by(self.days.last) - DAY}, or until a total under [[invoices]] matches."
        )


def invoiced_by(day: date) -> date:
    """The day from which no more tax is expected for this day's month."""
    return Window.month_of(day).end + _INVOICED_WITHIN


def with_status(rows: Iterable[Mapping[str, Any]], awaited: Sequence[LateTax]) -> list[Row]:
    """Totals by month, and perhaps by source or vendor. One that awaits tax is not complete."""
    return [
        {**row, "status": "unfinished"}
        if row["status"] == "complete" and any(each.is_in(row) for each in awaited)
        else dict(row)
        for row in rows
    ]


def late_tax(reader: Reader, project: Project, window: Window) -> list[LateTax]:
    """The feeds with a bill but no tax in the month just ended, if the window has it, and with tax the month before."""
    days = Window.month_before(project.today)
    if project.today >= invoiced_by(days.last) or not days & window & project.history:
        return []
    month, before = f"{days.start:%Y-%m}", Window.month_before(days.start)
    reach = invoiced_days(Window(before.start, days.end)) & project.history
    is_now, is_tax = f"{INVOICE_MONTH} = @month", "charge_category = 'tax'"
    rows = reader.query(
        f"select source, vendor, sum(case when {is_now} then cost_usd else 0 end) as billed, "
        f"sum(case when {is_now} and {is_tax} then cost_usd end) as tax, "
        f"sum(case when {INVOICE_MONTH} = @earlier and {is_tax} then cost_usd else 0 end) as earlier_tax "
        f"from {reader.table(BY_APP_SERVICE.name, reach)} where {within('usage_date', reach)} "
        "group by 1, 2 order by 1, 2",
        month=month,
        earlier=f"{before.start:%Y-%m}",
    )
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for row in rows:
        totals[row["vendor"]] += row["billed"]
    invoices = typed_invoices(project.settings, days).items()
    matched = {vendor for (vendor, _), usd in invoices if is_within_tolerance(project.settings, usd, totals[vendor])}
    return [
        LateTax(row["source"], row["vendor"], days, row["earlier_tax"])
        for row in rows
        if row["tax"] is None and min(row["billed"], row["earlier_tax"]) >= HALF_A_CENT and row["vendor"] not in matched
    ]
