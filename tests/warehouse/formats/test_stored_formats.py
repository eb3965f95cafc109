"""Each `v*` folder holds the raw tables and `ops` as a release wrote them. Never edit one; add a migration."""

import json
import shutil
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pytest

from billing_assets.connector.registry import all_source_types
from billing_assets.core.days import Window
from billing_assets.core.errors import WarehouseError
from billing_assets.demo import gcp
from billing_assets.pipeline.ingest.ledger import read_state
from billing_assets.reports import daily
from billing_assets.vendors.focus.columns import LAYOUT, ROWS
from billing_assets.warehouse import stored_format as layout
from billing_assets.warehouse.duckdb.published import published_folder
from billing_assets.warehouse.duckdb.reader import connect
from billing_assets.warehouse.stored_format import VERSION
from billing_assets.warehouse.tables import python_tables
from billing_assets.warehouse.tables.loads import LOAD_LEDGER
from tests.connector.exports import FOCUS, as_csv, as_jsonl, at, focus_row, gcp_row, june
from tests.harness import DEMO_NOW, Site
from tests.warehouse.bigquery.site import PROJECT, BigQuerySite

HERE = Path(__file__).parent
VERSIONS = range(1, VERSION + 1)
NEWEST_LOADS = (
    "from ops.load_ledger "
    "qualify row_number() over (partition by source, raw_table, usage_date, scope order by sequence desc) = 1"
)


def totals(site):
    def sums(table, key, amount):
        rows = warehouse.query(f"select {key} as name, sum({amount}) as total from {table} group by 1 order by 1")
        return {row["name"]: str(row["total"]) for row in rows}

    with site.project.warehouse() as warehouse:
        return {
            "cost": sums("billing_marts.daily_cost_by_vendor", "vendor", "cost_usd"),
            "stated": sums("billing_app.billing_snapshots", "vendor", "cost_usd"),
            "events": sums("billing_norm.fact_daily_events", "app", "events"),
            "queries": sums("billing_marts.daily_query_cost", "owner", "cost_usd"),
        }


def restore(folder, version):
    site = Site(folder, DEMO_NOW).configure((HERE / f"v{version}/billing.toml").read_text())
    path = site.project.settings.duckdb_path
    path.parent.mkdir()
    with connect(path) as connection:
        connection.execute(f"import database '{HERE}/v{version}/stored'")
    return site


def put_focus_file_back(site):
    names = ", ".join(f"{name} as {column.name}" for name, column in LAYOUT.columns.items() if name in ROWS.columns)
    [file] = site.query(f"select distinct file from {ROWS.name}")
    site.write(file["file"], as_csv(site.query(f"select {names} from {ROWS.name} order by usage_start")))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_warehouse_has_the_columns_that_this_version_writes(tmp_path, version):
    with restore(tmp_path, version).project.warehouse() as warehouse:
        for table in (*python_tables(), *(table for kind in all_source_types() for table in kind.raw_tables)):
            stored = [row["column_name"] for row in warehouse.query(f"describe {table.name}")]
            assert stored == list(table.columns), table.name


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_warehouse_opens_whole(tmp_path, version):
    site = restore(tmp_path, version)
    site.configure(site.file.read_text() + "\n[[rules]]\nname = 'forces a rebuild'\nset = { env = 'dev' }\n").build()
    assert totals(site) == json.loads((HERE / f"v{version}/totals.json").read_text())
    assert site.check()["reconciliation"].passed


def test_files_that_version_1_loaded_count_once_when_they_are_read_again(tmp_path):
    site = restore(tmp_path, 1)
    before = site.total("billing_app.billing_snapshots")
    # The sample company as it was then: with AWS's bill as a FOCUS file, and without its grant and staging machine.
    put_focus_file_back(site)
    assert site.ingest(source="focus") == {}
    site.configure(f"demo = true\n{site.file.read_text().splitlines()[0]}")
    lines = [line for line in gcp._LINES if line is not gcp._STAGING_MACHINE]
    with mock.patch.multiple(gcp, GRANT_USD=0, _LINES=lines):
        assert site.ingest(source="gcp") == {}
    assert site.total("billing_app.billing_snapshots") == before
    assert site.query(f"select distinct proves_day from ({NEWEST_LOADS}) where source in ('focus', 'gcp')") == [
        {"proves_day": True}
    ]


