"""The emulator ignores the cap, so a server in front of it refuses statements as BigQuery would."""

import json
import re
from datetime import date

import dagster as dg
import pytest

from benchmarks.bigquery_cost import Daemon
from billing_assets.core.days import DAY, Window, utc_now
from billing_assets.core.errors import BuildError, WarehouseError
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from tests.samples import focus_csv
from tests.warehouse.bigquery.gateway import gateway
from tests.warehouse.bigquery.site import BigQuerySite

GIB = 2**30
JULY = Window.month_of(date(2026, 7, 1))


def over_the_cap(cap, needed):
    return f"Query exceeded limit for bytes billed: {cap}. {needed} or higher required."


def charging(bytes_a_day):
    """Prices a merge into the line items by the days that it builds."""

    def decide(call):
        if b'"query"' in call.body and b"merge into" in call.body:
            query = json.loads(call.body)["configuration"]["query"]
            if re.search(r"merge into \S+`fact_cost_line_items`", query["query"]):
                days = re.findall(r"date '([\d-]+)'", query["query"].rpartition("not matched by source")[0])[-2:]
                needed = len(Window(*map(date.fromisoformat, days))) * bytes_a_day
                if needed > (cap := int(query["maximumBytesBilled"])):
                    return call.fail_job("bytesBilledLimitExceeded", over_the_cap(cap, needed))
        return call.forward()

    return decide


def stale(site):
    with site.project.reader() as reader:
        return read_plan(reader, site.project).builds()


@pytest.mark.parametrize("fitting", [1, 2, 5, 16, 31])
def test_the_parts_cover_the_window_once_in_order_with_few_refusals(fitting):
    refused = []

    def work(part):
        if len(part) > fitting:
            refused.append(part)
            raise WarehouseError(over_the_cap(fitting, len(part)))
        return part

    assert [day for part in under_byte_cap(JULY, work) for day in part] == list(JULY)
    assert len(refused) <= 5


def test_another_failure_is_not_tried_again_in_parts():
    tried = []

    def work(part):
        tried.append(part)
        raise WarehouseError("Access denied")

    with pytest.raises(WarehouseError):
        under_byte_cap(JULY, work)
    assert tried == [JULY]


@pytest.mark.slow
def test_a_rebuild_over_the_cap_is_split_under_billing_run_and_under_the_sensor(tmp_path):
    site = BigQuerySite(tmp_path, utc_now())
    days = Window.ending(site.now.date(), 3)
    with gateway(site) as server:
        server.decide = charging(8 * GIB)
        site.configure(f'start_date = {days.start}\n[sources.focus]\npath = "bill.csv"')
        site.write("bill.csv", focus_csv(dict.fromkeys(days, "10")))
        done = site.cli("run")
        assert done.returncode == 0, done.stdout + done.stderr
        assert (site.total("billing_marts.daily_cost_by_vendor"), stale(site)) == (30, [])

        site.now = utc_now()
        site.write("bill.csv", focus_csv(dict.fromkeys(days, "200")))
        assert site.ingest() == {}
        (tmp_path / "dagster").mkdir()
        with dg.DagsterInstance.local_temp(str(tmp_path / "dagster"), {"telemetry": {"enabled": False}}) as instance:
            Daemon(site, instance).rest()
        assert (site.total("billing_marts.daily_cost_by_vendor"), stale(site)) == (600, [])


@pytest.mark.slow
def test_a_single_day_over_the_cap_gives_a_setting_with_which_it_builds(tmp_path):
    site = BigQuerySite(tmp_path, lean=True)
    day = site.now.date() - DAY
    settings = f'start_date = {day}\n[sources.focus]\npath = "bill.csv"'
    with gateway(site) as server:
        server.decide = charging(25 * GIB)
        site.configure(settings).write("bill.csv", focus_csv({day: "10"}))
        assert site.ingest() == {}
        with pytest.raises(BuildError, match=r"`warehouse\.maximum_bytes_billed`") as refusal:
            site.build()
        site.warehouse["maximum_bytes_billed"] = int(re.search(r"Set it to ([\d_]+)", str(refusal.value))[1])
        site.configure(settings).build()
        assert site.total("billing_marts.daily_cost_by_vendor") == 10
