"""Finding the queries whose daily cost has risen, as incidents."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.analysis.query_costs.factors import Change, at_latest_pace, name_query, typical
from billing_assets.analysis.query_costs.silences import LONG_SILENCE, silences
from billing_assets.analysis.query_costs.usage import History, Shape, Use
from billing_assets.analysis.seasonality import is_weekend, month_before
from billing_assets.analysis.shares import added
from billing_assets.connector.delivery import to_json
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO, dollars, stored
from billing_assets.vendors.bigquery_jobs.rollup import OWN_QUERIES

DETECTOR = "query"
LOOK_BACK_DAYS = 31

_LEAST_HISTORY_DAYS = 3
_RISE = Decimal("1.5")


@dataclass
class _Rise:
    """An open incident's baseline. It is frozen, so that a rise which lasts never becomes its own baseline."""

    usual: Use
    limit_usd: Decimal
    excess: dict[date, Decimal] = field(default_factory=dict)

    def dump(self) -> str:
        usual = asdict(self.usual) | {"runs_by_hour": sorted(self.usual.runs_by_hour.items())}
        return to_json({"usual": usual, "limit_usd": self.limit_usd, "excess": sorted(self.excess.items())})

    @classmethod
    def load(cls, text: str, before: date) -> "_Rise":
        saved = json.loads(text)
        use = saved["usual"]
        excess = {date.fromisoformat(day): Decimal(usd) for day, usd in saved["excess"] if day < str(before)}
        usual = Use(Decimal(use["cost_usd"]), use["runs"], use["bytes_billed"], dict(use["runs_by_hour"]))
        return cls(usual, Decimal(saved["limit_usd"]), excess)


def find_rises(history: History, recorded: Sequence[Incident], since: date, least_usd: Decimal) -> list[Incident]:
    """Every incident that lasts until `since`. The history must reach `LOOK_BACK_DAYS` further back."""
    known: dict[str, list[Incident]] = defaultdict(list)
    for incident in recorded:
        if incident.detector == DETECTOR:
            known[incident.subject].append(incident)
    found = []
    for query_id in sorted({*history.shapes, *known} - {OWN_QUERIES}):
        shape = history.shapes.get(query_id, Shape(query_id))
        found += _Watch(history, shape, least_usd).follow(known[query_id], since)
    return [incident for incident in found if incident.lasts_until(since) or incident not in recorded]


