"""Writing the Parquet copy that readers of a DuckDB warehouse see.

The index is swapped in by rename. Marts have a file per month, so publishing a day does not grow with
history, and only months that built successfully change. Whatever is missing or damaged is written again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path
from uuid import uuid4

from billing_assets.config.settings import Settings
from billing_assets.core.atomic import checksum, draft_in, write_whole
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.warehouse.dialect import DUCKDB, within
from billing_assets.warehouse.duckdb import rollups
from billing_assets.warehouse.duckdb.published import (
    INDEX,
    DamagedCopyError,
    Index,
    is_whole,
    published_folder,
    read_index,
    scan,
)
from billing_assets.warehouse.duckdb.reader import DuckDbReader
from billing_assets.warehouse.tables import readable_ops_tables
from billing_assets.warehouse.tables.runs import BUILT_DAYS

# A reader may still be using files that the index no longer lists.
_GRACE_SECONDS = 300
_MANY_ROWS = 1_000_000
"""Beyond this, a mart by merchant has a file per day: writing its month again would be most of a daily run."""


def publish(source: DuckDbReader, settings: Settings) -> None:
    folder = published_folder(settings)
    folder.mkdir(exist_ok=True)
    try:
        before = read_index(folder)
    except DamagedCopyError:
        before = Index(tables={})
    tables: dict[str, dict[str, str]] = {}

    def keep(table: str, signature: str, rows: str, write: Callable[[DuckDbReader, str, str], None]) -> str:
        file = before.tables.get(table, {}).get(signature)
        if not (file and is_whole(folder / file)):
            with draft_in(folder) as draft:
                write(source, rows, DUCKDB.text(str(draft)))
                file = draft.replace(folder / checksum(draft)).name
        tables.setdefault(table, {})[signature] = file
        return scan(folder, [file])

    # After an upgrade the mart lacks new measures until it is rebuilt. Reports then say to run, so it needs no sums.
    can_roll_up = set(rollups.AMOUNTS) <= _column_names(source, rollups.DETAIL)
    for table, signature, condition in _parts(source, settings.start_date):
        rows = f"from {table} where {condition}"
        if table == rollups.DETAIL and can_roll_up:
            finer = keep(table, signature, rows, _write_detail)
            for rollup in (rollups.BY_WEEK, rollups.BY_MONTH):
                finer = keep(rollup, signature, rollups.rollup_sql(rollup, finer), _write_detail)
        else:
            keep(table, signature, rows, _write)
    for quarter, files in _by_quarter(tables.get(rollups.BY_MONTH, {})).items():
        rows = rollups.rollup_sql(rollups.BY_QUARTER, scan(folder, files))
        keep(rollups.BY_QUARTER, " ".join([str(quarter), *files]), rows, _write_detail)
    if tables != before.tables:
        index = Index(version=uuid4().hex, tables=tables)
        write_whole(folder / INDEX, index.model_dump_json())
        _retire(folder, before.files, index.files)


def _column_names(source: DuckDbReader, table: str) -> set[str]:
    sql = "select column_name from duckdb_columns() where schema_name || '.' || table_name = @name"
    return {row["column_name"] for row in source.query(sql, name=table)}


def _by_quarter(months: Mapping[str, str]) -> dict[date, list[str]]:
    files: dict[date, list[str]] = defaultdict(list)
    for signature, file in months.items():
        files[rollups.quarter_of(date.fromisoformat(signature[:10])).start].append(file)
    return files


def _write(source: DuckDbReader, rows: str, path: str) -> None:
    source.query(f"copy ({rows}) to {path} (format parquet)")


def _write_detail(source: DuckDbReader, rows: str, path: str) -> None:
    """Sorted into small groups, so that a reader of a few days skips the rest. Narrow decimals are quicker to read."""
    tests = ", ".join(f"coalesce(max(abs({name})), 0) < 1000000000 as {name}" for name in rollups.AMOUNTS)
    [fits] = source.query(f"select {tests} from ({rows})")
    amounts = ", ".join(f"cast({name} as decimal({18 if fits[name] else 38}, 9)) as {name}" for name in fits)
    ordered = f"select * replace ({amounts}) from ({rows}) order by usage_date, vendor, service"
    source.query(f"copy ({ordered}) to {path} (format parquet, row_group_size 32768)")


def _parts(source: DuckDbReader, start_date: date) -> Iterator[tuple[str, str, str]]:
    """Each file to publish: its table, a signature that changes with its content, and its rows."""
    # Users keep things of their own beside the marts: only a table with a mart's day column can be one of ours.
    marts = source.query(
        "select 'billing_marts.' || table_name as name, min(column_name) as day, "
        "max(estimated_size) as size from duckdb_columns() "
        "inner join (select table_oid, estimated_size from duckdb_tables()) using (table_oid) "
        "where schema_name = 'billing_marts' and regexp_full_match(table_name, '[a-z0-9_]+') "
        "and column_name in ('as_of_date', 'usage_date') and data_type = 'DATE' group by all order by all"
    )
    builds = source.query(
        "select period, cast(date_trunc(period, usage_date) as date) as start, track, "
        f"concat(max(sequence), ' ', max(built_at)) as build from {BUILT_DAYS.name} "
        "cross join (values ('day'), ('month')) as periods (period) "
        "where own_inputs is not null group by all order by all"
    )
    for mart in marts:
        # An hourly query build must not publish cost marts that a failed build left half done.
        track = Track.of_mart(mart["name"])
        period = "day" if mart["name"].endswith("_by_merchant") and mart["size"] > _MANY_ROWS else "month"
        for row in builds:
            if (row["track"], row["period"]) == (track, period) and row["start"] >= start_date.replace(day=1):
                days = Window.ending(row["start"], 1) if period == "day" else Window.month_of(row["start"])
                signature = f"{row['start']} {row['build']}{' day' if period == 'day' else ''}"
                yield mart["name"], signature, within(mart["day"], days)
    contents = [
        f"select '{table.name}' as name, concat(count(*), ' ', sum(hash(t))) as content from {table.name} as t"
        for table in readable_ops_tables()
    ]
    for row in source.query(" union all ".join(contents)):
        yield row["name"], row["content"], "true"


def _retire(folder: Path, before: set[str], current: set[str]) -> None:
    published_at = (folder / INDEX).stat().st_mtime
    for file in folder.iterdir():
        if file.name == INDEX or file.name in current or file.is_dir():
            continue
        if file.suffix == ".parquet":
            file.unlink()  # Release 0.1 named files by their table, and a glob would go on finding them.
        elif file.name in before:
            file.touch()
        elif abs(published_at - file.stat().st_mtime) > _GRACE_SECONDS:
            file.unlink()
