"""Replaying the detector over every series, and putting what it finds into words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from operator import itemgetter

from billing_assets.alerts.incidents.about import rules_hash
from billing_assets.alerts.incidents.incident import Acceptance, Incident
from billing_assets.alerts.incidents.muting import unmuted_on
from billing_assets.analysis.anomalies.demand import MetricDays, demand_behind, read_metrics
from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.doubt import in_doubt
from billing_assets.analysis.anomalies.drivers import Drivers, find_drivers
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.analysis.anomalies.following import move_days, moved_to
from billing_assets.analysis.anomalies.notices import Notice, find_notices, outlasting
from billing_assets.analysis.anomalies.series import Floor, Series
from billing_assets.analysis.anomalies.wording import episode_incident, notice_incident, subject_of
from billing_assets.config.attribution import UnitMetric
from billing_assets.config.mutes import Mute
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader

Finding = tuple[Incident, Sequence[AnomalousDay]]


@dataclass(frozen=True)
class Replay:
    all_series: Sequence[Series]
    window: Window
    floor: Floor
    recorded: Mapping[tuple[str, str], Sequence[Episode]]
    """By vendor and env. The replay goes on from those that began before the window, and holds those in doubt."""
    new_rules: bool = False

    def findings(
        self, reader: Reader, project: Project, acceptances: Sequence[Acceptance], stored: Sequence[Incident]
    ) -> list[Finding]:
        found, known = self.judge(acceptances), {each.key: each for each in stored}
        found += self._outlasting(stored, project.settings.alerts.mutes)
        metrics, rules = read_metrics(reader, project) if found else [], rules_hash(project.settings)
        worded: list[Finding] = []
        for (series, each), drivers in zip(found, find_drivers(reader, project, found), strict=True):
            if isinstance(each, Episode):
                worded.append((explained(series, each, drivers, metrics, known), each.anomalous))
            else:
                worded.append((notice_incident(series, each, drivers), [each.found]))
        return [(replace(incident, rules_hash=rules), days) for incident, days in worded]

    def judge(self, acceptances: Sequence[Acceptance]) -> list[tuple[Series, Episode | Notice]]:
        """What lasts into the window."""
        episodes = {
            each.subject: self._detect(each, self.window, self.recorded.get((each.vendor, each.env), ()), acceptances)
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

    def _outlasting(self, stored: Sequence[Incident], mutes: Sequence[Mute]) -> Iterator[tuple[Series, Notice]]:
        """A notice is of one day, so a mute would silence it for good."""
        by_subject = {each.subject: each for each in self.all_series}
        for each in stored:
            series = by_subject.get(f"{each.vendor}:{each.env}")
            is_muted = each.mute_reason and each.kind in ("new_service", "new_vendor")
            if series and is_muted and (end := unmuted_on(each, mutes)) > each.last_day:
                yield from ((series, notice) for notice in outlasting(series, each, end, self.window, self.floor))

    def _detect(
        self, series: Series, window: Window, earlier: Sequence[Episode], acceptances: Sequence[Acceptance]
    ) -> list[Episode]:
        accepted = [each for each in acceptances if each.subject == subject_of(series, each.service, each.app)]
        recorded = self.recorded.get((series.vendor, series.env), ())
        held = [in_doubt(each, series, new_rules=self.new_rules) for each in recorded]
        return detect(series, window, self.floor, earlier, accepted, list(filter(None, held)))


def explained(
    series: Series,
    episode: Episode,
    drivers: Drivers,
    metrics: Sequence[tuple[UnitMetric, MetricDays]],
    known: Mapping[str, Incident],
) -> Incident:
    """A cause that unknown days hide is taken from the record, since mutes and routes match it. `known` is by key."""
    old = None if drivers.is_known else known.get(episode_incident(series, episode).key)
    if old:
        drivers = replace(drivers, about=old.about)
    new = episode_incident(series, episode, drivers, demand_behind(episode, drivers.about, metrics))
    is_unchanged = old and (old.days, old.closed_on, old.actual_usd) == (new.days, new.closed_on, new.actual_usd)
    return replace(new, lines=old.lines) if old and is_unchanged else new