@dataclass(frozen=True)
class _Watch:
    history: History
    shape: Shape
    least_usd: Decimal

    def follow(self, recorded: Sequence[Incident], since: date) -> list[Incident]:
        """Days that have become unknown correct nothing, and keep their recorded verdicts."""
        past = [each for each in recorded if each.is_accepted or not each.lasts_until(since)]
        ongoing = next((each for each in recorded if each not in past and each.first_day < since), None)
        current, rise = None, None
        if ongoing and ongoing.baseline:
            rise = _Rise.load(ongoing.baseline, since)
            current = _summed(replace(ongoing, closed_on=None), rise)
        start = current.last_day + DAY if current else since
        accepted = [each.days for each in past if each.is_accepted]
        judged = _by_day(each for each in recorded if each not in past)
        for day in sorted({*self.history.days, *judged, date.max}):  # a silence may outlast every day with jobs
            if current and (unseen := self._out_of_sight(current, day)):
                past.append(unseen)
                current, rise = None, None
            if day < start or any(day in days for days in accepted):
                continue
            old, frozen = judged.get(day, (None, None))
            if old and frozen and self._is_lost(frozen, day):
                rise = rise or replace(frozen, excess={})
                rise.excess[day] = frozen.excess[day]
                current = _summed(replace(old, closed_on=None), rise)
                continue
            rise = rise or self._opening(day, past, frozen)
            stays_closed = old and day == old.closed_on and not self.history.is_whole(day)
            if rise and self.shape.on(day).cost_usd > rise.limit_usd:
                current = self._extended(rise, day)
            elif current and rise and (stays_closed or self._shows_recovery(rise, day)):
                past.append(replace(current, closed_on=day))
                current, rise = None, None
        return [*past, current] if current else past

    def _is_known(self, day: date) -> bool:
        """On a partial day, a query that did not run may belong to the source that is absent."""
        return day in self.shape.days or (day in self.history.days and day not in self.history.partial)

    def _is_lost(self, frozen: _Rise, day: date) -> bool:
        if day not in frozen.excess or (day in self.history.days and day not in self.history.partial):
            return False
        return self.shape.on(day).cost_usd < frozen.usual.cost_usd + frozen.excess[day]

    def _opening(self, day: date, past: Sequence[Incident], frozen: _Rise | None) -> _Rise | None:
        """`frozen` is the baseline that the day was last judged by, for when too few days are left to give one."""
        cost = self.shape.on(day).cost_usd
        if cost < self.least_usd:
            return None
        earlier = list(filter(self._is_known, Window(day - LOOK_BACK_DAYS * DAY, day)))
        if len(earlier) < _LEAST_HISTORY_DAYS:
            return replace(frozen, excess={}) if frozen and cost > frozen.limit_usd else None
        accepted = [each for each in past if each.is_accepted and each.first_day < day]
        new_normal = max((each.first_day for each in accepted), default=date.min)
        passed = [each.days for each in past if not each.is_accepted]
        ordinary = [each for each in earlier if each >= new_normal and not any(each in days for days in passed)]
        normal = ordinary or earlier
        usual = typical(map(self.shape.on, normal))
        high = _high({each: use.cost_usd for each, use in self.shape.days.items()}, normal)
        if not ordinary:
            high = max([high, *(each.actual_usd for each in accepted if each.first_day == new_normal)])
        if cost <= self._limit(max(high, self._last_time(day, past))):
            return None
        return _Rise(usual, self._limit(high)) if usual.runs or self._adds_cost(day, normal) else None

    def _adds_cost(self, day: date, normal: Sequence[date]) -> bool:
        """An edited query has a new shape. It is news only if its owner now spends more on its tables.

        Queries that share only some tables can be many, so they are set against the same hours a week ago.
        """
        relatives, hour = self.history.relatives(self.shape), self.history.last_hour_of(day) + 1
        same = added(
            {when: use.cost_usd for when, use in each.days.items()}
            for each in relatives
            if each.table_ids == self.shape.table_ids
        )
        in_a_week = sum(each.on(day).cost_usd - each.on(day - 7 * DAY).cost_through(hour) for each in relatives)
        return min(same[day] - _high(same, normal), in_a_week) >= max(self.least_usd, self.shape.on(day).cost_usd / 2)

    def _last_time(self, day: date, past: Sequence[Incident]) -> Decimal:
        """The higher cost of a week and a month ago, outside long incidents, so a periodic job alerts only once."""
        days = (day - 7 * DAY, month_before(day))
        lasting = [each.days for each in past if len(each.days) > 2]
        return max(ZERO if any(each in old for old in lasting) else self.shape.on(each).cost_usd for each in days)

    def _limit(self, high: Decimal) -> Decimal:
        return max(high * _RISE, high + self.least_usd)

    def _shows_recovery(self, rise: _Rise, day: date) -> bool:
        """Whether a cheap day can end a rise. An unfinished one cannot, nor a weekend unless the rise had one."""
        was_high_on_weekends = any(map(is_weekend, rise.excess))
        # The project's jobs may have stopped arriving part-way through the day before a silence.
        is_seen = not any(day in each.reaching_back(1) for each in self._silences(max(rise.excess)))
        return self.history.is_whole(day) and is_seen and (not is_weekend(day) or was_high_on_weekends)

    def _silences(self, high_on: date) -> list[Window]:
        """Of the project in which the shape ran on that day, from then on."""
        job_days = self.history.job_days.get(self.shape.projects.get(high_on, ""), ())
        return silences({high_on, *(day for day in job_days if day > high_on)})

    def _out_of_sight(self, incident: Incident, as_of: date) -> Incident | None:
        """A long silence ends it, or it would remind for ever. That is no saving."""
        for silence in self._silences(incident.last_day):
            overlong = Window.inclusive(silence.start + LONG_SILENCE - DAY, min(silence.last, as_of))
            if day := self.history.first_read(overlong):
                why = f"Its project showed no job for a week from {silence.start}, so it is no longer followed."
                lines = (*(line for line in incident.lines if line != why), why)
                return replace(incident, closed_on=day, monthly_impact_usd=None, lines=lines)
        return None

    def _extended(self, rise: _Rise, day: date) -> Incident:
        shape, history, usual = self.shape, self.history, rise.usual
        rise.excess[day] = shape.on(day).cost_usd - usual.cost_usd
        now = at_latest_pace(shape.on(day), usual, history.last_hour_of(day), is_unfinished=day == history.days[-1])
        change = Change(usual, now)
        recurs = change.is_on_a_schedule or len(rise.excess) > 1
        kind = change.factors[0]
        name = name_query(shape, shape.owners[day])
        incident = Incident(
            detector=DETECTOR,
            subject=shape.query_id,
            kind=f"{kind}_query" if kind == "new" else f"query_{kind}",
            vendor="gcp",
            first_day=min(rise.excess),
            last_day=day,
            expected_usd=usual.cost_usd,
            actual_usd=stored(now.cost_usd),
            excess_usd=ZERO,
            monthly_impact_usd=stored(change.monthly_usd) if recurs else None,
            title=f"{'New BigQuery' if kind == 'new' else 'BigQuery'} query {name}: {change.describe(recurs=recurs)}",
            lines=(
                f"It cost {dollars(shape.on(day).cost_usd)} on {day}, against a usual {dollars(usual.cost_usd)} a day."
                + " The runs and the monthly figure are estimated from its latest pace." * (now != shape.on(day)),
                *([f"SQL: {shape.summary}"] if shape.summary else []),
                "This is at list price, and is part of Google Cloud's BigQuery line, not on top of it.",
            ),
        )
        return _summed(incident, rise)


def _by_day(incidents: Iterable[Incident]) -> dict[date, tuple[Incident, _Rise]]:
    """Each with its baseline, on every day through that of its closing."""
    frozen = [(each, _Rise.load(each.baseline, date.max)) for each in incidents if each.baseline]
    return {
        day: (each, rise)
        for each, rise in frozen
        for day in Window.inclusive(each.first_day, each.closed_on or each.last_day)
    }


def _summed(incident: Incident, rise: _Rise) -> Incident:
    excess = sum(rise.excess.values(), ZERO)
    days, amounts = zip(*sorted(rise.excess.items()), strict=True)
    # The first day may hold only a part of the rise, so the second is never worse.
    doubled = (days[n] for n in range(2, len(days)) if amounts[n] >= 2 * max(amounts[:n]))
    incident = replace(incident, first_day=days[0], last_day=days[-1], excess_usd=excess)
    return replace(incident, worsened_on=max(doubled, default=None), baseline=rise.dump())


def _high(costs: Mapping[date, Decimal], days: Iterable[date]) -> Decimal:
    """The upper quartile of these days' costs, which allows for busy weekdays but not for a spike."""
    ranked = sorted(costs.get(day, ZERO) for day in days)
    return ranked[len(ranked) * 3 // 4]
