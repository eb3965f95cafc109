"""The dbt project's models and tests, as dagster-dbt reads them from the manifest.

Importing dagster-dbt imports dbt, which would add seconds to every run and sensor process. So its
reading is kept beside the manifest, and made again only with the manifest, or when it is damaged.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from billing_assets.core.atomic import write_whole
from billing_assets.core.tracks import Track


class Model(BaseModel):
    table: str
    description: str
    deps: list[str]
    columns: list[tuple[str, str, str]]
    """Name, type and description."""
    code_version: str | None
    is_daily: bool
    track: Track


class DbtTest(BaseModel):
    unique_id: str
    name: str
    table: str


class DbtGraph(BaseModel):
    models: list[Model]
    tests: list[DbtTest]


def read_graph(manifest: Path) -> DbtGraph:
    kept = manifest.with_name("assets.json")
    try:
        return DbtGraph.model_validate_json(kept.read_bytes())
    except (FileNotFoundError, ValidationError):
        graph = _translate(json.loads(manifest.read_bytes()))
    write_whole(kept, graph.model_dump_json())
    return graph


def _table(node: Mapping[str, Any]) -> str:
    """Without the dataset prefix."""
    return f"{node.get('source_name') or node['config']['schema']}.{node['name']}"


def _translate(manifest: Mapping[str, Any]) -> DbtGraph:
    from dagster import AssetKey
    from dagster_dbt import DagsterDbtTranslator, build_dbt_asset_specs

    class ByTable(DagsterDbtTranslator):
        def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> AssetKey:
            return AssetKey(_table(dbt_resource_props).split("."))

    nodes = manifest["nodes"]
    by_table = {_table(node): node for node in nodes.values() if node["resource_type"] != "test"}
    models = []
    for spec in build_dbt_asset_specs(manifest=manifest, dagster_dbt_translator=ByTable()):
        node = by_table[".".join(spec.key.path)]
        model = Model(
            table=_table(node),
            description=node["description"],
            deps=[".".join(dep.asset_key.path) for dep in spec.deps],
            columns=[(name, column["data_type"], column["description"]) for name, column in node["columns"].items()],
            code_version=spec.code_version,
            is_daily=node["config"]["materialized"] == "replace_window",
            track=Track.QUERIES if Track.QUERIES in node["tags"] else Track.COSTS,
        )
        models.append(model)
    tests = [
        DbtTest(unique_id=node["unique_id"], name=node["name"], table=_table(nodes[node["attached_node"]]))
        for node in nodes.values()
        if node["resource_type"] == "test"
    ]
    return DbtGraph(models=models, tests=tests)
