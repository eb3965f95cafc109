"""The dbt models and the forecast as assets, and dbt's tests as their checks.

Importing this imports dagster-dbt, which takes seconds. `billing run` does so only to build days with a Dagster home.
"""

from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter

import dagster as dg
from dagster_dbt import dbt_assets

from billing_assets.core import progress
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.orchestration.dbt_events import Event, check_event, table_events
from billing_assets.orchestration.dbt_models import TableTranslator
from billing_assets.orchestration.dbt_resource import GuardedDbtResource, dbt_resource, logging_launcher
from billing_assets.orchestration.partitions import is_watched
from billing_assets.orchestration.raw_events import observe_estimates
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.orchestration.run_config import Days
from billing_assets.pipeline.build.dbt_command import SELECTIONS, Dbt, NodeResult
from billing_assets.pipeline.build.lineage import column_lineage
from billing_assets.pipeline.build.models import is_daily, notice_dropped_tables, read_manifest
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.build.totals import table_totals
from billing_assets.pipeline.planner.plan import Step, read_plan
from billing_assets.pipeline.run_log import StageFailedError, logged
from billing_assets.project import Project

OP_NAME = "build_models"
_DBT_ID = "dagster_dbt/unique_id"


class BuiltAssets:
    def __init__(self, project: Project, partitions: dg.DailyPartitionsDefinition) -> None:
        self._manifest_file = Dbt(project).manifest()
        self._manifest = read_manifest(self._manifest_file)

        @dbt_assets(
            manifest=self._manifest,
            select=SELECTIONS[Track.COSTS],
            name=OP_NAME,
            dagster_dbt_translator=TableTranslator(partitions),
            backfill_policy=dg.BackfillPolicy.single_run(),
        )
        def build_models(
            context: dg.AssetExecutionContext, config: Days, billing: ProjectResource, billing_dbt: GuardedDbtResource
        ) -> Iterator[Event]:
            with billing.step() as project:
                window = config.window(context.op_execution_context, project.history) or _unbuilt_days(project)
                dbt = Dbt(project, logging_launcher(context, billing_dbt, project))
                yield from self._build(context, project, dbt, window)

        self.definition = build_models
        # Not `dbt`, which a user's own definitions are likely to have taken.
        self.resources = {"billing_dbt": dbt_resource()}
        self._keys = {spec.metadata[_DBT_ID]: spec.key for spec in build_models.specs}
        self.tests = {spec.metadata[_DBT_ID]: spec for spec in build_models.check_specs}
        self.query_keys = {spec.key for spec in build_models.specs if Track.QUERIES in spec.tags}

    def _build(self, context: dg.AssetExecutionContext, project: Project, dbt: Dbt, window: Window) -> Iterator[Event]:
        selected, nodes = context.selected_asset_keys, self._manifest["nodes"]
        work = Step(window, Track.QUERIES if selected and selected <= self.query_keys else Track.COSTS)
        results: list[NodeResult] = []
        try:
            with logged(project, context.run.run_id, "build", work.track, window), project.warehouse() as warehouse:
                notice_dropped_tables(warehouse, project, self._manifest)
                build(project, warehouse, dbt, work, results.append)
                built = {self._keys[each.unique_id]: each for each in results if each.unique_id in self._keys}
                watched = list(built.values()) if is_watched(context) else []
                daily = [each.unique_id for each in watched if is_daily(nodes[each.unique_id])]
                totals = {each: table_totals(warehouse, nodes[each], window) for each in daily}
        except StageFailedError:
            yield from self._check_events(context, results)
            raise
        progress.note("recording what was built")
        if work.track is Track.COSTS and is_watched(context):
            observe_estimates(context, project, window)
        compiled = {each.unique_id: each.sql for each in watched if each.sql}
        lineage = column_lineage(project, nodes, compiled, self._manifest_file.parent)
        for key in TopologicalSorter(self.definition.asset_deps).static_order():
            if result := built.get(key):
                found = result.unique_id
                yield from table_events(context, key, result, lineage.get(found, {}), window, totals.get(found))
        yield from self._check_events(context, results)

    def _check_events(self, context: dg.AssetExecutionContext, results: Sequence[NodeResult]) -> Iterator[Event]:
        for result in results:
            if result.unique_id in self.tests and result.status != "skipped":
                yield check_event(context, self.tests[result.unique_id], result)


def _unbuilt_days(project: Project) -> Window:
    """For a run with no days, as when a check is executed: today alone could pass a test that other days fail."""
    with project.warehouse() as warehouse:
        return Window.spanning([*read_plan(warehouse, project).stale_days(Track.COSTS), project.today])
