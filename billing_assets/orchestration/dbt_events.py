"""What a build did, as Dagster's events.

A build always makes the whole chain, whatever was selected, so each table and test is reported: a selected one as
the op's result, and any other as a plain event.
"""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import dagster as dg

from billing_assets.core.days import Window
from billing_assets.orchestration.partitions import asset_key, day_metadata
from billing_assets.pipeline.build.dbt_command import NodeResult
from billing_assets.pipeline.build.lineage import Lineage
from billing_assets.warehouse.interface import Row

Event = dg.MaterializeResult[None] | dg.AssetMaterialization | dg.AssetCheckResult | dg.AssetCheckEvaluation


def table_events(
    context: dg.AssetExecutionContext,
    key: dg.AssetKey,
    result: NodeResult,
    lineage: Lineage,
    window: Window,
    totals: Mapping[date, Row] | None,
) -> Iterator[Event]:
    """`totals` is None for a table that is not daily, and in a run that nobody watches."""
    is_selected = key in context.selected_asset_keys
    # The UI shows an asset's latest event, so one day is enough to carry what holds for them all.
    latest = _status(result) | _lineage_metadata(lineage)
    if totals is None:
        yield (dg.MaterializeResult if is_selected else dg.AssetMaterialization)(asset_key=key, metadata=latest)
        return
    own = sorted(map(date.fromisoformat, context.partition_keys)) if is_selected else []
    days = [*(day for day in window if day not in own), *own]
    for day in days:
        metadata = day_metadata(totals.get(day)) | (latest if day == days[-1] else {})
        if day in own:
            context.add_asset_metadata(metadata, asset_key=key, partition_key=str(day))
        else:
            yield dg.AssetMaterialization(key, partition=str(day), metadata=metadata)
    if is_selected:
        yield dg.MaterializeResult(asset_key=key)


def check_event(context: dg.AssetExecutionContext, check: dg.AssetCheckSpec, result: NodeResult) -> Event:
    passed = result.status == "pass"
    kind = dg.AssetCheckResult if check.key in context.selected_asset_check_keys else dg.AssetCheckEvaluation
    return kind(
        asset_key=check.asset_key,
        check_name=check.name,
        passed=passed,
        severity=dg.AssetCheckSeverity.WARN if result.status == "warn" else dg.AssetCheckSeverity.ERROR,
        description=None if passed else result.message,
        metadata=_status(result),
    )


def _status(result: NodeResult) -> dict[str, Any]:
    return {"status": result.status, "Execution Duration": round(result.seconds, 3)}


def _lineage_metadata(lineage: Lineage) -> dict[str, Any]:
    """Only Dagster+ draws `dagster/column_lineage`, so it is given as a table too."""
    if not any(lineage.values()):
        return {}
    split = {column: [each.rpartition(".") for each in origins] for column, origins in lineage.items()}
    deps = {
        column: [dg.TableColumnDep(asset_key(table), name) for table, _, name in origins]
        for column, origins in split.items()
    }
    rows = [f"| `{column}` | {', '.join(f'`{each}`' for each in origins)} |" for column, origins in lineage.items()]
    return {
        "dagster/column_lineage": dg.TableColumnLineage(deps),
        "column_lineage": dg.MetadataValue.md("\n".join(["| Column | Computed from |", "|---|---|", *rows])),
    }
