"""What is kept of events: a count for each day, type, app, merchant and user."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

from billing_assets.config.section import Section, Text
from billing_assets.connector.delivery import Slice
from billing_assets.warehouse.duckdb.hashing import hash_of
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.schema import raw_table

KEYS = ("event_type", "app", "merchant_id", "user_id")
EVENT_COUNTS = raw_table(
    "events_daily_raw",
    "Product events, counted by day, type, app, merchant and user. The scope is the file, or empty for a table.",
    {
        "event_type": ("string", "The event's name."),
        "app": ("string", "The app that sent it."),
        "merchant_id": ("string", "The customer that it belongs to."),
        "user_id": ("string", "The user who caused it."),
        "events": ("int64", "How many such events the day had."),
    },
)

# In DuckDB, over counted rows.
LINE_ID = f"cast({hash_of(KEYS)} >> 1 as bigint)"
FORMAT_1_LINE_ID = f"cast(hash({', '.join(KEYS)}) >> 1 as bigint)"
DAY_SUMS = "count(*) as row_count, sum(events) as events, sum(hash(line_id, events)) as digest, " + ", ".join(
    f"count({key}) as {key}" for key in KEYS
)


class EventColumns(Section):
    """Where each value is. `a.b` is field `b` of a record or of JSON."""

    event_timestamp: Text = "event_timestamp"
    event_type: Text = "event_type"
    app: Text = "app"
    merchant_id: Text = "merchant_id"
    user_id: Text = "user_id"

    def never_filled(self, days: Sequence[Row]) -> list[str]:
        """A misspelt key inside JSON is no error to either engine, so it is worth a note."""
        return [
            f"no event just read has a value in `{getattr(self, key)}`; check events.columns.{key}"
            for key in KEYS
            if key in self.model_fields_set and days and not any(day[key] for day in days)
        ]


@dataclass(frozen=True)
class Summary:
    """One day of one file or table. It is the slice's content hash, so later runs find it in the ledger."""

    events: int = 0
    digest: str = ""
    opening: str = ""
    """Stands for the day's first events in a file, and `closing` for its last."""
    closing: str = ""

    @classmethod
    def of(cls, part: Slice) -> Self:
        events, *rest = part.content_hash.split(":")
        return cls(int(events), *rest)

    def slice(self, day: date, scope: str, row_count: int = 0, *, is_final: bool = False) -> Slice:
        content = f"{self.events}:{self.digest}:{self.opening}:{self.closing}"
        return Slice(day, "events", content, row_count, is_final, scope)


def emptied(part: Slice) -> Slice:
    return Summary().slice(part.usage_date, part.scope, is_final=part.is_final and part.proves_day)
