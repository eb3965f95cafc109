"""On DuckDB the facts store no rows, and still behave as tables that the last build filled."""

import random
import shutil
from decimal import Decimal
from unittest import mock

import pytest

from billing_assets.checks import budget_charges, budgets
from billing_assets.checks.runner import run_checks
from billing_assets.core.cost_model import ATTRIBUTED, DETAIL, LINE_ITEMS, per_line
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError, BuildError
from billing_assets.pipeline.build import fact_views
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.planner.plan import Step, read_plan
from billing_assets.reports import rules_diff
from billing_assets.reports.export.save import save_export
from billing_assets.warehouse.duckdb.reader import connect
from tests.analysis.attribution.scenario import charge, costs_csv, june, toml
from tests.harness import InProcessDbt, Site

pytestmark = pytest.mark.slow

RULES = [
    {"name": "one line", "match": {"line_item_id": "*7"}, "set": {"env": "dev"}},
    {"name": "web", "match": {"service": "Web"}, "set": {"app": "web"}},
    {"name": "thirds", "match": {"project": "shared"}, "split": {"app": {"api": 1, "jobs": 2}}},
]
SOURCES = (
    'start_date = 2026-06-01\n[sources.focus]\npath = "costs/*.csv"\n'
    '[sources.late]\ntype = "focus"\npath = "late/*.csv"\n'
    '[[currency_rates]]\ncurrency = "EUR"\nper_usd = 0.93\nfrom = 2026-01-01\n'
)
FACT_BUDGET = "[[budgets]]\nname = 'web'\nmonthly_usd = 1\nmatch = { line_item_id = '*', service = 'Web' }\n"


