"""Recorded incidents as the detector holds them, for a replay to go on from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import cast

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode, Kind
from billing_assets.analysis.anomalies.wording import DETECTOR
from billing_assets.core.days import Window
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.alerts import COST_ANOMALIES


def recorded_days(reader: Reader, incidents: Sequence[Incident], end: date) -> dict[str, list[AnomalousDay]]:
    """By id, each one's days before `end`."""
    days: dict[str, list[AnomalousDay]] = defaultdict(list)
    if incidents:
        window = Window(min(each.first_day for each in incidents), end)
        for row in reader.query(
            "select incident_id, usage_date, expected_usd, actual_usd, z_score, is_unfinished "
            f"from {reader.table(COST_ANOMALIES)} where {within('usage_date', window)} order by usage_date"
        ):
            days[row.pop("incident_id")].append(AnomalousDay(*row.values()))
    return days


def recorded_episodes(
    reader: Reader, stored: Sequence[Incident], window: Window
) -> dict[tuple[str, str], list[Episode]]:
    """By vendor and env, those that last into the window."""
    incidents = [each for each in stored if each.detector == DETECTOR and each.lasts_until(window.start)]
    days = recorded_days(reader, incidents, window.end)
    episodes = defaultdict(list)
    for each in incidents:
        if each.baseline and each.env and days[each.id]:
            baseline = Baseline.from_json(each.baseline)
            episode = Episode(cast(Kind, each.kind), baseline, days[each.id], each.closed_on, each.is_accepted)
            episodes[each.vendor, each.env].append(replace(episode, service=each.service, app=each.app))
    return episodes
