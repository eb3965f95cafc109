"""What the rest of the package may ask of a warehouse."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Protocol

from billing_assets.core.days import Window
from billing_assets.warehouse.dialect import Dialect
from billing_assets.warehouse.tables.schema import Table

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]
Rows = Sequence[Mapping[str, Any]]
Parameter = str | int | bool | Decimal | date | datetime


@dataclass(frozen=True)
class Select:
    """Rows that never pass through Python: a query over local files in DuckDB, or over tables in BigQuery."""

    sql: str
    dialect: Dialect


@dataclass(frozen=True)
class Size:
    rows: int
    bytes: int


class Reader(Protocol):
    dialect: Dialect
    sees_untested_rows: bool
    """It reads the marts as a running or failed build has left them. The lock's holder looks at the marks itself."""

    def table(self, table: Table | str, *periods: Window, summed: bool = False) -> str:
        """What to select `dataset.table` from.

        The options only let a reader do less work, so the query must still bound its own days. `periods` promise
        that it reads no other days of a mart. `summed` promises that they don't overlap, and that it only adds up
        amounts by period: several days of one may then come as a single row, dated on the first.
        """

    def query(self, sql: str, **parameters: Parameter) -> list[Row]:
        """Run SQL with `@name` parameters. Money comes back as Decimal, timestamps in UTC."""

    def read_whole(self, table: Table) -> list[Row]:
        """Every row of a small table. On BigQuery, unlike a query, this is free."""

    def size_of(self, table: Table) -> Size | None:
        """What BigQuery tells for free, and which can spare a query. None where queries cost nothing."""

    def batches(self, sql: str) -> Iterator["pa.RecordBatch"]:
        """Stream a result too large for `query`."""


class Warehouse(Reader, Protocol):
    """Held by one process at a time. Each write is atomic."""

    def existing_tables(self) -> set[str]:
        """Views too."""

    def existing_views(self) -> set[str]: ...

    def columns_of(self, table: str) -> list[tuple[str, str]]:
        """Each column's name and type. A `ColumnType` is spelled as there."""

    def columns_of_each(self, tables: Iterable[str]) -> dict[str, list[tuple[str, str]]]: ...

    def create(self, table: Table) -> None: ...

    def create_view(self, name: str, sql: str) -> None: ...

    def drop(self, name: str) -> None:
        """A table or a view."""

    def append(self, table: Table, rows: Rows) -> None: ...

    def append_select(self, table: Table, select: Select) -> None:
        """The query must return the table's columns, in order and with their types."""

    def replace(self, table: Table, column: str, window: Window, rows: Rows) -> None:
        """Swap the rows whose date `column` lies in the window."""

    def delete(self, table: Table, condition: str) -> None:
        """Remove the rows that pass a test, and free their room. A row for which it is null stays."""

    def lent_to_dbt(self) -> AbstractContextManager[None]:
        """Keep the lock, but let dbt open the warehouse."""
