"""What a replay takes from the record, since days that have become unknown correct nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from statistics import median

from billing_assets.analysis.anomalies.baseline import BASELINE_DAYS
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS, WHOLE, Series
from billing_assets.core.days import DAY, Window

_LEAST_LEFT = 0.5


@dataclass(frozen=True)
class Held:
    """A recorded episode in doubt. Its other days are judged again."""

    episode: Episode
    opens_on: date
    """Its first day that is not corrected."""
    lost: Mapping[date, AnomalousDay]
    closes_on: date | None
    """Its closing day, if the days that showed it to be over are no longer whole."""


def in_doubt(episode: Episode, series: Series, *, new_rules: bool = False) -> Held | None:
    """None if its own days, its recovery and enough days for a baseline are all known."""
    # Before a dated rule moved its cost here, it is followed where it was then.
    moves = (day for day, parts in series.moved.items() if day in episode.days and episode.part in (WHOLE, *parts))
    since = max(moves, default=date.min)
    lost = {each.day: each for each in episode.anomalous if each.day >= since and is_lost(each, episode, series)}
    recovery = Window.inclusive(episode.days.end, episode.closed_on or episode.days.last)
    closes_on = None if all(map(series.is_whole, recovery)) else episode.closed_on
    first = episode.days.start
    before = Window(max(series.comparable_from(first), first - BASELINE_DAYS * DAY), first)
    usual = [day for day in before if series.is_whole(day)]
    if not lost and not closes_on and len(usual) >= MIN_HISTORY_DAYS:
        return None
    left = _still_shown(episode, series, usual)
    # New rules may have renamed its cost, which under its old name would pass for a saving.
    if not left - lost.keys() and (new_rules or not lost):
        return None
    return Held(episode, min({*left, *lost}), lost, closes_on)


def is_lost(found: AnomalousDay, episode: Episode, series: Series) -> bool:
    """A rise shows on an unfinished day too, so there a lower cost is a correction, unless a source is absent."""
    if episode.sign < 0 or found.day not in series.usage:
        return not series.is_whole(found.day)
    return found.day in series.partial and series.usage_of(episode.part).get(found.day, 0) < found.actual


def _still_shown(episode: Episode, series: Series, usual: list[date]) -> set[date]:
    """The days that keep most of their excess, beside the `usual` days before it."""
    frozen, costs = episode.baseline, series.daily(episode.part)
    shift = median([costs[day] - frozen.expected(day) for day in usual[-MIN_HISTORY_DAYS:]] or [0.0])
    return {
        each.day
        for each in episode.anomalous
        if each.day in costs
        if episode.sign * (costs[each.day] - float(each.expected) - shift) > _LEAST_LEFT * abs(float(each.excess))
    }
