"""On the emulator, with a few of the sample company's tables copied in. Faults come from a server in front of it."""

import json

import pytest

from billing_assets.reports import catalog, sql
from billing_assets.warehouse.ad_hoc import on_bigquery
from billing_assets.warehouse.ad_hoc.result import QueryError, TooSlowError
from billing_assets.warehouse.tables.schema import Table
from tests.warehouse.bigquery.gateway import gateway
from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import analyze_sent, emulator

pytestmark = pytest.mark.slow

COPIED = (
    "billing_marts.daily_cost_by_vendor",
    "billing_marts.daily_source_status",
    "ops.built_days",
    "ops.load_ledger",
    "ops.incidents",
    "ops.bills",
)
TOTAL = "select sum(cost_usd) as cost_usd from daily_cost_by_vendor"


@pytest.fixture(scope="module")
def served(demo, tmp_path_factory):
    site = BigQuerySite(tmp_path_factory.mktemp("bigquery"), demo.now)
    with gateway(site) as server:
        site.configure("demo = true")
        with demo.project.reader() as reader, site.project.warehouse() as warehouse:
            for each in map(catalog.describe, COPIED):
                table = Table(each.name, "", {c["column"]: c["type"] for c in each.columns}, each.day_column)
                if each.day_column:
                    warehouse.create(table)
                warehouse.append(table, reader.query(f"from {reader.table(each.name)}"))
        yield site, server


def ask(site, query, most_rows=None):
    project = site.project
    with project.reader() as reader:
        return sql.build(reader, project, query, most_rows)


def answering(monkeypatch, server, answer, *, is_dry_run):
    """Answers the user's query, or its dry run, and forwards the rest."""

    def decide(call):
        is_ours = call.command == "POST" and b"daily_cost_by_vendor" in call.body
        if is_ours and bool(json.loads(call.body)["configuration"].get("dryRun")) == is_dry_run:
            return answer(call)
        return call.forward()

    monkeypatch.setattr(server, "decide", decide)


@pytest.mark.parametrize(
    "query",
    [
        TOTAL,
        """
        with by_vendor as (
            select daily_cost_by_vendor.vendor, sum(cost_usd) as cost_usd from billing_marts.daily_cost_by_vendor
            where usage_date >= date '2026-12-01' group by 1  -- it's December; */
        )
        select vendor, cost_usd, count(i.incident_id) as incidents
        from by_vendor left join ops.incidents as i using (vendor) group by 1, 2 order by cost_usd desc, vendor
        """,
    ],
    ids=["total", "join"],
)
def test_one_query_gives_one_answer_on_both_engines_under_the_cap(served, demo, query):
    site, _ = served
    since = emulator().mark()
    assert ask(site, query, 5) == ask(demo, query, 5)
    *_, dry_run, sent = [each for each in emulator().queries(since) if "daily_cost_by_vendor" in each.sql]
    analyze_sent(sent)
    assert dry_run.sql == sent.sql
    assert sent.maximum_bytes_billed == site.project.settings.warehouse.maximum_bytes_billed
    table = f"`test-project`.`{site.prefix}billing_marts`.`daily_cost_by_vendor`"
    assert f"{table} WHERE usage_date >= CAST('{site.project.history.start}' AS DATE) AND usage_date <" in sent.sql
    jobs = [each["body"]["configuration"] for each in emulator().requests(since) if "configuration" in each["body"]]
    assert [job["jobTimeoutMs"] for job in jobs if job["query"]["query"] == sent.sql][-1] == "30000"


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"statementType": "SCRIPT"}, "takes this for SCRIPT"),
        ({"referencedTables": [{"projectId": "p", "datasetId": "hr", "tableId": "pay"}]}, "would read p.hr.pay"),
        ({"referencedRoutines": [{"projectId": "p", "datasetId": "d", "routineId": "send"}]}, r"send\(\) cannot"),
    ],
)
def test_what_the_dry_run_shows_to_reach_further_is_never_run(served, monkeypatch, plan, cause):
    site, server = served
    said = {"status": {"state": "DONE"}, "statistics": {"query": {"statementType": "SELECT"} | plan}}
    answering(monkeypatch, server, lambda call: call.answer(json.loads(call.body) | said), is_dry_run=True)
    since = emulator().mark()
    with pytest.raises(QueryError, match=cause):
        ask(site, TOTAL)
    assert not [each for each in emulator().queries(since) if "daily_cost_by_vendor" in each.sql]


@pytest.mark.parametrize(
    ("reason", "message", "cause"),
    [
        ("bytesBilledLimitExceeded", "Query exceeded limit for bytes billed: 1.", "Filter on.*maximum_bytes_billed"),
        ("invalidQuery", "Unrecognized name: cost", "^BigQuery: Unrecognized name: cost$"),
    ],
)
def test_a_refusal_names_its_cause(served, monkeypatch, reason, message, cause):
    site, server = served
    answering(monkeypatch, server, lambda call: call.fail_job(reason, message), is_dry_run=False)
    with pytest.raises(QueryError, match=cause):
        ask(site, TOTAL)


def test_a_query_that_takes_too_long_is_given_up(served, monkeypatch):
    site, server = served
    monkeypatch.setattr(on_bigquery, "SECONDS", 0.2)
    answering(monkeypatch, server, lambda call: call.stay_silent(), is_dry_run=True)
    with pytest.raises(TooSlowError):
        ask(site, TOTAL)


def test_a_clause_that_cannot_be_written_anew_is_refused_rather_than_left_out(served):
    window = "order by cost_usd nulls last range between 6 preceding and current row"
    with pytest.raises(QueryError, match=r"as it is written: .*NULLS LAST"):
        ask(served[0], f"select sum(cost_usd) over ({window}) from daily_cost_by_vendor")
