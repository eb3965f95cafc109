"""Reading the Parquet copy of the marts and `ops`, so that readers of a DuckDB warehouse never take its lock.

Files are immutable, and an index lists the current ones: for each table, a file by its signature.
A mart has a file per month, and a rollup one per month or quarter. Their signatures start with its first day.

A file's whole name is its checksum. That shows damage, and leaves nothing for a glob to select a table by:
replaced files stay a while for readers that are under way, so a glob would count their rows twice.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

import duckdb
from pydantic import BaseModel, ValidationError

from billing_assets.config.settings import Settings
from billing_assets.core.atomic import checksum
from billing_assets.core.days import Window, merged
from billing_assets.core.errors import NothingBuiltError, WarehouseError
from billing_assets.warehouse.dialect import DUCKDB, within
from billing_assets.warehouse.duckdb import rollups
from billing_assets.warehouse.duckdb.reader import DuckDbReader, connect
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.schema import Table

INDEX = "index.json"


class DamagedCopyError(WarehouseError):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"The copy that reports read, {folder}, is old or is damaged. `billing run` writes it again.")


class Index(BaseModel):
    version: str | None = None
    tables: dict[str, dict[str, str]]
    is_sample: bool = False

    @property
    def files(self) -> set[str]:
        return {file for parts in self.tables.values() for file in parts.values()}


_parsed = lru_cache(maxsize=1)(Index.model_validate_json)


def published_folder(settings: Settings) -> Path:
    return settings.duckdb_path.with_suffix(".published")


def read_index(folder: Path) -> Index:
    try:
        return _parsed((folder / INDEX).read_bytes())
    except FileNotFoundError:
        return Index(tables={})
    except ValidationError:
        raise DamagedCopyError(folder) from None
    except OSError as error:
        raise WarehouseError(f"Cannot read the copy that reports use: {error}") from error


def published_version(settings: Settings) -> str | None:
    """Changes whenever readers would see something new."""
    return read_index(published_folder(settings)).version


def is_damaged(folder: Path) -> bool:
    try:
        return not all(is_whole(folder / file) for file in read_index(folder).files)
    except DamagedCopyError:
        return True


def is_whole(file: Path) -> bool:
    try:
        status = file.stat()
        return _checksum(file, status.st_size, status.st_ctime_ns) == file.name
    except OSError:
        return False


@lru_cache(maxsize=8192)
def _checksum(file: Path, size: int, changed_at: int) -> str:
    """Asked whenever the warehouse is locked, so a process reads a file only once while it stays unchanged."""
    return checksum(file)


def scan(folder: Path, files: Iterable[str]) -> str:
    paths = ", ".join(DUCKDB.text(f"{folder}/{file}") for file in files)
    return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"


@cache
def _engine(*, is_crowded: bool) -> duckdb.DuckDBPyConnection:
    """Kept, since starting DuckDB takes longer than most queries.

    A lone reader's query is spread over the cores. Among several that only adds work, so each stays on its own thread.
    """
    return connect(threads="1", async_threads="0") if is_crowded else connect()


@lru_cache(maxsize=16)
def _all_rows(files: str) -> list[Row]:
    with _engine(is_crowded=False).cursor() as connection:
        return DuckDbReader(connection).query(f"from {files}")


class PublishedReader(DuckDbReader):
    def __init__(self, folder: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self._folder = folder
        index = read_index(folder)
        self._tables, self.is_sample = index.tables, index.is_sample
        super().__init__(connection)

    def table(self, table: Table | str, *periods: Window, summed: bool = False) -> str:
        name = super().table(table)
        if not self._tables.get(name):
            raise NothingBuiltError
        if summed and name == rollups.DETAIL and self._has_rollups() and (spans := rollups.cover(periods)):
            return f"({' union all by name '.join(self._rows_of(*each) for each in spans.items())})"
        return self._scan(name, periods if name.startswith("billing_marts.") else ())

    def read_whole(self, table: Table) -> list[Row]:
        return [dict(row) for row in _all_rows(self.table(table))]

    def _has_rollups(self) -> bool:
        """They are added by the first run that finds them missing."""
        return rollups.BY_QUARTER in self._tables

    def _rows_of(self, name: str, spans: Sequence[Window]) -> str:
        days = " or ".join(f"({within('usage_date', span)})" for span in merged(spans))
        return f"select * from {self._scan(name, spans)} where {days}"

    def _scan(self, name: str, periods: Sequence[Window]) -> str:
        """Opening a file takes longer than reading a small one, so months outside the periods stay shut."""
        files = self._tables[name]
        if not periods:
            return scan(self._folder, files.values())
        months = [(str(period.start.replace(day=1)), str(period.end)) for period in merged(periods)]
        wanted = sorted({file for start, end in months for key, file in files.items() if start <= key[:10] < end})
        # With none, any file gives the columns, and the query's own bound leaves out its rows.
        return scan(self._folder, wanted or list(files.values())[-1:])


@contextmanager
def read_published(settings: Settings, *, is_crowded: bool = False) -> Iterator[PublishedReader]:
    folder = published_folder(settings)
    try:
        with _engine(is_crowded=is_crowded).cursor() as connection:
            yield PublishedReader(folder, connection)
    except WarehouseError as error:
        if isinstance(error.__cause__, duckdb.Error) and is_damaged(folder):
            raise DamagedCopyError(folder) from error
        raise
