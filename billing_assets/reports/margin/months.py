"""Each month's margin as a whole, how it ties to the bill, and how far it can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, list_days, source_days, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.connector.gaps import read_gaps
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars, sum_of_known
from billing_assets.core.notes import Incomplete, MonthRemark
from billing_assets.core.text import counted
from billing_assets.project import Project
from billing_assets.reports.margin.awaited import Awaited, awaited_usd, read_awaited
from billing_assets.reports.margin.standing import (
    LOSES,
    MART,
    NO_COST,
    NO_REVENUE,
    OVERHEAD,
    PARTLY_INVOICED,
    STANDING,
    UNALLOCATED,
    UNKNOWN,
)
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Section
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

_AMOUNTS = (
    "revenue_usd",
    "underlying_cost_usd",
    "estimated_underlying_usd",
    "unspread_revenue_usd",
    "uncounted_revenue_usd",
    "uncounted_cost_usd",
)
_AWAITED = Column(
    "awaited_cost_usd",
    "Too high by about",
    "money",
    blank="unknown",
    in_table=False,
    description="The cost of serving that bills still awaited would add, at their last price. The margin lacks it.",
)
COLUMNS = (
    Column("month", "Month"),
    Column("as_of_date", "As of", in_table=False, type=date),
    Column("revenue_usd", "Revenue", "money", blank="unknown"),
    Column("underlying_cost_usd", "Cost of serving", "money", blank="unknown"),
    Column("margin_usd", "Gross margin", "money", blank="unknown"),
    _AWAITED,
    Column("margin_share", "Of revenue", "share", nullable=True),
    Column("overhead_usd", "Overhead", "money", blank="unknown"),
    Column("days", "Days"),
    Column("status", "Status"),
    Column("estimated_underlying_usd", "Of which estimated", "money", in_table=False, nullable=True),
    Column("unallocated_cost_usd", "Cost of serving with no merchant", "money", in_table=False, nullable=True),
    Column("uncounted_revenue_usd", "Revenue of the days left out", "money", in_table=False),
    Column("uncounted_cost_usd", "Cost of the days left out", "money", in_table=False),
    Column("days_counted", "Days counted", "number", in_table=False),
    Column("days_elapsed", "Days so far", "number", in_table=False),
    Column("losing_merchants", "Merchants that lose money", "number", in_table=False),
)


@dataclass(frozen=True)
class Month:
    as_of_date: date
    counted: list[date]
    without_revenue: list[date]
    deliveries: list[SourceDay]
    status: TotalStatus
    sums: dict[str, Row]
    """By standing: the amounts, and how many `merchants` have it."""
    awaited: list[Awaited]
    """The bills that the days counted still lack."""

    @property
    def name(self) -> str:
        return f"{self.as_of_date:%Y-%m}"

    def total(self, amount: str, *standings: str) -> Decimal | None:
        """Of these standings, or else of all but overhead. None if none of them knows it."""
        chosen = standings or self.sums.keys() - {OVERHEAD}
        return sum_of_known(self.sums[each][amount] for each in chosen if each in self.sums)

    def count(self, standing: str) -> int:
        return int(self.sums[standing]["merchants"]) if standing in self.sums else 0


def read_months(reader: Reader, project: Project, window: Window) -> list[Month]:
    """The newest first. Each stands as on its last day that is built."""
    built = reader.query(
        f"select as_of_date, is_counted, has_revenue from {reader.table(MART, window)} "
        f"where {within('as_of_date', window)} and merchant_id = '{OVERHEAD}' order by as_of_date"
    )
    last_days = {row["as_of_date"].replace(day=1): row["as_of_date"] for row in built}.values()
    if not last_days:
        return []
    chosen = ", ".join(map(day_literal, last_days))
    sums = reader.query(
        f"select as_of_date, {STANDING} as standing, count(*) as merchants, "
        f"{', '.join(f'sum({name}) as {name}' for name in _AMOUNTS)} from {reader.table(MART, window)} "
        f"where {within('as_of_date', window)} and as_of_date in ({chosen}) group by 1, 2"
    )
    deliveries = source_days(reader, project, window)
    bills = list(read_awaited(reader, project, deliveries))
    months = []
    for last in reversed(last_days):
        days = Window.month_through(last)
        own = [row for row in built if row["as_of_date"] in days]
        counted = [row["as_of_date"] for row in own if row["is_counted"]]
        # No export can hold all of today.
        lacking = [row["as_of_date"] for row in own if not row["has_revenue"] and row["as_of_date"] < project.today]
        delivered = [day for day in deliveries if day.usage_date in days]
        status = total_status(delivered)
        awaited = [each for each in bills if each.bills_on(counted)]
        if lacking or len(own) < len(days) or any(each.overdue for each in awaited):
            status = "incomplete"
        elif status == "complete" and len(counted) < len(days):
            status = "unfinished"
        by_standing = {row["standing"]: row for row in sums if row["as_of_date"] == last}
        months.append(Month(last, counted, lacking, delivered, status, by_standing, awaited))
    return months


def month_section(months: Sequence[Month]) -> Section:
    rows = [_month_row(month) for month in months]
    is_shown = any(month.awaited for month in months)
    columns = [replace(each, in_table=is_shown) if each is _AWAITED else each for each in COLUMNS]
    return Section(
        "months", "Gross margin by month", columns, rows, "Nothing is built for these days. Run `billing run`."
    )


def _month_row(month: Month) -> Row:
    overhead = month.total("underlying_cost_usd", OVERHEAD)
    revenue = month.total("revenue_usd")
    cost = None if overhead is None else month.total("underlying_cost_usd") or ZERO
    margin = revenue - cost if month.counted and revenue is not None and cost is not None else None
    return {
        "month": month.name,
        "as_of_date": month.as_of_date,
        "revenue_usd": revenue,
        "underlying_cost_usd": cost,
        "margin_usd": margin,
        "awaited_cost_usd": awaited_usd(month.awaited, month.counted),
        "margin_share": share_of(margin, revenue),
        "overhead_usd": overhead,
        "days": f"{len(month.counted)} of {month.as_of_date.day}",
        "status": month.status,
        "estimated_underlying_usd": None if cost is None else month.total("estimated_underlying_usd") or ZERO,
        "unallocated_cost_usd": None if cost is None else month.total("underlying_cost_usd", UNALLOCATED) or ZERO,
        "uncounted_revenue_usd": month.total("uncounted_revenue_usd", *month.sums),
        "uncounted_cost_usd": month.total("uncounted_cost_usd", *month.sums),
        "days_counted": len(month.counted),
        "days_elapsed": month.as_of_date.day,
        "losing_merchants": month.count(LOSES),
    }


def share_of(margin: Decimal | None, revenue: Decimal | None) -> Decimal | None:
    return margin / revenue if margin is not None and revenue and revenue > 0 else None


def month_notes(reader: Reader, project: Project, window: Window, months: Sequence[Month]) -> list[str]:
    deliveries = [day for month in months for day in month.deliveries]
    notes = describe_gaps(deliveries)
    if lacking := [day for month in months for day in month.without_revenue]:
        causes = [gap.cause for gap in read_gaps(reader, "revenue") if any(day in gap.days for day in lacking)]
        why = f": {'; '.join(causes)}" if causes else ", which no export covers"
        notes.append(Incomplete.saying(f"revenue is unknown for {list_days(lacking)}{why}."))
    overdue = {str(each.overdue) for month in months for each in month.awaited if each.overdue}
    notes += map(Incomplete.saying, sorted(overdue))
    if project.settings.events is None:
        notes.append("Without [events], no cost can be shared among merchants, so only the month has a margin.")
    elif any(map(_are_strangers, months)):
        notes.append(
            "No id in the revenue is in the events. Map columns.merchant_id, or list `merchants`, in [revenue]."
        )
    notes += [MonthRemark(f"{month.name}: {' '.join(found)}") for month in months if (found := list(_remarks(month)))]
    return [*notes, "Cost is underlying cost.", *not_included(reader, project, window, deliveries)]


def _are_strangers(month: Month) -> bool:
    return month.sums.keys() - {UNALLOCATED, OVERHEAD, UNKNOWN} == {NO_REVENUE, NO_COST}


def _remarks(month: Month) -> Iterator[str]:
    row = _month_row(month)
    if not month.counted:
        yield "no day has final cost, events and revenue, so there is no margin."
        return
    if month.awaited:
        amount = "an unknown amount" if (usd := row["awaited_cost_usd"]) is None else f"about {dollars(usd)}"
        vendors = ", ".join(sorted({each.last.vendor for each in month.awaited}))
        yield f"The margin is too high by {amount}, which is awaited from {vendors} and is in no merchant's cost."
    days = len(Window.month_of(month.as_of_date))
    if len(month.counted) < days and (unspread := month.total("unspread_revenue_usd")):
        yield (
            f"{dollars(unspread)} of revenue has no service period and counts whole against "
            f"{len(month.counted)} of {days} days' cost, so the margin may be too high."
        )
    if count := month.count(LOSES):
        yield f"{counted(count, 'merchant')} {'loses' if count == 1 else 'lose'} money."
    if count := month.count(NO_REVENUE):
        cost = dollars(month.total("underlying_cost_usd", NO_REVENUE))
        yield f"The margin bears {cost} for {counted(count, 'merchant')} with no known revenue."
    if count := month.count(PARTLY_INVOICED):
        yield f"Invoices cover only some of the days for {counted(count, 'merchant')}, so revenue may be too low."
    if unallocated := row["unallocated_cost_usd"]:
        yield f"{dollars(unallocated)} of the cost of serving has no merchant."
    if unowned := month.total("revenue_usd", UNALLOCATED):
        yield f"{dollars(unowned)} of revenue has no merchant."
    if estimated := row["estimated_underlying_usd"]:
        yield f"{dollars(estimated)} of the cost of serving is an estimate."
    if left_out := row["uncounted_cost_usd"]:
        yield f"Days that are not final are left out on both sides, with {dollars(left_out)} of cost so far."
