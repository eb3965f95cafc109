"""The embedded warehouse: one DuckDB file, which processes take turns on."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from billing_assets.config.settings import Settings
from billing_assets.core.days import Window
from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.arrow import stored_columns, to_arrow
from billing_assets.warehouse.dialect import DUCKDB, within
from billing_assets.warehouse.duckdb.reader import DuckDbReader, connect, explained
from billing_assets.warehouse.interface import Rows, Select
from billing_assets.warehouse.tables.schema import Table

log = logging.getLogger(__name__)

_COLUMN_TYPES = {"varchar": "string", "bigint": "int64", "decimal(38,9)": "numeric", "boolean": "bool"}

SUMS = "window_sums"
"""The scratch database in which a build sums the facts. It can be read until the warehouse is closed or lent again."""


def sums_file(settings: Settings) -> Path:
    return Path(f"{settings.duckdb_path}.sums")


def engine_options(settings: Settings) -> dict[str, str]:
    """Shared with dbt's profile. Unordered inserts stream, and each row group is written as soon as it is full."""
    return {
        "memory_limit": settings.warehouse.memory_limit,
        "preserve_insertion_order": "false",
        "write_buffer_row_group_count": "1",
        # A join with up to this many ledger rows hands their loads to the scan, which skips the row groups of others.
        "dynamic_or_filter_threshold": "10000",
    }


class FileInUseError(WarehouseError):
    """Another process has the database open."""


def _is_in_use(error: BaseException) -> bool:
    return "Could not set lock" in str(error)


# The dbt process of a killed run holds the file for a moment after that run's lock has passed on.
@retry(retry=retry_if_exception(_is_in_use), wait=wait_fixed(0.2), stop=stop_after_delay(10), reraise=True)
def _connect_patiently(path: Path, options: dict[str, str]) -> duckdb.DuckDBPyConnection:
    return connect(path, **options)


