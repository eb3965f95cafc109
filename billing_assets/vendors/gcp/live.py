"""The export's own table, only ever read. A census finds the days that changed, and only those are copied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import pyarrow as pa
from google.api_core.exceptions import Forbidden, NotFound
from google.cloud import bigquery

from billing_assets.connector.delivery import Batch, Delivery, Slice, Stated
from billing_assets.connector.exports.layout import QUIET_DAYS
from billing_assets.connector.files.columns import FileFormat
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.core.errors import SourceError, WarehouseError
from billing_assets.core.money import ZERO, plain
from billing_assets.vendors.gcp.columns import ROWS
from billing_assets.vendors.gcp.live_sql import ExportTable
from billing_assets.warehouse.arrow import arrow_schema
from billing_assets.warehouse.bigquery.byte_cap import QUERY_LABELS, under_byte_cap
from billing_assets.warehouse.bigquery.reader import explained, quoted
from billing_assets.warehouse.bigquery.submit import PATIENCE
from billing_assets.warehouse.dialect import BIGQUERY, DUCKDB
from billing_assets.warehouse.interface import Row, Select

# Google does not say whether a correction is filed under its usage day or its export day. The recent
# partitions, which hold this invoice month and the last, show it either way; a sweep finds older ones.
RECENT = 70 * DAY
SWEEP_EVERY = 7 * DAY
_FILED_EARLY = 2 * DAY
_NEEDED = ("usage_start_time", "export_time", "cost", "currency", "credits.amount")


@dataclass(frozen=True)
class Day:
    """A usage day, as a census saw it."""

    groups: list[Row]

    @property
    def rows(self) -> int:
        return sum(group["row_count"] for group in self.groups)

    @property
    def has_ordinary_rows(self) -> bool:
        return any(group["late_rows"] < group["row_count"] for group in self.groups)

    @property
    def last_export(self) -> datetime | None:
        return max((group["last_export"] for group in self.groups if group["last_export"]), default=None)

    @property
    def partitions(self) -> list[date]:
        return [group[end] for group in self.groups for end in ("first_partition", "last_partition")]

    @property
    def content_hash(self) -> str:
        """The table only grows, so these tell one state of a day from another."""
        amount = sum((group["amount"] for group in self.groups), ZERO)
        return f"{self.last_export.isoformat() if self.last_export else ''} {self.rows} {plain(amount)}"

    def adds_to(self, stored: Slice | None) -> bool:
        """For a census that saw only the day's newest partitions."""
        if stored is None or " " not in stored.content_hash:
            return stored is None or not stored.row_count
        return self.content_hash.partition(" ")[0] > stored.content_hash.partition(" ")[0]


class LiveExport:
    def __init__(self, source: Source, table_id: str, partition_column: str | None, context: FetchContext) -> None:
        self._source, self._id, self._context = source, table_id, context
        self._reader = context.bigquery(table_id.rsplit(".", 2)[0])
        with explained(context.settings.warehouse):
            found = self._look_up()
        self._reader.location = found.location
        self._table = describe(found, table_id, partition_column)

    def probe(self) -> str:
        kind = "detailed" if "resource.name" in self._table.fields else "standard"
        days = self._census(self._context.today - 7 * DAY)
        latest = f"usage through {max(days)}" if days else "nothing exported in the last 7 days"
        return f"the {kind} export in {self._reader.location}; {latest}"

    def fetch(self, window: Window) -> Delivery:
        context, memo = self._context, self._context.memo
        stored = {part.usage_date: part for part in context.stored[ROWS.name]}
        is_ordinary = window == self._source.lifetime(context.settings.start_date, context.today)
        sweeps = not is_ordinary or is_sweep_due(memo, self._id, window, context.today)
        since = min(context.today - RECENT, window.start - _FILED_EARLY if sweeps else date.max)
        days = self._census(since)
        late = [day for day in days if day in window and day < since + _FILED_EARLY]
        if corrected := [day for day in late if days[day].adds_to(stored.get(day))]:
            since = min(corrected) - _FILED_EARLY
            days = self._census(since)
        counted = window & Window(since + _FILED_EARLY, window.end)
        slices = list(day_slices(self._source, days, stored, counted, context.now))
        changed = {
            part.usage_date: days[part.usage_date]
            for part in slices
            if part.row_count
            and (part.usage_date not in stored or stored[part.usage_date].content_hash != part.content_hash)
        }
        return Delivery(
            self._batches(slices, changed) if changed else [Batch(ROWS, slices, ())],
            {"table": self._id, "swept_from": window.start, "swept_on": context.today}
            if sweeps and is_ordinary
            else None,
            [] if days else [f"{self._id} has no rows since {since}. A new export can take five days to fill"],
        )

    def _look_up(self) -> Any:
        try:
            return self._reader.client.get_table(self._id, **PATIENCE)
        except NotFound:
            raise SourceError(f"{self._id} does not exist. Correct `table`, or turn on the billing export.") from None
        except Forbidden as error:
            raise SourceError(
                f"cannot read {self._id}. Grant roles/bigquery.dataViewer on its dataset. {error}"
            ) from None

    def _census(self, since: date) -> dict[date, Day]:
        """A day whose rows lie in several parts has groups from each, which add up."""
        partitions = Window.inclusive(since, self._context.today)

        def count(part: Window) -> list[Row]:
            return self._reader.query(self._table.census(part.start, part.end if part.end < partitions.end else None))

        try:
            groups = [group for found in under_byte_cap(partitions, count) for group in found]
        except WarehouseError as error:
            raise SourceError(f"cannot query {self._id}. {error}") from error
        days: dict[date, list[Row]] = defaultdict(list)
        for group in groups:
            if not (group["usage_date"] and group["currency"] and group["costed_rows"] == group["row_count"]):
                raise SourceError(f"{self._id} has rows without a usage time, a cost or a currency.")
            days[group["usage_date"]].append(group)
        return {day: Day(found) for day, found in days.items()}

    def _batches(self, slices: Sequence[Slice], changed: Mapping[date, Day]) -> list[Batch]:
        """As many as the byte cap calls for. They are still committed together."""
        exported_by = max((day.last_export for day in changed.values() if day.last_export), default=None)

        def batch(part: Window) -> Batch:
            days = {day: found for day, found in changed.items() if day in part}
            rows = self._copy(days, exported_by) if days else ()
            return Batch(ROWS, [each for each in slices if each.usage_date in part], rows)

        return under_byte_cap(Window.spanning(each.usage_date for each in slices), batch)

    def _copy(self, days: Mapping[date, Day], exported_by: datetime | None) -> Select:
        partitions = Window.spanning(partition for day in days.values() for partition in day.partitions)
        sql = self._table.rows(days, partitions, exported_by)
        warehouse = self._context.settings.warehouse
        # One statement cannot span two locations.
        if warehouse.engine == "bigquery" and warehouse.location.lower() == str(self._reader.location).lower():
            if len(days) > 1:
                self._refuse_over_cap(sql)
            return Select(sql, BIGQUERY)
        schema = pa.schema(field for field in arrow_schema(ROWS) if field.name not in ("source", "load_id"))
        with FileReader(self._context, FileFormat()) as files:
            copy = files.keep_batches((batch.select(schema.names) for batch in self._reader.batches(sql)), schema)
        return Select(f"select * from {copy}", DUCKDB)

    def _refuse_over_cap(self, sql: str) -> None:
        """The commit runs this query, too late to split it. A dry run gives its size for free."""
        settings, config = self._reader.settings, bigquery.QueryJobConfig(dry_run=True, labels=QUERY_LABELS)
        with explained(settings):
            job = self._reader.client.query(sql, config, location=self._reader.location, job_retry=None, **PATIENCE)
        if (job.total_bytes_processed or 0) > settings.maximum_bytes_billed:
            raise WarehouseError(f"copying {self._id} would exceed the limit for bytes billed.")


