"""Writing the Parquet copy that readers of a DuckDB warehouse see.

The index is swapped in by rename. Marts have a file per month, so publishing a day does not grow with
history, and only months that built successfully change.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path
from uuid import uuid4

from billing_assets.config.settings import Settings
from billing_assets.tables.runs import BUILT_DAYS
from billing_assets.warehouse import rollups
from billing_assets.warehouse.dialect import DUCKDB, within
from billing_assets.warehouse.duckdb_reader import DuckDbReader
from billing_assets.warehouse.published import INDEX, published_folder, read_index, scan
from billing_assets.window import Window

# A reader may still be using files that the index no longer lists.
_GRACE_SECONDS = 300
_QUERY_MART = "billing_marts.daily_query_cost"
_PRIVATE = ("ops.source_memos", "ops.stated_totals")


def publish(source: DuckDbReader, settings: Settings) -> None:
    folder = published_folder(settings)
    folder.mkdir(exist_ok=True)
    before = read_index(folder)
    present = {file.name for file in folder.iterdir()}
    tables: dict[str, dict[str, str]] = {}

    def keep(table: str, signature: str, rows: str, write: Callable[[DuckDbReader, str, str], None]) -> str:
        file = before["tables"].get(table, {}).get(signature)
        if file not in present:
            file = f"{table}.{uuid4().hex}.parquet"
            write(source, rows, DUCKDB.text(str(folder / file)))
        tables.setdefault(table, {})[signature] = file
        return scan(folder, [file])

    for table, signature, condition in _parts(source):
        rows = f"from {table} where {condition}"
        if table == rollups.DETAIL:
            finer = keep(table, signature, rows, _write_detail)
            for rollup in (rollups.BY_WEEK, rollups.BY_MONTH):
                finer = keep(rollup, signature, rollups.rollup_sql(rollup, finer), _write_detail)
        else:
            keep(table, signature, rows, _write)
    for quarter, files in _by_quarter(tables.get(rollups.BY_MONTH, {})).items():
        rows = rollups.rollup_sql(rollups.BY_QUARTER, scan(folder, files))
        keep(rollups.BY_QUARTER, " ".join([str(quarter), *files]), rows, _write_detail)
    if tables != before["tables"]:
        draft = folder / f"{INDEX}.draft"
        draft.write_text(json.dumps({"version": uuid4().hex, "tables": tables}))
        draft.replace(folder / INDEX)
        _retire(folder, _files(before["tables"]), _files(tables))


def _by_quarter(months: Mapping[str, str]) -> dict[date, list[str]]:
    files: dict[date, list[str]] = defaultdict(list)
    for signature, file in months.items():
        files[rollups.quarter_of(date.fromisoformat(signature[:10])).start].append(file)
    return files


def _write(source: DuckDbReader, rows: str, path: str) -> None:
    source.query(f"copy ({rows}) to {path}")


def _write_detail(source: DuckDbReader, rows: str, path: str) -> None:
    """Sorted into small groups, so that a reader of a few days skips the rest. Narrow decimals are quicker to read."""
    tests = ", ".join(f"coalesce(max(abs({name})), 0) < 1000000000 as {name}" for name in rollups.AMOUNTS)
    [fits] = source.query(f"select {tests} from ({rows})")
    amounts = ", ".join(f"cast({name} as decimal({18 if fits[name] else 38}, 9)) as {name}" for name in fits)
    ordered = f"select * replace ({amounts}) from ({rows}) order by usage_date, vendor, service"
    source.query(f"copy ({ordered}) to {path} (row_group_size 32768)")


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
        "where own_inputs is not null group by all order by all"
    )
    for table, names in sorted(columns.items()):
        if table.startswith("billing_marts."):
            day = "as_of_date" if "as_of_date" in names else "usage_date"
            # An hourly query build must not publish cost marts that a failed build left half done.
            track = "queries" if table == _QUERY_MART else "costs"
            for row in months:
                if row["track"] == track:
                    yield table, f"{row['month']} {row['build']}", within(day, Window.month_of(row["month"]))
    contents = [
        f"select '{table}' as name, concat(count(*), ' ', sum(hash(t))) as content from {table} as t"
        for table in columns
        if table.startswith("ops.") and table not in _PRIVATE
    ]
    for row in source.query(" union all ".join(contents)):
        yield row["name"], row["content"], "true"


def _files(tables: dict[str, dict[str, str]]) -> set[str]:
    return {file for parts in tables.values() for file in parts.values()}


def _retire(folder: Path, before: set[str], current: set[str]) -> None:
    published_at = (folder / INDEX).stat().st_mtime
    for file in folder.glob("*.parquet"):
        if file.name in before - current:
            file.touch()
        elif file.name not in current and file.stat().st_mtime < published_at - _GRACE_SECONDS:
            file.unlink()
