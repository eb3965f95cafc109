"""Cost over time, for any slice of it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from billing_assets.core.cost_model import TAXONOMY, Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.costs import COST_COLUMNS, Costs, cost_by, group_column
from billing_assets.reports.measures import leading
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Report, Section
from billing_assets.warehouse.interface import Reader

Period = Literal["day", "month", "all"]

MOST_ROWS = 50_000
MOST_SERIES = 8

_PERIOD_KEYS: Mapping[Period, list[str]] = {"day": ["usage_date"], "month": ["month"], "all": []}
# Few enough to read period by period in one query. Of any other dimension, the largest values are found first.
_FEW_VALUES = ("vendor", *TAXONOMY)


def label(name: str) -> str:
    return group_column(name).label


def series(
    reader: Reader,
    project: Project,
    window: Window,
    period: Period,
    group_by: Sequence[str],
    filters: Mapping[str, str],
    *,
    in_full: bool = False,
    measure: Counting | None = None,
) -> Report:
    """Cost by period and any dimensions. In full, there is no limit on rows, and every gap has a row of its own."""
    keys = [*_PERIOD_KEYS[period], *group_by]
    costs = cost_by(reader, project, window, keys, filters, most_rows=None if in_full else MOST_ROWS, measure=measure)
    shown = costs.with_gaps(keys) if in_full else costs
    sections = [_section("costs", "Cost", keys, shown), _section("total", "In all", [], costs.regrouped([]))]
    notes = costs.notes
    if filters and not any(row[each.column] for row in costs.rows for each in Counting):
        # A mistyped name would otherwise read as something that is free.
        notes.append("No cost matches these filters. Their values are exact, case included.")
    return Report(window, sections, notes + not_included(reader, project, window, costs.days, **filters))


def trend(
    reader: Reader,
    project: Project,
    window: Window,
    period: Period,
    dimension: str,
    filters: Mapping[str, str],
    measure: Counting | None = None,
) -> Report:
    """Every value's total, and the largest ones period by period. In `series`, None stands for all the others."""
    when = _PERIOD_KEYS[period]
    keys = [*when, dimension]
    if dimension in (*_FEW_VALUES, *project.settings.own_dimensions):
        costs = cost_by(reader, project, window, keys, filters, measure=measure)
        totals = costs.regrouped([dimension])
        if keep := _largest(totals, dimension):
            costs = costs.keeping(keep, keys)
    else:
        totals = cost_by(reader, project, window, [dimension], filters, most_rows=MOST_ROWS, measure=measure)
        keep = _largest(totals, dimension)
        costs = cost_by(reader, project, window, keys, filters, keep=keep, days=totals.days, measure=measure)
    sections = [
        _section("groups", f"By {label(dimension).lower()}", [dimension], totals),
        _section("series", "The largest over time", keys, costs),
        _section("periods", f"By {period}", when, costs.regrouped(when)),
        _section("total", "In all", [], totals.regrouped([])),
    ]
    return Report(window, sections, totals.notes + not_included(reader, project, window, totals.days, **filters))


def _largest(totals: Costs, dimension: str) -> list[str]:
    """The values that get a series of their own. Empty when all of them do."""
    by_size = sorted(totals.rows, key=lambda row: -abs(row[leading(totals.measure).column] or 0))
    named = [row[dimension] for row in by_size if row[dimension] is not None]
    return named[: MOST_SERIES - 1] if len(named) > MOST_SERIES else []


def _section(key: str, title: str, group_by: Sequence[str], costs: Costs) -> Section:
    columns = [*map(group_column, group_by), *COST_COLUMNS]
    return Section(key, title, columns, costs.rows, "No cost matches on these days.", measure=costs.measure)
