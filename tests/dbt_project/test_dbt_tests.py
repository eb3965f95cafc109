"""The project's contracts, grain tests and unit tests: they pass, and each can fail."""

import json
import shutil

import pytest

from billing_assets.pipeline import manual_dbt
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER
from tests.dbt_project.running import billing_dbt, borrowed, statuses, target
from tests.samples import copy_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def one_copy(demo, tmp_path_factory):
    return copy_of(demo, tmp_path_factory.mktemp("dbt_tests"))


@pytest.fixture
def company(one_copy, tmp_path):
    with borrowed(one_copy, tmp_path) as site:
        yield site


def test_every_test_passes_on_the_sample_company_and_routine_builds_run_no_grain_or_unit_test(company, capfd):
    routine = json.loads((company.project.settings.state_folder / "dbt/last-build/run_results.json").read_bytes())
    assert billing_dbt(company, "test", "--from", str(company.project.history.start)) == 0
    assert "Completed successfully" in capfd.readouterr().out
    on_demand = ("test.billing_assets.unique_", "test.billing_assets.not_null_", "unit_test.")
    assert all(any(name.startswith(kind) for name in statuses(company)) for kind in on_demand)
    assert [each["unique_id"] for each in routine["results"] if each["unique_id"].startswith(on_demand)] == []


def test_every_staging_view_keeps_its_contract(company, monkeypatch):
    monkeypatch.setattr(manual_dbt, "build", lambda *_: None)  # the one that follows, of which nothing is read here
    assert billing_dbt(company, "run", "--empty", "--select", "staging") == 0
    nodes = json.loads(target(company, "manifest.json").read_bytes())["nodes"]
    assert {nodes[name]["contract"]["enforced"] for name in statuses(company)} == {True}


def test_each_grain_test_of_a_table_fails_on_a_bad_row_and_dbts_status_comes_back(company):
    with company.project.warehouse() as warehouse:
        for view in ("billing_attrib.fact_cost_attributed", "billing_norm.fact_cost_line_items"):
            warehouse.query(f"create temp table stored as from {view}; drop view {view}")
            warehouse.query(f"create table {view} as from stored; drop table stored")
        tables = warehouse.query(
            "select schema_name || '.' || table_name as name, list(column_name) as columns "
            "from duckdb_columns() semi join duckdb_tables() using (table_oid) "
            "where schema_name in ('billing_norm', 'billing_attrib', 'billing_marts') group by all"
        )
        for table in tables:
            name = table["name"]
            day = next((each for each in table["columns"] if each in ("usage_date", "as_of_date")), None)
            warehouse.query(f"insert into {name} from {name}")
            blank = f"max({day}) as {day}" if day else f"null as {table['columns'][0]}"
            warehouse.query(f"insert into {name} by name select {blank} from {name}")
    selection = ["--select", "test_name:unique", "test_name:not_null", "--exclude", "billing_assets.staging"]
    assert billing_dbt(company, "test", *selection, "config.materialized:ephemeral") == 1
    assert set(statuses(company).values()) == {"fail"}


def test_each_unit_test_fails_when_its_model_is_wrong(company, tmp_path, monkeypatch):
    mistakes = {
        "attrib/fact_cost_attributed": ("'shares.weight_before'", "'0'"),
        "attrib/split_shares": (" and app_events.app is not null", ""),
        "../macros/priced_rows": ("in_usd(staged_name(name))", "staged_name(name)"),
        "marts/daily_cost_by_merchant": ("left join shares", "inner join shares"),
        "marts/cost_trend_rolling_7d": (" and is_complete", ""),
        "staging/railway/stg_railway": ("where shortfall_usd > 0", ""),
        "staging/resend/stg_resend": ("ceil(", "floor("),
    }
    folder = shutil.copytree(DBT_FOLDER, tmp_path / "dbt", ignore=shutil.ignore_patterns("target", "logs"))
    for model, (right, wrong) in mistakes.items():
        file = folder / f"models/{model}.sql"
        assert right in file.read_text(), model
        file.write_text(file.read_text().replace(right, wrong))
    monkeypatch.setattr(manual_dbt, "DBT_FOLDER", folder)
    assert billing_dbt(company, "test", "--select", "test_type:unit") == 1
    assert list(statuses(company).values()) == ["fail"] * len(mistakes)


def test_the_unit_tests_pass_without_the_sources_that_they_name(built):
    assert billing_dbt(built, "test", "--select", "fact_cost_line_items,test_type:unit") == 0
    assert list(statuses(built).values()) == ["pass"]
