"""Between Dagster's partitions and our windows."""

from decimal import Decimal
from typing import Any

import dagster as dg

from billing_assets.core.days import Window
from billing_assets.core.money import dollars
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.schema import Table


def range_tags(window: Window) -> dict[str, str]:
    return {
        "dagster/asset_partition_range_start": str(window.start),
        "dagster/asset_partition_range_end": str(window.last),
    }


def asset_key(table_name: str) -> dg.AssetKey:
    return dg.AssetKey(table_name.split("."))


def table_spec(table: Table, **options: Any) -> dg.AssetSpec:
    columns = [dg.TableColumn(name, kind, table.column_descriptions.get(name)) for name, kind in table.columns.items()]
    return dg.AssetSpec(
        asset_key(table.name),
        description=table.description,
        group_name=table.dataset,
        metadata={"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": table.name},
        **options,
    )


def is_watched(context: dg.AssetExecutionContext) -> bool:
    """Nobody will see an ephemeral run's metadata, and on BigQuery each count for it is a paid query."""
    return not context.instance.is_ephemeral


def day_metadata(total: Row | None) -> dict[str, Any]:
    rows = int(total["row_count"]) if total else 0
    metadata: dict[str, Any] = {"dagster/row_count": rows, "dagster/partition_row_count": rows}
    if total is None:
        return metadata | {"total": "no data for this day"}
    return metadata if total["cost_usd"] is None else metadata | dollar_metadata(total["cost_usd"])


def dollar_metadata(cost: Decimal) -> dict[str, Any]:
    """The float only feeds the UI's plot."""
    return {"total": dollars(cost), "cost_usd": float(cost)}