class DuckDbWarehouse(DuckDbReader):
    def __init__(self, settings: Settings, *, read_only: bool = False) -> None:
        self._settings = settings
        self._sums = sums_file(settings)
        self._access = {"access_mode": "read_only"} if read_only else {}
        super().__init__(self._connect())

    def _connect(self) -> duckdb.DuckDBPyConnection:
        path = self._settings.duckdb_path
        try:
            return _connect_patiently(path, engine_options(self._settings) | self._access)
        except duckdb.Error as error:
            if _is_in_use(error):
                raise FileInUseError(f"Cannot open {path}. Close the program that has it open. {error}") from error
            raise WarehouseError(f"Cannot open {path}. {error}") from error

    def existing_tables(self) -> set[str]:
        rows = self.query("select table_schema || '.' || table_name as name from information_schema.tables")
        return {row["name"] for row in rows}

    def existing_views(self) -> set[str]:
        return {row["name"] for row in self.query("select schema_name || '.' || view_name as name from duckdb_views")}

    def columns_of(self, table: str) -> list[tuple[str, str]]:
        return self.columns_of_each([table])[table]

    def columns_of_each(self, tables: Iterable[str]) -> dict[str, list[tuple[str, str]]]:
        """From the catalog, since `describe` would plan a view, and fail on one whose parts are gone."""
        found: dict[str, list[tuple[str, str]]] = {table: [] for table in tables}
        sql = "select schema_name || '.' || table_name, column_name, lower(data_type) from duckdb_columns"
        with explained():
            columns = self.connection.execute(f"{sql} order by column_index").fetchall()
        for table, name, kind in columns:
            if table in found:
                found[table].append((name, _COLUMN_TYPES.get(kind, kind)))
        return found

    def create(self, table: Table) -> None:
        columns = ", ".join(f"{name} {self.dialect.type(kind)}" for name, kind in table.columns.items())
        self._execute(f"create schema if not exists {table.dataset}; create table {table.name} ({columns})")

    def create_view(self, name: str, sql: str) -> None:
        self._execute(f"create schema if not exists {name.split('.')[0]}; create view {name} as {sql}")

    def drop(self, name: str) -> None:
        self._execute(f"drop {'view' if name in self.existing_views() else 'table'} {name}")

    def append(self, table: Table, rows: Rows) -> None:
        if rows:
            self._insert(table, rows)

    def append_select(self, table: Table, select: Select) -> None:
        self._execute(f"insert into {table.name} {select.sql}")

    def replace(self, table: Table, column: str, window: Window, rows: Rows) -> None:
        self._insert(table, rows, first=f"delete from {table.name} where {within(column, window)};")

    def delete(self, table: Table, condition: str) -> None:
        """DuckDB frees room only by groups of 122,880 rows. A small table never fills one, so it is rewritten."""
        if table.partition_by:
            self._execute(f"delete from {table.name} where {condition}")
        elif self.query(f"select 1 from {table.name} where {condition} limit 1"):
            self._execute(f"create or replace table {table.name} as from {table.name} where ({condition}) is not true")

    @contextmanager
    def lent_to_dbt(self) -> Iterator[None]:
        self.close()
        try:
            yield
        finally:
            self.connection = self._connect()
            with suppress(duckdb.Error):  # not every build makes them, and one that failed may leave them damaged
                self.connection.execute(f"attach {self.dialect.text(str(self._sums))} as {SUMS} (read_only)")

    def close(self) -> None:
        self.connection.close()
        for file in (self._sums, Path(f"{self._sums}.wal")):
            file.unlink(missing_ok=True)

    def _insert(self, table: Table, rows: Rows, first: str = "") -> None:
        if table.dataset != "billing_raw":
            # These have few rows, and making Arrow would import pandas.
            self._execute(f"{first} insert into {table.name} {_from_json(table)}", _as_json(table, rows))
            return
        self.connection.register("incoming", to_arrow(table, rows))
        self._execute(f"{first} insert into {table.name} select * from incoming")
        self.connection.unregister("incoming")

    def _execute(self, sql: str, *parameters: str) -> None:
        with explained():
            self.connection.begin()
            try:
                self.connection.execute(sql, parameters or None)
            except duckdb.Error:
                self.connection.rollback()
                raise
            self.connection.commit()


def _as_json(table: Table, rows: Rows) -> str:
    """A list for each column. Decimals, days and times go as text."""
    return json.dumps(stored_columns(table, rows), default=str)


def _from_json(table: Table) -> str:
    types = {
        name: ["timestamptz" if kind == "timestamp" else DUCKDB.type(kind)] for name, kind in table.columns.items()
    }
    columns = ", ".join(f"unnest(lists.{name})" for name in types)
    return f"select {columns} from (select from_json_strict(?, {DUCKDB.text(json.dumps(types))}) as lists)"


@contextmanager
def hold_lock(settings: Settings, patience_seconds: float, *, read_only: bool = False) -> Iterator[DuckDbWarehouse]:
    with _locked(f"{settings.duckdb_path}.lock", str(settings.duckdb_path), patience_seconds):
        warehouse = DuckDbWarehouse(settings, read_only=read_only)
        try:
            yield warehouse
        finally:
            warehouse.close()


def hold_sending_lock(settings: Settings, patience_seconds: float) -> AbstractContextManager[None]:
    return _locked(f"{settings.duckdb_path}.send-lock", "the turn to send alerts", patience_seconds)


@contextmanager
def _locked(file: str, guarded: str, patience_seconds: float) -> Iterator[None]:
    """The operating system releases the lock when its holder dies, so it is never stale."""
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file)
    try:
        try:
            lock.acquire(timeout=min(2, patience_seconds))
        except Timeout:
            if not patience_seconds:
                raise
            log.info("Waiting for another run to finish with %s", guarded)
            lock.acquire(timeout=patience_seconds)
    except Timeout:
        raise WarehouseError(f"Another run still holds {guarded}. Try again when it ends.") from None
    try:
        yield
    finally:
        lock.release()
