"""An incident as the detector holds it: its frozen baseline and its days."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from math import inf
from typing import Literal, Protocol

from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.series import Part
from billing_assets.analysis.seasonality import is_year_end, month_before
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

Kind = Literal["rise", "drift", "drop"]

DROP_SETTLES_AFTER_DAYS = 7
_LEAST_LEAP, _MOST_LEAP, _LEAP_DAYS = 1.25, 2.0, 14
# A step seldom starts at midnight, so its second and third days must clear more.
_EARLY_LEAPS = {1: 10.0, 2: _MOST_LEAP}


class Accepted(Protocol):
    """An incident as it stood when someone accepted it."""

    @property
    def days(self) -> Window: ...
    @property
    def service(self) -> str | None: ...
    @property
    def app(self) -> str | None: ...


@dataclass(frozen=True)
class AnomalousDay:
    day: date
    expected: Decimal
    actual: Decimal
    z_score: Decimal | None = None
    is_unfinished: bool = False

    @property
    def excess(self) -> Decimal:
        return self.actual - self.expected


@dataclass
class Episode:
    kind: Kind
    baseline: Baseline
    anomalous: list[AnomalousDay] = field(default_factory=list)
    closed_on: date | None = None
    is_accepted: bool = False
    service: str | None = None
    app: str | None = None
    """At most one of the two is set, and then the baseline and the amounts are its own. Neither: the whole series."""

    @property
    def days(self) -> Window:
        return Window.inclusive(self.anomalous[0].day, self.anomalous[-1].day)

    @property
    def part(self) -> Part:
        return Part(self.service, self.app)

    @property
    def sign(self) -> int:
        return -1 if self.kind == "drop" else 1

    @property
    def excess(self) -> Decimal:
        return sum((each.excess for each in self.anomalous), ZERO)

    @property
    def latest(self) -> AnomalousDay:
        """The day to report: the last finished one, unless a later, unfinished one has a larger excess."""
        whole = [each for each in self.anomalous if not each.is_unfinished][-1:]
        later = [each for each in self.anomalous if not whole or each.day > whole[0].day]
        return max(whole + later, key=lambda each: each.excess)

    @property
    def daily_excess(self) -> Decimal:
        """The mean excess of the episode's last seven finished days."""
        return mean_excess(self._last_week(date.min))

    @property
    def pace(self) -> list[AnomalousDay]:
        """The days that show what it now adds: the last seven finished ones since it last leapt, or else its latest."""
        return self._last_week(self.worsened_on or date.min)

    def _last_week(self, since: date) -> list[AnomalousDay]:
        return [each for each in self.anomalous if each.day >= since and not each.is_unfinished][-7:] or [self.latest]

    @property
    def is_new_normal(self) -> bool:
        """Whether its level becomes the baseline: someone accepted it, or it is a drop that has lasted."""
        ordinary = (each for each in self.anomalous if not is_year_end(each.day))
        return self.is_accepted or (self.kind == "drop" and len(list(ordinary)) >= DROP_SETTLES_AFTER_DAYS)

    @property
    def leaps(self) -> list[date]:
        """The days on which a rise grew by enough to say so, since its frozen baseline tells no new step from the old.

        A leap clears the last fortnight's highest day by the series' noise, also net of the parts that have episodes
        of their own. In the first week it must do so against each day's expected cost too, or the Monday after a
        weekend's rise would be one. Within a week of the last leap, cost must have doubled since.
        """
        if self.sign < 0:
            return []
        noise = max(self.baseline.spreads) / (max(self.baseline.means) or inf)
        factor = min(max(1 + noise, _LEAST_LEAP), _MOST_LEAP)
        days = [each.day for each in self.anomalous]
        costs = [float(each.actual) for each in self.anomalous]
        net = [float(each.excess) + self.baseline.expected(each.day) for each in self.anomalous]
        ratios = [cost / (float(each.expected) or 1) for cost, each in zip(costs, self.anomalous, strict=True)]

        def clears(values: list[float], n: int) -> bool:
            least = _EARLY_LEAPS.get(n, factor)
            return all(values[n] > least * values[earlier] for earlier in _compared_with(days, n))

        found: list[int] = []
        for n in range(1, len(days)):
            is_told = found and days[n] - days[found[-1]] < 7 * DAY and costs[n] <= _MOST_LEAP * costs[found[-1]]
            if not is_told and clears(costs, n) and clears(net, n) and (n >= 7 or clears(ratios, n)):
                found.append(n)
        return [days[n] for n in found]

    @property
    def worsened_on(self) -> date | None:
        return max(self.leaps, default=None)

    def excess_on(self, day: date) -> float:
        position = bisect_left(self.anomalous, day, key=lambda each: each.day)
        return sum(float(each.excess) for each in self.anomalous[position : position + 1] if each.day == day)

    def is_open_on(self, day: date) -> bool:
        """Whether it was open when that day began."""
        return self.days.start < day <= (self.closed_on or date.max)

    def has_settled_by(self, day: date) -> bool:
        return self.is_new_normal and (self.closed_on or date.max) <= day

    def as_before(self, day: date) -> "Episode":
        """The episode as it stood before `day` was judged, for a replay to start from."""
        if self.closed_on and self.closed_on < day:
            return self
        earlier = [each for each in self.anomalous if each.day < day]
        return replace(self, anomalous=earlier, closed_on=None, is_accepted=False)


def mean_excess(days: Sequence[AnomalousDay]) -> Decimal:
    return sum((each.excess for each in days), ZERO) / len(days)


def _compared_with(days: Sequence[date], position: int) -> Iterator[int]:
    """The fortnight before, in which the year's end takes no room, and the days of last month's monthly job."""
    earlier, counted = position, 0
    while earlier > 0 and counted < _LEAP_DAYS:
        earlier -= 1
        counted += not is_year_end(days[earlier])
        yield earlier
    then = month_before(days[position])
    yield from range(bisect_left(days, then - 2 * DAY), bisect_left(days, then + 3 * DAY))
