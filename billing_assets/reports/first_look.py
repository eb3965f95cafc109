"""What `billing demo` prints: the last 30 days, and what was flagged."""

from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.costs import COST_COLUMNS, cost_by
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX


def summarize(reader: Reader, project: Project) -> Report:
    window = Window.ending(project.today, 30) & project.history
    costs = cost_by(reader, project, window, ["vendor", "app"])
    by_vendor = [*costs.regrouped(["vendor"]).rows, *({"vendor": "Total"} | row for row in costs.regrouped([]).rows)]
    # Alerts dated ahead were raised under a wrong clock, and are not the newest.
    alerts = reader.query(
        f"select title from {reader.table(ALERT_OUTBOX)} order by raised_at > @now, raised_at desc, alert_key limit 10",
        now=project.clock(),
    )
    sections = [
        Section("by_vendor", f"Cost by vendor, {window}", (Column("vendor", "Vendor"), *COST_COLUMNS), by_vendor),
        costs.section("by_app", "By app", Column("app", "App")),
        Section("alerts", "Alerts", (Column("title", "Would have gone to Slack"),), alerts, "None."),
    ]
    return Report(window, sections, [*costs.notes, *not_included(reader, project, window, costs.days)])
