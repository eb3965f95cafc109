"""An asset for each raw table, with one op for each type of source."""

import logging
from collections.abc import Iterator
from datetime import date

import dagster as dg

from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.orchestration.partitions import Days, asset_key, is_watched, materialized, table_spec
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.pipeline.ingest.ledger import day_totals
from billing_assets.pipeline.ingest.load import load_source
from billing_assets.pipeline.run_log import StageFailedError, batched, logged

log = logging.getLogger(__name__)


class IngestConfig(Days):
    ordinary: bool = False
    """Fetch each source's restatement window and gaps, whatever the run's partition."""
    sources: list[str] = []
    """Empty for all of the type."""


def op_name(source_type: str) -> str:
    return f"ingest_{source_type}"


def raw_assets(kind: type[Source], partitions: dg.DailyPartitionsDefinition) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=op_name(kind.type),
        specs=[table_spec(table, partitions_def=partitions, skippable=True) for table in kind.raw_tables],
        backfill_policy=dg.BackfillPolicy.single_run(),
        can_subset=True,
    )
    def ingest(
        context: dg.AssetExecutionContext, config: IngestConfig, billing: ProjectResource
    ) -> Iterator[dg.MaterializeResult[None]]:
        window = None if config.ordinary else config.window(context.op_execution_context)
        changed: set[date] = set()
        failures = []
        with billing.step() as project:
            with batched(project):
                for source in project.sources:
                    if source.type != kind.type or (config.sources and source.name not in config.sources):
                        continue
                    try:
                        with logged(project, context.run.run_id, "ingest", source.name, window):
                            loaded = load_source(project, source, window)
                    except StageFailedError as failure:
                        failures.append(failure)
                        continue
                    changed |= loaded.changed_days
                    log.info("%s: %s", source.name, loaded)
            if failures:
                is_alerted = all(failure.is_alerted for failure in failures)
                raise StageFailedError("\n".join(map(str, failures)), is_alerted=is_alerted)
            tables = [table for table in kind.raw_tables if asset_key(table.name) in context.selected_asset_keys]
            if not is_watched(context):
                yield from (dg.MaterializeResult(asset_key=asset_key(table.name)) for table in tables)
                return
            span = Window.spanning([*changed, *map(date.fromisoformat, context.partition_keys)])
            with project.warehouse() as warehouse:
                totals = day_totals(warehouse, kind, span)
        for table in tables:
            by_day = {row["day"]: row for row in totals if row["raw_table"] == table.short_name}
            yield materialized(context, asset_key(table.name), changed & set(by_day), by_day)

    return ingest
