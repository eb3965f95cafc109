"""Cost over time, for any slice of it."""

from collections.abc import Mapping
from dataclasses import replace

from billing_assets.core.cost_model import TAXONOMY, Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.costs import Costs, cost_by, group_column
from billing_assets.reports.measures import leading
from billing_assets.reports.report import Report
from billing_assets.reports.slices import MOST_ROWS, PERIOD_KEYS, Period, in_a_title, notes, section
from billing_assets.warehouse.interface import Reader

MOST_SERIES = 8
REST = "(everything else)"

# Few enough to read period by period in one query. Of any other dimension, the largest values are found first.
_FEW_VALUES = ("vendor", *TAXONOMY)


def label(name: str) -> str:
    return group_column(name).label


def trend(
    reader: Reader,
    project: Project,
    window: Window,
    period: Period,
    dimension: str,
    filters: Mapping[str, str],
    measure: Counting | None = None,
) -> Report:
    """Every value's total, and the largest ones period by period. In `series`, REST stands for all the others."""
    when = PERIOD_KEYS[period]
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
    if keep:
        costs = replace(costs, rows=[row | {dimension: row[dimension] or REST} for row in costs.rows])
    sections = [
        section("groups", f"By {in_a_title(dimension)}", [dimension], totals),
        section("series", "The largest over time", keys, costs),
        section("periods", f"By {period}", when, costs.regrouped(when)),
        section("total", "In all", [], totals.regrouped([])),
    ]
    return Report(window, sections, notes(reader, project, window, totals, filters))


def _largest(totals: Costs, dimension: str) -> list[str]:
    """The values that get a series of their own. Empty when all of them do."""
    by_size = sorted(totals.rows, key=lambda row: -abs(row[leading(totals.measure).column] or 0))
    named = [row[dimension] for row in by_size if row[dimension] is not None]
    return named[: MOST_SERIES - 1] if len(named) > MOST_SERIES else []
