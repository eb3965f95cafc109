"""Following a saving when the cost that was left falls too. Its work may have gone on elsewhere, at any cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median_high

from billing_assets.analysis.savings.falls import LEAST_SHARE, WEEKS_BEFORE, Fall, weekly_from
from billing_assets.analysis.savings.moved import WEEKS_AFTER, Neighbour, Rise, rises
from billing_assets.analysis.savings.saving import WEEK, Candidate, Daily, Days, last_weeks, weeks_of
from billing_assets.analysis.savings.sources import Sources
from billing_assets.analysis.shares import added, total_on
from billing_assets.core.money import ZERO


@dataclass(frozen=True)
class _Heir:
    """A cost that rose as the watched one fell again."""

    since: int
    """The number of the day."""
    rise: Decimal
    """What it gained a week at first."""
    gained: Daily
    """On the days that it is known."""
    weekly: Sequence[Decimal]
    """What it gained in the seven days from each day."""


def followed(candidate: Candidate, fall: Fall, neighbours: Sequence[Neighbour], sources: Sources) -> Fall:
    """The fall, with the cost of the work that left. Days on which that cost is not known count as nothing."""
    days = [day for day in fall.lasted if day not in candidate.unpriced]
    weekly = weekly_from(candidate.daily, days)
    level = min(total_on(candidate.daily, week) for week in weeks_of(fall.after))
    heirs: dict[int, _Heir] = {}
    for at, size in _later_falls(weekly, level):
        found, gaps = rises(neighbours, sources, last_weeks(days[:at], WEEKS_BEFORE), days[at:], size)
        risen = {number: _heir(rise, days, at) for number, rise in found.items()}
        # One that rose by as much as this fell accounts for it, whatever else rose then.
        alike = {number: heir for number, heir in risen.items() if abs(heir.rise - size) < LEAST_SHARE * size}
        if gaps and not alike:
            days = days[:at]
            break
        heirs = (alike or risen) | heirs
    gained, saved, known = added(each.gained for each in heirs.values()), dict(fall.saved), []
    for at, day in enumerate(days):
        week = min(at, len(weekly) - 1)
        if heirs and (gone := 1 - weekly[week] / level) >= LEAST_SHARE:
            # An heir that goes too may have moved again, or lost its source.
            lost = (each for each in heirs.values() if week >= each.since + WEEK and 2 * each.weekly[week] < each.rise)
            unknown = (each for each in heirs.values() if at >= each.since and day not in each.gained)
            if max(sum(each.rise for each in some) for some in (lost, unknown)) >= LEAST_SHARE * level:
                continue
            # Beyond what the work cost before the saving, a rise is other work.
            saved[day] -= min(max(gained.get(day, ZERO), ZERO), gone * fall.usual[day])
        known.append(day)
    return replace(fall, saved=saved, lasted=known).until_back()


def _later_falls(weekly: Sequence[Decimal], level: Decimal) -> Iterator[tuple[int, Decimal]]:
    """Where each is, and its size. It is held against the level that the last one left, so a slow move is seen too."""
    at = 2 * WEEK
    while at < len(weekly) and level > 0:
        after = weekly[at::WEEK][:WEEKS_AFTER]
        if max(after[:2]) <= (1 - LEAST_SHARE) * level:
            yield at, level - median_high(after)
            at, level = at + WEEK, min(after[:2])
        else:
            at += 1


def _heir(found: Rise, days: Days, at: int) -> _Heir:
    rise, cost, before, after = found
    lowest = min(weeks_of(before), key=lambda week: total_on(cost, week))
    own = {day.weekday(): cost.get(day, ZERO) for day in lowest}
    gained = {day: cost.get(day, ZERO) - own.get(day.weekday(), total_on(cost, lowest) / WEEK) for day in after}
    return _Heir(at, rise, gained, weekly_from(gained, days))
