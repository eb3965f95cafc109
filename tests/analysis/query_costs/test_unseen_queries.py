"""Queries whose cost falls although nothing was saved, through dbt to the check and the reports."""

from datetime import date, timedelta

import pytest

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.reports import incident, queries, savings
from tests.analysis.query_costs.jobs import TIB, job, lines
from tests.harness import Site

pytestmark = pytest.mark.slow

DAYS = Window(date(2026, 5, 18), date(2026, 7, 20))
CHANGE = date(2026, 6, 22)
SETTINGS = f"start_date = {DAYS.start}\n[sources.bigquery_jobs]\npath = 'jobs'\n"


def runs(name, day, size=TIB, **columns):
    """Five runs of a query that has advice."""
    sql = f"select country, count(*) from `acme.d.{name}` group by country"
    return [job(sql, size, f"{day} 0{hour}:00:00", [name], user_email=name, **columns) for hour in range(5)]


def jobs(day):
    is_after = day >= CHANGE
    yield from runs("mended", day, TIB // 5 if is_after else TIB)
    yield from runs("failing", day, **({"size": None, "error_result": {"reason": "accessDenied"}} if is_after else {}))
    if day == CHANGE + 3 * DAY:
        yield runs("mended", day, None, error_result={"reason": "stopped"})[0]
    if day == DAYS.start:
        yield runs("mended", day, project_id="sandbox")[0] | {"user_email": "tried"}
    if not is_after:
        yield from runs("dropped", day)
        yield from runs("dead", day, project_id="eu")
        yield from runs("rose", day, TIB * (3 if day >= CHANGE - 2 * DAY else 1), project_id="eu")
    if day not in Window(CHANGE, CHANGE + 21 * DAY):
        yield from runs("interrupted", day, project_id="asia")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("unseen")).configure(SETTINGS)
    site.now = midnight(DAYS.end) + timedelta(hours=12)
    site.write("jobs/all.jsonl", lines(row for day in DAYS for row in jobs(day)))
    site.load()
    return site


def report_of(site, module, window=None):
    with site.project.reader() as reader:
        return module.build(reader, site.project, window or site.project.history)


def subjects(site):
    rows = report_of(site, queries).sections[0].rows
    return {f"BigQuery query {row['query_id']}": row["table_ids"].rpartition(".")[2] for row in rows}


def test_only_a_query_that_is_seen_to_cost_less_has_saved(built):
    names = subjects(built)
    saved = {names[row["subject"]]: row["monthly_usd"] for row in report_of(built, savings).sections[1].rows}
    assert {name: round(usd, -2) for name, usd in saved.items()} == {"dropped": 900, "mended": 800}


def test_the_queries_report_names_the_projects_that_show_no_job(built):
    [note] = (each for each in report_of(built, queries, Window(CHANGE, DAYS.end)).notes if "No job" in each)
    assert f"asia from {CHANGE} to 2026-07-12; eu from {CHANGE};" in note
    assert "acme" not in note


def test_a_rise_in_a_project_that_goes_silent_ends_with_no_saving_and_its_later_days_are_unknown(built):
    built.check()
    with built.project.reader() as reader:
        [rise] = (each for each in read_incidents(reader) if each.first_day == CHANGE - 2 * DAY)
        days = incident._query_days(reader, built.project, rise, Window.ending(CHANGE, 2))
    assert (rise.closed_on, rise.monthly_impact_usd) == (CHANGE + 6 * DAY, None)
    assert [(row["actual_usd"], row["status"]) for row in days] == [(93.75, "complete"), (None, "incomplete")]


def test_the_savings_report_names_the_queries_and_the_days_that_could_show_no_saving(built, site):
    site.now, site.folder, site.file = built.now + 12 * DAY, built.folder, built.file
    assert "jobs are missing" not in " ".join(report_of(built, savings).notes)
    notes = " ".join(report_of(site, savings).notes)
    assert "Incomplete: BigQuery's jobs are missing or unfinished for 2026-07-18 to 2026-07-29." in notes
    assert "failed or have no price: BigQuery query" in notes
