"""Scoring detectors on real demand: incidents on the untouched days, and changes planted on each day in turn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import islice

from benchmarks.scoring.demand import Daily, total_of
from benchmarks.scoring.rivals import Detector
from benchmarks.scoring.series import Case
from billing_assets.alerts.incidents.incident import Acceptance
from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.notices import find_notices
from billing_assets.analysis.anomalies.reading import company_floor
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, MIN_HISTORY_DAYS, WHOLE, Series
from billing_assets.core.days import DAY, Window

TRIPLED, STEP, MOVED = "Tripled service caught", "1.5× step caught", "Moved work reported"
ACCEPTED_AFTER_DAYS = 14

_DAYS_TO_CATCH = 3
_LEAST_SHARE, _MOST_SHARE, _SHARE_DAYS = 0.02, 0.1, 14


@dataclass(frozen=True)
class Planted:
    change: str
    days: Window
    """From its first day, those on which an incident must open."""
    series: Series
    """As far back as a daily run reads."""
    service: str | None = None

    def concerns(self, service: str | None) -> bool:
        return not service or self.service in (None, service)


@dataclass(frozen=True)
class DemandScore:
    days: int
    incidents: int
    opened: dict[str, list[bool]]
    """By kind of change, whether each opened an incident."""
    new_services: int = 0
    """Of the incidents."""

    @property
    def rate(self) -> float:
        return 1000 * self.incidents / self.days

    def share(self, change: str) -> float:
        return sum(self.opened[change]) / len(self.opened[change])

    @property
    def missed(self) -> int:
        return self.opened[TRIPLED].count(False) + self.opened[STEP].count(False)


class Region:
    """One vendor at a dollar an hour, which is all that its company spends."""

    def __init__(self, types: dict[str, Daily]) -> None:
        self.series = _series(types)
        self.days = Window.spanning(self.series.usage)
        self.judged = list(self.days)[MIN_HISTORY_DAYS:]
        self.floor = company_floor([self.series], self.days, Decimal(1))

    def planted(self, every: int = 1) -> Iterator[Planted]:
        for day in self.judged[: 1 - _DAYS_TO_CATCH : every]:
            days = Window(day, day + _DAYS_TO_CATCH * DAY)
            seen, lately = list(days.reaching_back(LOOK_BACK_DAYS)), list(Window.ending(day - DAY, _SHARE_DAYS))
            types = {name: {d: hours[d] for d in seen if d in hours} for name, hours in self.series.services.items()}
            sizes = {name: sum(float(hours.get(each, 0)) for each in lately) for name, hours in types.items()}
            yield Planted(STEP, days, _series({name: _scaled(hours, day, "1.5") for name, hours in types.items()}))
            largest = max(sizes, key=sizes.__getitem__)
            for name, hours in types.items():
                if _LEAST_SHARE <= sizes[name] / sum(sizes.values()) <= _MOST_SHARE:
                    tripled = _scaled(hours, day, "3")
                    yield Planted(TRIPLED, days, _series(types | {name: tripled}), name)
                    left = {d: cost - tripled.get(d, 0) + hours.get(d, 0) for d, cost in types[largest].items()}
                    yield Planted(MOVED, days, _series(types | {name: tripled, largest: left}), name)

    def score_ours(self, planted: Sequence[Planted], *, is_attended: bool = False) -> DemandScore:
        """Unattended, a rise that lasts stays open. Each "Worse" on it counts as an incident."""
        accepted: list[Acceptance] = []
        episodes = detect(self.series, self.days, self.floor)
        while is_attended and (due := [e for e in episodes if e.sign > 0 and len(e.days) > ACCEPTED_AFTER_DAYS]):
            days = Window(due[0].days.start, due[0].days.start + ACCEPTED_AFTER_DAYS * DAY)
            accepted.append(Acceptance("", days, due[0].service, due[0].app))
            episodes = detect(self.series, self.days, self.floor, accepted=accepted)

        def opens(each: Planted) -> bool:
            found = detect(each.series, each.days, self.floor, episodes, accepted)
            rises = (e for e in found if e.sign > 0 and each.concerns(e.service))
            return any(day in each.days for e in rises for day in (e.days.start, *e.leaps))

        notices = find_notices(self.series, self.days, self.floor, episodes)
        incidents = len(episodes) + sum(len(each.leaps) for each in episodes) + len(notices)
        score = self._score(incidents, planted, [opens(each) for each in planted])
        return replace(score, new_services=len(notices))

    def score_rival(self, detector: Detector, planted: Sequence[Planted], history_days: int) -> DemandScore:
        """It judges the total and each service, with our floors. What it opens on one day counts once."""
        untouched = {day for days in detector(self._cases(Planted("", self.days, self.series), 0)) for day in days}
        cases = [self._cases(each, history_days) for each in planted]
        found = iter(detector([case for some in cases for case in some]))
        opened = [
            any(day in each.days for days in list(islice(found, len(some))) for day in days)
            for each, some in zip(planted, cases, strict=True)
        ]
        return self._score(len(untouched), planted, opened)

    def _cases(self, planted: Planted, history_days: int) -> list[Case]:
        series, cases = planted.series, []
        days = [day for day in planted.days.reaching_back(history_days) if day in series.usage]
        for part in (WHOLE, *series.parts):
            if planted.concerns(part.service) and any(day in series.usage_of(part) for day in planted.days):
                usage = {day: float(series.usage_of(part).get(day, 0)) for day in days}
                floors = {d: self.floor.for_parts(series, d) if part.service else self.floor.on(d) for d in days}
                cases.append(Case(part.service or "total", usage, floors=floors))
        return cases

    def _score(self, incidents: int, planted: Sequence[Planted], opened: Sequence[bool]) -> DemandScore:
        by_change = defaultdict(list)
        for each, is_opened in zip(planted, opened, strict=True):
            by_change[each.change].append(is_opened)
        return DemandScore(len(self.judged), incidents, by_change)


def _series(types: dict[str, Daily]) -> Series:
    return Series("vendor", "env", total_of(types), services=types)


def _scaled(hours: Daily, start: date, factor: str) -> Daily:
    return {day: amount * Decimal(factor) if day >= start else amount for day, amount in hours.items()}
