from datetime import timedelta

import pytest

from billing_assets.pipeline.build.dbt_command import Dbt
from billing_assets.pipeline.build.models import notice_dropped_tables, read_manifest
from tests.warehouse.bigquery.comparison import derived_tables

pytestmark = pytest.mark.slow

MART = "billing_marts.daily_cost_by_service"


def store_cost_as_text(site):
    with site.project.warehouse() as warehouse:
        table = warehouse.table(MART)
        warehouse.query(
            f"create or replace table {table} as select * replace (cast(cost_usd as string) as cost_usd) from {table}"
        )


def build_as_a_run_does(site):
    project = site.project
    with project.warehouse() as warehouse:
        notice_dropped_tables(warehouse, project, read_manifest(Dbt(project).manifest()))
    return site.build()


@pytest.mark.parametrize("fixture", ["built", "built_on_bigquery"])
def test_a_changed_type_rebuilds_every_day_of_its_table_and_an_unchanged_one_none(request, fixture):
    site = request.getfixturevalue(fixture)
    before = derived_tables(site)

    store_cost_as_text(site)
    build_as_a_run_does(site)
    assert derived_tables(site) == before

    site.now += timedelta(days=1)
    assert site.ingest() == {}
    [step] = build_as_a_run_does(site)
    assert step.window.start > site.project.history.start
    after = derived_tables(site)
    assert [table for table, rows in before.items() if after[table].total() < rows.total()] == []
