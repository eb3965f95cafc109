"""The user's dbt models and seeds as assets, and their tests as checks. One op builds them all."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter

import dagster as dg

from billing_assets.core.errors import ExtensionError
from billing_assets.orchestration.partitions import asset_key
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.pipeline.build.dbt_command import NodeResult
from billing_assets.pipeline.extensions.custom import SUBJECT, build_extensions
from billing_assets.pipeline.extensions.package import NAME, Node, custom_package, is_users_table
from billing_assets.pipeline.planner.staged import private_models
from billing_assets.pipeline.run_log import StageFailedError, logged
from billing_assets.project import Project

# Exists whatever is broken, so that there is always an asset to fail and a run to say why.
STATUS = dg.AssetSpec(
    asset_key("ops.extensions"),
    description="Whether the files under [extensions] load and build. A failure names the one that does not.",
    group_name="ops",
    skippable=True,
)


def read_nodes(project: Project) -> dict[str, Node]:
    """None when the user's files cannot be parsed. The op reports that."""
    with suppress(ExtensionError):
        return custom_package(project).nodes() if project.settings.extensions.dbt else {}
    return {}


def custom_models(project: Project, nodes: Mapping[str, Node], problem: str | None) -> dg.AssetsDefinition:
    """`problem` is what else was found wrong with the user's definitions."""
    staging = private_models(project)

    def keys_behind(node_id: str) -> set[dg.AssetKey]:
        node = nodes[node_id]
        if node["name"] in staging:
            return {asset_key(f"billing_norm.{node['name']}")}
        if node["config"].get("materialized") == "ephemeral":
            return parents(node)
        return {dg.AssetKey([node.get("source_name") or node["config"]["schema"], node.get("alias") or node["name"]])}

    def parents(node: Node) -> set[dg.AssetKey]:
        return {key for parent in node["depends_on"].get("nodes", ()) for key in keys_behind(parent)}

    specs = {
        node_id: _spec(keys_behind(node_id).pop(), parents(nodes[node_id]), nodes[node_id])
        for node_id in TopologicalSorter(
            {i: n.get("depends_on", {}).get("nodes", ()) for i, n in nodes.items()}
        ).static_order()
        if node_id in nodes and is_users_table(nodes[node_id])
    }
    checks = {}
    for node_id, node in nodes.items():
        if node["resource_type"] == "test" and node["package_name"] == NAME:
            tested = [node["attached_node"]] if node.get("attached_node") else node["depends_on"]["nodes"]
            if on := next((specs[each] for each in tested if each in specs), None):
                checks[node_id] = dg.AssetCheckSpec(re.sub(r"\W", "_", node["name"], flags=re.A), asset=on.key)

    @dg.multi_asset(name=SUBJECT, specs=[STATUS, *specs.values()], check_specs=list(checks.values()), can_subset=True)
    def build(
        context: dg.AssetExecutionContext, billing: ProjectResource
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        results: list[NodeResult] = []
        failure = None
        with billing.step() as project:
            # Our own runs always include STATUS. Without it, a person chose models and expects them built.
            is_forced = STATUS.key not in context.selected_asset_keys
            try:
                with logged(project, context.run.run_id, "build", SUBJECT, None), project.warehouse() as warehouse:
                    build_extensions(project, warehouse, results, problem, is_forced=is_forced)
            except StageFailedError as error:
                failure = error
            by_id = {result.unique_id: result for result in results if result.status != "skipped"}
            for node_id, spec in specs.items():
                is_current = not by_id[node_id].failed if node_id in by_id else not failure
                if is_current and spec.key in context.selected_asset_keys:
                    yield dg.MaterializeResult(asset_key=spec.key)
            for node_id, check in checks.items():
                if node_id in by_id and check.key in context.selected_asset_check_keys:
                    passed = by_id[node_id].status == "pass"
                    yield dg.AssetCheckResult(passed=passed, asset_key=check.asset_key, check_name=check.name)
            if failure:
                raise failure
            if not is_forced:
                yield dg.MaterializeResult(asset_key=STATUS.key)

    return build


def _spec(key: dg.AssetKey, deps: set[dg.AssetKey], node: Node) -> dg.AssetSpec:
    columns = [
        dg.TableColumn(name, column["data_type"] or "?", column["description"] or None)
        for name, column in node["columns"].items()
    ]
    return dg.AssetSpec(
        key,
        deps=sorted(deps),
        description=node["description"],
        group_name=NAME,
        metadata={"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": ".".join(key.path)},
        code_version=node["checksum"]["checksum"],
        kinds={"dbt"},
        skippable=True,
    )
