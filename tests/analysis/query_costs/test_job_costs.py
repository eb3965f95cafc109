"""One export of many kinds of job, through dbt to the report."""

import json
from datetime import date
from decimal import Decimal

import pytest

from billing_assets.analysis.query_costs.own_cost import own_daily_cost
from billing_assets.core.tracks import Track
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.reports import queries
from tests.analysis.query_costs.jobs import FILES, TIB, job, lines
from tests.harness import InProcessDbt, Site
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

DOLLAR = TIB * 4 // 25 + 1
DBT = '/* {"app": "dbt", "node_id": "model.shop.orders", "note": "hunter2"} */ '
OWN = {"app": "billing-assets"}


def by(user, *arguments, **columns):
    return job(*arguments, user_email=user, **columns)


JOBS = [
    by(
        "dbt",
        f"{DBT}declare a; select a; select b",
        2 * TIB,
        "2026-07-09 23:59:00",
        job_id="s",
        statement_type="SCRIPT",
    ),
    by("dbt", "select a", parent_job_id="s"),
    by("dbt", "select b", parent_job_id="s", statement_type=None),
    *(by("bi", "select c", DOLLAR, tables=("x", "y"), labels={"team": "growth", "env": "prod"}) for _ in range(3)),
    *(by("dates", f"select d from d.t where day = '2026-07-0{n}' and who = 'hunter2'") for n in (1, 2)),
    by("tile", "select e", 96_623_272_675),
    by("cache", "select f"),
    by("cache", "select f", 0, tables=(), cache_hit=True),
    by("failed", "select 'it's hunter2 here' g", error_result={"reason": "invalidQuery", "message": "hunter2"}),
    by("stopped", "select h", error_result={"reason": "stopped"}),
    by("slots", "select i", reservation_id="acme:US.main", total_slot_ms=9000),
    by("hidden", "select j", None),
    by("hidden", "select j", 0, "2026-07-11 00:00:00", cache_hit=True),
    by("model", "create model k", TIB, statement_type="CREATE_MODEL"),
    by("broken", "selec * form d.t where l = 'hunter2"),
    by("load", None, job_type="LOAD", reservation_id="default-pipeline"),
    by("running", "select m", state="RUNNING"),
    by("us", "select n", labels=OWN),
    by("us", "select o; select p", labels=OWN, job_id="ours", statement_type="SCRIPT"),
    by("us", "select o", parent_job_id="ours"),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("jobs")).configure(FILES)
    site.write("jobs/all.jsonl", lines(JOBS))
    site.load()
    return site


def report_of(site):
    with site.project.reader() as reader:
        return queries.build(reader, site.project, site.project.history)


@pytest.fixture(scope="module")
def report(built):
    return report_of(built)


def rows(report, section, **wanted):
    [found] = [each.rows for each in report.sections if each.key == section]
    return [row for row in found if wanted.items() <= row.items()]


@pytest.mark.parametrize(
    ("owner", "shapes", "runs", "cost"),
    [
        ("model.shop.orders", 2, 2, "12.50"),
        ("team=growth", 1, 3, "3"),
        ("dates", 1, 2, "12.50"),
        ("tile", 1, 1, "0.549239716"),
        ("cache", 1, 2, "6.25"),
        ("failed", 1, 1, "0"),
        ("stopped", 1, 1, "6.25"),
        ("slots", 1, 1, None),
        ("hidden", 1, 2, None),
        ("model", 1, 1, "312.50"),
        ("broken", 1, 1, "6.25"),
        ("billing-assets", 1, 2, "12.50"),
    ],
)
def test_each_kind_of_job_is_counted_once_and_priced_rightly(report, owner, shapes, runs, cost):
    assert len(rows(report, "queries", owner=owner)) == shapes
    [total] = rows(report, "owners", owner=owner)
    assert (total["runs"], total["cost_usd"]) == (runs, cost and Decimal(cost))


def test_loads_running_jobs_and_script_parents_are_no_queries(report):
    assert {"load", "running", "dbt", "us"}.isdisjoint(row["owner"] for row in rows(report, "owners"))


