"""Is any vendor and env, service or app costing more, or less, than its own recent weeks would suggest?"""

from collections.abc import Sequence

from billing_assets.alerts.incidents.about import rules_hash
from billing_assets.alerts.incidents.accepting import inherited
from billing_assets.alerts.incidents.judged_rules import JudgedRules
from billing_assets.alerts.incidents.record import (
    read_acceptances,
    read_incidents,
    record_acceptances,
    record_incidents,
)
from billing_assets.analysis.anomalies.findings import Finding, Replay
from billing_assets.analysis.anomalies.following import replay_start
from billing_assets.analysis.anomalies.reading import company_floor, read_series
from billing_assets.analysis.anomalies.recorded import recorded_episodes
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS
from billing_assets.analysis.anomalies.wording import DETECTOR
from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.incident_results import fails, incident_result
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.tables.alerts import COST_ANOMALIES


def _days_read(project: Project, window: Window) -> Window:
    return Window(window.start, project.history.end).reaching_back(LOOK_BACK_DAYS)


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    stored = read_incidents(warehouse)
    # A verdict shapes every later baseline, so the replay always runs on to today.
    judged = Window(replay_start(window.start, stored, project.settings.rules), project.history.end)
    seen = judged.reaching_back(LOOK_BACK_DAYS) & project.history
    episodes = recorded_episodes(warehouse, stored, seen)
    all_series = read_series(warehouse, project, seen, episodes)
    floor = company_floor(all_series, seen, project.settings.alerts.min_daily_usd)
    rules, last_check = rules_hash(project.settings), JudgedRules.read(warehouse)
    changed_since = last_check.changed_since(rules)
    replay = Replay(all_series, judged, floor, episodes, new_rules=bool(changed_since))

    acceptances = read_acceptances(warehouse, DETECTOR)
    while True:
        found = replay.findings(warehouse, project, acceptances, stored)
        incidents = [incident for incident, _ in found]
        due = [pair for pair in inherited(stored, incidents) if pair[1] not in acceptances]
        if not due:
            break
        # An acceptance changes the baseline of the days after it, so they are judged again.
        record_acceptances(warehouse, due, project.clock())
        acceptances += [acceptance for _, acceptance in due]

    stored = record_incidents(
        warehouse,
        stored,
        incidents,
        detector=DETECTOR,
        since=judged.start,
        now=project.clock(),
        mutes=project.settings.alerts.mutes,
        acceptances=acceptances,
        rules_changed_since=changed_since,
    )
    last_check.record(warehouse, rules, project.today)
    recorded = {each.key: each for each in stored}
    found = [(recorded[incident.key], days) for incident, days in found]
    warehouse.replace(COST_ANOMALIES, "usage_date", judged, _anomaly_rows(found, judged))
    failing = [(incident, days) for incident, days in found if fails(incident, window)]
    failing_days = (each.day for _, days in failing for each in days)
    return incident_result([incident for incident, _ in failing], failing_days, "No cost is out of band")


def _anomaly_rows(found: Sequence[Finding], window: Window) -> list[Row]:
    """One for each day and level: its usage if that is out of band, or else its first notice."""
    rows: dict[tuple[object, ...], Row] = {}
    for incident, days in found:
        level = {"vendor": incident.vendor, "env": incident.env, "service": incident.service, "app": incident.app}
        for each in days:
            row = {"usage_date": each.day, "kind": incident.kind, "incident_id": incident.id}
            figures = {"expected_usd": each.expected, "actual_usd": each.actual, "z_score": each.z_score}
            rows.setdefault((each.day, *level.values()), row | level | figures | {"is_unfinished": each.is_unfinished})
    return [row for row in rows.values() if row["usage_date"] in window]


CHECK = Check("anomalies", "billing_marts.daily_cost_by_app_env_vendor", __doc__, _evaluate, days_read=_days_read)
