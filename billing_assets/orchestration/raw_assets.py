"""An asset for each raw table, with one op for each type of source."""

from collections.abc import Iterator

import dagster as dg
from pydantic import Field

from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.orchestration.failures import refusal
from billing_assets.orchestration.partitions import asset_key, table_spec
from billing_assets.orchestration.raw_events import materializations
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.orchestration.run_config import Days
from billing_assets.project import Project
from billing_assets.runs.stages import ingest_sources


class IngestConfig(Days):
    ordinary: bool = Field(
        default=False, description="Fetch each source's restatement window and gaps, whatever the run's partitions."
    )
    sources: list[str] = Field(default=[], description="Names from the settings. Empty for all of this type.")

    def window(self, context: dg.OpExecutionContext, history: Window) -> Window | None:
        if self.ordinary and (self.first_day, self.last_day) != (None, None):
            raise refusal("an ordinary run chooses its own days. Leave out `ordinary`, or first_day and last_day.")
        return None if self.ordinary else super().window(context, history)

    def chosen(self, project: Project, kind: type[Source]) -> list[Source]:
        sources = {source.name: source for source in project.sources if source.type == kind.type}
        if unknown := [name for name in self.sources if name not in sources]:
            raise refusal(f"no source of type {kind.type} is named `{unknown[0]}`. There are: {', '.join(sources)}.")
        return [source for name, source in sources.items() if name in self.sources or not self.sources]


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
        with billing.step() as project:
            window = config.window(context.op_execution_context, project.history)
            loads = ingest_sources(project, context.run.run_id, config.chosen(project, kind), window)
            tables = [table for table in kind.raw_tables if asset_key(table.name) in context.selected_asset_keys]
            yield from materializations(context, project, kind, tables, loads)

    return ingest
