"""Dimensions of the user's own, from the settings to the tables that reports read."""

from collections import Counter
from decimal import Decimal

import pytest

from billing_assets.core.days import Window, midnight
from billing_assets.pipeline.build.dbt_command import Dbt
from billing_assets.pipeline.build.models import notice_dropped_tables, read_manifest
from billing_assets.reports import coverage, rules_diff
from billing_assets.warehouse.dialect import within
from tests.analysis.attribution.scenario import charge, costs_csv, event, jsonl, june, section
from tests.harness import Site
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unpublished")]

SOURCES = """
start_date = 2026-06-01
[sources.focus]
path = "costs/*.csv"
[events]
path = "events/*.jsonl"
"""
# `model` and `parts` are also aliases in our SQL.
SETTINGS = """
[taxonomy]
team = ["payments", "growth"]
model = []
[[rules]]
name = "checkout moves to growth"
match = { project = "checkout" }
set = { team = "growth" }
from = 2026-06-02
to = 2026-06-03
[[rules]]
name = "checkout"
match = { project = "checkout" }
set = { env = "prod", app = "api", team = "payments" }
[[rules]]
name = "shared"
match = { project = "shared" }
split = { app = { web = 1, api = 1 }, team = { payments = 3, growth = 1 } }
set = { model = "it's {{ large }}" }
[[unit_metrics]]
name = "order"
cost = { team = "grow*" }
"""
TABLES = (
    "billing_attrib.fact_cost_attributed",
    "billing_marts.daily_cost_detail",
    "billing_marts.daily_cost_by_app_service",
    "billing_marts.daily_cost_by_app_env_vendor",
)
BY_TEAM = {"payments": 20 + 60, "growth": 20 + 20, "unattributed": 5}


def load(site, settings, last_day):
    rows = [charge(day, 10, project="checkout") for day in (1, 2, 3, 4)]
    site.write(
        "costs/all.csv", costs_csv([*rows, charge(1, 80, project="shared"), charge(last_day, 5, project="other")])
    )
    site.write("events/all.jsonl", jsonl([event(1)]))
    site.configure(SOURCES + settings).load()
    return site


def cost_by(site, table, column):
    totals = Counter()
    for row in site.rows(table, f"{column}, cost_usd"):
        totals[row[column]] += row["cost_usd"]
    return totals


@pytest.mark.parametrize("engine", [Site, BigQuerySite])
def test_a_dimension_is_a_column_that_can_be_added_renamed_and_removed(engine, tmp_path):
    site = load(engine(tmp_path), "", last_day=35)
    site.configure(SOURCES + SETTINGS).build()
    for table in TABLES:
        assert cost_by(site, table, "team") == BY_TEAM
    assert cost_by(site, TABLES[0], "team_rule") == {
        "checkout moves to growth": 20,
        "checkout": 20,
        "shared": 80,
        None: 5,
    }
    assert site.total("billing_marts.daily_metric_costs", "metric = 'order'") == BY_TEAM["growth"]
    parts = site.rows(TABLES[0], "app, team, attribution_weight", "project = 'shared'")
    assert {tuple(part.values()) for part in parts} == {
        (app, team, Decimal(weight))
        for app in ("web", "api")
        for team, weight in (("payments", "0.375"), ("growth", "0.125"))
    }

    site.configure(SOURCES + SETTINGS.replace("team", "parts")).build()
    quarters = Window(june(1).replace(month=4), june(1).replace(month=10))
    with site.project.reader() as reader:
        detail = reader.table(TABLES[1], quarters, summed=True)
        rows = reader.query(
            f"select parts, sum(cost_usd) as cost from {detail} where {within('usage_date', quarters)} group by 1"
        )
        assert section(coverage.build(reader, site.project, quarters), "unmatched")[0]["rule"]
    assert {row["parts"]: row["cost"] for row in rows} == BY_TEAM
    unruled = rules_diff.read_proposal(site.write("none.toml", "rules = []"), site.project.settings)
    moves = section(rules_diff.build(site.project, unruled, quarters), "own_moves")
    assert {row["from_value"]: row["cost_usd"] for row in moves if row["dimension"] == "parts"} == {
        team: BY_TEAM[team] for team in ("payments", "growth")
    }

    site.configure(SOURCES).build()
    with site.project.warehouse() as warehouse:
        assert not {"team", "parts", "model"} & {name for table in TABLES for name, _ in warehouse.columns_of(table)}
    assert [site.total(table) for table in TABLES] == [125] * 4
    assert site.build() == []
    if isinstance(site, BigQuerySite):
        site.analyze_sent()
        assert faults(site.sent(), site.project.settings.warehouse.maximum_bytes_billed) == set()


def test_a_budget_matches_a_dimension_and_the_next_run_finds_its_tables_whole(tmp_path):
    budget = "[[budgets]]\nname = 'growth'\nmatch = { team = 'growth' }\nmonthly_usd = 1000\n"
    site = load(Site(tmp_path, midnight(june(6))), SETTINGS + budget, last_day=5)
    site.check()
    assert {row["mtd_cost_usd"] for row in site.query("select mtd_cost_usd from ops.budget_status")} == {
        BY_TEAM["growth"]
    }

    manifest = read_manifest(Dbt(site.project).manifest())
    assert (
        "team" in manifest["nodes"]["model.billing_assets.fact_cost_attributed"]["columns"]["team_rule"]["description"]
    )
    with site.project.warehouse() as warehouse:
        notice_dropped_tables(warehouse, site.project, manifest)
    assert site.build() == []