def is_sweep_due(memo: Mapping[str, Any], table_id: str, window: Window, today: date) -> bool:
    return (
        memo.get("table") != table_id
        or date.fromisoformat(memo["swept_from"]) > window.start
        or date.fromisoformat(memo["swept_on"]) + SWEEP_EVERY <= today
    )


def day_slices(
    source: Source, days: Mapping[date, Day], stored: Mapping[date, Slice], window: Window, now: datetime
) -> Iterator[Slice]:
    if not days:
        return
    as_of = max((day.last_export for day in days.values() if day.last_export), default=None)
    # A correction to a day before the export began does not show that it ran on the days in between.
    first = min((day for day, found in days.items() if found.has_ordinary_rows), default=date.max)
    runs, has_ended = runs_of(days, QUIET_DAYS), source.ended_on(now) in days
    for day in window:
        found, before = days.get(day, Day([])), stored.get(day)
        if before and found.rows < before.row_count:
            continue  # its partitions have expired, or it was loaded from files
        if found.rows or any(first <= day and day in run for run in runs):
            stated = tuple(Stated.at_rate(g["currency"], g["amount"], g["units_per_usd"]) for g in found.groups)
            is_final = first <= day and (has_ended or bool(as_of and day < max(days) and source.is_final(day, as_of)))
            yield Slice(day, "gcp", found.content_hash, found.rows, is_final, stated=stated)


def describe(table: Any, table_id: str, partition_column: str | None) -> ExportTable:
    fields = dict(_leaves(table.schema))
    if "BilledCost" in fields:
        raise SourceError(
            f"{table_id} is the FOCUS export. Name the standard or detailed one, or read files of it as FOCUS."
        )
    if missing := [name for name in _NEEDED if name not in fields]:
        raise SourceError(f"{table_id} is not a Cloud Billing usage export: it has no column {', '.join(missing)}.")
    column = partition_column or (table.time_partitioning and table.time_partitioning.field)
    if column and fields.get(column) not in ("DATE", "TIMESTAMP", "DATETIME"):
        raise SourceError(f"{table_id} has no date or timestamp column {column}. Correct `partition_column`.")
    if not column and not table.time_partitioning:
        raise SourceError(
            f"{table_id} is a view or a copy, with no _PARTITIONTIME, so each run would pay to read all of it. Name "
            "Google's own table, or select _PARTITIONTIME under another name and set `partition_column` to that."
        )
    return ExportTable(quoted(table_id), fields, f"billed.{column}" if column else "_PARTITIONTIME")


def _leaves(schema: Iterable[Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for field in schema:
        yield prefix + field.name, field.field_type
        yield from _leaves(field.fields, f"{prefix}{field.name}.")
