"""`billing report monthly`."""

from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.costs import cost_by, group_column
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report
from billing_assets.warehouse.interface import Reader

DEFAULT_DAYS = 62

_MONTH = Column("month", "Month")


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None) -> Report:
    # A month always starts on its first day: half of one would pass for a cheap one.
    window = Window(window.start.replace(day=1), window.end) & project.history
    own = [group_column(name) for name in project.settings.own_dimensions]
    costs = cost_by(reader, project, window, ["month", "app", "vendor", *(each.key for each in own)], measure=measure)
    sections = [
        costs.section("by_app", "Cost by month and app", _MONTH, Column("app", "App")),
        costs.section("by_vendor", "By vendor", _MONTH, Column("vendor", "Vendor")),
        *(costs.section(f"by_{each.key}", f"By {each.label.lower()}", _MONTH, each) for each in own),
        costs.section("by_month", "In all", _MONTH),
    ]
    notes = []
    if window.start.day != 1:
        notes.append(f"{window.start:%Y-%m} counts from start_date, {window.start}.")
    if window.end.day != 1:
        notes.append(f"{window.last:%Y-%m} counts through {window.last}.")
    return Report(window, sections, [*notes, *costs.notes, *not_included(reader, project, window, costs.days)])
