"""Whatever `billing dbt` is told to do, the tables end right or their days stay stale."""

import json
from unittest import mock

import pytest
from filelock import FileLock

from billing_assets.core.errors import SettingsError, WarehouseError
from billing_assets.pipeline import manual_dbt
from billing_assets.pipeline.planner.plan import read_plan
from tests.dbt_project.running import FEE, billing_dbt, statuses, target
from tests.warehouse.bigquery.comparison import derived_tables
from tests.warehouse.bigquery.reads import faults

pytestmark = pytest.mark.slow

RULE = "[[rules]]\nname = 'design'\nmatch = { vendor = 'figma' }\nset = { env = 'prod', app = 'web' }\n"
BY_APP = "billing_marts.daily_cost_by_app_env_vendor"


def stale(site):
    with site.project.warehouse() as warehouse:
        return read_plan(warehouse, site.project).builds()


def published_total(site, where="true"):
    with site.project.reader() as reader:
        return reader.query(f"select sum(cost_usd) as total from {reader.table(BY_APP)} where {where}")[0]["total"]


def test_a_trial_without_rows_leaves_every_table_as_it_was_and_no_day_stale(built):
    before = derived_tables(built), published_total(built)
    assert billing_dbt(built, "--quiet", "build", "--empty", "--select", "+daily_cost_detail") == 0
    assert (derived_tables(built), published_total(built)) == before
    assert stale(built) == []


def test_one_model_built_after_a_change_of_rules_brings_all_tables_and_days_along(built):
    total = published_total(built)
    assert billing_dbt(built.configure(FEE + RULE), "run", "-s", "fact_cost_attributed") == 0
    assert published_total(built, "app = 'web'") == built.total(BY_APP, "app = 'web'") == total
    assert stale(built) == []


def test_a_full_refresh_covers_every_day(built):
    before = derived_tables(built)
    built.query(f"delete from {BY_APP} where usage_date = date '2026-06-01'")
    assert billing_dbt(built, "run", "--full-refresh", "--select", "dim_taxonomy") == 0
    assert derived_tables(built) == before


def test_a_command_that_is_cut_short_has_harmed_no_row_and_leaves_its_days_to_the_next_run(built):
    before = derived_tables(built)
    with mock.patch.object(manual_dbt, "build", side_effect=KeyboardInterrupt):
        assert billing_dbt(built, "run", "--empty", "--select", "+fact_cost_line_items") == 130
        assert billing_dbt(built, "run", "--select", "fact_cost_line_items") == 130
    assert derived_tables(built) == before
    assert [len(list(step.window)) for step in stale(built)] == [30]


def test_a_failure_half_way_keeps_the_published_totals_and_the_days_stale(built):
    total = published_total(built)
    with built.project.warehouse() as warehouse:
        warehouse.query("update billing_raw.fixed_fees_days_raw set payload = replace(payload, 'monthly_usd', 'x')")
    assert billing_dbt(built, "build", "--select", "+fact_cost_line_items") == 1
    assert built.total() < total == published_total(built)
    assert stale(built)


def test_docs_are_generated_with_the_warehouses_catalog_and_reading_makes_nothing_stale(built, capfd):
    assert billing_dbt(built, "docs", "generate") == 0
    catalog = json.loads(target(built, "catalog.json").read_bytes())
    assert "model.billing_assets.daily_cost_by_vendor" in catalog["nodes"]
    count = "select count(*) as days from {{ ref('stg_fixed_fees') }} where {{ in_window('usage_date') }}"
    assert billing_dbt(built, "--from", "2026-06-01", "--to", "2026-06-09", "show", "--inline", count) == 0
    assert "|    9 |" in capfd.readouterr().out
    assert stale(built) == []


def test_only_commands_that_connect_wait_for_the_lock(built, monkeypatch, capfd):
    monkeypatch.setattr("billing_assets.project.PATIENCE_SECONDS", 0)
    with FileLock(f"{built.project.settings.duckdb_path}.lock"):
        with pytest.raises(WarehouseError, match="Another run"):
            billing_dbt(built, "compile")
        assert billing_dbt(built, "ls", "-s", "stg_gcp") == 0
        assert billing_dbt(built, "bild") == 2
    printed = capfd.readouterr()
    assert "billing_assets.staging.gcp.stg_gcp" in printed.out
    assert "No such command" in printed.err


def test_another_project_or_profile_is_refused(site):
    with pytest.raises(SettingsError, match="Leave out --project-dir"):
        billing_dbt(site.configure(FEE), "build", "--project-dir=elsewhere")


def test_the_users_own_models_are_in_the_project_and_are_left_right_too(built):
    site = built.configure(f"{FEE}[extensions]\ndbt = 'my_dbt'")
    every_vendor = "select distinct vendor from {{ ref('daily_cost_by_vendor') }}"
    site.write("my_dbt/models/vendors.sql", "{{ config(materialized='table') }} " + every_vendor)
    assert billing_dbt(site, "run", "--empty", "--select", "vendors") == 0
    assert statuses(site) == {"model.billing_custom.vendors": "success"}
    assert site.query("from billing_custom.vendors") == [{"vendor": "figma"}]


def test_on_bigquery_a_build_passes_every_test_with_bounded_queries_and_changes_no_row(built_on_bigquery):
    site = built_on_bigquery
    before = derived_tables(site)
    assert billing_dbt(site, "build") == 0
    assert derived_tables(site) == before
    assert stale(site) == []
    tests = [query for query in site.sent() if query.labels.get("node", "").startswith(("unique_", "not_null_"))]
    assert tests
    assert faults(tests, site.project.settings.warehouse.maximum_bytes_billed) == set()
