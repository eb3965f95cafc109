"""The sample company on the emulator. Whatever tables, reports and routes exist are covered."""

import re
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from unittest import mock

import pytest
from typer.testing import CliRunner

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.cli.commands.report import Name
from billing_assets.cli.main import app
from tests.mcp_server.clients import ToolFailedError, in_process
from tests.samples import copy_of
from tests.warehouse.bigquery.comparison import assert_same_tables, derived_tables
from tests.warehouse.bigquery.reads import faults, with_reads
from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import emulator
from tests.web.serving import API, PAGES, serving

pytestmark = pytest.mark.slow

OTHER_RULES = '[[rules]]\nname = "x"\nmatch = { labels = { app = "w?b" } }\nsplit = { app = { web = 2, api = 1 } }'
ANSWERS = [
    *(["report", name] for name in Name),
    ["explain"],
    ["explain", "--vendor", "gcp", "--from", "2026-12-10"],
    ["explain", "--where", "label:app=web"],
    ["costs", "--by", "label:app,label:repository", "--where", "env=prod", "--period", "month"],
    ["costs", "--where", "label:app=web", "--where", "service=BigQuery"],
    ["rules", "diff", "other.toml"],
    ["incidents"],
]
NARROWED = (
    f"{API}/daily?group_by=resource_id,sku&vendor=gcp&period=month",
    "/history?group_by=resource_id&vendor=gcp",
    "/history?group_by=label:app&env=prod&period=month&measure=billed",
    "/?to=2026-11-30",
)
TOOLS = ("costs", "explain", "incidents", "forecast", "margin", "savings")


def billing(site, *arguments) -> tuple[bool, str]:
    """Whether the command worked, and what it said. It runs in this process, to keep the site's clock."""
    arguments = [str(site.folder / word) if word.endswith((".toml", ".csv")) else word for word in arguments]
    with mock.patch("billing_assets.project.load_project", lambda given: site.project):
        result = CliRunner().invoke(app, arguments)
    return result.exit_code == 0, f"{result.stdout}{result.exception or ''}"


def ask_everything(site) -> dict[str, tuple[bool, object]]:
    site.write("other.toml", OTHER_RULES)
    answers = {" ".join(command): billing(site, *command, "--format", "json") for command in ANSWERS}
    answers["doctor"] = (billing(site, "doctor")[0], "names the engine")
    exported, complaint = billing(site, "export", "--format", "focus-csv", "--output", "export.csv")
    lines = sorted((site.folder / "export.csv").read_bytes().splitlines()) if exported else complaint
    answers["export"] = (exported, lines)
    with serving(site) as client:
        routes = [path for path in client.get("/openapi.json").json()["paths"] if path.startswith(API)]
        ids = [row["incident_id"] for row in client.get(f"{API}/anomalies").json()["incidents"]]
        routes = {path.format(incident_id=each): None for path in (*routes, "/incidents/{incident_id}") for each in ids}
        for path in (*routes, *PAGES, *NARROWED):
            response = client.get(path)
            is_comparable = path.startswith(API) and path != f"{API}/activity"  # which lists the runs' ids
            answers[path] = (response.is_success, response.text if is_comparable or response.is_error else "")
    with in_process(site) as assistant:
        for tool in TOOLS:
            try:
                answers[f"mcp {tool}"] = (True, assistant.ask(tool))
            except ToolFailedError as error:
                answers[f"mcp {tool}"] = (False, str(error))
    return answers


@pytest.fixture(scope="module")
def seen(demo, tmp_path_factory):
    """Everything is done once, in order, and the tests judge what was seen."""
    duckdb = copy_of(demo, tmp_path_factory.mktemp("duckdb"))
    since = emulator().mark()
    bigquery = BigQuerySite(tmp_path_factory.mktemp("bigquery"), demo.now).configure("demo = true")
    assert bigquery.run() == {}
    sites = (duckdb, bigquery)
    first = [derived_tables(site, as_text=True) for site in sites]
    answers = [ask_everything(site) for site in sites]

    for site, answered in zip(sites, answers, strict=True):
        with site.project.reader() as reader:
            incidents = read_incidents(reader)
        open_id = next(each.id for each in incidents if each.status == "open")
        answered["accept"] = billing(site, "incidents", "accept", open_id)
        # The next day, every vendor restates the day that was unfinished.
        site.now += timedelta(days=1)
        assert site.run() == {}
    second = [derived_tables(site, as_text=True) for site in sites]
    alerts = [site.alerts() for site in sites]
    return SimpleNamespace(
        site=bigquery,
        first=first,
        second=second,
        answers=answers,
        alerts=alerts,
        queries=bigquery.sent(),
        requests=emulator().requests(since),
        cap=bigquery.project.settings.warehouse.maximum_bytes_billed,
    )


