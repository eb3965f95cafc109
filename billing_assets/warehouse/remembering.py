"""A reader that asks each query once, since the reports behind one answer repeat many."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

from billing_assets.core.cache import Cache
from billing_assets.core.days import Window
from billing_assets.warehouse.interface import Parameter, Reader, Row, Size
from billing_assets.warehouse.tables.schema import Table

if TYPE_CHECKING:
    import pyarrow as pa

_CACHE_ROWS = 100_000

T = TypeVar("T")


def row_cache() -> Cache[list[Row]]:
    # A statement with its file names weighs about as much as ten rows.
    return Cache(_CACHE_ROWS, lambda rows: len(rows) + 10)


def _once_a_table(read: Callable[[Table], T]) -> Callable[[Table], T]:
    found: dict[str, T] = {}
    return lambda table: found[table.name] if table.name in found else found.setdefault(table.name, read(table))


class RememberingReader:
    """Keep `rows` from one answer to the next only where a statement's result can never change."""

    def __init__(self, source: Reader, rows: Cache[list[Row]]) -> None:
        self.dialect, self.sees_untested_rows = source.dialect, source.sees_untested_rows
        self._source = source
        self._rows = rows
        self._read_whole, self._size_of = _once_a_table(source.read_whole), _once_a_table(source.size_of)

    def table(self, table: Table | str, *periods: Window, summed: bool = False) -> str:
        return self._source.table(table, *periods, summed=summed)

    def query(self, sql: str, **parameters: Parameter) -> list[Row]:
        rows = self._rows.get((sql, *parameters.items()), lambda: self._source.query(sql, **parameters))
        return list(map(dict.copy, rows))

    def read_whole(self, table: Table) -> list[Row]:
        return list(map(dict.copy, self._read_whole(table)))

    def size_of(self, table: Table) -> Size | None:
        return self._size_of(table)

    def batches(self, sql: str) -> Iterator["pa.RecordBatch"]:
        return self._source.batches(sql)
