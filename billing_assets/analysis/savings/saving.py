"""What a kind of saving hands over: the costs that it watches, and its advice on each.

A kind is a module with `find(reader, project, window)`, listed in `kinds.py`. It reads the window once and yields a
`Candidate` for each cost that it might advise on, also where there is nothing to advise today. `advise` is then asked
about today, and about the days before each fall in that cost. That is how a saving is followed up with nothing stored.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.shares import added, total_on

WEEK = 7

Daily = Mapping[date, Decimal]
"""Underlying cost, so that a credit is no saving. A settled day that is absent cost nothing."""

Days = Sequence[date]
"""Settled days in order: final, and with nothing in doubt. There may be gaps between them."""

Part = frozenset[tuple[str, str | None]]
"""Some cost, named by columns of `daily_cost_detail` and their values. Make one with `part`."""


def part(**columns: str | None) -> Part:
    """Prefer what the vendor names (`vendor_service`, `project`, `sku`) to what a rule can rename (`service`)."""
    return frozenset(columns.items())


class Origin(NamedTuple):
    source: str
    currency: str


@dataclass(frozen=True)
class Saving:
    """One piece of advice. Its texts are whole sentences, but for `action`."""

    action: str
    """The change in a few words, for the weekly summary: "switch off at weekends"."""
    monthly_usd: Decimal
    """An estimate, for 30 days."""
    evidence: str
    assumption: str
    change: str


@dataclass(frozen=True)
class Candidate:
    """A cost that a kind of saving watches."""

    subject: str
    """Names it for people: "gcp Cloud SQL in staging"."""
    vendor: str
    costs: Mapping[Part, Daily]
    """All the cost that the change would touch, with what it would raise: a fall in their sum is what was saved.

    Two candidates are about the same cost where two of their parts differ in no column that both name.
    """
    advise: Callable[[Days], Saving | None]
    """The advice as it stood on the last of these days, from as many of the latest as it needs. It reads nothing.

    It gets at least one day, and none from before the cost last fell or came back. None if they are too few.
    """
    explains: Callable[[Days, Days], bool] = lambda before, after: True
    """Whether a fall between these two periods can be put down to the advice."""
    days: Days | None = None
    """Its settled days, where they are not those of the vendor's cost sources."""
    neighbours: Callable[[], Iterable[Daily]] | None = None
    """The other costs that its work could have moved to, where they are not in `daily_cost_detail`."""
    origins: Mapping[Origin, Daily] = field(default_factory=dict)
    """The same cost, by where it is billed. Without it, the cost is in dollars and may be from any of the sources."""
    unpriced: Collection[date] = ()
    """The days on which some of its work has no known cost, and so cannot show a saving."""
    is_listed: bool = True
    """False if its advice is not given, and only serves to tell what was saved."""

    @cached_property
    def daily(self) -> Daily:
        return added(self.costs.values())


def monthly(daily: Daily, days: Days) -> Decimal:
    """A month at the pace of these days."""
    return total_on(daily, days) * DAYS_A_MONTH / len(days)


def weeks_of(days: Days) -> list[Days]:
    """Seven days each, from the first. What is left over is dropped."""
    return [days[start : start + WEEK] for start in range(0, len(days) - WEEK + 1, WEEK)]


def last_weeks(days: Days, most: int) -> Days:
    """Whole weeks, so that each weekday weighs the same."""
    return days[len(days) - WEEK * min(len(days) // WEEK, most) :]


def overlap(one: Part, other: Part) -> bool:
    """Whether some cost could be in both."""
    values = dict(one)
    return all(values.get(column, value) == value for column, value in other)
