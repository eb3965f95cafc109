"""Which days a cost can be judged on, given the sources that it comes from."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from decimal import Decimal
from itertools import pairwise

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.savings.saving import WEEK, Candidate, Daily, Days, monthly
from billing_assets.connector.gaps import Closing
from billing_assets.core.days import DAY

_UNTOUCHED = Decimal("0.95")


class Sources:
    def __init__(self, days: Iterable[SourceDay], closings: Iterable[Closing] = ()) -> None:
        self._closings = list(closings)
        self._feeds: dict[str, dict[date, list[SourceDay]]] = defaultdict(lambda: defaultdict(list))
        for day in sorted(days, key=lambda day: day.usage_date):
            self._feeds[day.vendor][day.usage_date].append(day)
        self._settled = {
            vendor: [when for when, entries in by_day.items() if all(each.is_complete for each in entries)]
            for vendor, by_day in self._feeds.items()
        }
        self._unfinished = {
            vendor: {when for when, entries in by_day.items() if any(each.status != "final" for each in entries)}
            for vendor, by_day in self._feeds.items()
        }
        self._ends = {
            vendor: sorted({*self._ended(vendor), *self._closed(vendor), max(by_day) + DAY})
            for vendor, by_day in self._feeds.items()
        }

    def spans(self, candidate: Candidate) -> list[tuple[date, Days]]:
        """The days that all its vendor's sources have finished, in spans that each come with their start.

        Where one of its own sources ends and none takes its place, it falls with nothing saved, so a new span starts.
        So it does where an export was closed. The marts do not say which cost was in that, so the cost must show it.
        """
        if candidate.days is not None:
            return [(date.min, candidate.days)]
        own = {origin.source for origin in candidate.origins}
        closed = (
            day for day in self._closed(candidate.vendor, own) if self._falls(candidate.vendor, candidate.daily, day)
        )
        starts = sorted({date.min, *self._ended(candidate.vendor, own), *closed, date.max})
        settled = self._settled.get(candidate.vendor, ())
        return [(start, [day for day in settled if start <= day < end]) for start, end in pairwise(starts)]

    def is_retired(self, candidate: Candidate, on: date) -> bool:
        """Its vendor's sources have all ended, so that nothing is left to save."""
        return candidate.days is None and on not in self._feeds[candidate.vendor]

    def finished(self, vendor: str, days: Days) -> Days:
        """Without those that a source of the vendor still owes. An unknown plan fee hides no work."""
        owed = self._unfinished.get(vendor, ())
        return [day for day in days if day not in owed]

    def in_sight(self, vendor: str, cost: Daily, days: Days, since: date) -> Days:
        """The days before a source or export ended and took some of the cost with it, if one did after `since`."""
        for end in self._ends.get(vendor, ()):
            if days and since < end <= days[-1] and self._falls(vendor, cost, end):
                return days[: bisect_left(days, end)]
        return days

    def last_week(self, vendor: str, before: date) -> Days:
        """The last seven settled days."""
        settled = self._settled.get(vendor, [])
        return settled[: bisect_left(settled, before)][-WEEK:]

    def _ended(self, vendor: str, own: Collection[str] = ()) -> Days:
        counts = [
            (when, sum(not own or each.source in own for each in entries))
            for when, entries in self._feeds[vendor].items()
        ]
        return [when for (_, earlier), (when, count) in pairwise(counts) if count < earlier]

    def _closed(self, vendor: str, own: Collection[str] = ()) -> Days:
        return [each.day for each in self._closings if each.vendor == vendor and (not own or each.source in own)]

    def _falls(self, vendor: str, cost: Daily, on: date) -> bool:
        """True unless the week from that day shows that the cost went on as in the week before."""
        before, after = self.last_week(vendor, on), [day for day in self._settled[vendor] if day >= on][:WEEK]
        return not (before and after) or monthly(cost, after) <= _UNTOUCHED * monthly(cost, before)
