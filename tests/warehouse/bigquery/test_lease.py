import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from google.cloud import bigquery

from billing_assets.core.days import utc_now
from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.bigquery import lease as bigquery_lease
from billing_assets.warehouse.bigquery.lease import LEASE_TABLE, TurnLostError, hold_lock
from billing_assets.warehouse.bigquery.store import BigQueryWarehouse
from billing_assets.warehouse.tables.runs import BUILT_DAYS
from billing_assets.warehouse.tables.schema import Table
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

NUMBERS = Table("ops.numbers", "", {"number": "int64"})


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Makes the warehouse of one more run, with a client of its own."""
    monkeypatch.setattr(bigquery_lease, "_POLL_SECONDS", 0.02)
    site = BigQuerySite(tmp_path).configure("start_date = 2026-07-01")

    def another():
        project = site.project
        return BigQueryWarehouse(project.bigquery_client, project.settings.warehouse, "US")

    another().create(NUMBERS)
    return another


def expire(warehouse):
    warehouse.client.delete_table(warehouse.table_id(LEASE_TABLE))


def test_overlapping_runs_hold_locks(run):
    def count_on(_):
        with hold_lock(run(), patience_seconds=60) as warehouse:
            warehouse.append(NUMBERS, [{"number": len(warehouse.read_whole(NUMBERS)) + 1}])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_on, range(8)))
    assert sorted(row["number"] for row in run().read_whole(NUMBERS)) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_a_run_that_waits_in_vain_says_why_and_leaves_the_holder_alone(run):
    with hold_lock(run(), 1) as holder:
        with pytest.raises(WarehouseError, match="Another run still holds"), hold_lock(run(), 0.1):
            pass
        holder.append(NUMBERS, [{"number": 1}])


def test_a_failed_run_gives_up_its_turn(run):
    with pytest.raises(ZeroDivisionError), hold_lock(run(), 1):
        raise ZeroDivisionError
    assert LEASE_TABLE not in run().existing_tables()


def test_the_lease_of_a_killed_run_is_taken_over_once_it_has_expired(run):
    warehouse = run()
    abandoned = bigquery.Table(warehouse.table_id(LEASE_TABLE), [bigquery.SchemaField("unused", "BOOL")])
    abandoned.expires = utc_now() - timedelta(seconds=1)
    warehouse.client.create_table(abandoned)
    with hold_lock(warehouse, 1):
        warehouse.append(NUMBERS, [{"number": 1}])


def test_a_live_holder_keeps_pushing_the_expiry_forward(run, monkeypatch):
    monkeypatch.setattr(bigquery_lease, "_RENEW_SECONDS", 0.02)
    with hold_lock(run(), 1) as warehouse:
        expiries = set()
        for _ in range(500):
            expiries.add(warehouse.client.get_table(warehouse.table_id(LEASE_TABLE)).expires)
            if len(expiries) == 3:
                break
            time.sleep(0.02)
    assert len(expiries) == 3


def test_a_run_that_lost_its_turn_writes_nothing_and_keeps_off_the_new_lease(run):
    stalled = hold_lock(run(), 1)
    warehouse = stalled.__enter__()
    expire(warehouse)
    with hold_lock(run(), 1) as successor:
        with pytest.raises(TurnLostError):
            warehouse.append(NUMBERS, [{"number": 1}])
        stalled.__exit__(None, None, None)
        successor.append(NUMBERS, [{"number": 2}])
    assert successor.read_whole(NUMBERS) == [{"number": 2}]


def test_every_day_is_rebuilt_after_dbt_ran_without_the_turn(run):
    warehouse = run()
    warehouse.create(BUILT_DAYS)
    warehouse.append(BUILT_DAYS, [dict.fromkeys(BUILT_DAYS.columns) | {"track": "costs"}])
    with pytest.raises(TurnLostError), hold_lock(warehouse, 1), warehouse.lent_to_dbt():
        expire(warehouse)
    assert warehouse.read_whole(BUILT_DAYS) == []
