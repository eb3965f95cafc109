"""Events from a BigQuery table, which is counted where it stands. Only the counts are fetched."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

import pyarrow as pa

from billing_assets.connector.delivery import Batch, Delivery, Slice
from billing_assets.connector.files.memory import as_runs, days_from
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.events.counts import DAY_SUMS, EVENT_COUNTS, KEYS, LINE_ID, Summary, emptied
from billing_assets.vendors.events.table_sql import TableSql
from billing_assets.warehouse.bigquery.reader import BigQueryReader, explained
from billing_assets.warehouse.bigquery.submit import PATIENCE
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Row, Select

if TYPE_CHECKING:
    from billing_assets.vendors.events import Events

_COUNTS = pa.schema([("usage_date", pa.date32()), *((key, pa.string()) for key in KEYS), ("events", pa.int64())])


def fetch(source: "Events", window: Window, context: FetchContext) -> Delivery:
    reader, sql = _open(source, context)
    stored = context.stored[EVENT_COUNTS.name]
    known = {part.usage_date: part for part in stored if not part.scope}
    reading = source.model_dump(include={"table", "columns", "partition_column"})
    is_same_table = context.memo.get("reading") == reading
    # Days before the table's first stay unknown, and would otherwise stretch every ordinary run back to them.
    settled = days_from(context.memo["settled"]) if is_same_table else frozenset()
    recent = source.reread_from(context.today)

    wanted = changed = list(window)
    totals: dict[date, int] = {}
    if context.is_ordinary and is_same_table:
        wanted = [day for day in window if day >= recent or day not in settled]
        totals = {row["usage_date"]: row["events"] for row in reader.query(sql.totals(wanted))} if wanted else {}
        changed = [day for day in totals if day not in known or Summary.of(known[day]).events != totals[day]]
    days, rows = _count(source, reader, sql, changed, context) if changed else ([], "")

    slices = {day: known[day] for day in totals if day not in changed}
    slices |= {day["usage_date"]: _slice(day) for day in days}
    # Before its first event and after its last, a table proves nothing: partitions expire, and pipelines stop.
    if slices:
        quiet = set(Window.spanning(slices)).intersection(wanted) - set(slices)
        slices |= {day: Summary().slice(day, "") for day in quiet}
    parts = [replace(part, is_final=source.is_final(day, context.now)) for day, part in sorted(slices.items())]
    parts += [emptied(part) for part in stored if part.scope and part.usage_date in slices]  # read from files before

    notes = source.columns.never_filled(days)
    start = context.settings.start_date
    if context.memo and not is_same_table and window.start > start:
        notes.append(f"its settings changed. To read earlier days again, use `billing run --from {start}`")
    memo = {"reading": reading, "settled": as_runs(settled.union(day for day in window if day < recent))}
    return Delivery([Batch(EVENT_COUNTS, parts, Select(rows, DUCKDB) if rows else [])], memo, notes)


def probe(source: "Events", context: FetchContext) -> str:
    reader, sql = _open(source, context)
    events = sum(row["events"] for row in reader.query(sql.totals(list(Window.ending(context.today, 2)))))
    advice = "" if sql.partition else "; it shows no time partitions, so a run may read all of its rows"
    return f"{events:,} events since yesterday{advice}"


def _open(source: "Events", context: FetchContext) -> tuple[BigQueryReader, TableSql]:
    name = str(source.table)
    reader = context.bigquery(name.rsplit(".", 2)[0])
    with explained(reader.settings):
        table = reader.client.get_table(name, **PATIENCE)
    return reader, TableSql(name, table, source.columns, source.partition_column, source.late_days)


def _count(
    source: "Events", reader: BigQueryReader, sql: TableSql, days: Sequence[date], context: FetchContext
) -> tuple[list[Row], str]:
    """The sums of each day, and a query for the counted rows."""
    with FileReader(context, source) as local:
        counts = local.keep_batches(reader.batches(sql.counts(days)), _COUNTS)
        rows = f"select usage_date, '' as scope, {LINE_ID} as line_id, {', '.join(KEYS)}, events from {counts}"
        return local.query(f"select usage_date, {DAY_SUMS} from ({rows}) group by all"), rows


def _slice(day: Row) -> Slice:
    return Summary(day["events"], f"{day['digest']:x}").slice(day["usage_date"], "", day["row_count"])
