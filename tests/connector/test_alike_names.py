"""Names that DuckDB's own hash cannot tell apart are two names all the same."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from billing_assets.core.days import DAY
from billing_assets.warehouse.duckdb.hashing import hash_of
from tests.analysis.attribution.scenario import event, jsonl, stored_events
from tests.connector.exports import FOCUS, GCP, as_csv, days, gcp_row, ingest, loaded

ONE, OTHER = "acme-eu3-prod-00", "acme-eu8-prod-07"
EVENTS = "start_date = 2026-06-01\n[events]\npath = 'events'\n"


def test_a_row_hash_tells_apart_names_that_differ_in_any_two_places():
    assert duckdb.execute("select hash(?) = hash(?)", [ONE, OTHER]).fetchall() == [(True,)]
    names = """
        select distinct concat(repeat('-', first), a, repeat('-', second), b, repeat('-', 24 - first - second)) as name
        from range(12) t(first), range(12) u(second), range(10) v(a), range(10) w(b)
    """
    [(count, hashes)] = duckdb.sql(f"select count(*), count(distinct {hash_of(['name'])}) from ({names})").fetchall()
    assert count == hashes > 10_000


@pytest.mark.parametrize("order", [1, -1])
def test_two_accounts_are_each_restated_once(site, order):
    def rows(last):
        return days(1, last, 10, SubAccountId=ONE) + days(1, last, 100, SubAccountId=OTHER)

    site.configure(FOCUS).write("in/a.csv", as_csv(rows(2)))
    assert loaded(site) == {1: 110, 2: 110}
    site.write("in/b.csv", as_csv(rows(3)[::order]))
    assert loaded(site) == {1: 110, 2: 110, 3: 110}


@pytest.mark.parametrize("column", ["SubAccountId", "ResourceId"])
@pytest.mark.parametrize("is_one_run", [True, False])
def test_increments_of_equal_cost_both_count(site, column, is_one_run):
    site.configure(FOCUS + "append_only = true\n").write("in/a.csv", as_csv(days(1, 1, 10, **{column: ONE})))
    if not is_one_run:
        ingest(site)
    site.write("in/b.csv", as_csv(days(1, 1, 10, **{column: OTHER})))
    assert loaded(site) == {1: 20}


def test_each_row_of_a_large_parquet_file_keeps_its_own_label(site, monkeypatch):
    monkeypatch.setattr("billing_assets.connector.files.reader._WORTH_PROBING_BYTES", 0)
    rows = [gcp_row(1, cost, labels=[{"key": "app", "value": name}]) for cost, name in enumerate([ONE, OTHER])]
    pq.write_table(pa.Table.from_pylist([row | {"credits": None} for row in rows]), sink := pa.BufferOutputStream())
    site.configure(GCP).write("in/a.parquet", sink.getvalue().to_pybytes())
    ingest(site)
    stored = site.query("select labels ->> 'app' as app from billing_raw.gcp_billing_export_raw order by cost")
    assert stored == [{"app": ONE}, {"app": OTHER}]


def heartbeats(merchant, hours=range(24)):
    return jsonl(event(1, at=f"{hour:02}:00:00", merchant_id=merchant) for hour in hours)


@pytest.mark.parametrize("hours", [range(24), range(12, 20)])
def test_two_merchants_events_at_the_same_times_both_count(site, hours):
    site.configure(EVENTS).write("events/a.jsonl", heartbeats(ONE))
    site.write("events/b.jsonl", heartbeats(OTHER, hours))
    assert site.ingest() == {}
    assert stored_events(site, "merchant_id") == {ONE: 24, OTHER: len(hours)}


def test_events_that_are_corrected_to_another_merchant_move_to_it(site):
    for merchant in (ONE, OTHER):
        site.now += DAY
        site.configure(EVENTS).write("events/a.jsonl", heartbeats(merchant))
        assert site.ingest() == {}
    assert stored_events(site, "merchant_id") == {OTHER: 24}
