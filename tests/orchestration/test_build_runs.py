"""What a build shows in Dagster. The dbt project is a copy of ours with two singular tests added."""

import json
import re
import shutil
from datetime import date

import dagster as dg
import pytest

from billing_assets.core.days import Window
from billing_assets.core.errors import BuildError
from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.partitions import asset_key, range_tags
from billing_assets.orchestration.resources import resource_for
from billing_assets.pipeline.build import dbt_command
from billing_assets.pipeline.build.lineage import column_lineage
from billing_assets.pipeline.build.models import read_manifest
from billing_assets.pipeline.planner import dbt_files
from tests.harness import InProcessDbt, Site
from tests.samples import focus_csv
from tests.unpublished import publishing_put_off
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

DAYS = Window.ending(date(2026, 7, 12), 3)
TWO_DAYS = Window.ending(DAYS.last, 2)
LAST = str(DAYS.last)
VENDORS = "billing_marts.daily_cost_by_vendor"
SETTINGS = f"""
start_date = {DAYS.start}
sources.acme = {{ type = 'focus', path = 'exports/*.csv' }}
events.path = 'events.jsonl'
unit_metrics = [{{ name = 'per_event' }}, {{ name = 'per_merchant', per = 'merchant_id' }}]
"""
RATE = "currency_rates = [{ currency = 'EUR', from = 2026-01-01, per_usd = 1 }]"
SINGULAR = {
    "no_vendor_pays_us": "select vendor from {{ ref('daily_cost_by_vendor') }} where cost_usd < 0",
    "two_marts_agree": "select vendor from {{ ref('daily_cost_by_vendor') }} "
    "except select vendor from {{ ref('daily_cost_by_service') }}",
}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A $93 day, built once by dbt in its own process, as it is for users."""
    site = Site(tmp_path_factory.mktemp("build_runs")).configure(SETTINGS + RATE)
    folder = shutil.copytree(dbt_files.DBT_FOLDER, site.folder / "our_dbt")
    for name, sql in SINGULAR.items():
        site.write(f"our_dbt/tests/{name}.sql", sql)
    site.write("exports/usd.csv", focus_csv(dict.fromkeys(DAYS, 90)))
    site.write("exports/eur.csv", focus_csv(dict.fromkeys(DAYS, 3), "Hetzner").replace("USD", "EUR"))
    event = {"event_timestamp": f"{LAST}T12:00:00Z", "event_type": "order", "merchant_id": "m"}
    site.write("events.jsonl", json.dumps(event))
    (site.folder / "home").mkdir()
    with (
        publishing_put_off(site.folder),
        pytest.MonkeyPatch.context() as patch,
        dg.DagsterInstance.from_config(str(site.folder / "home")) as instance,
    ):
        for module in (dbt_files, dbt_command):
            patch.setattr(module, "DBT_FOLDER", folder)
        assert site.ingest() == {}
        site.definitions, site.instance = build_definitions(resource_for(lambda: site.project)), instance
        site.result = run(site, Window.ending(DAYS.last, 1))
        assert site.result.success
        yield site


@pytest.fixture(scope="module")
def later(first):
    """After a late row on the last day, and a backfill of two days for which one mart was chosen."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("billing_assets.orchestration.dbt_assets.Dbt", InProcessDbt)
        patch.setattr("tests.harness._manifests", {})  # other tests' dbt must not find the singular tests
        first.write("exports/late.csv", focus_csv({DAYS.last: 1000}, "Late"))
        assert first.ingest() == {}
        graph = first.definitions.resolve_asset_graph()
        chain = dg.AssetSelection.assets(asset_key(VENDORS)).upstream().resolve(graph)
        first.backfill = run(first, TWO_DAYS, [key for key in chain if key.path[0] not in ("billing_raw", "ops")])
        assert first.backfill.success
        yield first


def run(site, window, assets=None):
    job = site.definitions.resolve_job_def("build")
    return job.execute_in_process(
        instance=site.instance, tags=range_tags(window), asset_selection=assets, raise_on_error=False
    )


def shown(site, table):
    """The metadata that the table's page shows."""
    latest = site.instance.get_latest_materialization_event(asset_key(table)).asset_materialization
    assert latest.partition == LAST
    return {name: entry.value for name, entry in latest.metadata.items()}


def test_a_run_logs_each_model_and_test_as_it_ends_with_status_and_time(first):
    entries = first.instance.all_logs(first.result.run_id)
    [model] = [e for e in entries if re.search(rf"OK created .*{VENDORS} .*OK.* in [\d.]+s", e.user_message)]
    [test] = [e for e in entries if re.search(r"PASS fact_cost_attributed_keeps_the_total .*[\d.]+s", e.user_message)]
    finished = (first.project.settings.state_folder / "dbt/last-build/run_results.json").stat().st_mtime
    assert test.timestamp < min(model.timestamp, finished)
    assert shown(first, VENDORS)["status"] == "success"
    assert shown(first, VENDORS)["Execution Duration"] > 0


