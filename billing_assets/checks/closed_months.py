"""Has any closed month changed since it was last compared with its statement?"""

from collections import defaultdict
from datetime import date
from functools import cache

from billing_assets.analysis.close.alerts import alert_for
from billing_assets.analysis.close.journal import Entry, compare, read_entries, read_statement, rows_to_store
from billing_assets.analysis.invoices import days_of, invoiced_days
from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.sample_close import close_sample_month
from billing_assets.core.cost_model import BY_APP_SERVICE
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.pipeline.closing import stale_before, with_builds
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.marks import read_marks
from billing_assets.warehouse.tables.schema import Table


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    if project.settings.demo:
        close_sample_month(project, warehouse)
    closed = read_entries(warehouse)
    plan = cache(lambda: read_plan(warehouse, project))
    alerts, waiting = [], []
    failing: list[date] = []
    rows: dict[Table, list[Row]] = defaultdict(list)
    for last in _to_compare(warehouse, project, [entries[-1] for entries in closed.values()], window):
        # The settings tell a change's cause only once the marts are built from them.
        if stale_before(plan(), last.basis.until):
            waiting.append(last.month)
            continue
        statement = read_statement(warehouse, closed[last.month])
        basis, changes = compare(warehouse, project, statement)
        basis = with_builds(basis, plan().recorded[Track.COSTS])
        if not changes and basis == last.basis:
            continue
        if alert := alert_for(statement, changes, project.settings.close, project.today):
            alerts.append(alert)
            failing += days_of(last.month) & project.history
        entry = Entry(last.month, last.sequence + 1, project.clock(), basis, is_alerted=bool(alert))
        for table, found in rows_to_store(entry, changes).items():
            rows[table] += found
    summary = f"Closed, with no new change to tell of: {', '.join(closed)}" if closed else "No month is closed"
    if waiting:
        summary = f"Not compared until their days are built: {', '.join(waiting)}"
    return CheckResult(not alerts, "\n".join(each.title for each in alerts) or summary, failing, alerts, rows=rows)


def _to_compare(reader: Reader, project: Project, latest: list[Entry], window: Window) -> list[Entry]:
    """The months that a build may have changed. Finding them costs nothing on BigQuery."""
    is_from_start = window.start <= project.history.start  # as when `start_date` has moved past a closed month
    if reader.dialect.engine == "duckdb":
        # Comparing is free too, so any day that could be on the invoice is reason enough.
        return [each for each in latest if is_from_start or window.start < invoiced_days(days_of(each.month)).end]
    touched = [each for each in latest if is_from_start or window.start < each.basis.until]
    marks = read_marks(reader)[Track.COSTS] if touched else {}
    return [each for each in touched if with_builds(each.basis, marks) != each.basis]


CHECK = Check("closed_months", BY_APP_SERVICE.name, __doc__, _evaluate)
