"""A week with a dear query, a planned backfill, real growth and new rules, through real dbt."""

import json
from datetime import date, timedelta
from types import SimpleNamespace

import pytest

from billing_assets.alerts.incidents.record import accept_incident, read_incidents
from billing_assets.checks.anomalies import CHECK
from billing_assets.checks.incident_results import OPEN_FINDINGS
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.demo.bigquery_jobs import write_files
from billing_assets.demo.company import Company
from billing_assets.reports.anomalies import open_incidents
from tests.harness import Site
from tests.samples import FOCUS_HEADER, focus_csv
from tests.unpublished import publishing_put_off

pytestmark = pytest.mark.slow

FOUNDED = date(2026, 5, 4)
CHANGE = Company(FOUNDED, midnight(FOUNDED)).tile_change_day
START = CHANGE - 22 * DAY
COSTS = {
    ("Google Cloud", "Compute"): (300, 300),
    ("Google Cloud", "BigQuery"): (15, 160),
    ("AWS", "EC2"): (100, 100),
    ("AWS", "Glue"): (10, 60),
    ("Model", "Tokens"): (30, 90),
}
SETTINGS = f"""
start_date = {START}
sources.focus.path = "bills/*.csv"
sources.bigquery_jobs.path = "bigquery/jobs"
events.path = "events/*.jsonl"
taxonomy.team = []
unit_metrics = [{{ name = "cost_per_message", cost = {{ vendor = "model" }} }}]
alerts.mutes = [{{ match = {{ service = "glue" }}, from = {CHANGE}, to = {CHANGE + DAY}, reason = "backfill" }}]
[[rules]]
name = "data"
match = {{ service = "BigQuery" }}
set = {{ team = "data" }}
"""
NEW_RULES = f"""
[[rules]]
name = "batch work moves"
match = {{ service = "Glue" }}
set = {{ env = "batch" }}
from = {CHANGE + 4 * DAY}
[[rules]]
name = "a better name"
match = {{ service = "BigQuery" }}
set = {{ service = "Analytics" }}
[[rules]]
name = "all"
set = {{ env = "prod" }}
"""


def run(site, days_on):
    """At five in the morning, when the bills reach to yesterday."""
    site.now = midnight(CHANGE + days_on * DAY) + timedelta(hours=5)
    billed = Window(START, site.now.date())
    rows = [
        line.replace(",Compute,", f",{service},")
        for (vendor, service), costs in COSTS.items()
        for line in focus_csv({day: costs[day >= CHANGE] for day in billed}, vendor, service).splitlines()[1:]
    ]
    site.write("bills/all.csv", "\n".join([FOCUS_HEADER, *rows]))
    hours = [midnight(day) + n * DAY / 24 for day in billed for n in range(0, 24, 1 if day >= CHANGE else 3)]
    events = [{"event_timestamp": at.isoformat(), "event_type": "message"} for at in [*hours, site.now]]
    site.write("events/all.jsonl", "\n".join(map(json.dumps, events)))
    write_files(site.folder, Company(FOUNDED, site.now))
    site.load()
    return seen(site, site.check())


def seen(site, results=None):
    with site.project.reader() as reader:
        incidents = read_incidents(reader)
        listed = open_incidents(reader, site.project)
    assert len({each.vendor for each in incidents}) == len(incidents)
    return SimpleNamespace(
        **{each.vendor: each for each in incidents},
        told=[each["title"] for each in site.alerts() if each["alert_key"].startswith(("anomaly:", "query:"))],
        days=site.query("from ops.cost_anomalies order by all"),
        results=results,
        listed=listed,
    )


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("week")).configure(SETTINGS)
    with publishing_put_off(site.folder):
        hourly, billed, after_the_mute = run(site, 0), run(site, 1), run(site, 3)
        with site.project.warehouse() as warehouse:
            accept_incident(warehouse, hourly.gcp.id, site.now)
        renamed = run(site.configure(SETTINGS + NEW_RULES), 7)
        yield SimpleNamespace(site=site, hourly=hourly, billed=billed, after_the_mute=after_the_mute, renamed=renamed)


def test_the_query_is_told_once_to_its_team_and_the_bill_joins_it(week):
    query, bill = week.hourly.gcp, week.billed.gcp
    assert week.billed.told == week.hourly.told == [query.title]
    assert (bill.id, bill.service, bill.query_ids) == (query.id, "BigQuery", [query.subject])
    assert query.falls_on("team") == bill.falls_on("team") == {"data"}
    assert {row["service"] for row in week.billed.days} == {"BigQuery", "Glue", None}


def test_growth_and_a_muted_event_are_recorded_and_what_outlasts_the_mute_is_told(week):
    assert (week.billed.aws.notified_on, week.renamed.model.notified_on) == (None, None)
    notes = " ".join(week.billed.listed.notes)
    assert "muted: backfill" in notes
    assert "model is up 3×, and so are messages" in notes
    assert week.after_the_mute.told[1:] == [week.after_the_mute.aws.title]


def test_a_run_lists_each_open_incident_once_on_a_line_of_its_own(week):
    lines = [week.billed.results[name].details[OPEN_FINDINGS].splitlines() for name in ("anomalies", "query_costs")]
    assert list(map(len, lines)) == [3, 0]


def test_first_rules_a_new_name_and_a_dated_move_keep_ids_and_acceptance_and_say_nothing(week):
    before, after = week.after_the_mute, week.renamed
    assert after.told == before.told
    assert (after.gcp.id, after.gcp.service, after.gcp.status) == (before.gcp.id, "Analytics", "accepted")
    assert [each.status for each in after.gcp.queries] == ["accepted"]
    assert (after.aws.id, after.aws.env, after.aws.status) == (before.aws.id, "batch", "open")
    assert after.aws.excess_usd == 7 * 50
    assert len(week.site.query("select distinct rules_hash from ops.judged_rules")) == 2


def test_checking_later_days_alone_changes_nothing(week):
    project = week.site.project
    for days_ago in (6, 4, 3, 1):
        with project.warehouse() as warehouse:
            CHECK.evaluate(project, warehouse, Window.ending(project.today - days_ago * DAY, 1))
        assert seen(week.site, week.renamed.results) == week.renamed


def test_incidents_of_a_whole_env_from_the_first_release_are_not_announced_again(week):
    site, project = week.site, week.site.project
    site.query(
        "update ops.incidents set first_key = null, subject = vendor || ':' || env, baseline = '[[1], [1]]', "
        "service = null, about = null, rules_hash = null where service is not null; "
        "delete from ops.incident_acceptances where subject not like 'gcp:prod%'; "
        "update ops.incident_acceptances set subject = 'gcp:prod', service = null; select 1"
    )
    before = seen(site)
    with project.warehouse() as warehouse:
        CHECK.evaluate(project, warehouse, project.history)
    after = seen(site)
    assert after.told == before.told
    assert (after.gcp.id, after.gcp.service, after.gcp.status) == (before.gcp.id, "Analytics", "accepted")
    assert (after.aws.id, after.aws.status) == (before.aws.id, "open")
