"""The dbt models and the forecast as assets, and dbt's tests as their blocking checks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from graphlib import TopologicalSorter
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, build_dbt_asset_specs

from billing_assets.orchestration.days import Days, asset_key, is_watched, materialized, table_spec
from billing_assets.orchestration.resource import Load, step
from billing_assets.planner.plan import Step
from billing_assets.project import Project
from billing_assets.run_log import StageFailedError, logged
from billing_assets.tables.forecast import FORECAST_MONTH_END
from billing_assets.transform.build import build
from billing_assets.transform.dbt_command import Dbt, NodeResult
from billing_assets.transform.totals import table_totals
from billing_assets.window import Window

OP_NAME = "build_models"
_FORECAST_READS = ("billing_marts.daily_cost_by_app_service", "billing_marts.daily_source_status")

Event = dg.MaterializeResult[None] | dg.AssetCheckResult


class _Translator(DagsterDbtTranslator):
    """Names each asset for its table, without the dataset prefix."""

    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        dataset = dbt_resource_props.get("source_name") or dbt_resource_props["config"]["schema"]
        return dg.AssetKey([dataset, dbt_resource_props["name"]])

    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return self.get_asset_key(dbt_resource_props).path[0]

    def get_description(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return str(dbt_resource_props["description"])


class BuiltAssets:
    def __init__(self, project: Project, load: Load, partitions: dg.DailyPartitionsDefinition) -> None:
        manifest = json.loads(Dbt(project).manifest().read_text(encoding="utf-8"))
        translator = _Translator()
        staged = {f"stg_{source.type}" for source in project.sources}
        nodes = {
            translator.get_asset_key(node): node
            for node in manifest["nodes"].values()
            if node["resource_type"] != "test" and (node["name"] in staged or not node["name"].startswith("stg_"))
        }
        self._columns = {
            key: node["columns"] for key, node in nodes.items() if node["config"]["materialized"] == "replace_window"
        } | {asset_key(FORECAST_MONTH_END.name): FORECAST_MONTH_END.columns}
        self.tables = {".".join(key.path) for key in self._columns}
        self.query_keys = {key for key, node in nodes.items() if "queries" in node["tags"]}
        self.tests = {
            node["unique_id"]: dg.AssetCheckSpec(
                node["name"], asset=translator.get_asset_key(manifest["nodes"][node["attached_node"]]), blocking=True
            )
            for node in manifest["nodes"].values()
            if node["resource_type"] == "test"
        }
        specs = [
            spec
            for spec in build_dbt_asset_specs(manifest=manifest, dagster_dbt_translator=translator)
            if spec.key in nodes
        ]
        specs.append(table_spec(FORECAST_MONTH_END, deps=list(map(asset_key, _FORECAST_READS))))
        self._load = load
        self.definition = self._define(
            [
                spec.replace_attributes(
                    skippable=True, partitions_def=partitions if spec.key in self._columns else None
                )
                for spec in specs
            ]
        )

    def _define(self, specs: Sequence[dg.AssetSpec]) -> dg.AssetsDefinition:
        @dg.multi_asset(
            name=OP_NAME,
            specs=specs,
            check_specs=list(self.tests.values()),
            backfill_policy=dg.BackfillPolicy.single_run(),
            can_subset=True,
        )
        def build_models(context: dg.AssetExecutionContext, config: Days) -> Iterator[Event]:
            with step(self._load) as project:
                yield from self._build(context, config, project)

        return build_models

    def _build(self, context: dg.AssetExecutionContext, config: Days, project: Project) -> Iterator[Event]:
        window = config.window(context.op_execution_context) or Window.ending(project.today, 1)
        selected = context.selected_asset_keys
        work = Step(window, queries_only=bool(selected) and selected <= self.query_keys)
        counted = selected & set(self._columns) if is_watched(context) else set()
        results: list[NodeResult] = []
        try:
            with logged(project, context.run.run_id, "build", work.subject, window), project.warehouse() as warehouse:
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
