"""Remembering the days that failed a check, so that a run which judges other days does not read as a pass.

Judging all history at every run would give the same answer, and BigQuery would bill for it.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from billing_assets.checks.check import CheckResult
from billing_assets.core.days import Window
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.runs import CHECK_FAILURES


class StandingFailures:
    """`ops.check_failures` as it stood when the warehouse's lock was taken."""

    def __init__(self, reader: Reader) -> None:
        rows = sorted(reader.read_whole(CHECK_FAILURES), key=lambda row: row["sequence"])
        self._sequence = rows[-1]["sequence"] if rows else 0
        self._spans: dict[str, set[Window]] = defaultdict(set)
        for row in rows:
            spans, span = self._spans[row["check_name"]], Window.inclusive(row["first_day"], row["last_day"])
            (spans.add if row["is_failing"] else spans.discard)(span)

    def after(self, check: str, result: CheckResult, window: Window) -> set[Window]:
        """What fails now: what the check has just found, and the earlier failures that it did not judge again."""
        skipped = set(result.skipped_days)
        unjudged = {span for span in self._spans[check] if not span & window or not skipped.isdisjoint(span)}
        return unjudged.union(result.lasting)

    def changes(self, check: str, failing: set[Window], now: datetime) -> Iterator[Row]:
        """The rows to append."""
        for span in sorted(failing ^ self._spans[check]):
            row = {"check_name": check, "first_day": span.start, "last_day": span.last, "is_failing": span in failing}
            yield row | {"sequence": self._sequence + 1, "checked_at": now}
