"""A week's cost beside that of the week before, compared as `billing explain` compares them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from billing_assets.analysis.change.comparable import days_lost
from billing_assets.analysis.change.drivers import add_up, from_allowances
from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.project import Project
from billing_assets.reports.comparison import compare
from billing_assets.reports.costs import cost_by, with_costs
from billing_assets.reports.measures import leading
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader, Row

_MOST_MOVERS = 10

_CHANGE = (
    Column("before_usd", "Before", "money", blank="unknown", description="On the days finished in both weeks."),
    Column("after_usd", "After", "money", blank="unknown"),
    Column("change_usd", "Change", "change", blank="unknown"),
    Column("change_share", "Change, as a share", "share", nullable=True),
    Column(
        "allowance_change_usd",
        "Of which allowances",
        "change",
        is_spare=True,
        description="What comes from free tiers and discounts covering another share of the usage.",
    ),
    Column("basis", "Basis", nullable=True, description="billed, or has estimates."),
)
WEEK_COLUMNS = with_costs(
    after=(
        Column("incomplete_vendors", "Lacks data from", in_table=False),
        Column("doubled_vendors", "May count twice", in_table=False),
        Column("feeless_vendors", "Plan fees unknown for", in_table=False),
        Column("unfinished_vendors", "Still arriving from", in_table=False),
    )
)
CHANGE_COLUMNS = (
    *_CHANGE,
    Column("left_out", "Not compared in full", description="Vendors with days or fees left out of both weeks."),
    Column("whole_before_usd", "All of the week before", "money", blank="unknown", in_table=False),
    Column("measure", "Measure", in_table=False, description="What these amounts, and the movers', count."),
)
_MOVER = (Column("vendor", "Vendor"), Column("service", "Service", nullable=True), Column("charge_category", "Charge"))
MOVER_COLUMNS = (*_MOVER, *_CHANGE)


def build(reader: Reader, project: Project, week: Window, measure: Counting | None = None) -> Report:
    before, counted = Window.ending(week.start - DAY, len(week)), leading(measure)
    found = compare(reader, project, week, before, measure=counted)
    days, excluded, drivers, can_compare = found.days, found.excluded, found.drivers, found.can_compare
    own_days = [day for day in days if day.usage_date in week]
    costs = cost_by(reader, project, week, ["vendor"], days=own_days, measure=measure)
    unsettled = {
        "incomplete_vendors": _vendors(day for day in own_days if _lacks_data(day)),
        "feeless_vendors": _vendors(day for day in own_days if day.lacks_fees and not _lacks_data(day)),
        "doubled_vendors": _vendors(day for day in own_days if day.also_in),
        "unfinished_vendors": _vendors(day for day in own_days if not (day.is_complete or day.has_gap)),
    }
    total = [row | unsettled for row in costs.regrouped([]).rows]

    left_out = ", ".join(sorted({each.where["vendor"] for each in excluded}))
    about = {"left_out": left_out, "whole_before_usd": found.figures()["before_usd"], "measure": counted.value}
    change = [_change(drivers) | about] if can_compare else []

    nothing = "No source has finished the same days of both weeks."
    sections = [
        Section("week", f"Cost, {week}", WEEK_COLUMNS, total, measure=measure),
        Section("change", f"Against {before}, in {counted} cost", CHANGE_COLUMNS, change, nothing),
        Section("movers", "Top movers", MOVER_COLUMNS, _movers(drivers), "None." if can_compare else nothing),
    ]
    notes = [*costs.notes, *describe_gaps(day for day in days if day.usage_date in before)]
    if days_lost(excluded):
        notes.append("A day that a source has not finished is left out of both weeks, so it never reads as a saving.")
    notes += [each.note for each in excluded if each.note]
    return Report(week, sections, [*notes, *not_included(reader, project, week, own_days)])


def _lacks_data(day: SourceDay) -> bool:
    return day._replace(fees="reported", also_in=None).has_gap


def _vendors(days: Iterable[SourceDay]) -> str:
    return ", ".join(sorted({day.vendor for day in days}))


def _change(drivers: Sequence[Row]) -> Row:
    row = add_up(drivers) | {"allowance_change_usd": sum(map(from_allowances, drivers), ZERO)}
    share = row["change_usd"] / row["before_usd"] if row["before_usd"] > 0 else None
    return row | {"change_share": share, "basis": "has estimates" if row["is_estimated"] else "billed"}


def _movers(drivers: Iterable[Row]) -> list[Row]:
    """By service, so that cost which only moved between SKUs, envs or apps is no mover."""
    keys = [column.key for column in _MOVER]
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in drivers:
        groups[tuple(row[key] for key in keys)].append(row)
    movers: list[Row] = [dict(zip(keys, group, strict=True)) | _change(rows) for group, rows in groups.items()]
    movers.sort(key=lambda row: -abs(row["change_usd"]))
    return [row for row in movers[:_MOST_MOVERS] if abs(row["change_usd"]) >= HALF_A_CENT]
