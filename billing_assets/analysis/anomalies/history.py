"""The past of one level of a series: which of its days are ordinary, and the baseline that they give."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

from billing_assets.analysis.anomalies.baseline import BASELINE_DAYS, Baseline, fit, fit_young, last_shift, rebased
from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.anomalies.habits import weekly_habit, without_year_end_dip
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS, WHOLE, Part, Series
from billing_assets.core.days import DAY, Window

_FEWEST_WHOLE_DAYS, _FEWEST_YOUNG_DAYS = 10, 7
_LONGEST_SPIKE_DAYS = 2

Fitted = tuple[Baseline | None, dict[date, float]]
"""A baseline, and the days that it was fitted to: none if it is only a stand-in."""


class History:
    """`episodes` are those of every level, and grow as the replay goes on. The whole is net of its parts' episodes."""

    def __init__(self, series: Series, part: Part, episodes: Sequence[Episode]) -> None:
        self.series, self.part, self.episodes = series, part, episodes
        self._fitted: dict[date, Fitted] = {}

    @cached_property
    def amounts(self) -> dict[date, float]:
        return self.series.daily(self.part)

    @property
    def contained(self) -> list[Episode]:
        """The episodes whose cost is all in this level."""
        return [each for each in self.episodes if self.part in (WHOLE, each.part)]

    def has(self, day: date) -> bool:
        return day in self.amounts and self.series.shows(self.part, day)

    def is_whole(self, day: date) -> bool:
        return self.series.is_whole(day) and self.series.shows(self.part, day)

    def in_parts(self, day: date) -> float:
        return sum(self._excess_on(each, day) for each in self.contained if each.part != self.part)

    def left_parts(self, day: date) -> float:
        """How far the parts' open rises have shrunk in a week. That work may only have moved to other parts."""
        rises = (each for each in self.contained if each.part != self.part and each.sign > 0 and not each.closed_on)
        return sum(max(self._excess_on(each, day - 7 * DAY) - self._excess_on(each, day), 0.0) for each in rises)

    def run(self, days: Window) -> list[date]:
        """Those of the days that were delivered since the last restart or episode, and so can share a baseline."""
        closed = [each.closed_on for each in self.contained if each.closed_on]
        start = max([days.start, self._comparable_from(days.last), *closed])
        return [each for each in Window(start, days.end) if self.has(each)]

    def fitted(self, day: date) -> Fitted:
        """It rests only on what was known that morning, so that it is the same whenever it is asked for."""
        if day not in self._fitted:
            self._fitted[day] = self._fit(day)
        return self._fitted[day]

    def baseline(self, day: date) -> Baseline | None:
        return self.fitted(day)[0]

    def _fit(self, day: date) -> Fitted:
        start = max(day - BASELINE_DAYS * DAY, self._comparable_from(day))
        recent = [each for each in self.contained if each.days.end > start and each.days.start < day]
        others = () if self.part == WHOLE else self._overlapping
        beside = [each for each in others if each.sign > 0 and each.days & Window(start, day)]
        if habit := weekly_habit([*beside, *recent], day):
            # Left out as incidents, these days would never teach the baseline its new week.
            start = max(start, habit[0].days.start)
            recent = [each for each in recent if each.days.end > start and each not in habit]
        settled = max((each for each in recent if each.has_settled_by(day)), key=lambda e: e.days.end, default=None)
        days = Window(max(start, settled.days.start, settled.days.end - 7 * DAY) if settled else start, day)
        unsettled = [each for each in recent if not each.has_settled_by(day)]
        own = [each for each in unsettled if each.part == self.part and each.days & days]
        normal = self._normal(days, unsettled, habit)
        if self.part != WHOLE and normal and not any(normal.values()):
            return None, {}  # It is not there yet. Its first days are a notice.
        shift = date.min if self.part == WHOLE else last_shift(normal)
        normal = without_year_end_dip({each: amount for each, amount in normal.items() if each >= shift})
        delivered = sum(map(self.has, days & Window(shift, day)))
        if delivered >= MIN_HISTORY_DAYS and len(normal) >= _FEWEST_WHOLE_DAYS:
            rises = [[e.excess for e in each.anomalous if e.day < day] for each in own if each.kind == "rise"]
            return fit(normal, [float(max(each)) for each in rises if len(each) <= _LONGEST_SPIKE_DAYS]), normal
        if settled and normal:
            if settled.part == self.part:
                return rebased(settled.baseline, normal), {}
            if len(before := self._normal(Window(start, settled.days.end), recent, habit)) >= _FEWEST_YOUNG_DAYS:
                return rebased(fit(before), normal), {}
        # After a long incident or outage few ordinary days are left, and what was frozen still holds.
        if own and not settled and own[-1].days.start >= max(self._comparable_from(day), shift):
            return own[-1].baseline, {}
        return (fit_young(normal) if len(normal) >= _FEWEST_YOUNG_DAYS else None), {}

    def _normal(self, days: Window, episodes: Sequence[Episode], habit: Sequence[Episode]) -> dict[date, float]:
        left_out = [each for each in episodes if each.part == self.part]
        in_parts = [each for each in episodes if each.part != self.part]
        if self.part != WHOLE:
            passed = (each for each in self._overlapping if each.closed_on and each.closed_on <= days.end)
            left_out += [each for each in passed if not each.is_new_normal and each not in habit]
        odd = {each.day for episode in left_out for each in episode.anomalous}
        normal = {day: self.amounts[day] for day in days if day not in odd and self.is_whole(day)}
        for episode in in_parts:
            normal = {day: amount - self._excess_on(episode, day) for day, amount in normal.items()}
        return normal

    def _excess_on(self, episode: Episode, day: date) -> float:
        """An app's episode that cannot be followed is taken to go on, or the whole would report it a second time."""
        if self.series.shows(episode.part, day) or not episode.is_open_on(day):
            return episode.excess_on(day)
        return next(float(each.excess) for each in reversed(episode.anomalous) if each.day <= day)

    def _comparable_from(self, day: date) -> date:
        """A rule that moves a part's cost during its episode leaves the rise unexplained at the other levels."""
        moves = [
            edge
            for edge, parts in self.series.moved.items()
            if edge <= day
            if self.part in parts or any(each.part in parts and each.is_open_on(edge) for each in self._overlapping)
        ]
        return max([self.series.comparable_from(day), *moves])

    @property
    def _overlapping(self) -> list[Episode]:
        return [each for each in self.episodes if each.part.overlaps(self.part)]
