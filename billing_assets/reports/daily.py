"""`billing report daily`."""

from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.apportioned import apportioned_notes
from billing_assets.reports.costs import COST_COLUMNS, cost_by
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader

_DAY = Column("usage_date", "Day")
_VENDOR = Column("vendor", "Vendor")


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None) -> Report:
    costs = cost_by(reader, project, window, ["usage_date", "vendor"], measure=measure)
    sections = [
        Section(
            "daily",
            "Cost by day and vendor",
            (_DAY, _VENDOR, *COST_COLUMNS),
            costs.rows,
            in_table=False,
            measure=measure,
        ),
        costs.section("by_day", "Cost by day", _DAY),
        costs.section("by_vendor", f"By vendor, {window}", _VENDOR),
        costs.section("total", f"In all, {window}"),
    ]
    notes = [*costs.notes, *apportioned_notes(project, window, costs.days)]
    return Report(window, sections, [*notes, *not_included(reader, project, window, costs.days)])
