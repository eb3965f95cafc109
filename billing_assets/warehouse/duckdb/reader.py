"""DuckDB connections that stay offline, and queries on them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from billing_assets.core.days import Window
from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Parameter, Row, Size
from billing_assets.warehouse.tables.schema import Table

if TYPE_CHECKING:
    import pyarrow as pa

OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
_TEXT_OR_PARAMETER = re.compile(r"('[^']*')|@(\w+)")


def connect(path: Path | str = ":memory:", **options: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, config={**OFFLINE, **options})
    connection.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
    return connection


def cursor_of(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """A connection to the same database, for another thread."""
    return connection.cursor().execute("set enable_progress_bar = false")


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB turns Ctrl-C into an ordinary error, after which a run would carry on and alert of it.

    A command also listens for the signal itself. The daemon's runs and notebooks have only this.
    """
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


@contextmanager
def explained() -> Iterator[None]:
    try:
        with interruptible():
            yield
    except duckdb.OutOfMemoryException as error:
        raise WarehouseError(f"DuckDB ran out of memory. Raise `warehouse.memory_limit`. {error}") from error
    except duckdb.Error as error:
        raise WarehouseError(f"DuckDB: {error}") from error


class DuckDbReader:
    dialect = DUCKDB
    sees_untested_rows = False

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def table(self, table: Table | str, *periods: Window, summed: bool = False) -> str:
        return table if isinstance(table, str) else table.name

    def query(self, sql: str, **parameters: Parameter) -> list[Row]:
        sql = _TEXT_OR_PARAMETER.sub(lambda found: found[1] or f"${found[2]}", sql)
        with explained():
            result = self.connection.execute(sql, parameters or None)
            names = [column[0] for column in result.description]
            without_zone = [name for name, kind, *_ in result.description if kind.id == "timestamp"]
            rows = list(map(dict, map(zip, repeat(names), result.fetchall())))
        for name in without_zone:
            for row in rows:
                row[name] = row[name] and row[name].replace(tzinfo=UTC)
        return rows

    def read_whole(self, table: Table) -> list[Row]:
        return self.query(f"from {self.table(table)}")

    def size_of(self, table: Table) -> Size | None:
        return None

    def batches(self, sql: str) -> Iterator["pa.RecordBatch"]:
        with explained():
            reader: Any = self.connection.sql(sql).to_arrow_reader(100_000)
            yield from reader