def alike_rows(days):
    """Many rows that differ only in their amounts, of either sign."""
    chance = random.Random(days[0])

    def amount():
        return f"{chance.randint(-(10**10), 3 * 10**10) * Decimal('1e-9'):f}"

    for day in days:
        for _ in range(300):
            quantity = chance.choice([{}, {"quantity": amount()}])
            project, service = chance.choice(["shop", "shared"]), chance.choice(["Web", "Queue"])
            yield charge(day, amount(), service, project=project, **quantity) | {
                "EffectiveCost": amount(),
                "BillingCurrency": chance.choice(["USD", "EUR"]),
            }


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The first build goes in batches, and the second has only days of July. `late` has delivered nothing yet."""
    site = Site(tmp_path_factory.mktemp("views")).configure(SOURCES + toml("rules", *RULES))
    site.write("costs/june.csv", costs_csv([*alike_rows([1, 2, 30])]))
    assert site.ingest(source="focus") == {}
    with mock.patch.object(fact_views, "_BATCH_ROWS", 800):
        site.build()
    site.write("costs/july.csv", costs_csv([*alike_rows([31, 32])]))
    assert site.ingest(source="focus") == {}
    assert [step.window.start for step in site.build()] == [june(31)]
    return site


@pytest.fixture
def copy(built, tmp_path):
    return Site(shutil.copytree(built.folder, tmp_path / "copy"), built.now)


def test_the_marts_equal_the_facts_rows_in_every_measure_on_the_days_of_every_build(built):
    def summed(table, amount):
        sums = ", ".join(f"sum({amount(name)}) as {name}" for name in DETAIL.measures)
        grain = ", ".join(["usage_date", *DETAIL.dimensions])
        return built.query(f"select {grain}, {sums}, sum(usage_amount) as used from {table} group by all order by all")

    from_fact = summed(ATTRIBUTED.name, per_line)
    assert summed(DETAIL.name, str) == from_fact
    assert {row["usage_date"] for row in from_fact} == set(map(june, [1, 2, 30, 31, 32]))
    assert {row["env"] for row in from_fact} == {"dev", "unattributed"}
    assert {row["app"] for row in from_fact} == {"web", "api", "jobs", "unattributed"}


def test_a_build_leaves_no_copy_of_the_rows(built):
    sizes = built.query("select schema_name, estimated_size as rows from duckdb_tables() where estimated_size >= 1500")
    assert sizes == [{"schema_name": "billing_raw", "rows": 1500}]
    assert not list(built.folder.rglob("*.sums*"))


def test_a_load_stays_out_of_the_facts_until_it_is_built(copy):
    before = copy.total(ATTRIBUTED.name)
    copy.write("costs/july.csv", costs_csv([*alike_rows([31, 32]), charge(32, 5), charge(33, 7)]))
    copy.write("late/first.csv", costs_csv([charge(32, 30, provider="Oracle")]))
    assert copy.ingest() == {}
    assert copy.total(LINE_ITEMS.name) == copy.total(ATTRIBUTED.name) == before
    copy.build()
    assert copy.total(ATTRIBUTED.name) == copy.total(DETAIL.name) == before + 42


def test_a_build_that_fails_its_test_leaves_the_facts_as_they_were(copy):
    def facts():
        return [copy.query(f"from {table.name} order by all") for table in (LINE_ITEMS, ATTRIBUTED)]

    before = facts()
    first = {"name": "moves the others down", "match": {"service": "Mail"}, "set": {"app": "mail"}}
    copy.configure(SOURCES.replace("EUR", "GBP") + toml("rules", first, *RULES))
    with pytest.raises(BuildError, match="no_rate_for EUR"):
        copy.build()
    assert facts() == before
    with pytest.raises(BillingError, match="the build of 2026-06-01 to 2026-07-20 has not finished"):
        save_export(copy.project, copy.project.history, copy.folder / "costs.parquet", as_csv=False)
    assert not (copy.folder / "costs.parquet").exists()


def test_no_alert_rests_on_a_build_that_failed_and_its_days_are_judged_once_it_passes(copy):
    settings = copy.file.read_text() + "[[budgets]]\nname = 'all'\nmonthly_usd = 1\n"

    def about_the_marts():
        return sorted({alert["alert_key"].split(":")[0] for alert in copy.alerts()} - {"freshness"})

    copy.configure(settings.replace("EUR", "GBP"))
    with pytest.raises(BuildError, match="no_rate_for EUR"):
        copy.build()
    waiting = {name for name, result in copy.check().items() if result.summary.startswith("Not judged")}
    assert waiting == {"anomalies", "attribution_coverage", "budgets", "credits"}
    assert about_the_marts() == []
    copy.configure(settings).build()
    assert not any(result.summary.startswith("Not judged") for result in copy.check().values())
    assert "budget" in about_the_marts()


def test_rows_that_another_days_build_took_into_the_facts_are_not_used_until_they_are_tested(copy):
    copy.configure(copy.file.read_text() + FACT_BUDGET)
    copy.write("costs/july.csv", costs_csv([*alike_rows([31, 32]), charge(33, 7)]))
    assert copy.ingest(source="focus") == {}
    project, file, first_day = copy.project, copy.folder / "costs.parquet", Window.ending(june(1), 1)
    save_export(project, project.history, file, as_csv=False)  # a fetch alone changes no fact
    with project.warehouse() as warehouse:
        build(project, warehouse, InProcessDbt(project), Step(first_day), lambda result: None)
    [(_, judged)] = run_checks(project, [budgets.CHECK], first_day)
    assert copy.total(ATTRIBUTED.name) == copy.total(DETAIL.name) + 7
    unfinished = "the build of 2026-07-0"
    assert unfinished in judged.summary and not judged.alerts
    assert any(unfinished in note for note in rules_diff.build(project, project.settings, project.history).notes)
    with pytest.raises(BillingError, match=unfinished):
        save_export(project, project.history, file, as_csv=False)
    assert save_export(project, Window.month_of(june(1)), file, as_csv=False)


def test_a_budget_that_needs_the_fact_reads_only_the_days_that_were_built_since(copy, monkeypatch):
    read, read_charges = [], budget_charges.read_charges
    monkeypatch.setattr(budget_charges, "read_charges", lambda *given: read.append(given[1]) or read_charges(*given))

    def judge(budget=FACT_BUDGET):
        read.clear()
        project = copy.configure(SOURCES + toml("rules", *RULES) + budget).project
        with project.warehouse() as warehouse:
            budgets.CHECK.evaluate(project, warehouse, project.history)
            return warehouse.query("from ops.budget_measures order by all")

    first, history = judge(), copy.project.history
    assert read == [history]
    assert (judge(), read) == (first, [])
    with copy.project.warehouse() as warehouse:
        plan = read_plan(warehouse, copy.project)
        plan.record(warehouse, plan.finished(Step(rebuilt := Window.ending(june(32), 2))), copy.now)
    assert (judge(), read) == (first, [rebuilt])
    (copy.project.settings.state_folder / budget_charges.FILE_NAME).write_bytes(b"damaged")
    assert (judge(), read) == (first, [history])
    assert judge(FACT_BUDGET.replace("Web", "Queue")) != first
    copy.query("delete from ops.built_days")  # as after losing BigQuery's lease
    assert judge() == first


def test_the_facts_answer_in_a_file_of_any_name(built, tmp_path):
    shutil.copy(built.project.settings.duckdb_path, tmp_path / "saved.duckdb")
    with connect() as connection:
        connection.execute(f"attach '{tmp_path}/saved.duckdb' as elsewhere (read_only)")
        [(total,)] = connection.execute(f"select sum(cost_usd) from elsewhere.{ATTRIBUTED.name}").fetchall()
    assert total == built.total(DETAIL.name)


def test_facts_that_were_stored_as_tables_or_lost_their_staging_become_views_again(copy):
    before = copy.total(ATTRIBUTED.name)
    copy.query(
        f"create table kept as from {ATTRIBUTED.name}; drop view {ATTRIBUTED.name}; "
        f"create table {ATTRIBUTED.name} as from kept; drop view billing_norm.stg_focus"
    )
    assert copy.cli("run", "--source", "focus").returncode == 0
    assert copy.total(ATTRIBUTED.name) == copy.total(LINE_ITEMS.name) == before
    with copy.project.warehouse() as warehouse:
        assert ATTRIBUTED.name in warehouse.existing_views()
