"""Every kind's advice as one ranked list, and what has been saved on the costs that it was about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.savings.falls import WEEKS_BEFORE, Fall, find_falls
from billing_assets.analysis.savings.heirs import followed
from billing_assets.analysis.savings.moved import Neighbours, rises
from billing_assets.analysis.savings.rates import Rates, repriced
from billing_assets.analysis.savings.saving import WEEK, Candidate, Days, Saving, last_weeks, overlap
from billing_assets.analysis.savings.sources import Sources
from billing_assets.analysis.seasonality import is_year_end
from billing_assets.analysis.shares import total_on
from billing_assets.core.days import DAY
from billing_assets.core.money import ZERO

STALE_AFTER = 14 * DAY
_MOSTLY_MOVED = Decimal("0.9")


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
    gaps: Sequence[str] = ()
    """Where its work may have moved unseen. All of it then counts as moved."""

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


@dataclass(frozen=True)
class Withheld:
    """Advice that stood when one of its cost's sources ended. What is left of the cost has too few days since."""

    candidate: Candidate
    since: date


def review(
    candidates: Iterable[tuple[str, Candidate]],
    sources: Sources,
    as_of: date,
    least_usd: Decimal,
    neighbours: Neighbours,
    rates: Rates,
) -> tuple[list[Open], list[Realised], list[Withheld]]:
    """Takes each candidate with the name of its kind. The first two lists start with the largest."""
    standing, realised, withheld = [], [], []
    for kind, candidate in candidates:
        spans, latest = sources.spans(candidate), []
        for _, days in spans:
            changed_on = date.min
            for fall in find_falls(candidate.daily, days, least_usd, repriced(candidate, rates)):
                advice = candidate.advise([day for day in days if changed_on <= day < fall.began_on] or fall.before)
                changed_on = fall.came_back_on or fall.began_on
                if advice and advice.monthly_usd >= least_usd and _may_be_saving(candidate, fall):
                    found = Realised(kind, candidate, advice, fall, ZERO)
                    realised.append(_net_of(found, neighbours, sources, least_usd))
            latest.append([day for day in days if day >= changed_on])
        if not candidate.is_listed or sources.is_retired(candidate, as_of):
            continue
        (start, days), since = spans[-1], latest.pop()
        if since and as_of - since[-1] <= STALE_AFTER and (saving := candidate.advise(since)):
            standing.append(Open(kind, candidate, saving, since, saving.monthly_usd))
        elif len(days) < WEEKS_BEFORE * WEEK and any(usd for day, usd in candidate.daily.items() if day >= start):
            earlier = filter(None, map(candidate.advise, filter(None, latest)))
            if any(each.monthly_usd >= least_usd for each in earlier):
                withheld.append(Withheld(candidate, start))
    standing = [each for each in standing if each.counted_usd >= least_usd]
    return _counted_once(standing), _credited_once(realised), withheld


def _may_be_saving(candidate: Candidate, fall: Fall) -> bool:
    outlasts_holidays = sum(not is_year_end(day) for day in fall.lasted) >= WEEK
    is_priced = not any(day in candidate.unpriced for day in fall.after)
    return outlasts_holidays and is_priced and candidate.explains(fall.before, fall.after)


def _net_of(each: Realised, neighbours: Neighbours, sources: Sources, least_usd: Decimal) -> Realised:
    """A remainder that is small, or within the error of the two measurements, is taken to have moved too."""
    fall, others = each.fall, neighbours(each.candidate)
    fell = fall.daily_usd
    risen, gaps = rises(others, sources, fall.before, max(fall.lasted, fall.after, key=len), fell * WEEK)
    rise = sum((found.weekly_usd for found in risen.values()), ZERO) / WEEK
    is_saving = (fell - rise) * DAYS_A_MONTH >= least_usd and rise < _MOSTLY_MOVED * fell
    if is_saving and gaps:
        return replace(each, moved_daily_usd=fell, gaps=gaps)
    fall = followed(each.candidate, fall, others, sources)
    return replace(each, fall=fall, moved_daily_usd=rise if is_saving else fell)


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
