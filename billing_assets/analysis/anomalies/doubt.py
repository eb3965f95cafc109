"""Whether a replay lost an incident to unknown days, or to a correction."""

from collections.abc import Sequence
from statistics import median

from billing_assets.alerts.incidents.doubt import in_doubt
from billing_assets.alerts.incidents.incident import Incident
from billing_assets.analysis.anomalies.baseline import BASELINE_DAYS, Baseline
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS, Part, Series
from billing_assets.core.days import DAY, Window

_LEAST_LEFT = 0.5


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
