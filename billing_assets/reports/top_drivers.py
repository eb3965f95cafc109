"""`billing report top-drivers`."""

from billing_assets.analysis.completeness.days import TotalStatus, cost_days, describe_gaps, total_status
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader

COLUMNS = (
    Column("cost_rank", "#", "number"),
    Column("vendor", "Vendor"),
    Column("service", "Service", nullable=True),
    Column("env", "Env"),
    Column("app", "App"),
    Column("cost_usd", "Cost", "money"),
    Column("estimated_cost_usd", "Estimated", "money"),
    Column("share", "Share", "share", nullable=True),
    Column("previous_cost_usd", "30 days before", "money", blank="unknown", in_table=False),
    Column(
        "change_usd",
        "Change",
        "change",
        blank="unknown",
        description="Against the 30 days before. Null when either period lacks days.",
    ),
    Column("status", "Status", type=TotalStatus),
)
_CHANGE_NOTE = "Change is against the 30 days before, over the days that are finished in both."


def build(reader: Reader, project: Project, window: Window, limit: int = 20) -> Report:
    """The 30 days that end on the window's last."""
    period = Window.ending(window.last, 30) & project.history
    rows = reader.query(
        f"select {', '.join(column.key for column in COLUMNS[:-1])} "
        f"from {reader.table('billing_marts.top_cost_drivers_30d', Window.ending(window.last, 1))} "
        "where as_of_date = @day and cost_rank <= @most order by cost_rank",
        day=window.last,
        most=limit,
    )
    days = cost_days(reader, project, period)
    statuses = {name: total_status(day for day in days if day.vendor == name) for name in {r["vendor"] for r in rows}}
    for row in rows:
        row["status"] = statuses[row["vendor"]]
    empty = f"Nothing is built for {window.last}. Run `billing run`, or choose another day with --to."
    section = Section("drivers", f"Top cost drivers, {period}", COLUMNS, rows, empty)
    notes = [_CHANGE_NOTE, *describe_gaps(days), *not_included(reader, project, period, days)]
    return Report(period, [section], notes)
