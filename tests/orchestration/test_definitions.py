"""The asset graph, loaded with no credentials."""

import dagster as dg
import pytest

from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.resources import resource_for
from billing_assets.warehouse.sample_data import SAMPLE
from tests.samples import copy_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def definitions(demo, tmp_path_factory):
    site = copy_of(demo, tmp_path_factory.mktemp("definitions"))  # since dbt's parse is written there
    return build_definitions(resource_for(lambda: site.project))


def name(key):
    return ".".join(key.path)


def test_every_table_is_an_asset(demo, definitions):
    dg.Definitions.validate_loadable(definitions)
    with demo.project.warehouse() as warehouse:
        tables = warehouse.existing_tables() - {SAMPLE.name}  # which is only a mark, and has no rows
    assert {name(key) for key in definitions.resolve_all_asset_keys()} == tables


def test_raw_tables_facts_and_marts_are_daily_described_and_joined_by_lineage(definitions):
    graph = definitions.resolve_asset_graph()
    for node in graph.asset_nodes:
        dataset, table = node.key.path
        if dataset in ("billing_raw", "billing_marts") or table.startswith("fact_"):
            assert isinstance(node.partitions_def, dg.DailyPartitionsDefinition), table
            assert node.backfill_policy.max_partitions_per_run is None
            assert node.description
            assert node.metadata["dagster/column_schema"].columns
    upstream = dg.AssetSelection.assets("billing_marts/forecast_month_end").upstream().resolve(graph)
    assert "billing_raw.cloudflare_invoice_line_items_raw" in map(name, upstream)


def test_findings_never_block_and_broken_totals_do(definitions):
    specs = [spec for assets in definitions.resolve_asset_graph().assets_defs for spec in assets.check_specs]
    assert {"freshness", "attribution_coverage", "anomalies"} <= {spec.name for spec in specs if not spec.blocking}
    assert "fact_cost_attributed_keeps_the_total" in {spec.name for spec in specs if spec.blocking}


def test_each_schedule_asks_for_one_run_for_each_of_its_types_of_source(definitions):
    with dg.build_schedule_context(
        repository_def=definitions.get_repository_def(), resources=definitions.resources
    ) as context:
        keys = {s.name: {run.run_key for run in s.evaluate_tick(context).run_requests} for s in definitions.schedules}
    assert keys["ingest_queries"] == {"bigquery_jobs"}
    assert {"gcp", "anthropic", "events"} <= keys["ingest_sources"]
