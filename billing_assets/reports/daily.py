"""`billing report daily`."""

from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.costs import COST_COLUMNS, cost_by
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader

_DAY = Column("usage_date", "Day")
_VENDOR = Column("vendor", "Vendor")


def build(reader: Reader, project: Project, window: Window) -> Report:
    costs = cost_by(reader, project, window, ["usage_date", "vendor"])
    sections = [
        Section("daily", "Cost by day and vendor", (_DAY, _VENDOR, *COST_COLUMNS), costs.rows, in_table=False),
        Section("by_day", "Cost by day", (_DAY, *COST_COLUMNS), costs.regrouped(["usage_date"]).rows),
        Section("by_vendor", f"By vendor, {window}", (_VENDOR, *COST_COLUMNS), costs.regrouped(["vendor"]).rows),
        Section("total", f"In all, {window}", COST_COLUMNS, costs.regrouped([]).rows),
    ]
    return Report(window, sections, [*costs.notes, *not_included(reader, project, window, costs.days)])