def test_a_total_is_the_real_cost_or_none(first):
    assert first.total("billing_marts.daily_unit_costs", f"usage_date = date '{LAST}'") == 2 * 93
    assert "total" not in shown(first, "billing_marts.daily_unit_costs")
    assert "total" not in shown(first, "billing_marts.monthly_unit_costs")
    assert shown(first, "billing_marts.daily_metric_costs")["total"] == shown(first, VENDORS)["total"] == "$93.00"


def test_columns_and_tests_are_described_and_columns_have_lineage(first):
    graph = first.definitions.resolve_asset_graph()
    for table in ("billing_norm.fact_cost_line_items", VENDORS, "billing_marts.forecast_month_end"):
        assert all(each.description for each in graph.get(asset_key(table)).metadata["dagster/column_schema"].columns)
    checks = [graph.get_check_spec(key) for key in graph.asset_check_keys if key.name not in SINGULAR]
    assert all(check.description for check in checks)
    lineage = shown(first, "billing_marts.daily_cost_detail")["dagster/column_lineage"].deps_by_column
    assert lineage["cost_usd"] == [dg.TableColumnDep(asset_key("billing_attrib.fact_cost_attributed"), "cost_usd")]
    assert "`billing_norm.stg_focus.cost`" in shown(first, "billing_norm.fact_cost_line_items")["column_lineage"]
    for key in graph.materializable_asset_keys:
        if key.path[1].startswith(("daily_cost", "fact_", "monthly_")):
            assert "dagster/column_lineage" in shown(first, ".".join(key.path))


def test_a_singular_test_runs_and_is_a_check_if_it_reads_one_model(first):
    checks = {each.check_name: each for each in first.result.get_asset_check_evaluations()}
    assert (checks["no_vendor_pays_us"].asset_key, checks["no_vendor_pays_us"].passed) == (asset_key(VENDORS), True)
    assert any("PASS two_marts_agree" in entry.user_message for entry in first.instance.all_logs(first.result.run_id))


def test_materializing_one_mart_shows_a_late_row_on_every_mart_that_was_rebuilt(later):
    marts = ["daily_cost_by_vendor", "daily_cost_by_service", "daily_cost_by_resource", "daily_cost_by_merchant"]
    assert {shown(later, f"billing_marts.{mart}")["total"] for mart in marts} == {"$1,093.00"}
    assert shown(later, "billing_marts.forecast_month_end")["cost_usd"] >= 1093


def test_a_backfill_is_one_run_that_gives_each_day_its_own_rows_and_dollars(later):
    events = [event.materialization for event in later.backfill.get_asset_materialization_events()]
    found = {e.partition: e.metadata for e in events if e.asset_key.path[1] == "fact_cost_attributed"}
    figures = [[found[str(day)][key].value for key in ("dagster/partition_row_count", "cost_usd")] for day in TWO_DAYS]
    assert figures == [[2, 93], [3, 1093]]


def test_a_missing_currency_rate_fails_its_check_with_the_source_currency_and_days(later):
    later.configure(SETTINGS)
    result = run(later, DAYS)
    [failed] = [each for each in result.get_asset_check_evaluations() if not each.passed]
    assert not result.success
    assert failed.description == f"source acme, no_rate_for EUR on {DAYS}"
    spec = later.definitions.resolve_asset_graph().get_check_spec(failed.asset_check_key)
    assert spec.blocking
    assert "currency_rates" in spec.description
    assert failed.description in later.alerts()[-1]["body"]

    alone = later.definitions.resolve_job_def("build").get_subset(asset_check_selection={failed.asset_check_key})
    executed = alone.execute_in_process(instance=later.instance, raise_on_error=False).get_asset_check_evaluations()
    assert [each.description for each in executed if not each.passed] == [failed.description]


def test_on_bigquery_too_a_missing_rate_is_named_and_lineage_is_traced(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.harness._manifests", {})
    monkeypatch.setattr(InProcessDbt, "writes_files", True)
    settings = f"start_date = {DAYS.start}\nsources.acme = {{ type = 'focus', path = 'eur.csv' }}\n"
    site = BigQuerySite(tmp_path).configure(settings + RATE)
    site.write("eur.csv", focus_csv(dict.fromkeys(DAYS, 3)).replace("USD", "EUR"))
    assert site.ingest() == {}
    with pytest.raises(BuildError, match=f"source acme, no_rate_for EUR on {DAYS}$"):
        site.configure(settings).build()
    site.analyze_sent()
    [sql] = (site.project.settings.state_folder / "dbt/last-build/compiled").rglob("fact_cost_line_items.sql")
    nodes = read_manifest(sql.parents[4] / "manifest.json")["nodes"]
    lineage = column_lineage(site.project, nodes, {"fact": sql.read_text()}, tmp_path)["fact"]
    assert "billing_norm.stg_focus.cost" in lineage["cost_usd"]
