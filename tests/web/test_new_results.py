"""When a reply is read again, and what reading costs a run."""

from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from decimal import Decimal
from itertools import count

import pytest

from billing_assets.web.workers import Processes
from tests.warehouse.bigquery.site import BigQuerySite
from tests.web.serving import API, PAGES, get, serving

pytestmark = pytest.mark.slow

FEE = "start_date = 2026-07-01\n[[fixed_fees]]\nvendor = 'figma'\nfrom = 2026-07-01\nmonthly_usd = {}\n"


def first_day(client, **parameters):
    return Decimal(get(client, "daily", **parameters)["rows"][0]["cost_usd"])


def test_on_duckdb_readers_see_the_old_result_during_a_run_and_the_new_one_as_it_ends(site):
    site.configure(FEE.format(31)).load()
    with serving(site, workers=Processes) as client, ThreadPoolExecutor(1) as pool:
        assert first_day(client) == 1
        with site.project.warehouse():
            assert first_day(client, group_by="app") == 1

        run = pool.submit(site.configure(FEE.format(62)).load)
        seen = set()
        for attempt in count():
            # A new filter each time, so that none of these comes from the cache.
            assert "No cost has ever had" in client.get(f"{API}/daily?app=app-{attempt}").json()["detail"]
            seen.add(first_day(client))
            if wait([run], timeout=0.2).done:
                break
        run.result()
        assert 1 in seen and seen <= {1, 2}
        assert first_day(client) == 2

        site.now += timedelta(days=3)
        reply = get(client, "daily")
        assert (reply["to"], reply["total"][0]["status"]) == ("2026-07-23", "incomplete")


def test_on_bigquery_pages_read_only_marts_and_ops_under_the_cap_and_once_an_hour(tmp_path):
    site = BigQuerySite(tmp_path).configure(FEE.format(31))
    site.load()
    before = len(site.sent())
    with serving(site) as client:
        assert [client.get(page).status_code for page in PAGES] == [200] * len(PAGES)
        assert first_day(client) == 1
        sent = site.sent()[before:]
        datasets = {table.split(".")[-2].removeprefix(site.prefix) for query in sent for table in query.tables}
        assert datasets == {"billing_marts", "ops"}
        assert {query.maximum_bytes_billed for query in sent} == {site.project.settings.warehouse.maximum_bytes_billed}

        site.now += timedelta(minutes=59)
        assert get(client, "daily")["read_at"] == "2026-07-20T12:00:00Z"
        assert client.get("/").status_code == client.get("/healthz").status_code == 200
        assert len(site.sent()) == before + len(sent)

        site.now += timedelta(minutes=1)
        reply = get(client, "daily")
        assert (reply["built_at"], reply["read_at"]) == ("2026-07-20T12:00:00Z", "2026-07-20T13:00:00Z")
    site.analyze_sent()
