"""Append-only exports: all files add up, and a stored row outlives the file that brought it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from billing_assets.files.exports.changes import Part
from billing_assets.files.exports.layout import Layout
from billing_assets.files.exports.rows import stored_rows_sql
from billing_assets.files.exports.summary import Key, total
from billing_assets.files.memory import Seen
from billing_assets.files.reader import FileReader
from billing_assets.vendors.delivery import Slice
from billing_assets.vendors.source import FetchContext
from billing_assets.warehouse.arrow import arrow_schema
from billing_assets.warehouse.dialect import DUCKDB, day_literal, within
from billing_assets.window import Window


def all_exports(parts: Sequence[Part], stored: Mapping[Key, Slice]) -> dict[Key, list[Part]]:
    """The files with rows in each slice of the days that have something new."""
    days = {day for part in parts for day in part.fresh}
    holders: dict[Key, list[Part]] = defaultdict(list, {key: [] for key in stored if key[0] in days})
    for part in parts:
        for key in part.contents.tallies:
            if key[0] in days:
                holders[key].append(part)
    return dict(holders)


def unexplained(holders: Mapping[Key, Sequence[Part]], stored: Mapping[Key, Slice]) -> set[Key]:
    """The stored slices that may hold rows which no file has any more."""

    def is_explained(key: Key, parts: Sequence[Part]) -> bool:
        unchanged = [part for part in parts if key[0] not in part.fresh]
        return any(_content_hash(key, some) == stored[key].content_hash for some in (parts, unchanged))

    return {
        key for key, parts in holders.items() if key in stored and not is_explained(key, parts) if stored[key].row_count
    }


def adopt_predecessors(
    holders: Mapping[Key, Sequence[Part]], stored: Mapping[Key, Slice], gone: Mapping[str, Seen]
) -> None:
    """A new file that reproduces a whole day of one that just went is that export under another name."""
    for key, parts in holders.items():
        if gone and key in stored and _content_hash(key, parts) == stored[key].content_hash:
            for part in parts:
                if key[0] in part.fresh:
                    part.earlier |= {name: seen for name, seen in gone.items() if key[0] in seen.days}


def surviving_rows(
    reader: FileReader, layout: Layout, context: FetchContext, source: str, parts: Sequence[Part], keys: Collection[Key]
) -> str:
    """A query for the stored rows that no present file repeats or replaces, shaped as a file's contents."""
    days = sorted({day for day, _ in keys})
    on_days = f"usage_date in ({', '.join(map(day_literal, days))})"
    present = reader.union(
        [part.contents.sql for part in parts if part.contents.days.intersection(days)] or [parts[0].contents.sql]
    )
    stored = _fetch_stored(
        reader, layout, context, source, f"{within('usage_date', Window.spanning(days))} and {on_days}"
    )
    wanted = ", ".join(DUCKDB.text(f"{day} {scope}") for day, scope in keys)
    typed = ", ".join(f"cast({name} as {DUCKDB.type(layout.table.columns[name])}) as {name}" for name in layout.content)
    columns = f"{', '.join(layout.content)}, file"
    kept = reader.keep(f"""
        with stored as (
            select *, row_number() over (partition by row_hash order by line_id) as occurrence
            from (
                select *, {layout.row_hash} as row_hash
                from (select {typed}, file, usage_date, scope, line_id from {stored})
            )
            where concat(usage_date, ' ', scope) in ({wanted})
        ),
        present as (
            select {layout.row_hash} as row_hash, count(*) as occurrences from ({present}) where {on_days} group by 1
        )
        select {columns}, usage_date, scope from stored left join present using (row_hash)
        where occurrence > coalesce(occurrences, 0) and ({_is_replaced(parts)}) is not true
        order by usage_date, line_id
    """)
    return f"select {columns}, file_row_number as file_row, usage_date, scope from {kept}"


def _content_hash(key: Key, parts: Sequence[Part]) -> str:
    return total(part.contents.tallies[key] for part in parts).content_hash


def _fetch_stored(reader: FileReader, layout: Layout, context: FetchContext, source: str, on_days: str) -> str:
    table = layout.table
    with context.warehouse() as warehouse:
        sql = stored_rows_sql(warehouse, table, source, table.columns, on_days)
        return reader.keep_batches(warehouse.batches(sql), arrow_schema(table))


def _is_replaced(parts: Sequence[Part]) -> str:
    """A file's new version replaces the rows of its old one, but only within the stretch that it covers."""
    conditions = ["false"]
    for part in parts:
        if not part.fresh:
            continue
        own = f"file in ({', '.join(map(DUCKDB.text, part.names))})" if part.earlier else "false"
        if part.was_misread:
            conditions.append(own)
        for each in part.contents.coverages:
            account = DUCKDB.text(each.account) if each.account is not None else "null"
            # Rows read from the live table have no file.
            condition = f"({own} or file is null) and account is not distinct from {account}"
            condition += f" and usage_start between {_moment(each.first)} and {_moment(each.last)}"
            starts_over = any(seen.facts["first"] == each.first.isoformat() for seen in part.earlier.values())
            if each.first_export and not starts_over:
                condition += f" and coalesce(export_time >= {_moment(each.first_export)}, true)"
            conditions.append(f"({condition})")
    return " or ".join(conditions)


def _moment(moment: datetime) -> str:
    return f"timestamp '{moment:%Y-%m-%d %H:%M:%S.%f}'"
