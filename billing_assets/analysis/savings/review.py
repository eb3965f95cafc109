"""Every kind's advice as one ranked list, and what has been saved on the costs that it was about."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.savings.falls import Fall, find_falls
from billing_assets.analysis.savings.saving import WEEK, Candidate, Days, Saving, last_weeks, overlap
from billing_assets.analysis.seasonality import is_year_end
from billing_assets.analysis.shares import total_on
from billing_assets.core.days import DAY
from billing_assets.core.money import ZERO

STALE_AFTER = 14 * DAY
_MOSTLY_MOVED = Decimal("0.9")

DailyRises = Callable[[Sequence[tuple[Candidate, Fall]]], Sequence[Decimal]]


@dataclass(frozen=True)
class Open:
    """Advice that stands."""

    kind: str
    candidate: Candidate
    saving: Saving
    days: Days
    counted_usd: Decimal
    """The part of it that is not on the cost of a larger saving."""
    overlaps: Sequence[str] = ()


@dataclass(frozen=True)
class Realised:
    """A fall in a cost that there was advice on."""

    kind: str
    candidate: Candidate
    advice: Saving
    fall: Fall
    moved_daily_usd: Decimal

    @property
    def has_only_moved(self) -> bool:
        return self.moved_daily_usd == self.fall.daily_usd

    @property
    def monthly_usd(self) -> Decimal:
        return self._net(self.fall.left_daily_usd * DAYS_A_MONTH)

    @property
    def saved_usd(self) -> Decimal:
        return self._net(max(self.fall.total_usd, ZERO))

    def _net(self, amount: Decimal) -> Decimal:
        return amount * (1 - self.moved_daily_usd / self.fall.daily_usd)


def settled_days(days: Iterable[SourceDay]) -> dict[str, list[date]]:
    """Each vendor's days that all its sources have finished.

    Where one of its sources ends and none takes its place, its cost falls with nothing saved, so its days start again.
    """
    feeds: dict[str, dict[date, list[SourceDay]]] = defaultdict(lambda: defaultdict(list))
    for day in days:
        feeds[day.vendor][day.usage_date].append(day)
    settled: dict[str, list[date]] = {}
    for vendor, by_day in feeds.items():
        sources = 0
        for when, entries in sorted(by_day.items()):
            if len(entries) < sources:
                settled.pop(vendor, None)
            sources = len(entries)
            if all(each.is_complete for each in entries):
                settled.setdefault(vendor, []).append(when)
    return settled


def retired_vendors(days: Iterable[SourceDay], as_of: date) -> set[str]:
    """Those whose sources have all ended, so that nothing is left to save."""
    feeds = {(day.vendor, day.usage_date == as_of) for day in days}
    return {vendor for vendor, _ in feeds if (vendor, True) not in feeds}


def review(
    candidates: Iterable[tuple[str, Candidate]],
    settled: Mapping[str, Days],
    as_of: date,
    least_usd: Decimal,
    daily_rises: DailyRises,
    retired: Collection[str] = (),
) -> tuple[list[Open], list[Realised]]:
    """Takes each candidate with the name of its kind. Both lists start with the largest."""
    standing, fallen = [], []
    for kind, candidate in candidates:
        days = settled.get(candidate.vendor, ()) if candidate.days is None else candidate.days
        changed_on = date.min
        for fall in find_falls(candidate.daily, days, least_usd):
            advice = candidate.advise([day for day in days if changed_on <= day < fall.began_on] or fall.before)
            changed_on = fall.came_back_on or fall.began_on
            if sum(not is_year_end(day) for day in fall.lasted) < WEEK:  # It may only be the holidays.
                continue
            if advice and advice.monthly_usd >= least_usd and candidate.explains(fall.before, fall.after):
                fallen.append(Realised(kind, candidate, advice, fall, ZERO))
        if candidate.days is None and candidate.vendor in retired:
            continue
        since = [day for day in days if day >= changed_on]
        if since and as_of - since[-1] <= STALE_AFTER and (saving := candidate.advise(since)):
            standing.append(Open(kind, candidate, saving, since, saving.monthly_usd))
    rises = daily_rises([(each.candidate, each.fall) for each in fallen])
    realised = (_net_of(each, rise, least_usd) for each, rise in zip(fallen, rises, strict=True))
    return _counted_once([each for each in standing if each.counted_usd >= least_usd]), _credited_once(realised)


def _net_of(each: Realised, rise: Decimal, least_usd: Decimal) -> Realised:
    """A remainder that is small, or within the error of the two measurements, is taken to have moved too."""
    fell = each.fall.daily_usd
    is_saving = (fell - rise) * DAYS_A_MONTH >= least_usd and rise < _MOSTLY_MOVED * fell
    return replace(each, moved_daily_usd=rise if is_saving else fell)


def _counted_once(standing: Iterable[Open]) -> list[Open]:
    """Each cost belongs to the largest saving on it. A smaller one counts in proportion to what is left to it."""
    ranked: list[Open] = []
    for each in sorted(standing, key=lambda each: (-each.counted_usd, each.kind, each.candidate.subject)):
        days = last_weeks(each.days, 4) or each.days[-WEEK:]
        sizes = {key: abs(total_on(daily, days)) for key, daily in each.candidate.costs.items()}
        taken = {
            key: owner.candidate.subject
            for owner in reversed(ranked)
            if owner.counted_usd
            for key in sizes
            if any(overlap(key, other) for other in owner.candidate.costs)
        }
        left = sum((size for key, size in sizes.items() if key not in taken), ZERO)
        if taken:
            share = left / sum(sizes.values()) if left else ZERO
            each = replace(each, counted_usd=each.counted_usd * share, overlaps=sorted(set(taken.values())))
        ranked.append(each)
    return sorted(ranked, key=lambda each: -each.counted_usd)


def _credited_once(realised: Iterable[Realised]) -> list[Realised]:
    """One fall can show in two candidates."""
    kept: list[Realised] = []
    for each in sorted(realised, key=lambda each: (-each.saved_usd, each.kind, each.candidate.subject)):
        if not any(_is_one_fall(each, other) for other in kept):
            kept.append(each)
    return kept


def _is_one_fall(one: Realised, other: Realised) -> bool:
    is_shared = any(overlap(a, b) for a in one.candidate.costs for b in other.candidate.costs)
    return is_shared and abs(one.fall.began_on - other.fall.began_on) < 2 * WEEK * DAY
