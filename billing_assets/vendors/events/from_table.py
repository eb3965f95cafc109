"""Events from a BigQuery table, which is counted where it stands. Only the counts are fetched."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from billing_assets.files.memory import as_runs, days_from
from billing_assets.files.reader import FileReader
from billing_assets.vendors.delivery import Batch, Delivery, Slice
from billing_assets.vendors.events.counts import DAY_SUMS, EVENT_COUNTS, KEYS, LINE_ID, Summary, emptied
from billing_assets.vendors.events.table_sql import TableSql
from billing_assets.vendors.source import FetchContext
from billing_assets.warehouse.bigquery_reader import RETRY, BigQueryReader, explained
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Row, Select
from billing_assets.window import Window

if TYPE_CHECKING:
    from billing_assets.vendors.events import Events

_COUNTS = pa.schema([("usage_date", pa.date32()), *((key, pa.string()) for key in KEYS), ("events", pa.int64())])


def fetch(source: "Events", window: Window, context: FetchContext) -> Delivery:
    reader, sql = _open(source, context)
    stored = context.stored[EVENT_COUNTS.name]
    known = {part.usage_date: part for part in stored if not part.scope}
    reading = source.model_dump(include={"table", "columns", "partition_column"})
    memo: Mapping[str, Any] = context.memo if context.memo.get("reading") == reading else {}
    may_skip = context.is_ordinary and bool(memo)

    # Days before the table's first stay unknown, and would otherwise stretch every run back to them.
    settled = {day for day in days_from(memo.get("settled", ())) if day < source.reread_from(context.today)}
    looked_at = [day for day in window if not (may_skip and day in settled)]
    changed = looked_at
    totals: dict[date, int] = {}
    if may_skip and looked_at:
        totals = {row["usage_date"]: row["events"] for row in reader.query(sql.totals(looked_at))}
        changed = [day for day in totals if day not in known or Summary.of(known[day]).events != totals[day]]
    days, rows = _count(source, reader, sql, changed, context) if changed else ([], "")
    counted = {day["usage_date"]: day for day in days}

    slices = []
    # Before its first event and after its last, a table proves nothing: partitions expire, and pipelines stop.
    span = Window.spanning([*totals, *counted]) if totals or counted else Window(window.start, window.start)
    for day in span:
        if day in counted or day in looked_at:
            kept = known.get(day) if day in totals else None
            slices.append(_slice(day, counted.get(day), kept, is_final=source.is_final(day, context.now)))
    delivered = {part.usage_date for part in slices}
    slices += [emptied(part) for part in stored if part.scope and part.usage_date in delivered]

    notes = source.columns.never_filled(days)
    if context.memo.get("reading") not in (None, reading) and window.start > context.settings.start_date:
        notes.append(
            f"its settings changed. To read earlier days again: billing run --from {context.settings.start_date}"
        )
    settled = {*days_from(memo.get("settled", ())), *(d for d in window if d < source.reread_from(context.today))}
    batch = Batch(EVENT_COUNTS, slices, Select(rows, DUCKDB) if rows else [])
    return Delivery([batch], {"reading": reading, "settled": as_runs(settled)}, notes)


def probe(source: "Events", context: FetchContext) -> str:
    reader, sql = _open(source, context)
    events = sum(row["events"] for row in reader.query(sql.totals(list(Window.ending(context.today, 2)))))
    advice = "" if sql.partition else "; it shows no time partitions, so a run may read all of its rows"
    return f"{events:,} events since yesterday{advice}"


def _open(source: "Events", context: FetchContext) -> tuple[BigQueryReader, TableSql]:
    name = str(source.table)
    reader = context.bigquery(name.rsplit(".", 2)[0])
    with explained(reader.settings):
        table = reader.client.get_table(name, retry=RETRY)
    return reader, TableSql(name, table, source.columns, source.partition_column, source.late_days)


def _count(
    source: "Events", reader: BigQueryReader, sql: TableSql, days: Sequence[date], context: FetchContext
) -> tuple[list[Row], str]:
    """The sums of each day, and a query for the counted rows."""
    with FileReader(context, source) as local:
        counts = local.keep_batches(reader.batches(sql.counts(days)), _COUNTS)
        rows = f"select usage_date, '' as scope, {LINE_ID} as line_id, {', '.join(KEYS)}, events from {counts}"
        return local.query(f"select usage_date, {DAY_SUMS} from ({rows}) group by all"), rows


def _slice(day: date, found: Row | None, kept: Slice | None, *, is_final: bool) -> Slice:
    if found:
        return Summary(found["events"], f"{found['digest']:x}").slice(day, "", found["row_count"], is_final=is_final)
    if kept:
        return Summary.of(kept).slice(day, "", kept.row_count, is_final=is_final)
    return Summary().slice(day, "", is_final=is_final)
