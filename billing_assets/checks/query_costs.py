"""Has a BigQuery query become dearer, or has a dear one appeared?"""

from billing_assets.alerts.incidents.record import read_incidents, record_incidents
from billing_assets.analysis.query_costs.rises import DETECTOR, LOOK_BACK_DAYS, find_rises
from billing_assets.analysis.query_costs.usage import read_history
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.days import Window
from billing_assets.core.tracks import QUERY_COST, Track
from billing_assets.project import Project
from billing_assets.vendors.bigquery_jobs import BigQueryJobs
from billing_assets.warehouse.interface import Warehouse


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    """Two table reads, since it runs every hour. Later days are judged too: an incident runs on into them."""
    least_usd = min(source.alert_min_usd_per_day for source in project.sources if isinstance(source, BigQueryJobs))
    days = Window.inclusive(window.start, project.today).reaching_back(LOOK_BACK_DAYS) & project.history
    recorded = read_incidents(warehouse)
    found = find_rises(read_history(warehouse, days, least_usd), recorded, window.start, least_usd)
    record_incidents(warehouse, recorded, found, detector=DETECTOR, since=window.start, now=project.clock())
    failing = [each for each in found if not each.is_accepted and (each.days & window or each.status == "open")]
    return CheckResult(
        passed=not failing,
        summary="; ".join(each.title for each in failing) or "No query costs much more than usual.",
        failing_days=sorted({day for each in failing for day in each.days}),
    )


CHECK = Check("query_costs", QUERY_COST, __doc__, _evaluate, Track.QUERIES)
