"""Recorded incidents that a replay loses or reopens only because days have gone missing, or are unfinished again."""

from collections.abc import Sequence

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.lineage import trace
from billing_assets.analysis.anomalies.baseline import BASELINE_DAYS
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS, Series
from billing_assets.core.days import DAY, Window


def left_standing(
    recorded: Sequence[Incident], found: Sequence[Incident], all_series: Sequence[Series]
) -> list[tuple[Incident, Incident | None]]:
    """Each that stays as it was recorded, with the finding that must give way to it, if there is one."""
    by_name = {series.subject: series for series in all_series}
    lineage = trace(recorded, found)
    pairs: list[tuple[Incident, Incident | None]] = [(old, None) for old in lineage.gone]
    pairs += [(old, new) for new in found if (old := lineage.continues.get(new.key))]
    return [
        (old, new)
        for old, new in pairs
        if old.baseline and (series := by_name.get(f"{old.vendor}:{old.env}"))
        if (_hides_recovery(series, old, new) if new else _hides_incident(series, old))
    ]


def _hides_incident(series: Series, incident: Incident) -> bool:
    """A rise shows on an unfinished day too, but a drop and a baseline need whole ones."""
    first = incident.first_day
    shows = series.usage.__contains__ if incident.is_rise else series.is_whole
    before = Window(max(series.comparable_from(first), first - BASELINE_DAYS * DAY), first)
    lacks_baseline = sum(map(series.is_whole, before)) < min(len(before), MIN_HISTORY_DAYS)
    return lacks_baseline or not (shows(first) and shows(incident.last_day))


def _hides_recovery(series: Series, old: Incident, new: Incident) -> bool:
    if not old.closed_on or new.closed_on or new.last_day > old.last_day:
        return False
    return not all(map(series.is_whole, Window.inclusive(old.days.end, old.closed_on)))
