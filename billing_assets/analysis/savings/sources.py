"""Which days a cost can be judged on, given the sources that it comes from."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from itertools import pairwise

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.savings.saving import Candidate, Days


class Sources:
    def __init__(self, days: Iterable[SourceDay]) -> None:
        self._feeds: dict[str, dict[date, list[SourceDay]]] = defaultdict(lambda: defaultdict(list))
        for day in sorted(days, key=lambda day: day.usage_date):
            self._feeds[day.vendor][day.usage_date].append(day)
        self._settled = {
            vendor: [when for when, entries in by_day.items() if all(each.is_complete for each in entries)]
            for vendor, by_day in self._feeds.items()
        }

    def spans(self, candidate: Candidate) -> list[tuple[date, Days]]:
        """The days that all its vendor's sources have finished, in spans that each come with their start.

        Where one of its own sources ends and none takes its place, it falls with nothing saved, so a new span starts.
        """
        if candidate.days is not None:
            return [(date.min, candidate.days)]
        own = {origin.source for origin in candidate.origins}
        counts = [
            (when, sum(not own or each.source in own for each in entries))
            for when, entries in self._feeds[candidate.vendor].items()
        ]
        starts = [date.min, *(when for (_, earlier), (when, count) in pairwise(counts) if count < earlier), date.max]
        settled = self._settled.get(candidate.vendor, ())
        return [(start, [day for day in settled if start <= day < end]) for start, end in pairwise(starts)]

    def is_retired(self, candidate: Candidate, on: date) -> bool:
        """Its vendor's sources have all ended, so that nothing is left to save."""
        return candidate.days is None and on not in self._feeds[candidate.vendor]
