"""Python rows as Arrow, the form in which both engines take them.

pyarrow is imported on use, since it is slow to load and a run with nothing new needs none.
"""

from typing import TYPE_CHECKING, Any

from billing_assets.core.money import stored
from billing_assets.warehouse.interface import Rows
from billing_assets.warehouse.tables.schema import ColumnType, Table

if TYPE_CHECKING:
    import pyarrow as pa


def arrow_schema(table: Table) -> "pa.Schema":
    import pyarrow as pa

    types: dict[ColumnType, Any] = {
        "string": pa.string(),
        "int64": pa.int64(),
        "numeric": pa.decimal128(38, 9),
        "bool": pa.bool_(),
        "date": pa.date32(),
        "timestamp": pa.timestamp("us", tz="UTC"),
    }
    return pa.schema([(name, types[kind]) for name, kind in table.columns.items()])


def stored_columns(table: Table, rows: Rows) -> dict[str, list[Any]]:
    return {
        name: [stored(row[name]) if kind == "numeric" and row[name] is not None else row[name] for row in rows]
        for name, kind in table.columns.items()
    }


def to_arrow(table: Table, rows: Rows) -> "pa.Table":
    import pyarrow as pa

    return pa.table(stored_columns(table, rows), schema=arrow_schema(table))
