"""Growth or waste? Setting a change in cost beside the change in the units of a metric that covers it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from statistics import median

from billing_assets.alerts.incidents.incident import About
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.config.attribution import UnitMetric, matches_any
from billing_assets.core.days import DAY
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.schema import Table

_UNIT_COSTS = Table("billing_marts.daily_unit_costs", "Built by dbt, and small enough to read whole.", {})
_FLAT = Decimal("1.15")
_SAME_UNIT_COST = Decimal("1.2")
_COVERED = Decimal("0.7")
_EVENTS_MAY_LAG = 2 * DAY
_DAYS_JUDGED = 7

MetricDays = Mapping[date, Row]


@dataclass(frozen=True)
class Demand:
    units: str
    """What is counted, in the plural."""
    cost_ratio: Decimal
    ratio: Decimal | None
    """Units over their usual number. None if it is not known."""

    @property
    def explains(self) -> bool:
        """Whether units moved as cost did, and far enough that each costs about what it did."""
        if self.ratio is None or (self.ratio - 1) * (self.cost_ratio - 1) < (self.cost_ratio - 1) ** 2 / 2:
            return False
        return self.cost_ratio < 1 or self.cost_ratio <= _SAME_UNIT_COST * self.ratio

    def sentence(self, name: str) -> str:
        cost = f"{name} is {_moved(self.cost_ratio)}"
        if self.ratio is None:
            return f"{cost}. Whether {self.units} are too is not known: their events are late or missing."
        if self.explains:
            return f"{cost}, and so are {self.units} ({_moved(self.ratio)})."
        if 1 / _FLAT <= self.ratio <= _FLAT:
            return f"{cost} while {self.units} are flat."
        is_same_way = (self.ratio > 1) == (self.cost_ratio > 1)
        return f"{cost} while {self.units} are {'only ' * is_same_way}{_moved(self.ratio)}."


def read_metrics(reader: Reader, project: Project) -> list[tuple[UnitMetric, MetricDays]]:
    days: dict[str, dict[date, Row]] = defaultdict(dict)
    for row in reader.read_whole(_UNIT_COSTS) if project.settings.unit_metrics else ():
        days[row["metric"]][row["usage_date"]] = row
    return [(metric, days[metric.name]) for metric in project.settings.unit_metrics if metric.name in days]


def demand_behind(episode: Episode, about: About, metrics: Sequence[tuple[UnitMetric, MetricDays]]) -> Demand | None:
    """By the narrowest metric that covers the cost. None if there is none, or if the cost is new."""
    latest = episode.latest
    covering = [(metric, days) for metric, days in metrics if _covers(metric, days, episode, about)]
    if not covering or latest.expected <= 0:
        return None
    metric, days = min(covering, key=lambda each: _cost(each[1], latest.day))
    units = _units_of(metric)
    on_day = {
        each.day: _demand_on(each, units, days, episode)
        for each in episode.anomalous[-_DAYS_JUDGED:]
        if each.expected > 0 and each.day <= latest.day
    }
    known = {day: each for day, each in on_day.items() if each.ratio is not None}
    now = on_day.get(latest.day, Demand(units, latest.actual / latest.expected, None))
    peak = max(on_day.values(), key=lambda each: abs(each.cost_ratio - 1), default=now)
    # Its last day may be a tail, and several days may arrive at once. The largest change tells what it was.
    if known and (episode.closed_on or (peak.cost_ratio > _FLAT * now.cost_ratio and not peak.explains)):
        return peak
    # Events that are only a little behind the bill leave their last verdict standing, unless cost has grown since.
    if known and latest.day - max(known) <= _EVENTS_MAY_LAG:
        last_known = known[max(known)]
        return last_known if now.cost_ratio <= _FLAT * last_known.cost_ratio else now
    return now


def _covers(metric: UnitMetric, days: MetricDays, episode: Episode, about: About) -> bool:
    filters = metric.cost.columns()
    if any(name in filters and not matches_any(value, filters[name]) for name, value in about):
        return False
    if set(metric.cost.column_names()) <= dict(about).keys():
        return True
    # Of a filter on labels, projects and the like, only the metric's own cost tells whether it holds the change.
    day = episode.latest.day
    usual = median(_cost(days, each) for each in usual_days(episode, day))
    return episode.sign * (_cost(days, day) - usual) >= _COVERED * abs(episode.latest.excess)


def usual_days(episode: Episode, day: date) -> list[date]:
    """The three days of the same weekday before it began. Drift was under way for weeks before it was found."""
    before = episode.days.start - (15 if episode.kind == "drift" else 1) * DAY
    last = before - (before.weekday() - day.weekday()) % 7 * DAY
    return [last - weeks * 7 * DAY for weeks in (2, 1, 0)]


def _demand_on(found: AnomalousDay, units: str, days: MetricDays, episode: Episode) -> Demand:
    unknown = Demand(units, found.actual / found.expected, None)
    earlier = [days[day] for day in usual_days(episode, found.day) if day in days]
    usual = median([Decimal(row["units"]) for row in earlier if row["events_status"] == "final"] or [ZERO])
    row = days.get(found.day)
    if not usual or not row or row["units"] is None:
        return unknown
    demand = Demand(units, unknown.cost_ratio, row["units"] / usual)
    # Events that are still arriving are a lower bound: they can explain a rise, and show nothing else.
    return demand if row["events_status"] == "final" or (episode.sign > 0 and demand.explains) else unknown


def _cost(days: MetricDays, day: date) -> Decimal:
    return days.get(day, {}).get("underlying_cost_usd") or ZERO


def _units_of(metric: UnitMetric) -> str:
    if metric.per != "event":
        return f"active {metric.per.removesuffix('_id')}s"
    if named := re.search(r"per[_.-](.+)", metric.name):
        noun = re.sub(r"[_.-]", " ", named[1])
        return re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(ch|sh|ss|x)$", r"\1e", noun)).removesuffix("s") + "s"
    return f"{', '.join(metric.events)} events".strip()


def _moved(ratio: Decimal) -> str:
    if ratio >= 2:
        return f"up {f'{ratio:.1f}'.removesuffix('.0')}×"
    return f"{'up' if ratio >= 1 else 'down'} {abs(ratio - 1):.0%}"
