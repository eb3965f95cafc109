from datetime import timedelta

import pytest

from billing_assets.pipeline.planner import dbt_files
from tests.warehouse.bigquery.comparison import derived_tables

pytestmark = pytest.mark.slow

FEE = "start_date = 2026-07-01\n[[fixed_fees]]\nvendor = 'figma'\nfrom = 2026-07-01\nmonthly_usd = 100"
MART = "billing_marts.daily_cost_by_service"


def store_cost_as_text(site):
    with site.project.warehouse() as warehouse:
        table = warehouse.table(MART)
        warehouse.query(
            f"create or replace table {table} as select * replace (cast(cost_usd as string) as cost_usd) from {table}"
        )


def test_a_changed_type_rebuilds_every_day_of_its_table_and_an_unchanged_one_none(any_site, monkeypatch):
    site = any_site.configure(FEE)
    site.load()
    before = derived_tables(site)

    store_cost_as_text(site)
    monkeypatch.setattr(dbt_files, "version", lambda name: "the next release")
    site.build()
    assert derived_tables(site) == before

    site.now += timedelta(days=1)
    assert site.ingest() == {}
    [step] = site.build()
    assert step.window.start > site.project.history.start
    after = derived_tables(site)
    assert [table for table, rows in before.items() if after[table].total() < rows.total()] == []
