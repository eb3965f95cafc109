"""Choosing which copy of a vendor's cost counts on each day."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import combinations, permutations
from typing import Any, Literal

from billing_assets.analysis.duplicates.charges import reads_whole_account
from billing_assets.analysis.duplicates.compare import Comparison
from billing_assets.analysis.duplicates.deliveries import StoredFeed
from billing_assets.analysis.duplicates.pair import Pair

Action = Literal["drop_day", "drop_project", "drop_charges", "book_to_other"]
Pairs = Mapping[tuple[StoredFeed, StoredFeed], Pair]


@dataclass(frozen=True)
class Duplicate:
    """What the facts do with a source's rows for one vendor and day, because another source has them too.

    `drop_day` leaves them all out, and gives the source the other's status. `drop_project` leaves out one project's,
    and `drop_charges` those of its charges that the other has. `book_to_other` shows what still counts under the
    other's name, so that cost does not hop between sources as they take turns at being fresher.
    """

    source: str
    other_source: str
    vendor: str
    usage_date: date
    action: Action
    account: str | None = None
    project: str | None = None
    currency: str | None = None
    amount: Decimal | None = None
    """What is left out of the project, in its currency."""


def pairs_of(feeds: Sequence[StoredFeed], comparisons: Sequence[Comparison]) -> Pairs:
    """`feeds` and `comparisons` are those of one vendor."""
    return {(own, other): Pair(own, other, comparisons) for own, other in permutations(feeds, 2)}


def resolve(feeds: Sequence[StoredFeed], pairs: Pairs) -> Iterator[Duplicate]:
    first_days = {feed: min((day for day in feed.days if day in feed.feed.days), default=date.max) for feed in feeds}
    for day in sorted({day for feed in feeds for day in feed.days}):
        present = [feed for feed in feeds if day in feed.feed.days or day in feed.days]
        copies = {pair for pair in permutations(present, 2) if pairs[pair].is_copy(day)}
        # A payer comes before its members; otherwise the order is that of the settings.
        by_size = sorted(present, key=lambda feed: -sum(other is feed for _, other in copies))
        differ = any(pairs[pair].differs(day) for pair in permutations(present, 2))
        # One order for all, so that no two copies are left out for each other.
        by_merit = sorted(by_size, key=lambda f: _merit(f, day, first_days[f], differ), reverse=True)
        known = {feed for feed in present if day in feed.days and feed.days[day].is_delivered}
        for better, worse in combinations(by_merit, 2):
            for found in _left_out(pairs[worse, better], day, (worse, better) in copies):
                yield found
                if found.action == "drop_day" and better in known:
                    known.add(worse)
        for index, feed in enumerate(by_size):
            if larger := next((each for each in by_size[:index] if (feed, each) in copies and each in known), None):
                yield Duplicate(feed.name, larger.name, feed.feed.vendor, day, "book_to_other")


def _merit(feed: StoredFeed, day: date, first_day: date, differ: bool) -> tuple[Any, ...]:
    if (stored := feed.days.get(day)) is None:
        return ()
    # An export that was switched on during a day has only part of it.
    return stored.is_delivered, stored.is_final, *((day > first_day, stored.freshness) if differ else ())


def _left_out(pair: Pair, day: date, is_copy: bool) -> Iterator[Duplicate]:
    if day not in pair.other.days:
        return
    names = pair.own.name, pair.other.name, pair.own.feed.vendor, day
    is_repeated = day in pair.repeated_days
    has_rows = day in pair.own.days and pair.own.days[day].has_rows
    if (is_copy and (is_repeated or not has_rows)) or (is_repeated and reads_whole_account(pair.own.feed.source)):
        yield Duplicate(*names, "drop_day")
        return
    for found in pair.current.get(day, ()):
        where = found.account, found.project, found.currency
        if pair.is_repeated(found):
            yield Duplicate(*names, "drop_project", *where, found.amount)
        elif pair.is_partly_repeated(found):
            yield Duplicate(*names, "drop_charges", *where, found.shared_amount)
