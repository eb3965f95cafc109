"""How dbt's models and tests appear in Dagster: as assets named for their tables, and as those assets' checks."""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DagsterDbtTranslatorSettings, DbtProject

from billing_assets.orchestration.partitions import asset_key
from billing_assets.pipeline.build.models import PYTHON_MARTS, Node, is_daily, table_name


class TableTranslator(DagsterDbtTranslator):
    def __init__(self, partitions: dg.DailyPartitionsDefinition) -> None:
        # dbt's sources are assets of ours already, with metadata of their own.
        super().__init__(DagsterDbtTranslatorSettings(enable_source_metadata=False))
        self._partitions = partitions

    def get_asset_key(self, dbt_resource_props: Node) -> dg.AssetKey:
        return asset_key(table_name(dbt_resource_props))

    def get_group_name(self, dbt_resource_props: Node) -> str:
        return self.get_asset_key(dbt_resource_props).path[0]

    def get_partitions_def(self, dbt_resource_props: Node) -> dg.DailyPartitionsDefinition | None:
        return self._partitions if is_daily(dbt_resource_props) else None

    def get_asset_spec(self, manifest: Mapping[str, Any], unique_id: str, project: DbtProject | None) -> dg.AssetSpec:
        spec = super().get_asset_spec(manifest, unique_id, project)
        if unique_id not in PYTHON_MARTS:
            return spec
        return spec.replace_attributes(description=manifest["nodes"][unique_id]["description"], kinds={"python"})

    def get_asset_check_spec(
        self, asset_spec: dg.AssetSpec, manifest: Mapping[str, Any], unique_id: str, project: DbtProject | None
    ) -> dg.AssetCheckSpec | None:
        """dagster-dbt reads a description only from `meta`, not from where dbt keeps it."""
        spec = super().get_asset_check_spec(asset_spec, manifest, unique_id, project)
        return spec and spec._replace(description=manifest["nodes"][unique_id]["description"] or spec.description)
