"""Judging, from every comparison of two sources, how much of one is a copy of the other."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property

from billing_assets.analysis.duplicates.compare import Comparison, is_close
from billing_assets.analysis.duplicates.deliveries import StoredFeed
from billing_assets.core.money import ZERO

_Key = tuple[str | None, str | None, str | None]

# Numbers of compared days on each side of a day.
_VOTING_DAYS = 4
_USUAL_DAYS = 2
_MONTH = 31


def _key(found: Comparison) -> _Key:
    return found.account, found.project, found.currency


def _around(days: Sequence[date], day: date, each_side: int) -> Sequence[date]:
    at = bisect_left(days, day)
    return days[max(at - each_side - (at == len(days)), 0) : at + each_side + 1]


class Pair:
    """How much of the source `own` is repeated in `other`. The reverse is a Pair of its own."""

    def __init__(self, own: StoredFeed, other: StoredFeed, comparisons: Iterable[Comparison]) -> None:
        """`comparisons` are all of the vendor's. Old ones show that two copies agreed before one was restated."""
        self.own, self.other = own, other
        self._earlier: dict[tuple[date, _Key], list[Comparison]] = defaultdict(list)
        self.current: dict[date, list[Comparison]] = defaultdict(list)
        self._others: dict[date, list[Comparison]] = defaultdict(list)
        both = {own.name, other.name}
        for found in (each for each in comparisons if each.source in both and each.other_source in both):
            day, names = found.usage_date, (found.source, found.other_source)
            if day in own.days and day in other.days:
                sequences = own.days[day].sequence, other.days[day].sequence
                if names == (own.name, other.name):
                    self._earlier[day, _key(found)].append(found)
                    if (found.sequence, found.other_sequence) == sequences:
                        self.current[day].append(found)
                elif names == (other.name, own.name) and (found.other_sequence, found.sequence) == sequences:
                    self._others[day].append(found)

    @cached_property
    def _votes(self) -> dict[str | None, dict[date, int]]:
        """Evidence that both sources read one bill, by account and day.

        A project that ever agreed counts +1, and one that differs although both sources are final counts -1.
        """
        votes: dict[str | None, dict[date, int]] = defaultdict(lambda: defaultdict(int))
        for (day, _), versions in sorted(self._earlier.items(), key=lambda item: item[0][0]):
            latest = max(versions, key=lambda each: (each.sequence, each.other_sequence))
            if any(each.verdict in ("same", "repriced") for each in versions):
                votes[latest.account][day] += 1
            elif latest.verdict == "different" and self.own.is_final(day) and self.other.is_final(day):
                votes[latest.account][day] -= 1
        return votes

    @cached_property
    def _same_accounts(self) -> set[str | None]:
        return {account for account, votes in self._votes.items() if votes and sum(votes.values()) >= 0}

    @cached_property
    def _voting_days(self) -> list[date]:
        return list(self._votes.get(None, ()))

    def _is_same_bill(self, found: Comparison) -> bool:
        if found.account is not None:
            return found.account in self._same_accounts
        # With no account id to go by, a key or a path may have been pointed elsewhere, so only nearby days speak.
        days = _around(self._voting_days, found.usage_date, _VOTING_DAYS)
        return bool(days) and sum(self._votes[None][day] for day in days) >= 0

    @cached_property
    def _shared_projects(self) -> set[_Key]:
        return {key for (_, key), versions in self._earlier.items() if any(e.overlap == "all" for e in versions)}

    def is_repeated(self, found: Comparison) -> bool:
        """The other source has all of the project's charges for the day, or has since withdrawn or moved them."""
        if _key(found) not in self._shared_projects or not self._is_same_bill(found):
            return False
        if any(
            e.overlap == "all" and e.sequence == found.sequence for e in self._earlier[found.usage_date, _key(found)]
        ):
            return True
        own, other = (
            sum((e.amount for e in side[found.usage_date] if e.account == found.account), ZERO)
            for side in (self.current, self._others)
        )
        return bool(own) and is_close(own, other)

    def is_partly_repeated(self, found: Comparison) -> bool:
        return found.overlap == "some" and self._is_same_bill(found)

    def differs(self, day: date) -> bool:
        """The two copies of the day are not the same, so it matters which one counts."""
        return any(
            (found.verdict in ("repriced", "different") and self._is_same_bill(found))
            or (found.overlap != "all" and self.is_repeated(found))
            for found in self.current.get(day, ())
        )

    @cached_property
    def repeated_days(self) -> set[date]:
        """The days on which `own` has rows, and `other` repeats all of them."""
        return {day for day, found in self.current.items() if all(map(self.is_repeated, found))}

    @cached_property
    def _telling_days(self) -> list[date]:
        """The days to judge by: those that `other` has finished, since before that `own` seems to hold more."""
        return sorted([day for day in self.current if self.other.is_final(day)] or self.current)

    @cached_property
    def _days_with_own_projects(self) -> set[date]:
        """The days on which `own` has a project that `other` never had.

        Days on which `own` restated cost out of a shared project do not count: it may have moved into the new one.
        """
        return {
            day
            for day in set(self.current) - self.repeated_days
            if any(found.amount and _key(found) not in self._shared_projects for found in self.current[day])
            and not any(found.overlap == "none" and _key(found) in self._shared_projects for found in self._others[day])
        }

    def is_copy(self, day: date) -> bool:
        """Whether, around this day, `own` has nothing that `other` lacks, so that `other` can stand in for it."""
        usual = _around(self._telling_days, day, _USUAL_DAYS)
        return 2 * len(self.repeated_days.intersection(usual)) >= len(usual) > 0 and (
            self._days_with_own_projects.isdisjoint(_around(self._telling_days, day, _MONTH))
        )
