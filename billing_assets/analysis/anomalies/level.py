"""Judging one level of a series against its own baseline: the whole, one service or one app."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import takewhile
from statistics import fmean

from billing_assets.analysis.anomalies.baseline import BASELINE_DAYS, Z_LIMIT, Baseline, before_drift
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode, Kind
from billing_assets.analysis.anomalies.habits import comes_monthly, is_day_off
from billing_assets.analysis.anomalies.history import History
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, WHOLE, Floor, Part, Series
from billing_assets.analysis.seasonality import is_weekend, is_year_end
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

_LEAST_DROP_SHARE = 0.25
_DAYS_TO_CONFIRM = 3
_MOST_OVERAGE_FLOORS, _CYCLE_DAYS = 5, 31
# Tuned by the scorecard. A run of days needs a lower mean z-score than one day, and each day a share of that.
_RISE_DAYS, _RISE_LIMIT, _SKEW_CAUTION = 3, 2.1, 3.0
_DROP_WORKDAYS, _DROP_LIMIT = 4, 2.5
_LEAST_OF_LIMIT = 0.6
_PART_LIMIT = 4.0  # for one day of a service or app, since a series has many
_BURSTY_SPREAD = 0.5  # as a share of the expected cost


@dataclass(frozen=True)
class Change:
    """What would open an episode."""

    part: Part
    kind: Kind
    baseline: Baseline
    run: Sequence[date]
    """The days that show it, up to the judged one."""
    excess: float
    """On the judged day."""

    @property
    def day(self) -> date:
        return self.run[-1]

    @property
    def expected(self) -> float:
        return self.baseline.expected(self.day)


class Level:
    def __init__(self, series: Series, part: Part, floor: Floor, episodes: Sequence[Episode]) -> None:
        self.series, self.part, self.floor = series, part, floor
        self.history = History(series, part, episodes)
        self.amounts = self.history.amounts

    def follow(self, episode: Episode, day: date) -> None:
        """Add the day to an open episode, or close it."""
        if episode.is_new_normal or day == self.series.retired_on:
            episode.closed_on = day
        elif self.history.has(day) and (episode.sign > 0 or self.series.is_whole(day)):
            excess = episode.sign * (self.amounts[day] - self._expected(episode, day))
            band = max(Z_LIMIT * episode.baseline.spread(day), self._least(episode.baseline, day, episode.sign))
            usual = abs(float(episode.daily_excess))
            # Easier to stay in than to enter, or a level near the edge would open and close all week.
            if excess > min(band, max(usual, band) / 2):
                self.add(episode, day)
            elif self.series.is_whole(day) and self._is_over(
                episode, day, is_plain=usual >= 2 * band and episode.kind != "drift"
            ):
                episode.closed_on = day

    def add(self, episode: Episode, day: date) -> None:
        expected = self._expected(episode, day)
        z_score = Decimal(f"{(self.amounts[day] - expected) / episode.baseline.spread(day):.2f}")
        actual = self.series.usage_of(self.part).get(day, ZERO)
        episode.anomalous.append(
            AnomalousDay(day, Decimal(f"{expected:.6f}"), actual, z_score, not self.series.is_whole(day))
        )

    def change_on(self, day: date, explained: float = 0.0) -> Change | None:
        """`explained` is how much of a rise other episodes already stand for. Of a part, only a rise is sought."""
        found = self._lasting_rise(day, explained) or self._rise(day, explained)
        if self.part == WHOLE and self.series.is_whole(day):
            found = found or self._drop(day) or self._lasting_drop(day) or self.drift(day)
        return self._unless_monthly(found)

    def drift(self, day: date) -> Change | None:
        baseline, normal = self.history.fitted(day)
        before = baseline and before_drift(baseline, normal, day, self.amounts[day] - self.history.in_parts(day))
        return self._change("drift", before, [day], Z_LIMIT)

    def sharing(self, change: Change) -> Change | None:
        """A part's rise as the whole's, for when everything rose but only a steady part shows it plainly."""
        if self.history.run(Window.spanning(change.run)) != change.run:
            return None
        return self._unless_monthly(self._change("rise", self.history.baseline(change.run[0]), change.run, 0.0))

    def since_onset(self, change: Change) -> list[date]:
        """A rise's run, with the days of the week before it that were raised too."""
        before = [day for day in self.history.run(Window.ending(change.day, 7)) if day < change.run[0]]
        raised = takewhile(
            lambda day: self.amounts[day] - change.baseline.expected(day) > change.excess / 2, before[::-1]
        )
        return sorted([*raised, *change.run])

    def _rise(self, day: date, explained: float) -> Change | None:
        baseline = self.history.baseline(day)
        # A service that comes in bursts must show that this one lasts.
        if baseline and self.part != WHOLE and baseline.spread(day) > _BURSTY_SPREAD * baseline.expected(day):
            return None
        return self._change("rise", baseline, [day], Z_LIMIT if self.part == WHOLE else _PART_LIMIT, explained)

    def _lasting_rise(self, day: date, explained: float) -> Change | None:
        run = self.history.run(Window.ending(day, _RISE_DAYS))
        baseline = self.history.baseline(run[0]) if len(run) == _RISE_DAYS else None
        if not baseline:
            return None
        # The noisier a total, the more it is skewed upward, and the likelier three high days are by chance.
        skew = min(sum(baseline.spreads) / (sum(baseline.means) or 1), 1.0) if self.part == WHOLE else 0.0
        return self._change("rise", baseline, run, _RISE_LIMIT + _SKEW_CAUTION * max(skew - 0.15, 0.0), explained)

    def _drop(self, day: date) -> Change | None:
        baseline, normal = self.history.fitted(day)
        if not baseline or not normal or is_day_off(baseline, day, self.amounts[day]):
            return None
        return self._change("drop", baseline, [day], Z_LIMIT)

    def _lasting_drop(self, day: date) -> Change | None:
        """More low workdays in a row than a public holiday has."""
        run = [each for each in self.history.run(Window.ending(day, 7)) if not is_weekend(each)][-_DROP_WORKDAYS:]
        if (
            len(run) < _DROP_WORKDAYS
            or day not in run
            or any(is_year_end(e) or not self.series.is_whole(e) for e in run)
        ):
            return None
        baseline, normal = self.history.fitted(run[0])
        return self._change("drop", baseline, run, _DROP_LIMIT) if normal else None

    def _change(
        self, kind: Kind, baseline: Baseline | None, run: Sequence[date], limit: float, explained: float = 0.0
    ) -> Change | None:
        if not baseline:
            return None
        sign, z_scores = -1 if kind == "drop" else 1, []
        for day in run:
            gross = self.amounts[day] - baseline.expected(day)
            net = gross - self.history.in_parts(day)
            excess = min(sign * gross, sign * net) - explained - (self.history.left_parts(day) if sign > 0 else 0)
            z_scores.append(excess / baseline.spread(day))
            if z_scores[-1] <= _LEAST_OF_LIMIT * limit or excess <= self._least(baseline, day, sign):
                return None
        return Change(self.part, kind, baseline, run, net) if fmean(z_scores) > limit else None

    def _unless_monthly(self, change: Change | None) -> Change | None:
        return None if change and comes_monthly(self.amounts, change.baseline, change.day, change.excess) else change

    def _is_over(self, episode: Episode, day: date, *, is_plain: bool) -> bool:
        since = Window.inclusive(episode.days.end, day) & Window.ending(day, LOOK_BACK_DAYS)
        # A cost that only arises on workdays has not gone away on Saturday.
        workdays = [each for each in since if self.history.is_whole(each) and not is_weekend(each)]
        if not is_plain:
            return len(workdays) >= _DAYS_TO_CONFIRM
        return bool(workdays) or any(is_weekend(each.day) for each in episode.anomalous)

    def _expected(self, episode: Episode, day: date) -> float:
        """The frozen baseline, with what the parts' episodes add, even those accepted since it froze."""
        since = max(episode.days.start if episode.anomalous else day, day - BASELINE_DAYS * DAY)
        settled = [e for e in self.history.contained if e.has_settled_by(day) and not e.has_settled_by(since)]
        in_parts = self.history.in_parts(day) + sum(float(each.daily_excess) for each in settled)
        return episode.baseline.expected(day) + in_parts

    def _least(self, baseline: Baseline, day: date, sign: int) -> float:
        """The smallest change that matters, however sure it is."""
        expected = baseline.expected(day) + self.history.in_parts(day)
        least_drop = _LEAST_DROP_SHARE * expected if sign < 0 else 0.0
        is_free = not any(baseline.means) or self.series.was_free(Window.ending(day - DAY, _CYCLE_DAYS))
        overage = self._ordinary_overage(day) if is_free else 0.0
        least_part = 0.0 if self.part == WHOLE else self.floor.for_parts(self.series, day)
        return max(self.floor.on(day, expected), least_drop, overage, least_part)

    def _ordinary_overage(self, day: date) -> float:
        """The usage to tolerate on a plan whose usage is normally free: a little overage ends many a cycle."""
        week = Window.ending(day - DAY, 7)
        plan = sum(fee.get(each, 0) for fee in self.series.fees.values() for each in week)
        return min(float(plan), _MOST_OVERAGE_FLOORS * self.floor.least_usd)
