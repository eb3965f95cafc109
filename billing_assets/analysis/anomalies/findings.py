"""Replaying the detector over every series, and putting what it finds into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from operator import itemgetter

from billing_assets.alerts.incidents.about import rules_hash
from billing_assets.alerts.incidents.incident import Acceptance, Incident
from billing_assets.analysis.anomalies.demand import demand_behind, read_metrics
from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.drivers import find_drivers
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.analysis.anomalies.following import move_days, moved_to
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
    held: Mapping[tuple[str, str], Sequence[Episode]] = field(default_factory=dict)
    """Likewise those that unknown days would hide."""

    def findings(self, reader: Reader, project: Project, acceptances: Sequence[Acceptance]) -> list[Finding]:
        found = self.judge(acceptances)
        metrics, rules = read_metrics(reader, project) if found else [], rules_hash(project.settings)
        worded: list[Finding] = []
        for (series, each), drivers in zip(found, find_drivers(reader, project, found), strict=True):
            if isinstance(each, Episode):
                demand = demand_behind(each, drivers.about, metrics)
                worded.append((episode_incident(series, each, drivers, demand), each.anomalous))
            else:
                worded.append((notice_incident(series, each, drivers), [each.found]))
        return [(replace(incident, rules_hash=rules), days) for incident, days in worded]

    def judge(self, acceptances: Sequence[Acceptance]) -> list[tuple[Series, Episode | Notice]]:
        """What lasts into the window."""
        episodes = {
            each.subject: self._detect(each, self.window, self.earlier.get((each.vendor, each.env), ()), acceptances)
            for each in self.all_series
        }
        moves = [(day, series) for series in self.all_series for day in move_days(series) if day in self.window]
        for day, home in sorted(moves, key=itemgetter(0)):
            vendors = [each for each in self.all_series if each.vendor == home.vendor]
            for episode in list(episodes[home.subject]):
                if not (moved := moved_to(episode, home, day, vendors)):
                    continue
                heir, going_on = moved
                if not any(each.part == going_on.part and each.is_open_on(day) for each in episodes[heir.subject]):
                    episodes[home.subject] = [
                        each for each in episodes[home.subject] if each.part != episode.part or not each.is_open_on(day)
                    ]
                    earlier = [*episodes[heir.subject], going_on]
                    episodes[heir.subject] = self._detect(heir, Window(day, self.window.end), earlier, acceptances)
        found: list[tuple[Series, Episode | Notice]] = []
        for series in self.all_series:
            own = episodes[series.subject]
            found += [(series, each) for each in own if (each.closed_on or date.max) >= self.window.start]
            found += [(series, each) for each in find_notices(series, self.window, self.floor, own)]
        return found

    def _detect(
        self, series: Series, window: Window, earlier: Sequence[Episode], acceptances: Sequence[Acceptance]
    ) -> list[Episode]:
        accepted = [each for each in acceptances if each.subject == subject_of(series, each.service, each.app)]
        return detect(series, window, self.floor, earlier, accepted, self.held.get((series.vendor, series.env), ()))
