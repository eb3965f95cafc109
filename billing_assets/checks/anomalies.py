"""Is any vendor and env costing more, or less, than its own recent weeks would suggest?"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import cast

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.record import read_acceptances, read_incidents, record_incidents
from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.drivers import driver_lines
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode, Kind
from billing_assets.analysis.anomalies.notices import find_notices
from billing_assets.analysis.anomalies.reading import company_floor, read_series
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS
from billing_assets.analysis.anomalies.wording import DETECTOR, episode_incident, notice_incident
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.tables.alerts import COST_ANOMALIES


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    # A verdict shapes every later baseline, so the replay always runs on to today.
    judged = Window(window.start, project.history.end)
    seen = judged.reaching_back(LOOK_BACK_DAYS) & project.history
    stored = read_incidents(warehouse)
    earlier = _earlier_episodes(warehouse, stored, seen.start, judged.start)
    acceptances = read_acceptances(warehouse, DETECTOR)
    all_series = read_series(warehouse, project, seen, also=earlier)
    floor = company_floor(all_series, seen, project.settings.alerts.min_daily_usd)

    found: list[tuple[Incident, Sequence[AnomalousDay]]] = []
    for series in all_series:
        accepted = [each.days for each in acceptances if each.subject == series.subject]
        episodes = detect(series, judged, floor, earlier.get((series.vendor, series.env), ()), accepted)
        for episode in episodes:
            if (episode.closed_on or date.max) >= judged.start:
                drivers = driver_lines(warehouse, project, series, episode)
                found.append((episode_incident(series, episode, drivers), episode.anomalous))
        found += [
            (notice_incident(series, each), [each.found]) for each in find_notices(series, judged, floor, episodes)
        ]

    rows = _anomaly_rows(found, judged)
    warehouse.replace(COST_ANOMALIES, "usage_date", judged, rows)
    incidents = [incident for incident, _ in found]
    record_incidents(warehouse, stored, incidents, detector=DETECTOR, since=judged.start, now=project.clock())
    named = [each for each in incidents if each.status == "open" or (each.days & window and not each.is_accepted)]
    return CheckResult(
        passed=not named,
        summary="; ".join(f"{each.title} ({each.days}, {each.status})" for each in named) or "No cost is out of band",
        failing_days=sorted({each.day for incident, days in found if incident in named for each in days}),
    )


def _earlier_episodes(
    reader: Reader, stored: Sequence[Incident], start: date, end: date
) -> dict[tuple[str, str], list[Episode]]:
    """Those that began before `end`, and that a baseline from `start` on can see."""
    incidents = [
        each for each in stored if each.detector == DETECTOR and each.first_day < end and each.lasts_until(start)
    ]
    days: dict[str, list[AnomalousDay]] = defaultdict(list)
    if incidents:
        for row in reader.query(
            "select incident_id, usage_date, expected_usd, actual_usd, z_score, is_unfinished "
            f"from {reader.table(COST_ANOMALIES)} "
            f"where {within('usage_date', Window(incidents[0].first_day, end))} order by usage_date"
        ):
            days[row.pop("incident_id")].append(AnomalousDay(*row.values()))
    episodes = defaultdict(list)
    for each in incidents:
        if each.baseline and each.env and days[each.id]:
            baseline = Baseline.from_json(each.baseline)
            episode = Episode(cast(Kind, each.kind), baseline, days[each.id], each.closed_on, each.is_accepted)
            episodes[each.vendor, each.env].append(episode)
    return episodes


def _anomaly_rows(found: Sequence[tuple[Incident, Sequence[AnomalousDay]]], window: Window) -> list[Row]:
    """One for each day, vendor and env: its usage if that is out of band, or else its first notice."""
    rows: dict[tuple[date, str, str | None], Row] = {}
    for incident, days in found:
        for each in days:
            row = {"usage_date": each.day, "vendor": incident.vendor, "env": incident.env, "kind": incident.kind}
            figures = {"expected_usd": each.expected, "actual_usd": each.actual, "z_score": each.z_score}
            rest = {"is_unfinished": each.is_unfinished, "incident_id": incident.id}
            rows.setdefault((each.day, incident.vendor, incident.env), row | figures | rest)
    return [row for row in rows.values() if row["usage_date"] in window]


CHECK = Check("anomalies", "billing_marts.daily_cost_by_app_env_vendor", __doc__, _evaluate)
