"""Each `v*` folder holds the raw tables and `ops` as a release wrote them. Never edit one; add a migration."""

import json
from pathlib import Path

import pytest

from billing_assets.errors import WarehouseError
from billing_assets.tables import python_tables
from billing_assets.vendors.registry import all_source_types
from billing_assets.warehouse.duckdb_reader import connect
from billing_assets.warehouse.layout import VERSION
from tests.harness import DEMO_NOW, Site

HERE = Path(__file__).parent
VERSIONS = range(1, VERSION + 1)


def totals(site):
    def sums(table, key, amount):
        rows = site.query(f"select {key} as name, sum({amount}) as total from {table} group by 1 order by 1")
        return {row["name"]: str(row["total"]) for row in rows}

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


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_warehouse_has_the_columns_that_this_version_writes(tmp_path, version):
    site = restore(tmp_path, version)
    for table in (*python_tables(), *(table for kind in all_source_types() for table in kind.raw_tables)):
        assert [row["column_name"] for row in site.query(f"describe {table.name}")] == list(table.columns), table.name


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_warehouse_opens_whole(tmp_path, version):
    site = restore(tmp_path, version)
    site.configure(site.file.read_text() + "\n[[rules]]\nname = 'forces a rebuild'\nset = { env = 'dev' }\n").build()
    assert totals(site) == json.loads((HERE / f"v{version}/totals.json").read_text())
    assert site.check()["reconciliation"].passed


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
