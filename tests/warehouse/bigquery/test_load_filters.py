"""The emulator neither prunes nor bills, so these judge which rows the constants in a statement let through."""

from datetime import date

import duckdb
import pytest
from sqlglot import exp

from billing_assets.core.days import DAY, Window
from billing_assets.warehouse.bigquery.load_filters import CurrentLoad, load_filter
from billing_assets.warehouse.dialect import BIGQUERY
from tests.samples import focus_csv
from tests.warehouse.bigquery.reads import parsed
from tests.warehouse.bigquery.site import BigQuerySite

RAW = "billing_raw.focus_cost_and_usage_raw"


@pytest.mark.slow
def test_stagings_constants_alone_rule_out_superseded_rows(tmp_path):
    site = BigQuerySite(tmp_path, lean=True).configure('start_date = 2026-07-01\n[sources.focus]\npath = "july.csv"')
    for costs in (["1", "2", "4"], ["1", "20", "4"], ["1", "200", "400"]):
        site.now += DAY
        site.write("july.csv", focus_csv({date(2026, 7, day): cost for day, cost in enumerate(costs, 1)}))
        assert site.ingest() == {}
    site.build()
    assert (site.total(RAW, column="cost"), site.total()) == (627, 601)

    [view] = [query.sql for query in site.sent() if "`stg_focus`" in query.sql and "create or replace" in query.sql]
    table = next(table for table in parsed(view).find_all(exp.Table) if table.alias == "stored")
    tests = table.parent_select.args["where"].this.flatten()
    constant = [test for test in tests if {column.table for column in test.find_all(exp.Column)} == {"stored"}]
    where = exp.and_(*constant).sql("bigquery")
    assert site.query(f"select sum(cost) as cost from {table.sql('bigquery')} where {where}") == [{"cost": 601}]
    assert site.build() == []


def test_ten_years_of_loads_fit_in_a_view_and_lose_no_current_row():
    history = Window.ending(date(2026, 7, 20), 3650)
    loads = [CurrentLoad("gcp", f"{day:%Y%m%d}{n:08}", Window.ending(day, 1)) for day in history for n in range(2)]
    test = load_filter(BIGQUERY, loads, Window(history.start + 10 * DAY, history.end))
    assert 2 * len(test) < 210_000

    def days_let_through(load_id):
        rows = (
            f"select 'gcp' as source, cast(range as date) as usage_date, strftime(range, '{load_id}') as load_id "
            f"from range(date '{history.start}', date '{history.end}', interval 1 day)"
        )
        return duckdb.sql(f"select usage_date from ({rows}) as stored where ({test})").fetchall()

    assert len(days_let_through("%Y%m%d00000000")) == len(days_let_through("%Y%m%d00000001")) == len(history)
    assert max(days_let_through("superseded %Y")) < (history.end - 300 * DAY,)
