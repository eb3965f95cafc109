"""A Parquet copy of the marts and `ops`, so that readers of a DuckDB warehouse never take its lock.

Files are immutable and an index, swapped in by rename, lists the current ones. Marts have a file per
month, so publishing a day does not grow with history, and only months that built successfully change.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from billing_assets.config.settings import Settings
from billing_assets.errors import NothingBuiltError
from billing_assets.tables.runs import BUILT_DAYS
from billing_assets.tables.schema import Table
from billing_assets.warehouse.dialect import DUCKDB, within
from billing_assets.warehouse.duckdb_reader import DuckDbReader, connect
from billing_assets.window import Window

_INDEX = "index.json"
# A reader may still be using files that the index no longer lists.
_GRACE_SECONDS = 300
_QUERY_MART = "billing_marts.daily_query_cost"
_PRIVATE = ("ops.source_memos", "ops.stated_totals")


def _folder(settings: Settings) -> Path:
    return settings.duckdb_path.with_suffix(".published")


def _read_index(folder: Path) -> dict[str, Any]:
    index = folder / _INDEX
    return json.loads(index.read_text()) if index.exists() else {"tables": {}}


def published_version(settings: Settings) -> str | None:
    """Changes whenever readers would see something new."""
    return _read_index(_folder(settings)).get("version")


def publish(source: DuckDbReader, settings: Settings) -> None:
    folder = _folder(settings)
    folder.mkdir(exist_ok=True)
    before = _read_index(folder)
    tables: dict[str, dict[str, str]] = {}
    for table, signature, condition in _parts(source):
        file = before["tables"].get(table, {}).get(signature)
        if not file or not (folder / file).exists():
            file = f"{table}.{uuid4().hex}.parquet"
            source.query(f"copy (from {table} where {condition}) to {DUCKDB.text(str(folder / file))}")
        tables.setdefault(table, {})[signature] = file
    if tables != before["tables"]:
        draft = folder / f"{_INDEX}.draft"
        draft.write_text(json.dumps({"version": uuid4().hex, "tables": tables}))
        draft.replace(folder / _INDEX)
        _retire(folder, _files(before["tables"]), _files(tables))


def _parts(source: DuckDbReader) -> Iterator[tuple[str, str, str]]:
    """Each file to publish: its table, a signature that changes with its content, and its rows."""
    columns = {
        row["name"]: row["columns"]
        for row in source.query(
            "select schema_name || '.' || table_name as name, list(column_name) as columns "
            "from duckdb_columns() where schema_name in ('ops', 'billing_marts') group by all"
        )
    }
    months = source.query(
        "select cast(date_trunc('month', usage_date) as date) as month, track, "
        f"concat(max(sequence), ' ', max(built_at)) as build from {BUILT_DAYS.name} "
        "where own_inputs is not null group by all"
    )
    for table, names in sorted(columns.items()):
        if table.startswith("billing_marts."):
            day = "as_of_date" if "as_of_date" in names else "usage_date"
            # An hourly query build must not publish cost marts that a failed build left half done.
            track = "queries" if table == _QUERY_MART else "costs"
            for row in months:
                if row["track"] == track:
                    yield table, f"{row['month']} {row['build']}", within(day, Window.month_of(row["month"]))
        elif table not in _PRIVATE:
            [row] = source.query(f"select concat(count(*), ' ', sum(hash(t))) as content from {table} as t")
            yield table, row["content"], "true"


def _files(tables: dict[str, dict[str, str]]) -> set[str]:
    return {file for parts in tables.values() for file in parts.values()}


def _retire(folder: Path, before: set[str], current: set[str]) -> None:
    published_at = (folder / _INDEX).stat().st_mtime
    for file in folder.glob("*.parquet"):
        if file.name in before - current:
            file.touch()
        elif file.name not in current and file.stat().st_mtime < published_at - _GRACE_SECONDS:
            file.unlink()


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """One for the process: starting DuckDB takes longer than most queries, and readers then share its threads."""
    return connect()


class PublishedReader(DuckDbReader):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tables: dict[str, dict[str, str]] = _read_index(folder)["tables"]
        super().__init__(_engine().cursor())

    def table(self, table: Table | str) -> str:
        parts = self._tables.get(super().table(table))
        if not parts:
            raise NothingBuiltError
        files = ", ".join(DUCKDB.text(str(self._folder / file)) for file in parts.values())
        return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"


@contextmanager
def read_published(settings: Settings) -> Iterator[PublishedReader]:
    reader = PublishedReader(_folder(settings))
    with reader.connection:
        yield reader