def test_every_view_of_the_cost_has_the_same_total(built, report):
    total = built.total("billing_marts.daily_query_cost")
    for section in ("queries", "owners", "tables"):
        assert sum(row["cost_usd"] or 0 for row in rows(report, section)) == total
    assert rows(report, "tables", table_id="acme.d.x")[0]["cost_usd"] == Decimal("1.5")


def test_a_cache_hit_does_not_lower_the_bytes_of_a_run(report):
    assert rows(report, "queries", owner="cache")[0]["bytes_per_run"] == TIB


def test_query_cost_is_never_added_to_the_bill(built):
    assert built.total() == 0
    assert built.total("billing_marts.daily_cost_by_vendor") == 0


def test_no_private_value_is_stored(built):
    with built.project.warehouse() as warehouse:
        stored = "".join(str(warehouse.query(f"from {table}")) for table in warehouse.existing_tables())
    assert "and who = ?" in stored
    assert "hunter2" not in stored


def test_the_report_says_what_it_does_not_know(report):
    notes = " ".join(report.notes)
    assert "no data for 2026-07-01 to 2026-07-08, 2026-07-12 to 2026-07-19" in notes
    assert "1 run on a reservation" in notes
    assert "1 run with hidden bytes" in notes
    assert not rows(report, "advice", query_id=rows(report, "queries", owner="broken")[0]["query_id"])


def test_our_own_queries_are_held_to_their_budget(built, report):
    with built.project.reader() as reader:
        assert own_daily_cost(reader, built.project, built.project.history) == {date(2026, 7, 10): Decimal("12.5")}
    assert any("over its budget of $5.00" in note for note in report.notes)


def test_the_bytes_of_real_jobs_are_priced_as_billed_and_follow_the_price(site, reference):
    real = [
        job(
            None,
            each["statistics"].get("query", {}).get("totalBytesBilled"),
            cache_hit=each["statistics"].get("query", {}).get("cacheHit"),
            error_result=each.get("errorResult") or each["status"].get("errorResult"),
        )
        for page in sorted((reference / "data" / "bigquery").glob("jobs_list_page_*.json"))
        for each in json.loads(page.read_text())["jobs"]
    ]
    site.configure(FILES).write("jobs/real.jsonl", lines(real))
    site.load()
    [row] = rows(report_of(site), "queries")
    assert (row["runs"], row["cached_runs"], row["failed_runs"]) == (29, 6, 8)
    assert row["bytes_billed"] == 1_402_994_688 + 14_997_782_528
    assert row["cost_usd"] == Decimal("0.093227625")

    site.configure(f"{FILES}usd_per_tib = 12.5\n").build()
    assert site.total("billing_marts.daily_query_cost") == Decimal("0.186455250")


@pytest.mark.parametrize("make_site", [Site, BigQuerySite])
def test_jobs_that_two_sources_hold_count_once_and_all_others_count(make_site, tmp_path):
    both, last = [job(), job("select 2")], job()
    held = {
        "old": [*both, job(at="2026-07-10 07:00:00")],
        "new": [*both, last],
        "same": [*both, last],
        "other": [job(tables=["in_eu"]), job(project_id="other"), job("select x"), job(project_id=None)],
        "bare": [job(project_id=None)],
    }
    site = make_site(tmp_path / "site")
    sources = "".join(f"[sources.{name}]\ntype = 'bigquery_jobs'\npath = '{name}.jsonl'\n" for name in held)
    site.configure(f"start_date = 2026-07-10\n{sources}")
    for name, jobs in held.items():
        site.write(f"{name}.jsonl", lines(jobs))
    assert site.ingest() == {}
    project = site.project
    with project.warehouse() as warehouse:
        for hourly in read_plan(warehouse, project).builds(Track.QUERIES):
            build(project, warehouse, InProcessDbt(project), hourly, lambda result: None)
    assert sum(row["cost_usd"] for row in rows(report_of(site), "queries")) == 9 * Decimal("6.25")
