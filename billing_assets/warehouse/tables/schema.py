"""Describing a table once, for both engines."""

from collections.abc import Mapping
from typing import Literal

ColumnType = Literal["string", "int64", "numeric", "bool", "date", "timestamp"]

DATASETS = ("billing_raw", "billing_norm", "billing_attrib", "billing_marts", "billing_app", "ops")
CUSTOM_DATASET = "billing_custom"
"""The user's own models. dbt makes it when there are some."""


Columns = Mapping[str, ColumnType | tuple[ColumnType, str]]
"""By name, each column's type, or its type and description."""

SOURCE: tuple[ColumnType, str] = ("string", "The source's name in the settings.")
VENDOR: tuple[ColumnType, str] = ("string", "Who bills the cost.")
USAGE_DATE: tuple[ColumnType, str] = ("date", "The UTC day of the usage.")
SCOPE: tuple[ColumnType, str] = ("string", "The part of a day that is replaced on its own. Empty for a whole day.")
PAYLOAD: Columns = {"payload": ("string", "One record as JSON, with amounts as text so that they stay exact.")}


class Table:
    """A table that Python writes. dbt's tables are described in its own YAML files."""

    def __init__(
        self,
        name: str,
        description: str,
        columns: Columns,
        partition_by: str | None = None,
        cluster_by: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        """As `dataset.table`."""
        self.description = description
        self.columns: Mapping[str, ColumnType] = {n: c[0] if isinstance(c, tuple) else c for n, c in columns.items()}
        self.column_descriptions = {n: c[1] for n, c in columns.items() if isinstance(c, tuple)}
        self.partition_by = partition_by
        """A date column. Every read of the table must then bound it with constants."""
        self.cluster_by = cluster_by

    @property
    def dataset(self) -> str:
        return self.name.split(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.split(".")[1]


def raw_table(name: str, description: str, columns: Columns) -> Table:
    """An insert-only table of vendor rows, with the columns that tie each row to the ledger."""
    keys: Columns = {
        "source": SOURCE,
        "load_id": ("string", "The load that wrote the row. Only the one that `ops.load_ledger` names last counts."),
        "usage_date": USAGE_DATE,
        "scope": SCOPE,
        "line_id": ("int64", "Tells apart the rows of a load, day and scope."),
    }
    return Table(f"billing_raw.{name}", description, {**keys, **columns}, "usage_date", ("source", "load_id"))
