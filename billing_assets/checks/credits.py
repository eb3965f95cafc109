"""Are any promotional credits about to end, or have they just ended?"""

from billing_assets.analysis.credits.alerts import due_alerts, has_just_ended, headline, warning_due
from billing_assets.analysis.forecast.mart import latest_rows
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX
from billing_assets.warehouse.tables.forecast import CREDIT_BALANCES

# Today is not built until something is loaded for it or the days before.
_RECENT_DAYS = 3


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    rows = latest_rows(warehouse, CREDIT_BALANCES, Window.ending(project.today, _RECENT_DAYS))
    floor = project.settings.alerts.min_daily_usd
    ending = [row for row in rows if has_just_ended(row, floor) or warning_due(row, rows)]
    if not ending:
        return CheckResult(True, "No credits are known to end within 60 days" if rows else "No credits are in use")
    raised = {row["alert_key"]: row["raised_at"].date() for row in warehouse.read_whole(ALERT_OUTBOX)}
    return CheckResult(
        passed=False,
        summary="; ".join(map(headline, ending)),
        failing_days=[ending[0]["as_of_date"]],
        alerts=list(due_alerts(rows, raised, floor)),
    )


CHECK = Check("credits", CREDIT_BALANCES.name, __doc__, _evaluate)
