"""What cannot be derived from the cost model is held to it."""

import pytest
import yaml

from billing_assets.core import cost_model
from billing_assets.core.cost_model import ATTRIBUTED, BY_APP_SERVICE, COST_TABLES, DETAIL, LINE_ITEMS, smallest_table
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER
from tools import write_cost_model

DIMENSIONS = {each.name for each in cost_model.DIMENSIONS}
MEASURES = {each.name for each in cost_model.MEASURES}


@pytest.fixture(scope="module")
def models():
    return {
        model["name"]: model
        for file in (DBT_FOLDER / "models").rglob("*.yml")
        for model in yaml.safe_load(file.read_text()).get("models", [])
    }


@pytest.fixture(scope="module")
def declared(models):
    """Each dbt model's columns, as its YAML lists them."""
    return {name: {column["name"] for column in model.get("columns", [])} for name, model in models.items()}


def test_dbt_has_the_current_cost_model():
    assert write_cost_model.MACRO_FILE.read_text() == write_cost_model.render(), "run python -m tools.write_cost_model"


@pytest.mark.parametrize("table", COST_TABLES, ids=lambda table: table.name)
def test_each_table_declares_its_dimensions_and_measures_and_no_others(declared, table):
    columns = declared[table.name.partition(".")[2]]
    assert columns & {*DIMENSIONS, *table.dimensions} == set(table.dimensions)
    # This one reports shares of absolute cost, which it sums by itself.
    extra = {"absolute_gross_usd", "absolute_cost_usd"} if table.name.endswith("unattributed_cost_daily") else set()
    assert columns & MEASURES == {*table.measures, *extra}


@pytest.mark.parametrize("mart", [each for each in COST_TABLES if "marts" in each.name], ids=lambda mart: mart.name)
def test_each_mart_is_tested_to_be_unique_at_its_grain(models, mart):
    [unique] = (test["unique"] for test in models[mart.name.partition(".")[2]]["data_tests"] if "unique" in test)
    assert set(unique["arguments"]["grain"]) == {"usage_date", *mart.dimensions}


def test_staging_supplies_every_column_of_the_line_items(declared):
    staged = set(LINE_ITEMS.measures) - {each.name for each in cost_model.MEASURES if each.difference}
    needed = {*LINE_ITEMS.dimensions, *(name.removesuffix("_usd") for name in staged)} - {"line_item_id"}
    assert needed - declared["stg_gcp"] == set()


def test_each_measure_of_a_metric_has_a_part_that_is_shared_out_to_merchants(declared):
    columns = declared["daily_metric_costs"]
    wanted = {f"driven_{name}".replace("estimated_cost", "estimated") for name in columns & MEASURES}
    assert {name for name in columns if name.startswith("driven_")} == wanted


def test_whatever_rules_set_is_stored_with_the_rule_that_set_it(declared):
    assert set(cost_model.SET_BY_RULES) <= declared["dim_cost_allocation_rules"]
    assert {f"{name}_rule" for name in cost_model.SET_BY_RULES} <= declared["fact_cost_attributed"]


def test_reports_can_group_by_anything_without_the_fact_which_they_cannot_read():
    assert smallest_table(cost_model.GROUPABLE) == DETAIL.name


@pytest.mark.parametrize(
    ("columns", "table"),
    [
        ([], BY_APP_SERVICE),
        (["vendor", "app", "invoice_month"], BY_APP_SERVICE),
        (["vendor", "sku"], DETAIL),
        (["sku", "region"], ATTRIBUTED),
        (["labels"], DETAIL),
    ],
)
def test_the_smallest_table_with_the_columns_is_read(columns, table):
    assert smallest_table(columns) == table.name
