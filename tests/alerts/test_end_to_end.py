"""Billing files in, messages out, through real dbt."""

import json
from datetime import date, timedelta
from decimal import Decimal

import pytest

from billing_assets.alerts.delivery import send_unsent
from billing_assets.alerts.incidents.record import accept_incident, read_incidents
from billing_assets.checks.anomalies import CHECK
from billing_assets.checks.budgets import OWN_BUDGET
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.errors import SettingsError
from billing_assets.reports import anomalies, forecast
from tests.alerts.servers import slack_server
from tests.harness import Site
from tests.samples import FOCUS_HEADER, focus_csv
from tests.unpublished import publishing_put_off

pytestmark = [pytest.mark.slow, pytest.mark.lean]

START, STEP = date(2026, 4, 20), date(2026, 6, 1)
NASTY = "<!channel> & <http://x|y>"
SETTINGS = f"""
start_date = {START}
[sources.focus]
path = "exports/*.csv"
[[rules]]
name = "all"
set = {{ env = "prod", app = "web" }}
[[budgets]]
name = "aws"
match = {{ vendor = "aws" }}
monthly_usd = 900
[[budgets]]
name = "one account"
match = {{ account = "payer", vendor = "fees" }}
monthly_usd = 100
"""


def lines(provider, costs, category="Usage", resource="i-1"):
    return [line.replace(",Usage,", f",{category},") for line in focus_csv(costs, provider, resource).splitlines()[1:]]


def deliver(site, today):
    """Exports as they stand six hours into the day, with a quarter of its cost."""
    site.now = midnight(today) + timedelta(hours=6)
    days = Window.inclusive(START, today)

    def cost(before, after=None, since=START):
        usd = {day: Decimal(before if day < STEP or after is None else after) for day in days if day >= since}
        return usd | ({today: usd[today] / 4} if today in usd else {})

    rows = [
        *lines("AWS", cost(10)),
        *lines("AWS", cost(90, since=STEP), resource=NASTY),
        *lines("Credited", cost(10, 100)),
        *lines("Credited", cost(-10, -100), "Credit"),
        *lines("Fees", cost(2)),
        *lines("Fees", {day: 20 for day in days if day.day == 1}, "Purchase"),
        *lines("Steady", cost(24)),
    ]
    site.write("exports/all.csv", "\n".join([FOCUS_HEADER, *rows]))
    site.write("exports/joiner.csv", focus_csv(cost(30, since=STEP), "Joiner"))
    site.write("exports/dead.csv", focus_csv(dict.fromkeys(Window(START, date(2026, 5, 27)), 50), "Dead"))
    assert site.run() == {}


def stored(site):
    with site.project.reader() as reader:
        return {(each.vendor, each.kind): each for each in read_incidents(reader)}


def findings(site):
    return [
        site.query("from ops.cost_anomalies order by all"),
        site.query("select * exclude (alert_key, notified_on) from ops.incidents order by all"),
        site.query("from billing_marts.forecast_month_end order by all"),
    ]


