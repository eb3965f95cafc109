"""What `ops.built_days` says now: the latest mark of each track and day.

A mark holds the fingerprints of the inputs that its day was made from. One without them says that work on the day has
begun and not finished.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, datetime

from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.newest import newest_rows
from billing_assets.warehouse.tables.runs import BUILT_DAYS


def mark(track: str, day: date, own_inputs: str | None = None, all_inputs: str | None = None) -> Row:
    return {"track": str(track), "usage_date": day, "own_inputs": own_inputs, "all_inputs": all_inputs}


class Marks:
    """A snapshot. What it records does not show in it."""

    def __init__(self, latest: Iterable[Row]) -> None:
        self._by_track: dict[str, dict[date, Row]] = defaultdict(dict)
        for row in latest:
            self._by_track[row["track"]][row["usage_date"]] = row

    def __getitem__(self, track: str) -> Mapping[date, Row]:
        return self._by_track.get(track, {})

    def record(self, warehouse: Warehouse, marks: Iterable[Row], now: datetime, *, after: int = 0) -> None:
        """`after` counts the times that this snapshot has recorded already."""
        latest = max((row["sequence"] for days in self._by_track.values() for row in days.values()), default=0)
        warehouse.append(BUILT_DAYS, [each | {"sequence": latest + after + 1, "built_at": now} for each in marks])

    def untested_days(self, window: Window, track: Track = Track.COSTS) -> list[date]:
        """Those that a build began and did not finish. Their tables may hold rows that no test has passed."""
        return sorted(day for day, row in self[track].items() if day in window and not row["all_inputs"])

    def unchecked_days(self, track: Track, window: Window) -> list[date]:
        checked = self[f"checked {track}"]
        return [
            day
            for day, row in self[track].items()
            if day in window and row["all_inputs"] not in (None, checked.get(day, {}).get("all_inputs"))
        ]

    def record_check(self, warehouse: Warehouse, track: Track, window: Window, now: datetime) -> None:
        """Call it under the lock that the checks held."""
        checked = [
            mark(f"checked {each}", day, None, self[each][day]["all_inputs"])
            for each in track.covers
            for day in self.unchecked_days(each, window)
        ]
        self.record(warehouse, checked, now)


def read_marks(reader: Reader) -> Marks:
    keys = ("track", "usage_date")
    return Marks(newest_rows(reader, BUILT_DAYS, keys, (*keys, "sequence", "own_inputs", "all_inputs", "built_at")))


def untested_in_view(reader: Reader, window: Window, track: Track = Track.COSTS) -> set[date]:
    """The days on which this reader may be shown rows that no test has passed."""
    return set(read_marks(reader).untested_days(window, track)) if reader.sees_untested_rows else set()
