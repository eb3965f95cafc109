"""Which days are final. The files decide that, not the clock: a stale export does not finish by waiting."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from billing_assets.files.exports.summary import Coverage
from billing_assets.files.memory import as_runs, days_from
from billing_assets.vendors.source import Source
from billing_assets.window import DAY


class Progress:
    """For each vendor, when it last exported and which days some file has gone past the end of."""

    def __init__(self, source: Source, memo: Mapping[str, Any]) -> None:
        self._source = source
        self._as_of = {vendor: datetime.fromisoformat(known["as_of"]) for vendor, known in memo.items()}
        self._passed = defaultdict(set, {vendor: set(days_from(known["passed"])) for vendor, known in memo.items()})

    def advance(self, coverage: Coverage, spanned: frozenset[date]) -> None:
        passed = [day - DAY for day in (*spanned, coverage.days.end) if day <= coverage.reach.date()]
        for vendor in set(coverage.scopes.values()):
            self._as_of[vendor] = max(coverage.as_of, self._as_of.get(vendor, coverage.as_of))
            self._passed[vendor].update(passed)

    def is_final(self, vendor: str, day: date) -> bool:
        return day in self._passed[vendor] and self._source.is_final(day, self._as_of[vendor])

    def memo(self) -> dict[str, Any]:
        return {vendor: {"as_of": at, "passed": as_runs(self._passed[vendor])} for vendor, at in self._as_of.items()}
