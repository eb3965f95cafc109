"""Are any promotional credits about to end, or have they just ended?"""

from billing_assets.analysis.completeness.days import feeds_of, read_first_loads
from billing_assets.analysis.credits.alerts import due_alerts, has_just_ended, headline, no_source, warning_due
from billing_assets.analysis.forecast.mart import latest_rows
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX
from billing_assets.warehouse.tables.forecast import CREDIT_BALANCES

# Today is not built until something is loaded for it or the days before.
_RECENT_DAYS = 3


def unknown_vendors(project: Project, reader: Reader) -> list[str]:
    """What to say of each grant's vendor that no source delivers."""
    loads = read_first_loads(reader)
    # Until it has delivered something, a source whose rows name their vendor may be for any.
    unheard = {source.name for source in project.sources if not source.vendor} - {load["source"] for load in loads}
    feeds = [feed for feed in feeds_of(project, loads) if not feed.source.is_typed_in and feed.source.role != "queries"]
    if any(feed.source.name in unheard for feed in feeds):
        return []
    known = {feed.vendor for feed in feeds}
    return [no_source(name, known) for name in sorted({grant.vendor for grant in project.settings.credits} - known)]


def _days_read(project: Project, window: Window) -> Window:
    return Window.ending(project.today, _RECENT_DAYS)


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    rows = latest_rows(warehouse, CREDIT_BALANCES, _days_read(project, window))
    floor = project.settings.alerts.min_daily_usd
    ending = [row for row in rows if has_just_ended(row, floor) or warning_due(row, rows)]
    unknown = unknown_vendors(project, warehouse) if any(row["status"] == "no_source" for row in rows) else []
    if not ending and not unknown:
        return CheckResult(True, "No credits are known to end within 60 days" if rows else "No credits are in use")
    raised = {row["alert_key"]: row["raised_at"].date() for row in warehouse.read_whole(ALERT_OUTBOX)}
    return CheckResult(
        passed=False,
        summary="\n".join([*map(headline, ending), *unknown]),
        failing_days=[rows[0]["as_of_date"]],
        alerts=list(due_alerts(rows, raised, floor)),
    )


CHECK = Check("credits", CREDIT_BALANCES.name, __doc__, _evaluate, days_read=_days_read)
