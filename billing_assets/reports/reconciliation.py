"""`billing report reconciliation`: how each total is made up, and what the vendor says it should be."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, cost_days, describe_gaps, total_status
from billing_assets.analysis.vendor_figures import Comparison, compare_figures
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.runs import DAILY_TOTALS

DEFAULT_DAYS = 45

_MAKE_UP = (
    Column("cost_usd", "Our total", "money", blank="unknown"),
    Column("billed_usd", "Billed", "money", nullable=True),
    Column("estimated_usd", "Estimated", "money", nullable=True),
    Column("tax_usd", "Tax", "money", nullable=True),
    Column("credits_usd", "Credits", "money", nullable=True),
    Column("complete_through", "Complete through", blank="none", type=date),
    Column("status", "Status", type=TotalStatus),
)
MONTH_COLUMNS = (
    Column("vendor", "Vendor"),
    Column("month", "Invoice month"),
    *_MAKE_UP,
    Column(
        "vendor_usd", "Invoice", "money", blank="unknown", description="The invoice's total, if the settings give it."
    ),
    Column("gap_usd", "Gap", "change", nullable=True),
)
CYCLE_COLUMNS = (
    Column("source", "Source"),
    Column("vendor", "Vendor", in_table=False),
    Column("period", "Period"),
    *(replace(column, in_table=column.key in ("cost_usd", "status")) for column in _MAKE_UP),
    Column("measure", "Compared"),
    Column("ours", "Ours", "number", type=Decimal, nullable=True),
    Column("theirs", "Vendor's", "number", type=Decimal, nullable=True),
    Column("gap", "Gap", "number", blank="unknown", type=Decimal),
    Column("as_of", "As of"),
    Column("origin", "From", in_table=False),
)
RESTATED_COLUMNS = (
    Column("source", "Source"),
    Column("vendor", "Vendor"),
    Column("usage_date", "Day", type=date),
    Column("previous_usd", "Was", "money", nullable=True),
    Column("cost_usd", "Became", "money", nullable=True),
    Column("change_usd", "Change", "change"),
    Column("recorded_at", "Seen (UTC)", "time"),
)
_MEASURES = {"total_usd": "total, $", "usage_usd": "usage, $", "quantity": "quantity"}


def build(reader: Reader, project: Project, window: Window) -> Report:
    months = Window(window.start.replace(day=1), Window.month_of(window.last).end) & project.history
    days = cost_days(reader, project, months)
    cycles = [_cycle_row(found, project.history) for found in compare_figures(reader, project, window)]
    restated = reader.query(
        "select source, vendor, usage_date, previous_usd, cost_usd, cost_usd - previous_usd as change_usd, recorded_at "
        f"from {reader.table(DAILY_TOTALS)} where is_restatement and "
        f"(({within('usage_date', months)}) or ({within('cast(recorded_at as date)', window)})) "
        "order by recorded_at, source, vendor, usage_date, sequence"
    )
    sections = [
        Section("months", "Totals by invoice month", MONTH_COLUMNS, _month_rows(reader, project, months, days)),
        Section("cycles", "Against the vendors' own figures", CYCLE_COLUMNS, cycles, "No vendor has given a figure."),
        Section("restated", "Past days that changed", RESTATED_COLUMNS, restated, "None."),
    ]
    notes = ["A charge counts in the month that its vendor invoices it, or else in the month of its usage."]
    if not project.settings.invoices:
        notes.append("To compare a month with its invoice, add the total to the settings under [[invoices]].")
    return Report(months, sections, [*notes, *describe_gaps(days), *not_included(reader, project, months, days)])


def _month_rows(reader: Reader, project: Project, months: Window, days: Sequence[SourceDay]) -> list[Row]:
    # An invoice can correct usage of many months before.
    reach = Window(months.start - 400 * DAY, months.end + 31 * DAY) & project.history
    costs: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in reader.query(
        "select vendor, coalesce(invoice_month, substr(cast(usage_date as string), 1, 7)) as month, charge_category, "
        "sum(cost_usd) as cost_usd, sum(gross_cost_usd) as gross_cost_usd, "
        "sum(estimated_cost_usd) as estimated_cost_usd "
        f"from {reader.table('billing_marts.daily_cost_by_app_service', reach)} "
        # A day's share of a prepayment is on no invoice, and must not make an unknown month read as $0.
        f"where {within('usage_date', reach)} and (cost_usd != 0 or absolute_gross_usd != 0 or amortized_cost_usd = 0) "
        "group by 1, 2, 3"
    ):
        # A later invoice is shown when the report reaches today, so that no charge is on none of the rows.
        is_later = row["month"] > f"{months.last:%Y-%m}" and months.last < project.today
        if row["month"] >= f"{months.start:%Y-%m}" and not is_later:
            costs[row["vendor"], row["month"]].append(row)
    behind: dict[tuple[str, str], list[SourceDay]] = defaultdict(list)
    for day in days:
        behind[day.vendor, day.month].append(day)
    invoices: dict[tuple[str, str], Decimal] = defaultdict(lambda: ZERO)
    for invoice in project.settings.invoices:
        invoices[invoice.vendor, invoice.month] += invoice.total_usd

    rows = []
    for key in sorted({*costs, *behind}):
        month = Window.month_of(date.fromisoformat(f"{key[1]}-01"))
        row = _make_up(costs[key], behind[key], month, project.history)
        invoiced = invoices.get(key)
        gap = None if invoiced is None or row["cost_usd"] is None else row["cost_usd"] - invoiced
        rows.append({"vendor": key[0], "month": key[1], **row, "vendor_usd": invoiced, "gap_usd": gap})
    return rows


def _make_up(costs: Sequence[Row], days: Sequence[SourceDay], period: Window, history: Window) -> Row:
    def total(column: str, category: str | None = None) -> Decimal:
        return sum((row[column] for row in costs if category in (None, row["charge_category"])), ZERO)

    amounts = {
        "cost_usd": total("cost_usd"),
        "billed_usd": total("cost_usd") - total("estimated_cost_usd"),
        "estimated_usd": total("estimated_cost_usd"),
        "tax_usd": total("cost_usd", "tax"),
        "credits_usd": total("cost_usd") - total("gross_cost_usd"),
    }
    is_known = costs or any(day.is_delivered for day in days)
    first_open = min((day.usage_date for day in days if not day.is_complete), default=date.max)
    status = "incomplete" if period.start < history.start else total_status(days)
    return {
        **(amounts if is_known else dict.fromkeys(amounts)),
        "complete_through": max((day.usage_date for day in days if day.usage_date < first_open), default=None),
        "status": "unfinished" if status == "complete" and period.end > history.end else status,
    }


def _cycle_row(found: Comparison, history: Window) -> Row:
    return {
        "source": found.source,
        "vendor": found.vendor,
        "period": str(found.period),
        **_make_up(found.rows, found.days, found.period, history),
        "measure": _MEASURES[found.measure],
        "ours": found.ours,
        "theirs": found.theirs,
        "gap": found.gap,
        "as_of": found.as_of,
        "origin": found.origin,
    }
