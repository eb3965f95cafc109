"""Closing a month on the emulator, what watching it costs, and what readers see while its days are not built."""

import pytest

from billing_assets.checks import closed_months
from billing_assets.core.days import Window
from billing_assets.pipeline.planner.plan import forget_builds
from tests.analysis.close.books import Books, summed
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow


def queries_of_a_check(site, window):
    project = site.project
    with project.warehouse() as warehouse:
        before = len(site.sent())
        closed_months.CHECK.evaluate(project, warehouse, window)
        return len(site.sent()) - before


def test_a_month_closes_and_costs_no_query_until_it_is_rebuilt(tmp_path):
    books = Books(site := BigQuerySite(tmp_path, lean=True))
    books.sources, books.invoices = ["aws", "hetzner"], {"aws": 450}
    books.deliver()
    site.build()
    history = site.project.history
    assert queries_of_a_check(site, history) == 0
    assert books.billing("close", "2026-06")[0] == 0
    assert [queries_of_a_check(site, window) for window in (history, Window.ending(history.last, 7))] == [0, 0]

    books.rate = "0.75"  # so that the report reads euros day by day
    books.configure()
    report = books.report()
    assert (summed(report["rows"]), report["changes"]) == (books.current(), [])

    with site.project.warehouse() as warehouse:
        forget_builds(warehouse, site.project)
    assert queries_of_a_check(site, history) > 0
    before = len(site.sent())
    monthly = books.report("monthly")
    assert {row["status"] for row in monthly["rows"]} == {"incomplete"}
    assert "has not finished" in monthly["notes"][0]
    assert not [query for query in site.sent()[before:] if "all_inputs" in query.sql]  # The marks are read for free.
    site.analyze_sent()
    assert faults(site.sent(), site.project.settings.warehouse.maximum_bytes_billed) == set()
