"""The sample company's dashboard tile, as the hours pass."""

from datetime import date, timedelta
from decimal import Decimal
from types import SimpleNamespace
from unittest import mock

import pytest
import sqlglot

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.query_costs import scans
from billing_assets.analysis.query_costs.drivers import query_driver_lines
from billing_assets.core.days import DAY, midnight
from billing_assets.demo.bigquery_jobs import write_files
from billing_assets.demo.company import Company
from billing_assets.reports import incident, queries, savings
from tests.harness import Site

pytestmark = pytest.mark.slow

START = date(2026, 5, 1)
CHANGE = Company(START, midnight(START)).tile_change_day
SETTINGS = f"""
start_date = {CHANGE - 14 * DAY}
[sources.bigquery_jobs]
path = "bigquery/jobs"
layout_path = "bigquery/layout"
"""


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("tile")).configure(SETTINGS)

    def run_at(hours):
        site.now = midnight(CHANGE) + timedelta(hours=hours, minutes=45)
        write_files(site.folder, Company(START, site.now))
        assert site.ingest() == {}
        steps = site.build()
        site.check()
        return SimpleNamespace(alerts=site.alerts(), steps=steps)

    before = run_at(-3)
    scans.parse.cache_clear()  # an earlier test in this process may have parsed the same shapes
    with site.project.reader() as reader, mock.patch("sqlglot.parse_one", wraps=sqlglot.parse_one) as parser:
        report = queries.build(reader, site.project, site.project.history)
    early = run_at(4)
    with site.project.reader() as reader:
        [rise] = read_incidents(reader)
        advice = incident.build(reader, site.project, rise).sections[-1].rows
        listed = savings.build(reader, site.project, site.project.history).sections[0].rows
    return SimpleNamespace(
        site=site,
        early_advice=advice,
        early_savings=listed,
        before=before,
        sections={section.key: section.rows for section in report.sections},
        parsed=[call.args[0] for call in parser.call_args_list],
        early=early,
        an_hour_on=run_at(5),
        next_day=run_at(25),
    )


def test_before_the_change_the_tile_ranks_first_with_both_root_causes(replay):
    tile = replay.sections["queries"][0]
    assert "active_merchants" in tile["query_text"]
    kinds = [row["kind"] for row in replay.sections["advice"] if row["query_id"] == tile["query_id"]]
    assert kinds[:3] == ["repeated_aggregate", "other_time_column", "select_star"]
    assert replay.before.alerts == []


def test_each_shape_is_parsed_once(replay):
    assert len(replay.parsed) == len(set(replay.parsed)) == 5


def test_one_alert_on_the_first_morning_names_the_tile_and_not_the_nightly_job(replay):
    [alert] = replay.early.alerts
    assert replay.sections["queries"][0]["query_id"] in alert["title"]
    assert "dashboards@" in alert["title"]
    assert "24 → 288 runs a day, 90 GiB each, about +$4,350 a month" in alert["title"]
    assert "exports@" not in alert["title"] + alert["body"]
    assert alert["page"] == f"/incidents/{alert['body'].split()[-1]}"
    assert replay.next_day.alerts == [alert]


def test_on_the_first_morning_the_saving_is_already_at_the_alerts_pace(replay):
    [best] = (row for row in replay.early_advice if row["is_best"])
    assert best["runs_a_day"] == 288
    assert round(best["saving_usd"], 2) == replay.early_savings[0]["saving_usd"]


def test_new_jobs_rebuild_only_the_query_models(replay):
    # Not the day's first run, which also brings the tables' layouts.
    assert [step.track for step in replay.an_hour_on.steps] == ["queries"]


def test_the_days_cost_what_the_runs_add_up_to(replay):
    def cost(day):
        return round(replay.site.total("billing_marts.daily_query_cost", f"usage_date = date '{day}'"), 2)

    assert (cost(CHANGE - DAY), cost(CHANGE)) == (Decimal("14.83"), Decimal("159.83"))


def test_a_rise_in_the_bill_is_traced_to_the_tile(replay):
    project = replay.site.project
    with project.reader() as reader:
        [line] = query_driver_lines(reader, project, [CHANGE])[CHANGE]
    assert "dashboards@" in line
    assert "added $145.00" in line


def test_without_the_source_the_mart_is_empty_and_the_report_says_what_to_add(site):
    site.configure("start_date = 2026-07-19").load()
    with site.project.reader() as reader:
        assert query_driver_lines(reader, site.project, [site.project.today]) == {}
        assert "[sources.bigquery_jobs]" in queries.build(reader, site.project, site.project.history).notes[0]
    assert site.rows("billing_marts.daily_query_cost", "query_id") == []
