"""SQL and reports agree on what is complete, and every total says what it leaves out."""

from datetime import date
from itertools import product
from typing import get_args

import duckdb
import jinja2
import pytest

from billing_assets.analysis.completeness.days import SourceDay, cost_days, total_status
from billing_assets.analysis.completeness.past_fees import FeeStatus
from billing_assets.core.days import Window
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER
from billing_assets.reports import daily, explain
from billing_assets.reports.export.save import save_export

WEEK = Window.inclusive(date(2026, 12, 1), date(2026, 12, 7))


@pytest.mark.parametrize(("status", "fees"), list(product(["final", "unfinished", "missing"], get_args(FeeStatus))))
def test_dbt_and_reports_mean_the_same_by_a_complete_day(status, fees):
    macros = jinja2.Template((DBT_FOLDER / "macros" / "completeness.sql").read_text()).module
    sql = f"select {macros.day_is_complete()} from (select ? as status, ? as fees)"
    [(in_sql,)] = duckdb.execute(sql, [status, fees]).fetchall()
    assert in_sql == (total_status([SourceDay(WEEK.start, "s", "v", "cost", status, fees)]) == "complete")


@pytest.mark.slow
def test_the_marts_and_the_reports_call_the_same_days_complete(demo):
    project = demo.project
    with project.reader() as reader:
        days = cost_days(reader, project, project.history)
    rows = demo.rows("billing_marts.daily_cost_by_vendor", "usage_date, vendor, is_complete")
    assert {row["is_complete"] for row in rows} == {True, False}
    for row in rows:
        own = [day for day in days if (day.usage_date, day.vendor) == (row["usage_date"], row["vendor"])]
        assert row["is_complete"] == (total_status(own) == "complete"), row


@pytest.mark.slow
def test_explain_and_export_say_what_is_not_included(demo, tmp_path):
    project, baseline = demo.project, explain.default_baseline(WEEK)
    with project.reader() as reader:
        [note] = (each for each in daily.build(reader, project, WEEK).notes if each.startswith("Not included"))
        assert explain.build(reader, project, WEEK, baseline).notes.count(note) == 1
        narrowed = explain.build(reader, project, WEEK, baseline, {"vendor": "Cloudflare"}).notes
    assert narrowed[-1] == "Not included: tax, credits (cloudflare). The vendors' APIs leave these out."
    assert note in save_export(project, WEEK, tmp_path / "week.csv", as_csv=True)
