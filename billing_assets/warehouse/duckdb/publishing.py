"""Writing the Parquet copy that readers of a DuckDB warehouse see.

The index is swapped in by rename. Marts are cut into parts by day, so publishing a day does not grow with
history, and only days that built successfully change. Whatever is missing or damaged is written again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path
from uuid import uuid4

from billing_assets.config.settings import Settings
from billing_assets.core.atomic import checksum, draft_in, write_whole
from billing_assets.core.days import Window
from billing_assets.warehouse.dialect import DUCKDB, day_literal, within
from billing_assets.warehouse.duckdb import rollups
from billing_assets.warehouse.duckdb.parts import Part, mart_parts
from billing_assets.warehouse.duckdb.published import (
    INDEX,
    DamagedCopyError,
    Index,
    is_whole,
    published_folder,
    read_index,
    scan,
)
from billing_assets.warehouse.duckdb.reader import DuckDbReader, cursor_of, explained
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables import readable_ops_tables

# A reader may still be using files that the index no longer lists.
_GRACE_SECONDS = 300
_FORMAT = "format parquet, compression zstd, compression_level 1"


def publish(source: DuckDbReader, settings: Settings) -> None:
    folder = published_folder(settings)
    folder.mkdir(exist_ok=True)
    try:
        before = read_index(folder)
    except DamagedCopyError:
        before = Index(tables={})
    usable = _without_damaged_months(folder, before)
    tables: dict[str, dict[str, str]] = {}

    def keep(table: str, signature: str, write: Callable[[str], None]) -> None:
        file = usable.get(table, {}).get(signature)
        if not (file and is_whole(folder / file)):
            with draft_in(folder) as draft:
                write(DUCKDB.text(str(draft)))
                file = draft.replace(folder / checksum(draft)).name
        tables.setdefault(table, {})[signature] = file

    def keep_parts(reader: DuckDbReader, parts: Iterable[Part], write: Callable[..., None]) -> None:
        for part in parts:
            keep(part.mart, part.signature, partial(write, reader, _rows_of(part, folder, usable.get(part.mart, {}))))

    def keep_plain(parts: Iterable[Part]) -> None:
        with explained(), cursor_of(source.connection) as cursor:
            reader = DuckDbReader(cursor)
            keep_parts(reader, parts, _write)
            for table in _ops_contents(reader):
                keep(table["name"], table["content"], partial(_write, reader, f"from {table['name']}"))

    # After an upgrade the mart lacks new measures until it is rebuilt. Reports then say to run, so it needs no sums.
    can_roll_up = set(rollups.AMOUNTS) <= _column_names(source, rollups.DETAIL)
    parts = list(mart_parts(source, settings.start_date))
    detail = [part for part in parts if can_roll_up and part.mart == rollups.DETAIL]
    # Few of these writes keep two cores busy. Only the detail is sorted and summed, so the rest take little memory.
    with ThreadPoolExecutor(1) as pool:
        plain = pool.submit(keep_plain, [part for part in parts if part not in detail])
        keep_parts(source, detail, _write_detail)
        for rollup, (finer, span_of) in rollups.MADE_FROM.items() if can_roll_up else ():
            for start, files in _by_span(tables.get(finer, {}), span_of).items():
                write = partial(_write_detail, source, f"from {scan(folder, files)}", rollup=rollup)
                keep(rollup, " ".join([str(start), *files]), write)
        plain.result()
    if (tables, settings.demo) != (before.tables, before.is_sample):
        index = Index(version=uuid4().hex, tables=tables, is_sample=settings.demo)
        write_whole(folder / INDEX, index.model_dump_json())
        _retire(folder, before.files, index.files)


def _without_damaged_months(folder: Path, index: Index) -> dict[str, dict[str, str]]:
    """An unfinished day that one mart has lost must leave them all, or it would show as complete and free."""
    marts = {table: files for table, files in index.tables.items() if table.startswith("billing_marts.")}
    damaged = {key[:7] for files in marts.values() for key, file in files.items() if not is_whole(folder / file)}
    return index.tables | {
        table: {key: file for key, file in files.items() if key[:7] not in damaged} for table, files in marts.items()
    }


def _rows_of(part: Part, folder: Path, published: Mapping[str, str]) -> str:
    """An unfinished day keeps the rows that were last published for it."""
    rows = f"from {part.mart} where {within(part.day_column, part.days)}"
    if not part.unfinished:
        return rows
    is_unfinished = f"{part.day_column} in ({', '.join(map(day_literal, part.unfinished))})"
    rows += f" and not ({is_unfinished})"
    if files := _by_span(published, Window.month_of).get(part.days.start.replace(day=1)):
        rows += f" union all by name from {scan(folder, files)} where {is_unfinished}"
    return rows


def _by_span(files: Mapping[str, str], span_of: Callable[[date], Window]) -> Mapping[date, Iterable[str]]:
    """A table's files, by the first day of the span in which each starts."""
    spans: dict[date, list[str]] = defaultdict(list)
    for signature, file in files.items():
        spans[span_of(date.fromisoformat(signature[:10])).start].append(file)
    return spans


def _column_names(source: DuckDbReader, table: str) -> set[str]:
    sql = "select column_name from duckdb_columns() where schema_name || '.' || table_name = @name"
    return {row["column_name"] for row in source.query(sql, name=table)}


def _write(source: DuckDbReader, rows: str, path: str) -> None:
    source.query(f"copy ({rows}) to {path} ({_FORMAT})")


def _write_detail(source: DuckDbReader, rows: str, path: str, rollup: str | None = None) -> None:
    """Sorted into small groups, so that a reader of a few days skips the rest. Narrow decimals are quicker to read."""
    largest = "sum" if rollup else "max"  # No group's sum can exceed that of all rows.
    tests = ", ".join(f"coalesce({largest}(abs({name})), 0) < 1000000000 as {name}" for name in rollups.AMOUNTS)
    [fits] = source.query(f"select {tests} from ({rows})")
    amounts = ", ".join(f"cast({name} as decimal({18 if fits[name] else 38}, 9)) as {name}" for name in fits)
    rows = rollups.rollup_sql(rollup, f"({rows})") if rollup else rows
    ordered = f"select * replace ({amounts}) from ({rows}) order by usage_date, vendor, service"
    source.query(f"copy ({ordered}) to {path} ({_FORMAT}, row_group_size 32768)")


def _ops_contents(source: DuckDbReader) -> list[Row]:
    """Each table's `name`, and a signature of its `content`."""
    contents = [
        f"select '{table.name}' as name, concat(count(*), ' ', sum(hash(t))) as content from {table.name} as t"
        for table in readable_ops_tables()
    ]
    return source.query(" union all ".join(contents))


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
