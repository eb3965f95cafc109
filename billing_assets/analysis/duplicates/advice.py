"""Telling the user which sources deliver the same cost, and which one to remove."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from billing_assets.analysis.completeness.days import list_days
from billing_assets.analysis.duplicates.deliveries import StoredFeed
from billing_assets.analysis.duplicates.pair import Pair
from billing_assets.core.days import DAY


@dataclass(frozen=True)
class Advice:
    sources: tuple[str, str]
    """In alphabetical order."""
    finding: str
    fix: str

    def __str__(self) -> str:
        return f"{self.finding} {self.fix}"


def advise(pairs: Sequence[Pair]) -> Iterator[Advice]:
    """Advice for each two sources that overlap. `pairs` must hold both directions, in the order of the settings."""
    waiting: dict[tuple[StoredFeed, StoredFeed], Pair] = {}
    for pair in pairs:
        if (first := waiting.get((pair.other, pair.own))) is None:
            waiting[pair.own, pair.other] = pair
        elif days := _shared_days(first) | _shared_days(pair):
            one, two = first.own.name, pair.own.name
            yield Advice(
                (min(one, two), max(one, two)),
                f"sources.{one} and sources.{two} deliver the same {pair.own.feed.vendor} cost for {list_days(days)}. "
                "It is counted once.",
                _fix(first, pair, max(days)),
            )


def _shared_days(pair: Pair) -> set[date]:
    return {
        day
        for day, projects in pair.current.items()
        if any(pair.is_repeated(found) or pair.is_partly_repeated(found) for found in projects)
    }


def _fix(first: Pair, second: Pair, day: date) -> str:
    copies = [pair for pair in (second, first) if pair.is_copy(day)]
    if not (removable := [pair for pair in copies if pair.own.has_one_vendor]):
        return f"Each has cost of its own too. Narrow sources.{second.own.name} to what the other does not read."
    spare = min(removable, key=lambda pair: max(pair.own.delivered, default=date.min))
    name, other = spare.own.name, spare.other.name
    start = min(spare.other.delivered, default=date.min)
    lacking = set(spare.own.delivered).difference(spare.other.delivered)
    if not lacking:
        return f"Remove sources.{name}: sources.{other} has all of its cost."
    if min(lacking) > start:
        return f"Remove sources.{name} once sources.{other} has delivered {list_days(lacking)}."
    since = f", and `since = {start}` on sources.{other}" if len(copies) == 2 else ""
    return f"Only sources.{name} has earlier days, so retire it: set `until = {start - DAY}` on it{since}."
