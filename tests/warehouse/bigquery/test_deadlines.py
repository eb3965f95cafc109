"""Google's real client, on a real socket, against a server that drips bytes or never answers."""

import json
import random
from types import SimpleNamespace

import pytest

from billing_assets.core.errors import BuildError, WarehouseError
from billing_assets.pipeline.build import dbt_command
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.warehouse.bigquery import deadlines as bigquery_deadlines
from billing_assets.warehouse.bigquery import submit as bigquery_submit
from billing_assets.warehouse.bigquery.lease import LEASE_TABLE, hold_lock
from billing_assets.warehouse.bigquery.store import BigQueryWarehouse
from billing_assets.warehouse.tables.schema import Table
from tests.warehouse.bigquery.gateway import Call, gateway
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

NOTES = Table("ops.notes", "", {"note": "string"})


@pytest.fixture
def bigquery(tmp_path, monkeypatch):
    """`stall(how, part)` breaks the requests whose method and path hold that part, and shortens their deadline."""
    hasty = bigquery_submit.RETRY.with_timeout(0.001)
    monkeypatch.setattr(bigquery_submit, "RETRY", hasty)
    monkeypatch.setitem(bigquery_submit.PATIENCE, "retry", hasty)
    monkeypatch.setattr(bigquery_deadlines, "_SLOWEST_UPLOAD_BYTES_A_SECOND", 10**9)
    site = BigQuerySite(tmp_path)
    with gateway(site) as server:
        project = site.configure("start_date = 2026-07-01").project
        warehouse = BigQueryWarehouse(project.bigquery_client, project.settings.warehouse, "US")
        warehouse.create(NOTES)
        request = bigquery_deadlines._request

        def stall(how, part, otherwise=Call.forward):
            def with_short_deadline(session, method, url, **options):
                with monkeypatch.context() as patch:
                    if part in f"{method} {url}":
                        patch.setattr(bigquery_deadlines, "REQUEST_SECONDS", 0.2)
                    return request(session, method, url, **options)

            monkeypatch.setattr(bigquery_deadlines, "_request", with_short_deadline)
            server.decide = lambda call: (how if part in f"{call.command} {call.path}" else otherwise)(call)
            return BigQueryWarehouse(warehouse.client, warehouse.settings, "US")

        yield SimpleNamespace(server=server, warehouse=warehouse, stall=stall)


def with_another_page(call):
    if "/queries/" not in call.path:
        return call.forward()
    schema = {"fields": [{"name": "n", "type": "INTEGER"}]}
    page = {"rows": [{"f": [{"v": "1"}]}], "totalRows": "2", "pageToken": "next"}
    return call.answer({"jobComplete": True, "jobReference": {"projectId": "p", "jobId": "j"}, "schema": schema} | page)


def take_a_turn(warehouse):
    with hold_lock(warehouse, 1):
        pass


CALLS = {
    "starting a query": ("/jobs", lambda warehouse: warehouse.query("select 1")),
    "a later page": ("pageToken", lambda warehouse: list(warehouse.batches("select 1"))),
    "a table's rows": ("/data?", lambda warehouse: warehouse.read_whole(NOTES)),
    "an upload": ("/upload/", lambda warehouse: warehouse.append(NOTES, [{"note": "x"}])),
    "the lease": ("_run_lease", take_a_turn),
}


@pytest.mark.parametrize("how", [Call.drip, Call.stay_silent])
@pytest.mark.parametrize("call", CALLS)
def test_a_call_that_drips_or_is_never_answered_fails(bigquery, call, how):
    part, make = CALLS[call]
    with pytest.raises(WarehouseError, match=r"no complete answer within|timed out"):
        make(bigquery.stall(how, part, with_another_page))


def test_a_large_upload_that_stalls_after_it_has_begun_fails(bigquery):
    def begin_here(call):
        call.reply(200, b"", upload_to=f"http://127.0.0.1:{call.server.server_port}/parts")

    note = random.Random(0).randbytes(6_000_000).hex()
    with pytest.raises(WarehouseError, match="no complete answer within"):
        bigquery.stall(Call.drip, "/parts", begin_here).append(NOTES, [{"note": note}])


def test_a_job_that_never_ends_is_cancelled_and_the_turn_is_given_up(bigquery, monkeypatch):
    monkeypatch.setattr(bigquery_deadlines, "JOB_SECONDS", 0.2)
    job, paths = {"status": {"state": "RUNNING"}}, []

    def keep_running(call):
        if "/jobs" not in call.path:
            return call.forward()
        paths.append(call.path)
        job.update(json.loads(call.body or "{}"))
        return call.answer({"job": job} if "/cancel" in call.path else job)

    bigquery.server.decide = keep_running
    with pytest.raises(WarehouseError, match="did not finish the job"), hold_lock(bigquery.warehouse, 1) as warehouse:
        warehouse.query("select 1")
    assert "/cancel" in paths[-1]
    assert LEASE_TABLE not in bigquery.warehouse.existing_tables()


def test_dbt_is_ended_when_bigquery_only_drips_and_its_days_stay_stale(tmp_path, monkeypatch):
    site = BigQuerySite(tmp_path)
    with gateway(site) as server:
        server.decide = lambda call: call.drip() if "dbt" in call.headers["User-Agent"] else call.forward()
        project = site.configure("start_date = 2026-07-01").project
        dbt_command.Dbt(project).manifest()
        monkeypatch.setattr(dbt_command, "DBT_SECONDS", 10)
        with project.warehouse() as warehouse:
            [step] = read_plan(warehouse, project).builds()
            with pytest.raises(BuildError, match="dbt was stopped"):
                build(project, warehouse, dbt_command.Dbt(project), step, lambda result: None)
            assert read_plan(warehouse, project).builds() == [step]
