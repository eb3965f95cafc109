"""How the tables that queries read are partitioned and clustered."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from billing_assets.core.days import Window
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_PSEUDO_COLUMNS = frozenset({"_partitiontime", "_partitiondate"})
_TIME_TYPES = ("DATE", "DATETIME", "TIMESTAMP")

LAYOUT_DAYS = 35
"""How far back to look for a table's layout."""


@dataclass(frozen=True)
class Layout:
    """Column names are in lower case, as BigQuery ignores theirs. None is unknown, or not set."""

    table_id: str
    column_types: Mapping[str, str] = field(default_factory=dict)
    partition_column: str | None = None
    clustering_columns: tuple[str, ...] = ()
    requires_partition_filter: bool = False
    partition_expiration_days: int | None = None
    partition_count: int | None = None
    total_bytes: int | None = None
    recent_bytes: int | None = None

    @property
    def is_by_load_time(self) -> bool:
        return self.partition_column in _PSEUDO_COLUMNS

    @property
    def pruning_columns(self) -> frozenset[str]:
        return _PSEUDO_COLUMNS if self.is_by_load_time else frozenset(filter(None, [self.partition_column]))

    @property
    def stored_columns(self) -> set[str]:
        return set(self.column_types) - _PSEUDO_COLUMNS

    def is_time(self, column: str | None) -> bool:
        return self.column_types.get(column or "") in _TIME_TYPES


def read_layouts(reader: Reader, window: Window) -> list[Layout]:
    """The newest that is known of each table."""
    rows = reader.query(
        f"""
        select
            table_id, column_types, partition_column, clustering_columns, requires_partition_filter,
            partition_expiration_days, partition_count, total_bytes, recent_bytes
        from {reader.table("billing_marts.query_table_layouts", window)}
        where {within("usage_date", window)}
        qualify row_number() over (partition by table_id order by usage_date desc) = 1
        """
    )
    return [to_layout(row) for row in rows]


def to_layout(row: Row) -> Layout:
    names = {
        "column_types": {name.lower(): kind for name, kind in json.loads(row["column_types"]).items()},
        "partition_column": (row["partition_column"] or "").lower() or None,
        "clustering_columns": tuple(filter(None, row["clustering_columns"].lower().split(","))),
    }
    return Layout(**row | names)
