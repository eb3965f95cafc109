"""`[events]`: the product's own events, counted by day as they are read."""

from datetime import date, timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from billing_assets.config.section import BigQueryTable, Text
from billing_assets.connector.delivery import Delivery
from billing_assets.connector.files.columns import FileFormat
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import DAY, Window
from billing_assets.vendors.events.counts import EVENT_COUNTS, EventColumns


class Events(Source, FileFormat):
    type = "events"
    vendor = "events"
    role = "events"
    raw_tables = (EVENT_COUNTS,)
    lag = timedelta(hours=2)

    table: BigQueryTable | None = None
    path: Text | None = None
    columns: EventColumns = EventColumns()
    partition_column: Text | None = None
    late_days: Annotated[int, Field(ge=1, le=400)] = 35
    closed_exports: tuple[Text, ...] = ()
    """Streams of files that have ended, by the name in their alert. No day waits for these."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.table is None) == (self.path is None):
            raise ValueError("set either `table` or `path`")
        if self.path and (keys := sorted(self.model_fields_set & {"partition_column", "late_days"})):
            raise ValueError(f"`{keys[0]}` applies only to `table`; remove it")
        if self.table and self.closed_exports:
            raise ValueError("`closed_exports` applies only to `path`; remove it")
        return self

    # Imported on use: only a table needs Google's libraries.
    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        if self.path:
            from billing_assets.vendors.events.from_files import fetch
        else:
            from billing_assets.vendors.events.from_table import fetch
        return fetch(self, window, context)

    def probe(self, context: FetchContext) -> str:
        if self.path:
            from billing_assets.vendors.events.from_files import probe
        else:
            from billing_assets.vendors.events.from_table import probe
        return probe(self, context)

    def reread_from(self, today: date) -> date:
        return today - self.late_days * DAY if self.table else date.min


SOURCE = Events