@pytest.mark.slow
def test_a_prepayment_that_version_1_stored_is_spread_without_its_file(tmp_path):
    site = restore(tmp_path, 1)
    with connect(site.project.settings.duckdb_path) as connection:
        [(cost,)] = connection.execute(f"""
            update {ROWS.name}
            set charge_category = 'Purchase', effective_cost = 365, usage_end = usage_start + interval 365 day
            where line_id = (select min(line_id) from {ROWS.name} where usage_date = '2026-12-15')
                and usage_date = '2026-12-15'
            returning cost
        """).fetchall()
    site.build()
    assert totals(site) == json.loads((HERE / "v1/totals.json").read_text())
    rows = site.rows("billing_norm.fact_cost_line_items", "cost_usd, amortized_cost_usd", "prepaid_until is not null")
    assert sorted(tuple(row.values()) for row in rows) == [(0, 1), (0, 1), (0, 1), (cost, 0)]


def test_a_first_run_of_later_days_counts_the_day_of_an_earlier_prepayment_once(tmp_path):
    site = restore(tmp_path, 1)
    with connect(site.project.settings.duckdb_path) as connection:
        # Version 1 kept each sub-account in a scope of its own.
        connection.execute(f"""
            insert into {ROWS.name}
            select * replace (
                'other' as scope, 'other' as sub_account, 'Purchase' as charge_category, 1 as line_id,
                usage_start + interval 365 day as usage_end, 365 as cost, 365 as effective_cost
            ) from {ROWS.name} where usage_date = '2026-12-15' limit 1;
            insert into ops.load_ledger
            select * replace ('other' as scope, 1 as row_count) from ops.load_ledger
            where source = 'focus' and usage_date = '2026-12-15' limit 1
        """)
    current = f"{ROWS.name} inner join ({NEWEST_LOADS}) using (source, usage_date, scope, load_id)"
    before = site.query(sql := f"select usage_date, sum(cost) as cost from {current} group by 1 order by 1")
    put_focus_file_back(site)
    for window in (Window.ending(DEMO_NOW.date(), 2), None):
        assert site.ingest(window, source="focus") == {}
        assert site.query(sql) == before


@pytest.mark.parametrize("reach", ["2026-12-17", "2026-12-18"], ids=["in mid-day", "at midnight"])
def test_the_last_days_of_version_1_finish_though_their_increments_are_gone(tmp_path, reach):
    site = restore(tmp_path, 1)
    with connect(site.project.settings.duckdb_path) as connection:
        connection.execute(f"""
            update ops.source_memos set memo = replace(memo, '"reach":"2026-12-17"', '"reach":"{reach}"')
        """)
    first = (DEMO_NOW.date() - june(0)).days
    rows = [gcp_row(day, billing_account_id="000000-5A3B1E-000000") for day in range(first, first + 5)]
    rows[0]["usage_start_time"] = "2026-12-17 14:00:00 UTC"
    for number, row in list(enumerate(rows))[reach == "2026-12-18" :]:
        site.now = at(first + number + 1, 6)
        site.write(f".billing/sample/gcp/{number}.jsonl", as_jsonl([row]))
        assert site.ingest(source="gcp") == {}
    old = f"from ({NEWEST_LOADS}) where source = 'gcp' and usage_date <= '2026-12-17'"
    assert site.query(f"select distinct proves_day, is_final {old}") == [{"proves_day": True, "is_final": True}]


