"""GoogleSQL over the user's events table, written from its schema: named columns, and a bound on its partitions."""

from collections.abc import Sequence
from datetime import date

from google.cloud import bigquery

from billing_assets.connector.table_values import INGESTION_TIME, TIME_TYPES, Value, find_value
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.core.errors import SourceError
from billing_assets.vendors.events.counts import KEYS, EventColumns
from billing_assets.warehouse.bigquery.reader import quoted
from billing_assets.warehouse.dialect import within

# Seconds, milliseconds and microseconds since 1970 differ in size for any date that matters.
_EPOCH = (
    "case when {0} < 100000000000 then timestamp_seconds({0}) "
    "when {0} < 100000000000000 then timestamp_millis({0}) else timestamp_micros({0}) end"
)


class TableSql:
    def __init__(
        self, name: str, table: bigquery.Table, columns: EventColumns, partition_column: str | None, late_days: int
    ) -> None:
        self._name, self._table, self._late_days = name, table, late_days
        self._moment = self._find(columns.event_timestamp, "columns.event_timestamp")
        self._day = self._day_of(self._moment, columns.event_timestamp)
        present = {field.name.lower() for field in table.schema}
        self._keys = {
            key: f"nullif(cast({self._find(getattr(columns, key), f'columns.{key}').sql} as string), '')"
            if key == "event_type" or key in columns.model_fields_set or key in present
            else "cast(null as string)"
            for key in KEYS
        }
        self.partition = self._partition(partition_column)

    def totals(self, days: Sequence[date]) -> str:
        """How many events each day has. It reads only the timestamp, a small part of the table's bytes."""
        return f"select usage_date, count(*) as events from {self._events(days, {})} group by usage_date"

    def counts(self, days: Sequence[date]) -> str:
        keys = ", ".join(["usage_date", *KEYS])
        return f"select {keys}, count(*) as events from {self._events(days, self._keys)} group by {keys}"

    def _events(self, days: Sequence[date], values: dict[str, str]) -> str:
        runs = runs_of(days)
        conditions = [" or ".join(within(self._day, run) for run in runs)]
        if self._moment.type in TIME_TYPES:
            conditions.append(" or ".join(map(self._moment.bounded, runs)))
        if self.partition and self.partition != self._moment:
            conditions.append(" or ".join(self.partition.bounded(self._arrival(run)) for run in runs))
        columns = ", ".join(f"{sql} as {name}" for name, sql in {"usage_date": self._day, **values}.items())
        where = " and ".join(f"({condition})" for condition in conditions)
        return f"(select {columns} from {quoted(self._name)} as events where {where}) as dated"

    def _arrival(self, days: Window) -> Window:
        """The partitions that can hold these days' events: they arrive late, and local dates run a day off."""
        start = days.start - DAY
        # Monthly and yearly ingestion times are the start of their period.
        period = self._table.time_partitioning.type_ if self._table.time_partitioning else "DAY"
        if self.partition and self.partition.sql == INGESTION_TIME and period in ("MONTH", "YEAR"):
            start = start.replace(day=1, month=start.month if period == "MONTH" else 1)
        return Window(start, days.end + self._late_days * DAY)

    def _partition(self, given: str | None) -> Value | None:
        layout = self._table.time_partitioning
        name = given or (layout and (layout.field or INGESTION_TIME))
        if not name:
            return None
        if name.upper() in (INGESTION_TIME, "_PARTITIONDATE"):
            return Value(INGESTION_TIME, "TIMESTAMP")
        found = self._find(name, "partition_column")
        if found.type not in TIME_TYPES:
            raise SourceError(f"events.partition_column: `{name}` is a {found.type}. Name a date or time column.")
        return found

    def _day_of(self, moment: Value, name: str) -> str:
        if moment.type in TIME_TYPES:
            return moment.sql if moment.type == "DATE" else f"date({moment.sql})"
        if moment.type in ("INTEGER", "INT64"):
            return f"date({_EPOCH.format(moment.sql)})"
        if moment.type == "STRING":
            return f"date(cast({moment.sql} as timestamp))"
        raise SourceError(f"events.columns.event_timestamp: `{name}` is a {moment.type}. Name a time column.")

    def _find(self, path: str, setting: str) -> Value:
        return find_value(self._table, "events", path, f"events.{setting}: in {self._name}, `{path}`")
