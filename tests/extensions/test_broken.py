"""A broken extension is named in the run's output, by doctor and in one alert, and stops nothing of ours."""

import shutil
from datetime import timedelta
from decimal import Decimal

import pytest

from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.instance import open_instance
from billing_assets.orchestration.one_shot import run_once
from billing_assets.orchestration.resources import resource_for
from billing_assets.pipeline.ingest.load import load_source
from tests.extensions.acme import connect, doctor, edit, install, run, settled
from tests.harness import Site
from tests.unpublished import publishing_put_off

pytestmark = pytest.mark.slow

WHOLE, WITHOUT_ACME = (Decimal("37.50"), "complete"), (10, "incomplete")
STAGING, MODEL = "my_dbt/models/stg_acme.sql", "my_dbt/models/daily_cost_by_owner.sql"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = install(Site(tmp_path_factory.mktemp("acme") / "site"))
    assert run(site) == []
    shutil.copytree(site.folder, site.folder.with_name("as-built"))
    return site


@pytest.fixture
def site(built):
    """Restored in place, since dbt's parse holds only for the folder that it was made in."""
    shutil.rmtree(built.folder)
    shutil.copytree(built.folder.with_name("as-built"), built.folder)
    with publishing_put_off(built.folder):
        yield connect(Site(built.folder))


def is_named(site, *words, times=1):
    before = len(site.alerts())
    for _ in range(times):
        [failure] = run(site)
    [alert] = site.alerts()[before:]
    for text in (failure, f"{alert['title']} {alert['body']}", doctor(site)):
        assert all(word in text for word in words), text
    return True


def test_a_staging_model_that_breaks_its_contract_makes_totals_incomplete_until_it_is_mended(site):
    site.now += timedelta(minutes=1)
    edit(site, STAGING, "payload_number('amount')", "payload_number('amuont')")
    assert is_named(site, "stg_acme", "`cost` is null in 40 rows")
    assert settled(site) == WITHOUT_ACME
    edit(site, STAGING, "amuont", "amount")
    assert run(site) == []
    assert settled(site) == WHOLE


def test_bad_yaml_stops_neither_our_marts_nor_the_private_source(site):
    site.now += timedelta(days=1)
    site.write("my_dbt/models/more.yml", "models: [unclosed")
    assert is_named(site, "my_dbt", "more.yml")
    assert site.total("billing_marts.daily_cost_by_vendor", "usage_date = date '2026-07-21'") == Decimal("3.75")


def test_a_failing_model_and_test_are_named_and_the_users_macros_never_reach_our_models(site):
    site.now += timedelta(minutes=1)
    edit(site, MODEL, "costs.cost_usd", "costs.no_such_column")
    site.write("my_dbt/tests/acme_is_free.sql", "select * from {{ ref('stg_acme') }} where cost > 0")
    site.write("my_dbt/macros/ours.sql", "{% macro cost_sums() %}not sql{% endmacro %}")
    assert is_named(site, "daily_cost_by_owner failed", "no_such_column", "acme_is_free failed")
    assert settled(site) == WHOLE


def test_python_that_stops_importing_keeps_what_is_staged_and_leaves_later_days_missing(site):
    site.now += timedelta(days=3)
    edit(site, "my_billing.py", "SOURCES =", "import no_such_library\nSOURCES =")
    assert is_named(site, "my_billing.py cannot be imported", "no_such_library")
    assert settled(site) == WHOLE
    days = site.rows("billing_marts.daily_source_status", "status", "source = 'acme' and usage_date > '2026-07-20'")
    assert days == [{"status": "missing"}] * 3


def test_a_failing_asset_is_alerted_once_and_leaks_no_token(site):
    site.now += timedelta(minutes=1)
    edit(site, "my_assets.py", "folder.mkdir(exist_ok=True)", "raise KeyError('acme-token-not-a-secret')")
    assert is_named(site, "owner_statements", "KeyError: '[ACME_API_TOKEN]'", times=2)


def test_a_raw_column_that_the_engine_refuses_fails_only_its_source(site):
    site.now += timedelta(days=1)
    edit(site, "my_billing.py", '"acme_charges_raw"', '"acme_orders_raw"')
    edit(site, "my_billing.py", '{"payload": "string"}', '{"payload": "string", "order": "string"}')
    assert list(site.ingest()) == ["acme"]
    site.build()
    assert site.total("billing_marts.daily_cost_by_vendor", "usage_date = date '2026-07-21'") > 0


def test_an_asset_key_that_clashes_is_left_out(site):
    site.now += timedelta(minutes=1)
    edit(site, "my_assets.py", "@dg.asset(", '@dg.asset(key=["billing_marts", "daily_cost_by_vendor"], ')
    assert is_named(site, "my_billing.py", "billing_marts/daily_cost_by_vendor is taken")


def test_a_windowed_model_whose_table_was_dropped_gets_all_its_days_back(site):
    site.query("drop table billing_custom.daily_cost_by_owner")
    site.now += timedelta(days=1)
    assert run(site) == []
    assert site.total("billing_custom.daily_cost_by_owner") == 21 * Decimal("3.75")


def test_a_model_cannot_be_built_among_our_tables(site):
    site.write("my_dbt/models/mine.sql", "{{ config(schema='billing_raw', alias='acme_charges_raw') }} select 1 a")
    assert "models/mine.sql would be built among our tables" in doctor(site)


def test_the_users_check_on_our_table_runs_in_their_job_and_not_in_our_build(site):
    check = (
        "@dg.asset_check(asset=dg.AssetKey(['billing_norm', 'fact_cost_line_items']), blocking=True)\n"
        "def mine():\n    return dg.AssetCheckResult(passed=False)\n"
        "definitions = dg.Definitions(asset_checks=[mine], "
    )
    edit(site, "my_assets.py", "definitions = dg.Definitions(", check)
    definitions = build_definitions(resource_for(lambda: site.project))
    jobs = [job for job in definitions.resolve_all_job_defs() if not job.name.startswith("__")]
    with_it = [job.name for job in jobs if any(node.endswith("_mine") for node in job.graph.node_dict)]
    assert with_it == ["build_extensions"]


DAMAGE = ["drop table billing_norm.stg_acme", "alter table billing_norm.stg_acme drop column sku"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_staging_table_that_cannot_be_read_gets_all_its_days_back(site, damage):
    site.query(damage)
    site.now += timedelta(days=1)
    for source in site.project.sources:  # `ingest` would keep the file from the staging model's dbt
        load_source(site.project, source)
    site.build()
    assert site.total("billing_norm.stg_acme", column="cost") == 21 * Decimal("2.75")
    assert settled(site) == WHOLE


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_staging_table_that_cannot_be_read_stops_no_build_and_its_days_are_missing_meanwhile(site, damage):
    site.query(damage)
    site.now += timedelta(days=1)
    with open_instance(None) as instance:
        assert run_once(site.project, instance, sources=["fixed_fees"]).failures == []
    assert settled(site) == WITHOUT_ACME
    assert "20 loaded days are not staged" in doctor(site)
    assert run(site) == []
    assert settled(site) == WHOLE
