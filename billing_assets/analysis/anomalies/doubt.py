"""Whether a replay lost an incident to unknown days, or to a correction."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from billing_assets.alerts.incidents.doubt import in_doubt
from billing_assets.alerts.incidents.incident import Acceptance, Incident
from billing_assets.alerts.incidents.record import found_by
from billing_assets.analysis.anomalies.baseline import BASELINE_DAYS, Baseline
from billing_assets.analysis.anomalies.findings import Finding, Replay
from billing_assets.analysis.anomalies.reading import awaited_series
from billing_assets.analysis.anomalies.recorded import recorded_days, recorded_episodes
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS, Part, Series
from billing_assets.analysis.anomalies.wording import DETECTOR
from billing_assets.core.days import DAY, Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader

_LEAST_LEFT = 0.5


def with_those_left_standing(
    reader: Reader,
    project: Project,
    stored: Sequence[Incident],
    found: Sequence[Finding],
    replay: Replay,
    acceptances: Sequence[Acceptance],
    *,
    new_rules: bool,
) -> list[Finding]:
    """What the replay found, with the incidents that only unknown days would take away or reopen."""
    recorded = [each for each in found_by(DETECTOR, stored) if each.lasts_until(replay.window.start)]
    vendors = {series.vendor for series in replay.all_series}
    lost = {(each.vendor, each.env) for each in recorded if each.env and each.vendor not in vendors}
    all_series = [*replay.all_series, *awaited_series(reader, project, lost)]

    def doubted(findings: Sequence[Finding]) -> dict[Incident, Incident | None]:
        return dict(left_standing(recorded, [each for each, _ in findings], all_series, new_rules=new_rules))

    standing = doubted(found)
    if hidden := [old for old, new in standing.items() if not new]:
        # The days after one are judged again with it in place, or they would open a second.
        replay = replace(replay, held=recorded_episodes(reader, hidden, replay.window.end))
        unchanged = {(old.key, old.last_day, old.closed_on): old for old in hidden}
        found = [
            (unchanged.get((each.key, each.last_day, each.closed_on), each), days)
            for each, days in replay.findings(reader, project, acceptances)
        ]
        standing = doubted(found)
    days = recorded_days(reader, list(standing), replay.window.end)
    return [*(each for each in found if each[0] not in standing.values()), *((old, days[old.id]) for old in standing)]


def left_standing(
    recorded: Sequence[Incident], found: Sequence[Incident], all_series: Sequence[Series], *, new_rules: bool = False
) -> list[tuple[Incident, Incident | None]]:
    by_name: dict[tuple[str, str | None], Series] = {(each.vendor, each.env): each for each in all_series}

    def is_hidden(incident: Incident) -> bool:
        series = by_name.get((incident.vendor, incident.env))
        if not series:
            return False
        # A rise shows on an unfinished day too.
        shows = series.usage.__contains__ if incident.is_rise else series.is_whole
        if shows(incident.first_day) and shows(incident.last_day):
            return _lacks_only_a_baseline(series, incident)
        # New rules may have renamed its cost, which under its old name would pass for a saving.
        return not new_rules

    return in_doubt(recorded, found, is_hidden, lambda each, day: by_name[each.vendor, each.env].is_whole(day))


def _lacks_only_a_baseline(series: Series, incident: Incident) -> bool:
    """Too few whole days come before it, and beside those few, most of its excess is still there."""
    first = incident.first_day
    before = Window(max(series.comparable_from(first), first - BASELINE_DAYS * DAY), first)
    known = [day for day in before if series.is_whole(day)]
    if len(known) >= MIN_HISTORY_DAYS:
        return False
    frozen, costs = Baseline.from_json(incident.baseline or ""), series.daily(Part(incident.service, incident.app))
    shift = median([costs[day] - frozen.expected(day) for day in known] or [0.0])
    excesses = [costs[day] - frozen.expected(day) - shift for day in incident.days if day in costs]
    left = sum(excesses) / len(excesses) * (1 if incident.is_rise else -1)
    return left > _LEAST_LEFT * abs(float(incident.excess_usd)) / len(incident.days)
