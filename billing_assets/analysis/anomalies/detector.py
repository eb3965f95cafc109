"""Judging a series day by day. A verdict rests only on earlier days and earlier verdicts.

So a replay can start on any day, given the episodes before it, and ends as a replay of all history would.
"""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from billing_assets.analysis.anomalies.baseline import Z_LIMIT, Baseline, before_drift, fit, rebased
from billing_assets.analysis.anomalies.episode import Accepted, AnomalousDay, Episode, Kind
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, MIN_HISTORY_DAYS, Floor, Series
from billing_assets.analysis.seasonality import is_weekend, month_before
from billing_assets.core.days import DAY, Window

_BASELINE_DAYS = 56
_FEWEST_WHOLE_DAYS = 10
_LEAST_DROP_SHARE = 0.25
_LONGEST_SPIKE_DAYS = 2
_DAYS_TO_CONFIRM = 3
_MOST_OVERAGE_FLOORS = 5


def detect(
    series: Series, window: Window, floor: Floor, earlier: Sequence[Episode] = (), accepted: Sequence[Accepted] = ()
) -> list[Episode]:
    """Continue the `earlier` episodes through the window, and add those that begin in it."""
    episodes = [each.as_before(window.start) for each in earlier if each.days.start < window.start]
    replay = _Replay(series, floor, episodes, accepted)
    for day in window:
        replay.judge(day)
    return episodes


class _Replay:
    def __init__(self, series: Series, floor: Floor, episodes: list[Episode], accepted: Sequence[Accepted]) -> None:
        self.series, self.floor, self.episodes, self.accepted = series, floor, episodes, accepted
        self.amounts = {day: float(amount) for day, amount in series.usage.items()}

    def judge(self, day: date) -> None:
        if self.episodes and not (episode := self.episodes[-1]).closed_on:
            self._follow(episode, day)
            if not episode.closed_on:
                return
        if day in self.amounts and (opened := self._open(day)):
            self.episodes.append(opened)
            self._add(opened, day)

    def _follow(self, episode: Episode, day: date) -> None:
        episode.is_accepted = any(
            each.days.end <= day and each.days & episode.days
            for each in self.accepted
            if (each.service, each.app) == (episode.service, episode.app)
        )
        if episode.is_new_normal or day == self.series.retired_on:
            episode.closed_on = day
        elif day in self.amounts and (episode.sign > 0 or self._is_whole(day)):
            excess = episode.sign * (self.amounts[day] - episode.baseline.expected(day))
            band, usual = self._band(episode.baseline, day, episode.sign), abs(float(episode.daily_excess))
            # Easier to stay in than to enter, or a level near the edge would open and close all week.
            if excess > min(band, max(usual, band) / 2):
                self._add(episode, day)
            elif self._is_whole(day) and self._is_over(
                episode, day, is_plain=usual >= 2 * band and episode.kind != "drift"
            ):
                episode.closed_on = day

    def _is_over(self, episode: Episode, day: date, *, is_plain: bool) -> bool:
        since = Window.inclusive(episode.days.end, day) & Window.ending(day, LOOK_BACK_DAYS)
        normal = [each for each in since if self._is_whole(each)]
        # A cost that only arises on workdays has not gone away on Saturday.
        workdays = [each for each in normal if not is_weekend(each)]
        if not is_plain:
            return len(workdays) >= _DAYS_TO_CONFIRM
        return bool(workdays) or any(is_weekend(each.day) for each in episode.anomalous)

    def _open(self, day: date) -> Episode | None:
        baseline, normal = self._baseline(day)
        if not baseline:
            return None
        amount = self.amounts[day]
        excess = amount - baseline.expected(day)
        kind: Kind = "rise" if excess > 0 else "drop"
        if excess > self._band(baseline, day, 1) or (
            normal and self._is_whole(day) and -excess > self._band(baseline, day, -1)
        ):
            return None if self._comes_monthly(baseline, day, excess) else Episode(kind, baseline)
        before = before_drift(baseline, normal, day, amount) if self._is_whole(day) else None
        if before and (excess := amount - before.expected(day)) > self._band(before, day, 1):
            return None if self._comes_monthly(before, day, excess) else Episode("drift", before)
        return None

    def _baseline(self, day: date) -> tuple[Baseline | None, dict[date, float]]:
        """The baseline for a day, and the days that it was fitted to: none if it is borrowed from an incident."""
        start = max(day - _BASELINE_DAYS * DAY, self.series.comparable_from(day))
        recent = [each for each in self.episodes if each.days.end > start]
        settled = next((each for each in reversed(recent) if each.is_new_normal), None)
        if settled:
            recent = recent[recent.index(settled) + 1 :]
            start = max(start, settled.days.start, settled.days.end - 7 * DAY)
        delivered = [each for each in Window(start, day) if each in self.amounts]
        odd = {each.day for episode in recent for each in episode.anomalous}
        normal = {each: self.amounts[each] for each in delivered if each not in odd and self._is_whole(each)}
        if len(delivered) >= MIN_HISTORY_DAYS and len(normal) >= _FEWEST_WHOLE_DAYS:
            short = [each for each in recent if each.kind == "rise" and len(each.anomalous) <= _LONGEST_SPIKE_DAYS]
            return fit(normal, [float(max(each.excess for each in spike.anomalous)) for spike in short]), normal
        if settled and normal:
            return rebased(settled.baseline, normal), {}
        # After a long incident or outage few ordinary days are left, and what was frozen still holds.
        if recent and not settled and recent[-1].days.start >= self.series.comparable_from(day):
            return recent[-1].baseline, {}
        return None, {}

    def _comes_monthly(self, baseline: Baseline, day: date, excess: float) -> bool:
        """Whether the same change came and went at this point of the last two months, as a monthly job's does."""
        last = month_before(day)
        first = month_before(last)

        def shares(days: Window) -> list[float]:
            known = days & Window.ending(day, LOOK_BACK_DAYS + 1)
            return [(self.amounts[each] - baseline.expected(each)) / excess for each in known if each in self.amounts]

        came = all(max(shares(Window.ending(then + 2 * DAY, 5)), default=0) > 0.7 for then in (first, last))
        return came and all(min(shares(days), default=1) < 0.3 for days in (Window(first, last), Window(last, day)))

    def _band(self, baseline: Baseline, day: date, sign: int) -> float:
        expected = baseline.expected(day)
        least_drop = _LEAST_DROP_SHARE * expected if sign < 0 else 0.0
        overage = 0.0 if any(baseline.means) else self._ordinary_overage(day)
        return max(Z_LIMIT * baseline.spread(day), self.floor.on(day, expected), least_drop, overage)

    def _ordinary_overage(self, day: date) -> float:
        """The usage to tolerate on a plan whose usage is normally free: a little overage ends many a cycle."""
        week = Window.ending(day - DAY, 7)
        plan = sum(fee.get(each, 0) for fee in self.series.fees.values() for each in week)
        return min(float(plan), _MOST_OVERAGE_FLOORS * self.floor.least_usd)

    def _is_whole(self, day: date) -> bool:
        return day in self.amounts and day not in self.series.unfinished

    def _add(self, episode: Episode, day: date) -> None:
        expected = episode.baseline.expected(day)
        z_score = Decimal(f"{(self.amounts[day] - expected) / episode.baseline.spread(day):.2f}")
        actual = self.series.usage[day]
        episode.anomalous.append(
            AnomalousDay(day, Decimal(f"{expected:.6f}"), actual, z_score, not self._is_whole(day))
        )
