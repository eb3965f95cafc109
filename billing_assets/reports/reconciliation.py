"""`billing report reconciliation`: how each total is made up, and what the vendor says it should be."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, cost_days, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.invoices import (
    INVOICE_MONTH,
    IS_ON_AN_INVOICE,
    InvoiceStatus,
    Match,
    VendorMonth,
    by_vendor_month,
    days_of,
    invoiced_days,
    match_invoices,
    typed_invoices,
)
from billing_assets.analysis.late_tax import late_tax, with_status
from billing_assets.analysis.vendor_figures import Comparison, compare_figures, held_to_figures
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.notes import Incomplete, NotSettled
from billing_assets.project import Project
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.runs import DAILY_TOTALS

DEFAULT_DAYS = 45

_MAKE_UP = (
    Column("cost_usd", "Our total", "money", blank="unknown"),
    Column("billed_usd", "Billed", "money", nullable=True, is_spare=True),
    Column("estimated_usd", "Estimated", "money", nullable=True),
    Column("tax_usd", "Tax", "money", nullable=True, is_spare=True),
    Column("credits_usd", "Credits", "money", nullable=True, is_spare=True),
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
    Column(
        "invoice_status",
        "Against the invoice",
        in_table=False,
        type=InvoiceStatus,
        nullable=True,
        description="Null with no invoice. A `gap` beyond the tolerance, or `no_source`, makes the total incomplete.",
    ),
)
INVOICE_COLUMNS = (
    Column("vendor", "Vendor"),
    Column("month", "Invoice month"),
    Column("vendor_usd", "Invoice", "money"),
    Column("cost_usd", "Our total", "money", blank="unknown"),
    Column("gap_usd", "Gap", "change", nullable=True),
    Column("status", "Status", type=InvoiceStatus),
)
COMPARED_COLUMNS = (
    Column("month", "Invoice month"),
    Column("cost_usd", "Our total", "money"),
    Column("with_invoice_usd", "With an invoice", "money"),
    Column("with_figure_usd", "With the vendor's figure", "money"),
    Column("uncompared_usd", "With nothing", "money"),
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
    Column("previous_usd", "Was", "money", blank="not counted"),
    Column("cost_usd", "Became", "money", blank="not counted"),
    Column("change_usd", "Change", "change"),
    Column("recorded_at", "Seen (UTC)", "time"),
)
RESTATED_MONTH_COLUMNS = (
    Column("month", "Month of usage"),
    Column("vendor", "Vendor"),
    Column("days", "Days", "number"),
    Column("change_usd", "Change", "change"),
    Column("recorded_at", "Last seen (UTC)", "time"),
)
_MOST_DAYS_SHOWN = 20
_MEASURES = {"total_usd": "total, $", "usage_usd": "usage, $", "quantity": "quantity"}


def build(reader: Reader, project: Project, window: Window) -> Report:
    months = window.whole_months() & project.history
    days = cost_days(reader, project, months)
    figures = compare_figures(reader, project, months)
    cycles = [_cycle_row(found, project.history) for found in figures if found.period & window]
    costs = _read_costs(reader, project, months)
    totals = _totals(costs)
    invoices = match_invoices(project, months, totals, days)
    typed = [*invoices, *_earlier_invoices(reader, project, window)]
    compared = list(_compared_rows(totals, invoices, figures))
    restated = reader.query(
        "select source, vendor, usage_date, previous_usd, cost_usd, recorded_at, "
        "coalesce(cost_usd, 0) - coalesce(previous_usd, 0) as change_usd "
        f"from {reader.table(DAILY_TOTALS)} where is_restatement and "
        f"(({within('usage_date', months)}) or ({within('cast(recorded_at as date)', window)})) "
        "order by recorded_at, source, vendor, usage_date, sequence"
    )
    sums, is_long = _restated_months(restated), len(restated) > _MOST_DAYS_SHOWN
    by_month = "Past days that changed, by month (for each day, add --table restated)"
    awaited = late_tax(reader, project, months)
    month_rows = with_status(_month_rows(project, costs, days, invoices), awaited)
    sections = [
        Section("months", "Totals by invoice month", MONTH_COLUMNS, month_rows),
        Section("compared", "What the totals were compared with", COMPARED_COLUMNS, compared),
        Section("cycles", "Against the vendors' own figures", CYCLE_COLUMNS, cycles, "No vendor has given a figure."),
        Section("restated", "Past days that changed", RESTATED_COLUMNS, restated, "None.", in_table=not is_long),
        Section("restated_months", by_month, RESTATED_MONTH_COLUMNS, sums, in_table=is_long),
        Section("invoices", "Against the invoices", INVOICE_COLUMNS, _invoice_rows(typed), in_table=bool(typed)),
    ]
    notes = ["A charge counts in the month that its vendor invoices it, or else in the month of its usage."]
    if uncompared := sum((row["uncompared_usd"] for row in compared), ZERO):
        notes.append(
            f"{dollars(uncompared)} of {dollars(sum(totals.values(), ZERO))} was compared with nothing. "
            "To compare a month with its invoice, add the total to the settings under [[invoices]]."
        )
    if typed:
        notes.append(f"An invoice matches within {project.settings.close.tolerance}.")
    if restated:
        notes.append(_restated_note(sums))
    notes += [Incomplete.saying(str(each)) for each in typed if each.is_finding]
    notes += [Incomplete.saying(str(each)) for each in figures if each.period & window and each.disagrees]
    notes += [_unsettled_note(each, project) for each in typed if each.status == "not_comparable"]
    notes += [each.note for each in awaited]
    notes = [*notes, *describe_gaps(days), *not_included(reader, project, months, days)]
    return Report(months, sections, notes, counts="billed cost")


def _totals(costs: Mapping[VendorMonth, Sequence[Row]]) -> dict[VendorMonth, Decimal]:
    return {key: sum((row["cost_usd"] for row in rows), ZERO) for key, rows in costs.items()}


def _earlier_invoices(reader: Reader, project: Project, window: Window) -> list[Match]:
    """The findings of months before a window that reaches today. An invoice comes late, and its gap stands."""
    before = Window(project.history.start, max(project.history.start, window.start.replace(day=1)))
    if window.last < project.today or not before or not (typed := typed_invoices(project.settings, before)):
        return []
    months = Window(min(days_of(month).start for _, month in typed), before.end) & before
    totals = _totals(_read_costs(reader, project, months))
    found = match_invoices(project, months, totals, cost_days(reader, project, months))
    return [each for each in found if each.is_finding]


def _invoice_rows(invoices: Sequence[Match]) -> list[Row]:
    """What is off comes first, and then the newest."""
    ranked = sorted(invoices, key=lambda each: (each.is_finding, each.status != "matched", each.month), reverse=True)
    return [vars(each) | {"vendor_usd": each.invoice_usd, "gap_usd": each.gap_usd} for each in ranked]


def _unsettled_note(match: Match, project: Project) -> str:
    began_before = days_of(match.month).start < project.history.start
    return NotSettled.saying(
        f"{match} {'The month began before start_date' if began_before else 'Cost is still arriving'}."
    )


def _restated_months(restated: Sequence[Row]) -> list[Row]:
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in restated:
        groups[f"{row['usage_date']:%Y-%m}", row["vendor"]].append(row)
    return [
        {
            "month": month,
            "vendor": vendor,
            "days": len({row["usage_date"] for row in rows}),
            "change_usd": sum((row["change_usd"] for row in rows), ZERO),
            "recorded_at": max(row["recorded_at"] for row in rows),
        }
        for (month, vendor), rows in sorted(groups.items())
    ]


def _restated_note(sums: Sequence[Row]) -> str:
    changes: dict[str, Decimal] = defaultdict(Decimal)
    for row in sums:
        changes[row["month"]] += row["change_usd"]
    months = (f"{month} by {dollars(round(change, 2), signed=True)}" for month, change in changes.items())
    return f"The past days that changed moved {', '.join(months)}."


def _read_costs(reader: Reader, project: Project, months: Window) -> dict[VendorMonth, list[Row]]:
    reach = invoiced_days(months) & project.history
    costs: dict[VendorMonth, list[Row]] = defaultdict(list)
    for row in reader.query(
        f"select vendor, {INVOICE_MONTH} as month, charge_category, "
        "sum(cost_usd) as cost_usd, sum(gross_cost_usd) as gross_cost_usd, "
        "sum(estimated_cost_usd) as estimated_cost_usd "
        f"from {reader.table('billing_marts.daily_cost_by_app_service', reach)} "
        f"where {within('usage_date', reach)} and {IS_ON_AN_INVOICE} group by 1, 2, 3"
    ):
        # A later invoice is shown when the report reaches today, so that no charge is on none of the rows.
        is_later = row["month"] > f"{months.last:%Y-%m}" and months.last < project.today
        if row["month"] >= f"{months.start:%Y-%m}" and not is_later:
            costs[row["vendor"], row["month"]].append(row)
    return dict(costs)


def _month_rows(
    project: Project, costs: Mapping[VendorMonth, Sequence[Row]], days: Sequence[SourceDay], invoices: Sequence[Match]
) -> list[Row]:
    behind, matches = by_vendor_month(days), {(each.vendor, each.month): each for each in invoices}
    rows = []
    for key in sorted({*costs, *behind, *matches}):
        row = _make_up(costs.get(key, ()), behind[key], days_of(key[1]), project.history)
        row |= {"vendor": key[0], "month": key[1], "vendor_usd": None, "gap_usd": None, "invoice_status": None}
        if match := matches.get(key):
            row |= {"vendor_usd": match.invoice_usd, "gap_usd": match.gap_usd, "invoice_status": match.status}
            row |= {"status": "incomplete"} if match.is_finding else {}
        rows.append(row)
    return rows


def _compared_rows(
    totals: Mapping[VendorMonth, Decimal], invoices: Sequence[Match], figures: Sequence[Comparison]
) -> Iterator[Row]:
    invoiced = {(each.vendor, each.month) for each in invoices if each.status != "not_comparable"}
    held = held_to_figures(figures)
    for month in sorted({month for _, month in totals}):
        own = {key: cost for key, cost in totals.items() if key[1] == month}
        cost = sum(own.values(), ZERO)
        with_invoice = sum((own[key] for key in own.keys() & invoiced), ZERO)
        with_figure = sum((held.get(key, ZERO) for key in own.keys() - invoiced), ZERO)
        parts = {"with_invoice_usd": with_invoice, "with_figure_usd": with_figure}
        yield {"month": month, "cost_usd": cost, **parts, "uncompared_usd": cost - with_invoice - with_figure}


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
    row = _make_up(found.rows, found.days, found.period, history)
    return {
        "source": found.source,
        "vendor": found.vendor,
        "period": str(found.period),
        **row,
        "status": "incomplete" if found.disagrees else row["status"],
        "measure": _MEASURES[found.measure],
        "ours": found.ours,
        "theirs": found.theirs,
        "gap": found.gap,
        "as_of": found.as_of,
        "origin": found.origin,
    }