def report(site, module):
    with site.project.reader() as reader:
        return module.build(reader, site.project, Window.ending(site.now.date(), 30))


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Run on 1, 2 and 5 June, then checked twice more. Tests that change it come last."""
    site = Site(tmp_path_factory.mktemp("story"), lean=True).configure(SETTINGS)
    site.forecasts = {}
    with slack_server() as slack, publishing_put_off(site.folder):
        site.slack, site.environ["SLACK_WEBHOOK_URL"] = slack, slack.webhook
        for today in (STEP, STEP + DAY, STEP + 4 * DAY):
            deliver(site, today)
            site.forecasts[today] = {row["vendor"]: row for row in report(site, forecast).sections[0].rows}
        for _ in range(2):
            site.results = site.check()
            send_unsent(site.project)
        yield site


def test_a_breach_checked_again_and_again_is_one_message_on_its_first_unfinished_day(story):
    [message] = [text for text in map(json.dumps, story.slack.messages) if "aws cost in prod is up" in text]
    assert "has already cost $25.00 on 2026-06-01, which is unfinished, against $10.00 expected" in message
    assert "Resources: &lt;!channel&gt; &amp; &lt;http://x|y&gt; (Compute) $22.50, new" in message
    incident = stored(story)["aws", "rise"]
    assert (incident.status, incident.first_day, incident.excess_usd) == ("open", STEP, 4 * 90 + 15)
    assert not story.results["anomalies"].passed


def test_credited_usage_alerts_while_fees_unfinished_days_and_a_dead_export_do_not(story):
    assert set(stored(story)) == {("aws", "rise"), ("credited", "rise"), ("joiner", "new_vendor")}
    assert story.total("billing_marts.daily_cost_by_vendor", "vendor = 'credited'") == 0
    assert any(alert["alert_key"].startswith("freshness:focus:dead") for alert in story.alerts())
    assert any("dead" in note for note in report(story, anomalies).notes)


def test_the_forecast_counts_a_fee_once_and_a_missing_day_as_usual(story):
    second = story.forecasts[STEP + DAY]
    assert (second["fees"]["forecast_usd"], second["steady"]["forecast_usd"]) == (80, 720)
    assert second["fees"]["linear_forecast_usd"] > 300
    latest = story.forecasts[STEP + 4 * DAY]
    assert (latest["aws"]["forecast_usd"], latest["credited"]["forecast_usd"]) == (3000, 0)
    assert [latest["dead"][key] for key in ("mtd_cost_usd", "forecast_usd", "status")] == [None, 1500, "incomplete"]


def test_a_budget_alerts_once_when_its_forecast_passes_it(story):
    keys = [alert["alert_key"] for alert in story.alerts() if alert["alert_key"].startswith("budget:")]
    assert keys == ["budget:aws:2026-06:900:forecast_over"]
    budgets = report(story, forecast).sections[2].rows
    assert [(row["budget"], row["status"], row["forecast_usd"]) for row in budgets] == [
        ("aws", "forecast_over", 3000),
        ("one account", "ok", 80),
    ]


def test_a_backfill_finds_what_the_daily_runs_found(story, site):
    deliver(site.configure(SETTINGS), story.now.date())
    assert findings(site) == findings(story)


def test_accepting_ends_an_incident_and_new_rules_change_no_id_and_announce_nothing(story):
    incident = stored(story)["aws", "rise"]
    assert incident.id in story.cli("incidents").stdout
    accepted = story.cli("incidents", "accept", incident.id)
    assert (accepted.returncode, stored(story)["aws", "rise"].status) == (0, "accepted")
    with story.project.warehouse() as warehouse:
        for wrong, cause in ((incident.id, "already accepted"), ("nonsense", "no incident")):
            with pytest.raises(SettingsError, match=cause):
                accept_incident(warehouse, wrong, story.now)

    known, before = story.alerts(), stored(story)
    moved = '[[rules]]\nname = "dev"\nmatch = { vendor = "credited" }\nset = { env = "dev" }\n[[rules]]'
    story.configure(SETTINGS.replace("[[rules]]", moved).replace('"prod", app = "web"', '"live", app = "shop"'))
    deliver(story, STEP + 12 * DAY)
    assert [alert["title"].split(":")[0] for alert in story.alerts() if alert not in known] == [
        "Still open",
        "aws has passed its $900.00 budget for 2026-06",
    ]
    after = stored(story)
    assert {key: (each.id, each.status) for key, each in after.items()} == {
        key: (each.id, each.status) for key, each in before.items()
    }
    assert [after[vendor, "rise"].env for vendor in ("aws", "credited")] == ["live", "dev"]
    assert after["aws", "rise"].days == incident.days, "later days are judged against the accepted level"
    ids = {row["incident_id"] for row in story.query("from ops.cost_anomalies")}
    assert ids == {each.id for each in before.values()}


def test_the_demo_has_its_two_incidents_and_no_other(demo):
    with demo.project.reader() as reader:
        found = read_incidents(reader)
    assert [(each.vendor, each.status) for each in found] == [("anthropic", "closed"), ("gcp", "open")]
    assert any("24 → 288 runs a day" in line for line in found[1].lines)
    assert "while assistant messages are flat" in " ".join(found[0].lines)
    assert (found[1].service, len(found[1].queries)) == ("BigQuery", 1)
    assert {("env", "prod"), ("service", "BigQuery"), ("team", "infrastructure")} <= set(found[1].about)
    assert [alert["title"] for alert in demo.alerts() if "288 runs" in alert["title"] + alert["body"]] == [
        found[1].title
    ]
    assert OWN_BUDGET in [row["budget"] for row in report(demo, forecast).sections[2].rows]


def test_checking_any_later_day_alone_changes_nothing(demo_copy):
    before, project = findings(demo_copy), demo_copy.project
    with project.warehouse() as warehouse:
        for days_ago in (25, 23, 22, 3, 0):
            CHECK.evaluate(project, warehouse, Window.ending(project.today - days_ago * DAY, 1))
    assert findings(demo_copy) == before