def test_every_fact_and_mart_equals_duckdbs_row_for_row(seen):
    assert_same_tables(*seen.first)
    assert [table for table, rows in seen.first[0].items() if not rows] == []


def test_they_are_still_equal_after_the_next_days_restatements(seen):
    assert_same_tables(*seen.second)
    assert seen.first[0]["billing_marts.daily_cost_by_vendor"] - seen.second[0]["billing_marts.daily_cost_by_vendor"]


def test_every_report_export_and_route_gives_duckdbs_answer(seen):
    expected, actual = seen.answers
    assert {question: said for question, (worked, said) in actual.items() if not worked} == {}
    assert [question for question, answer in expected.items() if actual[question] != answer] == []


def test_both_engines_raise_the_same_alerts(seen):
    assert seen.alerts[1] == seen.alerts[0] != []


def test_every_statement_is_googlesql(seen):
    seen.site.analyze_sent()


def test_every_query_has_the_cap_labels_named_columns_and_constant_bounds(seen):
    assert {query.labels.get("component") for query in seen.queries} == {"python", "dbt"}
    assert faults(seen.queries, seen.cap) == set()


@pytest.mark.parametrize("node", ["daily_cost_by_vendor", "daily_cost_by_vendor_keeps_the_total", None])
def test_taking_any_one_bound_out_of_a_merge_a_dbt_test_or_a_report_is_noticed(seen, node):
    query = next(
        query
        for query, reads in with_reads(seen.queries)
        if query.labels.get("node") == node and any(read.day_column for read in reads)
    )
    bounds = list(re.finditer(r"[\w.]*usage_date (>=|<) date '[\d-]+'", query.sql))
    noticed = [
        faults([replace(query, sql=f"{query.sql[: bound.start()]}true{query.sql[bound.end() :]}")], seen.cap)
        for bound in bounds
    ]
    # Each read of a partitioned table has a lower and an upper bound. Other bounds only narrow a result.
    [(_, reads)] = with_reads([query])
    assert sum(map(bool, noticed)) == 2 * sum(bool(read.day_column) for read in reads) > 0


def test_raw_tables_facts_and_marts_are_partitioned_clustered_and_demand_a_filter(seen):
    created = [request["body"] for request in seen.requests if request["path"].endswith("/tables") and request["body"]]
    guarded = {
        body["tableReference"]["tableId"]
        for body in created
        if body.get("timePartitioning") and body.get("clustering") and body.get("requirePartitionFilter")
    }
    layout = r"`(\w+)` \(.*partition by \w+\s+cluster by .*require_partition_filter = true"
    guarded |= {found[1] for query in seen.queries if (found := re.search(layout, query.sql, re.DOTALL))}
    project = seen.site.project
    stored = {
        table.table_id
        for dataset in ("billing_raw", "billing_norm", "billing_attrib", "billing_marts")
        for table in project.bigquery_client.list_tables(seen.site.prefix + dataset)
        if table.table_type == "TABLE"
    }
    assert stored - guarded == {"service_categories", "dim_taxonomy", "dim_cost_allocation_rules"}


def test_bigquery_is_told_to_stop_every_query_after_half_an_hour(seen):
    jobs = [request["body"].get("configuration", {}) for request in seen.requests]
    limits = {(job["labels"]["component"], job.get("jobTimeoutMs")) for job in jobs if "query" in job}
    assert limits == {("python", "1800000"), ("dbt", "1800000")}


def test_rows_arrive_in_a_few_load_jobs_and_are_never_streamed(seen):
    assert not [request for request in seen.requests if request["path"].endswith("/insertAll")]
    loads = [request["body"].get("configuration", {}).get("load") for request in seen.requests]
    tables = [load["destinationTable"]["tableId"] for load in loads if load]
    # One for the backfill of 70 days, and one for the next day.
    assert max(tables.count(table) for table in tables if table.endswith("_raw")) == 2