def test_a_day_that_version_1_awaited_stays_missing_without_its_files(tmp_path):
    site = restore(tmp_path, 1)
    with connect(site.project.settings.duckdb_path) as connection:
        connection.execute("""
            insert into ops.load_ledger
            select * replace ('awaited:aws/2' as scope, 0 as row_count) from ops.load_ledger
            where source = 'focus' and usage_date = '2026-12-16'
        """)
        days = ["2026-12-15/2026-12-15", "2026-12-17/2026-12-17"]
        second = json.dumps({"accounts": {"2": {"days": days, "reach": "2026-12-17", "vendors": ["aws"]}}})
        connection.execute(
            "update ops.source_memos set memo = json_merge_patch(memo, ?) where source = 'focus'", [second]
        )
    missing = f"select distinct usage_date::text as day from ({NEWEST_LOADS}) where vendor = 'aws' and not proves_day"
    assert site.query(missing) == [{"day": "2026-12-16"}]
    assert site.ingest(source="focus") == {}
    assert site.query(missing) == [{"day": "2026-12-16"}]


@pytest.mark.slow
def test_version_1_is_migrated_on_bigquery(tmp_path):
    site = BigQuerySite(tmp_path).configure(FOCUS)
    with mock.patch.object(layout, "VERSION", 1), mock.patch.dict(ROWS.columns), mock.patch.dict(LOAD_LEDGER.columns):
        for name in list(ROWS.columns)[list(ROWS.columns).index("file") + 1 :]:
            del ROWS.columns[name]
        del LOAD_LEDGER.columns["prepaid_until"]
        key = {"source": "focus", "usage_date": june(-20), "scope": "aws", "load_id": "old"}
        row = {"line_id": 0, "cost": Decimal(9), "usage_start": at(-20, 0), "usage_end": at(345, 0)}
        load = {"raw_table": ROWS.short_name, "vendor": "aws", "sequence": 1, "row_count": 1, "proves_day": True}
        with site.project.warehouse() as warehouse:
            warehouse.append(ROWS, [dict.fromkeys(ROWS.columns) | key | row])
            warehouse.append(LOAD_LEDGER, [dict.fromkeys(LOAD_LEDGER.columns) | key | load])
    with site.project.warehouse() as warehouse:
        assert [load["prepaid_until"] for load in read_state(warehouse, "focus").loads.values()] == [june(345)]
    # The emulator does not report the columns that `alter table` adds.
    site.analyze_sent({f"{PROJECT}.{site.prefix}{table.name}": dict(table.columns) for table in (ROWS, LOAD_LEDGER)})
    site.configure(FOCUS.replace("sources.focus]", 'sources.azure]\ntype = "focus"'))
    site.write("in/a.csv", as_csv([focus_row(1, 85, BillingCurrency="EUR", x_BilledCostInUsd=100)]))
    assert site.ingest() == {}
    assert site.rows(ROWS.name, "cost_in_usd") == [{"cost_in_usd": 100}]


@pytest.mark.slow
def test_marts_of_an_earlier_release_ask_for_a_run(demo_copy):
    added = ["amortized_cost_usd", "promotional_credit_usd", "underlying_cost_usd", "fees"]
    with connect(demo_copy.project.settings.duckdb_path) as connection:
        found = f"select table_name, column_name from duckdb_columns() where column_name in {added}"
        for table, column in connection.execute(f"{found} and schema_name = 'billing_marts'").fetchall():
            connection.execute(f"alter table billing_marts.{table} drop column {column}")
    shutil.rmtree(published_folder(demo_copy.project.settings))
    assert demo_copy.ingest(source="fixed_fees") == {}
    with (
        pytest.raises(WarehouseError, match=r"earlier release\. Run `billing run`"),
        demo_copy.project.reader() as reader,
    ):
        daily.build(reader, demo_copy.project, demo_copy.project.history)


def test_a_newer_format_is_refused_untouched(tmp_path):
    site = restore(tmp_path, VERSION)
    path = site.project.settings.duckdb_path
    with connect(path) as connection:
        connection.execute(f"insert into ops.format_version values ({VERSION + 1}); drop table ops.data_freshness")
    before = path.read_bytes()
    with pytest.raises(WarehouseError, match="Upgrade billing-assets"):
        site.build()
    assert all("Upgrade billing-assets" in error for error in site.ingest().values())
    assert path.read_bytes() == before
