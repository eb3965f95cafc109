"""Has a BigQuery query become dearer, or has a dear one appeared?"""

from dataclasses import replace
from datetime import date
from functools import cache

from billing_assets.alerts.incidents.record import found_by, read_incidents, record_incidents
from billing_assets.analysis.query_costs.loaded_days import final_days
from billing_assets.analysis.query_costs.owners import with_owners
from billing_assets.analysis.query_costs.rises import DETECTOR, LOOK_BACK_DAYS, find_rises
from billing_assets.analysis.query_costs.usage import read_history
from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.incident_results import fails, incident_result
from billing_assets.core.days import Window
from billing_assets.core.tracks import QUERY_COST, Track
from billing_assets.project import Project
from billing_assets.vendors.bigquery_jobs import BigQueryJobs
from billing_assets.warehouse.interface import Warehouse


def _days_read(project: Project, window: Window) -> Window:
    return Window.inclusive(window.start, project.today).reaching_back(LOOK_BACK_DAYS) & project.history


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    """Few table reads, since it runs every hour. Later days are judged too: an incident runs on into them."""
    sources = [source for source in project.sources if isinstance(source, BigQueryJobs)]
    least_usd = min(source.alert_min_usd_per_day for source in sources)
    days = _days_read(project, window)
    stored = read_incidents(warehouse)
    recorded, history = found_by(DETECTOR, stored), read_history(warehouse, days, least_usd)
    final = cache(lambda: set(final_days(warehouse, project, days)))

    def first_read(among: Window) -> date | None:
        past = among & Window(days.start, project.today)
        return next((day for day in past if all(each.is_retired(day) for each in sources) or day in final()), None)

    # With several sources, one's jobs would make a day look whole without the other's.
    history = replace(history, first_read=first_read, partial={*days} - final() if len(sources) > 1 else ())
    found = find_rises(history, recorded, window.start, least_usd)
    found = with_owners(warehouse, project, found, recorded, history.shapes)
    mutes, keys = project.settings.alerts.mutes, {each.key for each in found}
    stored = record_incidents(
        warehouse, stored, found, detector=DETECTOR, since=window.start, now=project.clock(), mutes=mutes
    )
    failing = [each for each in found_by(DETECTOR, stored) if each.key in keys and fails(each, window)]
    failing_days = (day for each in failing for day in each.days)
    return incident_result(failing, failing_days, "No query costs much more than usual.")


CHECK = Check("query_costs", QUERY_COST, __doc__, _evaluate, Track.QUERIES, days_read=_days_read)
