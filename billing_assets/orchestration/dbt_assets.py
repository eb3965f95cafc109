"""The dbt models and the forecast as assets, and dbt's tests as their blocking checks."""

from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet
from graphlib import TopologicalSorter

import dagster as dg

from billing_assets.connector.registry import type_names
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.orchestration.dbt_models import Model, read_graph
from billing_assets.orchestration.partitions import Days, asset_key, is_watched, materialized, table_spec
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.pipeline.build.dbt_command import Dbt, NodeResult
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.build.totals import table_totals
from billing_assets.pipeline.planner.plan import Step, forget_builds
from billing_assets.pipeline.run_log import StageFailedError, logged
from billing_assets.project import Project
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.tables.forecast import FORECAST_MONTH_END

OP_NAME = "build_models"
_FORECAST_READS = ("billing_marts.daily_cost_by_app_service", "billing_marts.daily_source_status")

Event = dg.MaterializeResult[None] | dg.AssetCheckResult


def _model_spec(model: Model, partitions: dg.DailyPartitionsDefinition) -> dg.AssetSpec:
    columns = dg.TableSchema([dg.TableColumn(name, kind, about or None) for name, kind, about in model.columns])
    return dg.AssetSpec(
        asset_key(model.table),
        deps=list(map(asset_key, model.deps)),
        description=model.description,
        group_name=model.table.split(".")[0],
        metadata={"dagster/column_schema": columns, "dagster/table_name": model.table},
        code_version=model.code_version,
        kinds={"dbt"},
        partitions_def=partitions if model.is_daily else None,
        skippable=True,
    )


class BuiltAssets:
    def __init__(self, project: Project, partitions: dg.DailyPartitionsDefinition) -> None:
        graph = read_graph(Dbt(project).manifest())
        unconfigured = set(type_names()) - {source.type for source in project.sources}
        models = [model for model in graph.models if model.table.partition(".stg_")[2] not in unconfigured]
        self._columns = {asset_key(m.table): [name for name, _, _ in m.columns] for m in models if m.is_daily}
        self._columns[asset_key(FORECAST_MONTH_END.name)] = list(FORECAST_MONTH_END.columns)
        self.query_keys = {asset_key(model.table) for model in models if model.track is Track.QUERIES}
        self.tests = {
            test.unique_id: dg.AssetCheckSpec(test.name, asset=asset_key(test.table), blocking=True)
            for test in graph.tests
        }
        reads = list(map(asset_key, _FORECAST_READS))
        forecast = table_spec(FORECAST_MONTH_END, deps=reads, partitions_def=partitions, skippable=True)
        self.definition = self._define([*(_model_spec(model, partitions) for model in models), forecast])

    def notice_dropped_tables(self, warehouse: Warehouse, project: Project) -> None:
        """A build would make a dropped table anew with only its own days in it."""
        if not {".".join(key.path) for key in self._columns} <= warehouse.existing_tables():
            forget_builds(warehouse, project)

    def _define(self, specs: Sequence[dg.AssetSpec]) -> dg.AssetsDefinition:
        @dg.multi_asset(
            name=OP_NAME,
            specs=specs,
            check_specs=list(self.tests.values()),
            backfill_policy=dg.BackfillPolicy.single_run(),
            can_subset=True,
        )
        def build_models(context: dg.AssetExecutionContext, config: Days, billing: ProjectResource) -> Iterator[Event]:
            with billing.step() as project:
                yield from self._build(context, config, project)

        return build_models

    def _build(self, context: dg.AssetExecutionContext, config: Days, project: Project) -> Iterator[Event]:
        window = config.window(context.op_execution_context) or Window.ending(project.today, 1)
        selected = context.selected_asset_keys
        work = Step(window, Track.QUERIES if selected and selected <= self.query_keys else Track.COSTS)
        counted = selected & set(self._columns) if is_watched(context) else set()
        results: list[NodeResult] = []
        try:
            with logged(project, context.run.run_id, "build", work.track, window), project.warehouse() as warehouse:
                self.notice_dropped_tables(warehouse, project)
                build(project, warehouse, Dbt(project), work, results.append)
                totals = {k: table_totals(warehouse, ".".join(k.path), self._columns[k], window) for k in counted}
        except StageFailedError:
            yield from self._test_results(context, [result for result in results if result.failed])
            raise
        for key in self._in_order(selected):
            if key in totals:
                yield materialized(context, key, set(window), totals[key])
            else:
                yield dg.MaterializeResult(asset_key=key)
        yield from self._test_results(context, results)

    def _in_order(self, keys: AbstractSet[dg.AssetKey]) -> list[dg.AssetKey]:
        order = TopologicalSorter(self.definition.asset_deps).static_order()
        return [key for key in order if key in keys]

    def _test_results(self, context: dg.AssetExecutionContext, results: Sequence[NodeResult]) -> Iterator[Event]:
        for result in results:
            check = self.tests.get(result.unique_id)
            if check and check.key in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(passed=not result.failed, asset_key=check.asset_key, check_name=check.name)
