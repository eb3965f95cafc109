"""Running queries on files, and keeping their results in the scratch folder."""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from threading import get_ident
from typing import Any, Self
from uuid import uuid4

import duckdb

from billing_assets.connector.files.causes import blaming
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.queries import (
    SCAN,
    FileQuery,
    path_literal,
    read_parquet,
    shared_scans,
)
from billing_assets.connector.source import FetchContext
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.duckdb.reader import connect, cursor_of
from billing_assets.warehouse.interface import Row

_WIDEST_UNION = 200


class ScratchDatabase:
    """A DuckDB of its own, which spills to the scratch folder instead of passing the memory limit."""

    def __init__(self, context: FetchContext, *, is_private: bool = False) -> None:
        self._blaming = partial(blaming, is_private=is_private)
        self._scratch = context.scratch
        self._database = connect(
            memory_limit=context.settings.warehouse.memory_limit, temp_directory=str(context.scratch / "spill")
        )
        self._connections = {get_ident(): self._database}
        self._is_interrupted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._database.close()

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """Each thread has its own."""
        if self._is_interrupted:
            raise CancelledError
        if get_ident() not in self._connections:
            self._connections[get_ident()] = cursor_of(self._database)
        return self._connections[get_ident()]

    def interrupt(self) -> None:
        self._is_interrupted = True
        for connection in list(self._connections.values()):
            connection.interrupt()

    def query(self, sql: str, file: DataFile | None = None) -> list[Row]:
        """Timestamps come back without a zone, in UTC. A failure names the file."""
        with self._blaming(file):
            result = self.connection.execute(sql)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def keep(self, sql: str, file: DataFile | None = None) -> str:
        """Store a query's result in the scratch folder, and return what to select it from."""
        with self._blaming(file):
            return read_parquet(self._copy(sql)[0])

    def keep_query(self, query: FileQuery, file: DataFile | None) -> FileQuery:
        """The same rows, worked out once. Queries with the same columns and types can then share a scan."""
        with self._blaming(file):
            return FileQuery(f"select * from {SCAN}", self._copy(query.sql)[0])

    def together(self, queries: Iterable[FileQuery]) -> str:
        return self.union(shared_scans(queries))

    def union(self, queries: Sequence[str]) -> str:
        """Each query takes memory to plan, so very many are first gathered into a few files."""
        if len(queries) <= _WIDEST_UNION:
            return _union(queries)
        starts = range(0, len(queries), _WIDEST_UNION)
        return _union([f"select * from {self.keep(_union(queries[at : at + _WIDEST_UNION]))}" for at in starts])

    def keep_values(self, rows: Iterable[Sequence[int | str]], **types: str) -> str:
        """The same for Python's values. As JSON, since making Arrow of them would import pandas."""
        path = self._new_path().with_suffix(".json")
        path.write_text("\n".join(json.dumps(dict(zip(types, row, strict=True))) for row in rows))
        return self.keep(f"from read_json({path_literal(path)}, columns = {types}, hive_partitioning = false)")

    def keep_batches(self, batches: Iterator[Any], schema: Any) -> str:
        """The same for Arrow batches."""
        import pyarrow.parquet as pq

        path = self._new_path()
        with pq.ParquetWriter(path, schema) as writer:
            for batch in batches:
                writer.write_batch(batch.cast(schema))
        return read_parquet(path)

    def _copy(self, sql: str, options: str = "compression snappy") -> tuple[Path, int]:
        path = self._new_path()
        copied = self.connection.execute(f"copy ({sql}) to {DUCKDB.text(str(path))} (format parquet, {options})")
        return path, copied.fetchall()[0][0]

    def _new_path(self) -> Path:
        return self._scratch / f"{uuid4().hex}.parquet"


def _union(queries: Sequence[str]) -> str:
    return " union all by name ".join(f"({sql})" for sql in queries)
