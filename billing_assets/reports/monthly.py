"""`billing report monthly`."""

from collections.abc import Sequence
from dataclasses import replace

from billing_assets.analysis.late_tax import late_tax, with_status
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.costs import cost_by, group_column
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report
from billing_assets.reports.slices import title
from billing_assets.reports.values import check_dimensions
from billing_assets.warehouse.interface import Reader

DEFAULT_DAYS = 62

_MONTH = Column("month", "Month")


def build(
    reader: Reader, project: Project, window: Window, measure: Counting | None = None, by: Sequence[str] | None = None
) -> Report:
    window = window.from_the_first() & project.history  # half of a month would pass for a cheap one
    if by is not None:
        check_dimensions(project, by)
    own = [group_column(name) for name in project.settings.own_dimensions]
    groups = ["app", "vendor", *(each.key for each in own)] if by is None else by
    costs = cost_by(reader, project, window, ["month", *groups], measure=measure)
    if by is None:
        sections = [
            costs.section("by_app", "Cost by month and app", _MONTH, Column("app", "App")),
            costs.section("by_vendor", "By vendor", _MONTH, Column("vendor", "Vendor")),
            *(costs.section(f"by_{each.key}", f"By {each.label.lower()}", _MONTH, each) for each in own),
        ]
    else:
        sections = [costs.section("costs", title(["month", *by], {}), _MONTH, *map(group_column, by))]
    sections.append(costs.section("by_month", "In all", _MONTH))
    awaited = late_tax(reader, project, window)
    sections = [replace(each, rows=with_status(each.rows, awaited)) for each in sections]
    notes = [each.note for each in awaited]
    if window.start.day != 1:
        notes.append(f"{window.start:%Y-%m} counts from start_date, {window.start}.")
    if window.end.day != 1:
        notes.append(f"{window.last:%Y-%m} counts through {window.last}.")
    return Report(window, sections, [*notes, *costs.notes, *not_included(reader, project, window, costs.days)])
