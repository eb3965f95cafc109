"""Describing a table once, for both engines."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

ColumnType = Literal["string", "int64", "numeric", "bool", "date", "timestamp"]

DATASETS = ("billing_raw", "billing_norm", "billing_attrib", "billing_marts", "billing_app", "ops")
CUSTOM_DATASET = "billing_custom"
"""The user's own models. dbt makes it when there are some."""


@dataclass(frozen=True, eq=False)
class Table:
    """A table that Python writes. dbt's tables are described in its own YAML files."""

    name: str
    """As `dataset.table`."""
    description: str
    columns: Mapping[str, ColumnType]
    partition_by: str | None = None
    """A date column. Every read of the table must then bound it with constants."""
    cluster_by: tuple[str, ...] = ()

    @property
    def dataset(self) -> str:
        return self.name.split(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.split(".")[1]


def raw_table(name: str, description: str, columns: Mapping[str, ColumnType]) -> Table:
    """An insert-only table of vendor rows, with the columns that tie each row to the ledger."""
    keys: dict[str, ColumnType] = {
        "source": "string",
        "load_id": "string",
        "usage_date": "date",
        "scope": "string",
        "line_id": "int64",
    }
    return Table(f"billing_raw.{name}", description, {**keys, **columns}, "usage_date", ("source", "load_id"))
