"""Whether a month can be closed: every day final, no tax awaited, and every invoice matched."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from billing_assets.analysis.close.journal import TieOut
from billing_assets.analysis.close.lines import BuiltLine, days_behind, grouped, total
from billing_assets.analysis.completeness.days import BY_APP, SourceDay, cost_days, days_by, list_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.invoices import days_of, match_invoices
from billing_assets.analysis.late_tax import late_tax
from billing_assets.analysis.vendor_figures import compare_figures, held_to_figures
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.core.notes import Unfinished
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader


def tie_out(
    reader: Reader, project: Project, month: str, dimensions: tuple[str, ...], lines: Sequence[BuiltLine]
) -> TieOut:
    window = days_of(month)
    invoiced = [line for line in lines if line.key.invoice_month == month]
    by_vendor = grouped(invoiced, lambda line: line.key.vendor)
    costs = {(vendor, month): total(found, month)["cost_usd"] for vendor, found in by_vendor.items()}
    days = _days_that_count(reader, project, month, invoiced)
    invoices = match_invoices(project, window, costs, days_by(days, ()))
    typed = {each.vendor for each in invoices}
    figures = [each for each in compare_figures(reader, project, window) if each.vendor not in typed]
    held = held_to_figures(figures)
    uncompared = {key[0]: cost - held.get(key, ZERO) for key, cost in sorted(costs.items()) if key[0] not in typed}
    problems = (
        *_unsettled(project, month, days),
        *(each.note for each in late_tax(reader, project, window)),
        *(str(each) for each in invoices if each.status != "matched"),
        *(str(each) for each in figures if each.disagrees),
    )
    return TieOut(
        dimensions,
        sum(costs.values(), ZERO),
        total(invoiced, month)["estimated_cost_usd"],
        project.settings.close.tolerance,
        tuple(invoices),
        {vendor: cost for vendor, cost in uncompared.items() if abs(cost) >= HALF_A_CENT},
        problems,
    )


def _days_that_count(reader: Reader, project: Project, month: str, invoiced: Sequence[BuiltLine]) -> list[SourceDay]:
    """The month's, and each later one whose cost a vendor puts on this month's invoice."""
    window = days_of(month)
    later = {(line.key.source, line.key.vendor, line.last_day) for line in invoiced if line.last_day >= window.end}
    days = cost_days(reader, project, days_behind(month, invoiced) & project.history, by=BY_APP)
    return [day for day in days if day.usage_date in window or (day.source, day.vendor, day.usage_date) in later]


def _unsettled(project: Project, month: str, days: Sequence[SourceDay]) -> Iterator[str]:
    window, start = days_of(month), project.settings.start_date
    if window.end > project.today:
        yield f"{month} is not over."
    if window.start < start:
        yield f"The days before start_date, {start}, are unknown."
    yield from describe_gaps(days)
    arriving: dict[str, list[date]] = defaultdict(list)
    for day in days:
        if day.is_arriving:
            arriving[day.source].append(day.usage_date)
    alike: dict[str, list[str]] = defaultdict(list)
    for source, found in arriving.items():
        alike[list_days(found)].append(source)
    for when, sources in alike.items():
        yield Unfinished.saying(f"{when} may still get cost from {', '.join(sources)}.")
