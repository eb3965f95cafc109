"""Judging a series day by day. A verdict rests only on earlier days and earlier verdicts.

So a replay can start on any day, given the episodes before it, and ends as a replay of all history would.
The whole, each service and each app are judged alike. This module gives each cause one episode, at one level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from math import inf

from billing_assets.analysis.anomalies.doubt import Held
from billing_assets.analysis.anomalies.episode import Accepted, Episode
from billing_assets.analysis.anomalies.level import Change, Level
from billing_assets.analysis.anomalies.series import WHOLE, Floor, Part, Series
from billing_assets.analysis.anomalies.siblings import is_moved_work, may_be_moved_work, moved_alone, plain_baseline
from billing_assets.core.days import DAY, Window

_LEAST_EXPLAINED, _MOST_EXPLAINED = 0.7, 1.6
_TIE = 1.1
_DAYS_TO_RISE = 3
_DAYS_TO_ABSORB = 14
"""After so many days, another level's step is in a part's own baseline."""


def detect(
    series: Series,
    window: Window,
    floor: Floor,
    earlier: Sequence[Episode] = (),
    accepted: Sequence[Accepted] = (),
    held: Sequence[Held] = (),
) -> list[Episode]:
    """Continue the `earlier` episodes through the window, and add those that begin in it, of every level.

    The `held` ones keep their recorded verdicts on the days that can no longer be judged.
    """
    episodes = [each.as_before(window.start) for each in earlier if each.days.start < window.start]
    episodes.sort(key=_order)
    replay = _Replay(series, floor, episodes, accepted, held)
    for day in window:
        replay.judge(day)
    return episodes


def _order(episode: Episode) -> tuple[date, bool, str, str]:
    return episode.days.start, episode.part == WHOLE, episode.service or "", episode.app or ""


class _Replay:
    def __init__(
        self,
        series: Series,
        floor: Floor,
        episodes: list[Episode],
        accepted: Sequence[Accepted],
        held: Sequence[Held],
    ) -> None:
        self.series, self.floor, self.episodes, self.accepted = series, floor, episodes, accepted
        self.held = held
        self.levels: dict[Part, Level] = {}

    def judge(self, day: date) -> None:
        # Parts first, since the whole is judged net of them.
        for episode in sorted(self._open, key=lambda each: each.part == WHOLE):
            episode.is_accepted = any(
                each.days.end <= day and each.days & episode.days
                for each in self.accepted
                if Part(each.service, each.app) == episode.part
            )
            self._follow(episode, day)
        for held in self.held:
            if held.opens_on == day and not self._is_taken(held, day):
                self._begin(replace(held.episode, anomalous=[], closed_on=None, is_accepted=False), day)
        while day in self.series.usage and (change := next(self._causes(day), None)):
            self._begin(Episode(change.kind, change.baseline, service=change.part.service, app=change.part.app), day)

    def _is_taken(self, held: Held, day: date) -> bool:
        """Whether the replay has an episode for its cost without help, or is about to open one."""
        part = held.episode.part
        if any(each.part == part for each in self._open):
            return True
        return day not in held.lost and any(each.part == part or each.part.overlaps(part) for each in self._causes(day))

    def _begin(self, episode: Episode, day: date) -> None:
        if not self._recall(episode, day):
            self._level(episode.part).add(episode, day)
        self.episodes.append(episode)
        self.episodes.sort(key=_order)
        self._leave_to_parts(day)

    def _follow(self, episode: Episode, day: date) -> None:
        if episode.is_new_normal or not self._recall(episode, day):
            self._level(episode.part).follow(episode, day)
        if episode.days.last < day and any(each.closes_on == day for each in self._held_as(episode)):
            episode.closed_on = day

    def _recall(self, episode: Episode, day: date) -> bool:
        """Add the day as it was recorded, if it is lost."""
        lost = [each.lost[day] for each in self._held_as(episode) if day in each.lost]
        episode.anomalous += lost
        return bool(lost)

    def _held_as(self, episode: Episode) -> list[Held]:
        return [each for each in self.held if (each.episode.part, each.episode.sign) == (episode.part, episode.sign)]

    def _leave_to_parts(self, day: date) -> None:
        """An open episode of the whole took in the day before a part's began, and must not count that part's too."""
        for episode in self._open:
            if episode.part == WHOLE and episode.days.start < day == episode.days.last:
                episode.anomalous.pop()
                self._follow(episode, day)

    def _causes(self, day: date) -> Iterator[Change]:
        """Changes that no episode stands for yet, the widest first, each at the level that explains it."""
        busy = {each.part for each in self._open}
        whole = self._level(WHOLE)
        if WHOLE not in busy and (change := whole.change_on(day)):
            yield self._narrowed(change, busy)
        rises = (self._level(part).change_on(day, self._explained(part, day)) for part in self._raised(day, busy))
        for change in sorted(filter(None, rises), key=lambda each: -each.excess):
            if is_moved_work(self.series, change.part, self._level(change.part).since_onset(change), change.excess):
                continue
            if moved_alone(self.series, change.part, change.run, change.excess, change.expected):
                if len(change.run) == 1 and may_be_moved_work(self.series, change.part, day, change.excess):
                    continue
                found = self._narrowed(change, busy)
                # A new service that the total hides is a notice.
                if self._level(found.part).history.baseline(change.run[0]):
                    yield found
            elif WHOLE not in busy and (wider := whole.sharing(change)):
                yield wider

    def _raised(self, day: date, busy: set[Part]) -> Iterator[Part]:
        """A cheap screen, since most parts are small or steady: those above one of their last days by the floor."""
        if not self.series.parts:
            return
        least = self.floor.for_parts(self.series, day)
        days = [each for each in Window.ending(day, _DAYS_TO_ABSORB) if each in self.series.usage]
        for part in self.series.parts:
            usage = self.series.usage_of(part)
            if (
                self.series.shows(part, day)
                and (amount := float(usage.get(day, 0))) > least
                and amount - float(min(usage.get(each, 0) for each in days)) > least
                # An only service, or an only app, is the whole.
                and any(usage.get(each, 0) != self.series.usage.get(each, 0) for each in days)
                and part not in busy
            ):
                yield part

    def _narrowed(self, change: Change, busy: set[Part]) -> Change:
        """The change of the smallest service or app that accounts for this one. A service wins a tie with an app."""
        found = [
            own
            for part in self.series.parts
            if part.overlaps(change.part) and part not in busy and (own := self._share(part, change))
        ]
        if change.part != WHOLE:
            found.append(change)
        return min(found, key=lambda each: each.expected * (_TIE if each.part.app else 1), default=change)

    def _share(self, part: Part, change: Change) -> Change | None:
        first, day, usage = change.run[0], change.day, self.series.usage_of(part)
        least = _LEAST_EXPLAINED * abs(change.excess)
        if not self.series.shows(part, day) or (change.excess > 0 and usage.get(day, 0) < least):
            return None
        level = self._level(part)
        if change.kind == "drift":
            baseline = (own := level.drift(day)) and own.baseline
        else:
            baseline = level.history.baseline(first) or plain_baseline(self.series, level.amounts, first)
        if not baseline:
            return None
        own = Change(part, change.kind, baseline, change.run, level.amounts[day] - baseline.expected(day))
        if (own.excess - self._explained(part, day)) * (1 if change.excess > 0 else -1) < least:
            return None
        # On an unfinished day the rest looks lower than it is.
        if self.series.is_whole(day) and (
            own.excess / change.excess > _MOST_EXPLAINED or is_moved_work(self.series, part, own.run, own.excess)
        ):
            return None
        return own if moved_alone(self.series, part, own.run, own.excess, own.expected) else None

    def _explained(self, part: Part, day: date) -> float:
        """How far the episodes that may share cost with this part have risen since its baseline's days."""
        days, total = Window.ending(day, _DAYS_TO_ABSORB), 0.0
        for each in self.episodes:
            lasts = each.sign > 0 and (not each.closed_on or each.is_new_normal) and each.days & days
            if lasts and each.part.overlaps(part) and (each.part != WHOLE or each.days.start in days):
                risen = float(max(last.excess for last in each.anomalous[-7:])) - min(map(each.excess_on, days))
                total += min(risen, self._had_risen(part, each, day)) if each.part == WHOLE else risen
        return total

    def _had_risen(self, part: Part, episode: Episode, day: date) -> float:
        """How far a part rose in the earlier days of the whole's episode. In the first ones it may still be rising."""
        lately = Window.ending(day - _DAYS_TO_RISE * DAY, _DAYS_TO_ABSORB)
        if episode.days.start > lately.last - DAY:
            return inf
        usage = self.series.usage_of(part)
        costs = [float(usage.get(each, 0)) for each in lately if each in self.series.usage]
        return max(costs) - min(costs) if costs else inf

    @property
    def _open(self) -> list[Episode]:
        return [each for each in self.episodes if not each.closed_on]

    def _level(self, part: Part) -> Level:
        if part not in self.levels:
            self.levels[part] = Level(self.series, part, self.floor, self.episodes)
        return self.levels[part]
