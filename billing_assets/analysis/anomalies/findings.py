"""Replaying the detector over every series, and putting what it finds into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from billing_assets.alerts.incidents.about import rules_hash
from billing_assets.alerts.incidents.incident import Acceptance, Incident
from billing_assets.analysis.anomalies.demand import demand_behind, read_metrics
from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.drivers import find_drivers
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.analysis.anomalies.notices import Notice, find_notices
from billing_assets.analysis.anomalies.series import Floor, Series
from billing_assets.analysis.anomalies.wording import episode_incident, notice_incident, subject_of
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader

Finding = tuple[Incident, Sequence[AnomalousDay]]


@dataclass(frozen=True)
class Replay:
    all_series: Sequence[Series]
    window: Window
    floor: Floor
    earlier: Mapping[tuple[str, str], Sequence[Episode]]
    """By vendor and env, the episodes that began before the window."""

    def findings(self, reader: Reader, project: Project, acceptances: Sequence[Acceptance]) -> list[Finding]:
        """Those that last into the window."""
        found = [(series, each) for series in self.all_series for each in self._judge(series, acceptances)]
        metrics, rules = read_metrics(reader, project) if found else [], rules_hash(project.settings)
        worded: list[Finding] = []
        for (series, each), drivers in zip(found, find_drivers(reader, project, found), strict=True):
            if isinstance(each, Episode):
                demand = demand_behind(each, drivers.about, metrics)
                worded.append((episode_incident(series, each, drivers, demand), each.anomalous))
            else:
                worded.append((notice_incident(series, each, drivers), [each.found]))
        return [(replace(incident, rules_hash=rules), days) for incident, days in worded]

    def _judge(self, series: Series, acceptances: Sequence[Acceptance]) -> list[Episode | Notice]:
        accepted = [each for each in acceptances if each.subject == subject_of(series, each.service, each.app)]
        episodes = detect(series, self.window, self.floor, self.earlier.get((series.vendor, series.env), ()), accepted)
        lasting = [each for each in episodes if (each.closed_on or date.max) >= self.window.start]
        return [*lasting, *find_notices(series, self.window, self.floor, episodes)]
