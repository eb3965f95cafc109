"""Any slice of cost. `billing costs`, the API, `cost_frame`, MCP and the dashboard all ask here."""

from collections.abc import Mapping, Sequence
from typing import Literal

from billing_assets.analysis.completeness.days import total_status
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.apportioned import apportioned_notes
from billing_assets.reports.costs import Costs, cost_by, cost_columns, group_column
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Report, Section
from billing_assets.reports.values import check_dimensions, stored_filters
from billing_assets.warehouse.interface import Reader

Period = Literal["day", "month", "all"]

MOST_ROWS = 50_000
PERIOD_KEYS: Mapping[Period, list[str]] = {"day": ["usage_date"], "month": ["month"], "all": []}


def build(
    reader: Reader,
    project: Project,
    window: Window,
    by: Sequence[str] = ("vendor",),
    filters: Mapping[str, str] | None = None,
    period: Period = "all",
    measure: Counting | None = None,
    *,
    in_full: bool = False,
) -> Report:
    """The sections `costs`, by period and by dimensions or `label:KEY`, and `total`. An unknown filter is refused.

    In full, there is no limit on rows, and every gap has a row of its own.
    """
    check_dimensions(project, by)
    filters = stored_filters(reader, project, window, filters or {})
    keys = [*PERIOD_KEYS[period], *dict.fromkeys(by)]
    costs = cost_by(reader, project, window, keys, filters, most_rows=None if in_full else MOST_ROWS, measure=measure)
    sections = [
        section("costs", title(keys, filters), keys, costs.with_gaps(keys) if in_full else costs),
        section("total", "In all", [], costs.regrouped([])),
    ]
    return Report(window, sections, notes(reader, project, window, costs, filters))


def title(group_by: Sequence[str], filters: Mapping[str, str]) -> str:
    *others, last = [in_a_title(key) for key in group_by] or [""]
    grouping = f" by {', '.join(others)} and {last}" if others else last and f" by {last}"
    where = " and ".join(f"{name} is {value}" for name, value in filters.items())
    return f"Cost{grouping}" + (where and f", where {where}")


def section(key: str, title: str, group_by: Sequence[str], costs: Costs) -> Section:
    columns = cost_columns(*map(group_column, group_by))
    return Section(key, title, columns, costs.rows, "No cost matches on these days.", measure=costs.measure)


def notes(reader: Reader, project: Project, window: Window, costs: Costs, filters: Mapping[str, str]) -> list[str]:
    """All that must be said beside a slice's total."""
    is_empty = filters and not any(row[each.column] for row in costs.rows for each in Counting)
    days = "on these days" if total_status(costs.days) == "complete" else "in what has arrived for these days"
    empty = [f"No cost matches these filters {days}."] if is_empty else []
    shares = apportioned_notes(project, window, costs.days)
    return [*costs.notes, *empty, *shares, *not_included(reader, project, window, costs.days, filters)]


def in_a_title(key: str) -> str:
    label = group_column(key).label
    return label if label.isupper() else label[0].lower() + label[1:]
