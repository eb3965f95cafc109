"""The weekly summary: what it says, and that it goes once a week."""

import json
import shutil
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import pytest

from billing_assets.alerts.delivery import Sent
from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.layout import Item, Layout, Part
from billing_assets.alerts.outbox import Alert
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import dollars
from billing_assets.orchestration.resources import resource_for
from billing_assets.orchestration.send_alerts import send_alerts
from billing_assets.project import Project
from billing_assets.reports import credits, explain, forecast, summary
from billing_assets.reports.summary_message import due_summary, summary_alert
from billing_assets.runs.one_shot import OneShot
from billing_assets.warehouse.duckdb.published import PublishedReader
from billing_assets.warehouse.marks import Marks
from tests.alerts.sending import NASTY, SPIKE, email, send
from tests.alerts.servers import mail_server, slack_server
from tests.harness import Site
from tests.samples import focus_csv

pytestmark = pytest.mark.usefixtures("unpublished")

START, MONDAY = date(2026, 6, 15), date(2026, 7, 20)
WEEK = Window.ending(MONDAY - DAY, 7)
BARE = f"start_date = {START}\n"
SETTINGS = f"""{BARE}
taxonomy.team = []
rules = [{{ name = "all", set = {{ env = "prod", app = "web", team = "growth" }} }}]
[sources.focus]
path = "exports/*.csv"
"""
GROWTH = """
[[budgets]]
name = "the company"
monthly_usd = 20
[[budgets]]
name = "web"
match = { app = "web" }
monthly_usd = 10
[[alerts.routes]]
match = { team = "growth" }
slack_webhook_env = "WEB"
"""


def weekly(key, label="Last week"):
    layout = Layout("Weekly", (Item(label, "$5.00"),), (Part("Movers", (Item(label, "+$1.00", label),), 2),), "End")
    return Alert(key, key, layout.lines, "/", layout=layout)


def summaries(slack):
    return [each["text"] for each in slack.messages if each["text"].startswith("Weekly")]


def report_of(site):
    with site.project.reader() as reader:
        return summary.build(reader, site.project, summary.usual_days(site.project))


def rows_of(report):
    return {section.key: section.rows for section in report.sections}


@pytest.fixture
def slack(site):
    with slack_server() as server:
        site.configure(BARE).environ["SLACK_WEBHOOK_URL"] = server.webhook
        yield server


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """AWS went from $10 a day to $12 last week, whose last days are still arriving. Dead stopped on its Monday."""
    site = Site(tmp_path_factory.mktemp("weekly"), midnight(MONDAY) + timedelta(hours=1)).configure(SETTINGS + GROWTH)
    costs = {day: 12 if day in WEEK else 10 for day in Window(START, MONDAY)} | {WEEK.last: 3}
    site.write("exports/aws.csv", focus_csv(costs))
    site.write("exports/dead.csv", focus_csv(dict.fromkeys(Window(START, WEEK.start), 50), "Dead"))
    site.load()
    site.check()
    return site


@pytest.fixture
def monday(built, site, slack):
    shutil.copytree(built.folder, site.folder, dirs_exist_ok=True)
    site.now = built.now
    site.environ["WEB"] = slack.webhook
    return site


def send_due(site):
    return send(site, *filter(None, [due_summary(site.project)]))


def test_a_summary_is_a_message_of_its_own_with_outside_text_as_text(site, slack):
    with mail_server() as mail:
        site.configure(f'{BARE}[alerts]\npublic_url = "https://costs.example.com"\n{email(mail)}')
        assert send(site, weekly("a summary", NASTY), SPIKE, Alert("other", "Other")) == Sent(3)
    assert [each["text"] for each in slack.messages] == ["2 cost alerts: Other, and more", "a summary"]
    assert "<!channel>" not in json.dumps(slack.messages)
    assert "*Movers (1 of 3)*" in slack.messages[1]["blocks"][1]["text"]["text"]
    assert [each.get_content_type() for each in mail.messages] == ["text/plain", "multipart/alternative"]
    text, html = (part.get_content() for part in mail.messages[1].iter_parts())
    assert f"{NASTY}: $5.00" in text
    assert (html.count("&lt;!channel&gt;"), html.count("<!channel>")) == (3, 0)
    assert 'href="https://costs.example.com/"' in html


def test_each_incident_of_a_summary_links_to_its_page(site, slack):
    layout = Layout("Weekly", (), (Part("Open", (Item(NASTY, "+$1.00", page="/incidents/4ef08adb"),)),), "End")
    with mail_server() as mail:
        site.configure(f'{BARE}[alerts]\npublic_url = "https://costs.example.com"\n{email(mail)}')
        send(site, Alert("week", "week", layout.lines, "/", layout=layout))
    address = "https://costs.example.com/incidents/4ef08adb"
    text, html = (part.get_content() for part in mail.messages[0].iter_parts())
    assert slack.messages[0]["blocks"][1]["text"]["text"].endswith(f"*+$1.00* <{address}|Open>")
    assert f"+$1.00 {address}" in text
    assert f'href="{address}"' in html


def test_a_summary_is_retried_until_it_is_out_of_date(site, slack):
    def fails(*alerts):
        slack.replies = [(404, "no_service", {})]
        return send(site, *alerts).errors

    assert fails(weekly("first"))
    site.now += 2 * DAY
    assert fails(weekly("second"))
    assert (send(site), send(site)) == (Sent(1), Sent(0))
    site.now += DAY
    assert fails(weekly("third"))
    site.now += 8 * DAY
    assert send(site) == Sent(0)
    assert [each["text"] for each in slack.messages] == ["second"]


def test_a_project_with_no_data_gets_none(site, slack):
    assert due_summary(site.configure(SETTINGS).project) is None
    site.ingest()
    assert due_summary(site.project) is None


def test_a_day_that_is_no_weekday_is_refused(site):
    with pytest.raises(SettingsError, match=r"alerts\.summary\.day.*monday"):
        _ = site.configure(f'{BARE}[alerts.summary]\nday = "mon"').project


@pytest.mark.slow
def test_a_dead_source_and_unfinished_days_are_no_saving(built):
    report = report_of(built)
    rows, alert = rows_of(report), summary_alert(report)
    assert [(row["vendor"], row["change_share"]) for row in rows["movers"]] == [("aws", Decimal("0.2"))]
    assert rows["change"][0]["change_share"] == Decimal("0.2")
    assert alert.title == "Weekly summary, 13 Jul to 19 Jul: cost data is missing"
    assert alert.lines[0] == "Last week, incomplete: $75.00 (lacks data from dead; still arriving from aws)"
    assert "aws, dead are left out of both" in alert.lines[1]
    assert "- focus (dead), nothing after 12 Jul: late" in alert.lines


@pytest.mark.slow
def test_one_goes_each_week_though_every_source_has_died_and_none_is_made_up_for(monday, slack):
    for days in (0, 0, 6, 1, 1, 23):
        monday.now += days * DAY
        send_due(monday)
    weeks = ["13 Jul to 19 Jul", "20 Jul to 26 Jul", "10 Aug to 16 Aug"]
    assert summaries(slack) == [f"Weekly summary, {week}: cost data is missing" for week in weeks]
    assert "Last week, incomplete: *unknown*" in json.dumps(slack.messages[-1])


@pytest.mark.slow
def test_its_day_can_be_moved_without_a_second_in_one_week_and_it_can_be_switched_off(monday, slack):
    send_due(monday)
    monday.configure(f'{SETTINGS}[alerts.summary]\nday = "Friday"')
    for _ in range(11):
        monday.now += DAY
        send_due(monday)
    assert [text.split(":")[0][16:] for text in summaries(slack)] == ["13 Jul to 19 Jul", "24 Jul to 30 Jul"]
    monday.now += 7 * DAY
    assert due_summary(monday.project)
    assert due_summary(replace(monday.project, environ={})) is None
    assert due_summary(monday.configure(f"{SETTINGS}[alerts.summary]\nenabled = false").project) is None


@pytest.mark.slow
def test_billing_run_sends_it_once_and_a_team_gets_its_apps_budget_but_no_summary(monday, slack):
    with slack_server() as team:
        monday.environ["WEB"] = team.webhook
        for _ in range(2):
            assert OneShot(monday.project).run().send_failures == []
    assert len(summaries(slack)) == 1
    assert [each["text"] for each in team.messages] == ["web has passed its $10.00 budget for 2026-07"]


@pytest.mark.slow
def test_a_summary_that_cannot_be_made_is_told_of_and_holds_up_no_alert(monday, slack, monkeypatch):
    monkeypatch.setattr(summary, "build", lambda *given: 1 / 0)
    assert send_alerts.execute_in_process(resources={"billing": resource_for(lambda: monday.project)}).success
    [digest] = map(json.dumps, slack.messages)
    assert "weekly summary broke off" in digest
    assert "has passed its $10.00 budget" in digest


@pytest.mark.slow
def test_what_did_not_interrupt_is_listed_and_a_flood_still_fits(built, monkeypatch):
    def incident(title, last_day, **more):
        amounts = dict.fromkeys(("expected_usd", "actual_usd", "excess_usd", "monthly_impact_usd"), Decimal(5))
        days = {"first_day": last_day, "last_day": last_day, "closed_on": last_day + DAY}
        names = {"subject": title, "title": title, "service": title, "vendor": "aws", "env": "prod"}
        return Incident(detector="anomaly", kind="rise", **names | amounts | days | more)

    found = [
        incident("quiet", WEEK.start, mute_reason="backfill"),
        incident("judged after the last summary", WEEK.start - DAY),
        incident("old", START),
        incident("told and over", WEEK.start, notified_on=WEEK.start),
        *(incident("&" * 900, WEEK.last, notified_on=MONDAY, closed_on=None) for _ in range(200)),
    ]
    monkeypatch.setattr(summary, "read_incidents", lambda reader: found)
    report = report_of(built)
    assert [row["title"] for row in rows_of(report)["quiet_incidents"]] == ["quiet", "judged after the last summary"]
    lines = summary_alert(report).lines
    assert "Open incidents, excess so far (3 of 200)" in lines
    assert "- aws quiet in prod: +$5.00 (on 13 Jul; muted: backfill)" in lines
    assert len("".join(lines)) < 1200
    assert found[0].page in [item.page for part in summary_alert(report).layout.parts for item in part.items]


@pytest.mark.slow
def test_the_sample_companys_summary_agrees_with_the_other_reports(demo):
    report, project = report_of(demo), demo.project
    rows, week = rows_of(report), report.window
    with project.reader() as reader:
        [explained] = rows_of(explain.build(reader, project, week, Window.ending(week.start - DAY, 7)))["totals"]
        assert rows["forecast"] == rows_of(forecast.build(reader, project, project.history))["total"]
        grants = credits.build(reader, project, project.history).sections[0].rows
    assert rows["credits"] == [row for row in grants if row["status"] == "active"] != []
    assert all(rows["change"][0][key] == explained[key] for key in ("before_usd", "after_usd", "basis"))
    days = f"usage_date between '{week.start}' and '{week.last}'"
    total = demo.total("billing_marts.daily_cost_by_vendor", days, "underlying_cost_usd")
    last_week, _, month, *rest = summary_alert(report).lines
    assert dollars(total) in last_week
    assert "is estimated" in last_week
    assert "if open incidents go on" in month
    assert {"Top movers", "Credits left", "Savings to be had, a month"} <= {line.partition(" (")[0] for line in rest}


def test_a_change_on_little_of_the_week_before_is_not_the_subject(built):
    alert = summary_alert(report := report_of(built))
    assert "rests on only $50.00 of $420.00" in "\n".join(alert.lines)
    rows_of(report)["week"][0]["status"] = "unfinished"
    assert summary_alert(report).title.endswith(" so far")


def test_a_sheet_s_overdue_bill_is_not_called_an_outage(built):
    [source] = rows_of(report := report_of(built))["sources"]
    source["status"] = "overdue"
    assert "- focus (dead): a bill is overdue" in summary_alert(report).lines


@pytest.mark.slow
def test_a_summary_waits_for_a_build_that_its_reader_would_see_half_done(monday, monkeypatch):
    afterwards, building, take_lock = due_summary(monday.project), [*WEEK], Project.warehouse

    def once_the_build_has_ended(project, **options):
        building.clear()
        return take_lock(project, **options)

    monkeypatch.setattr(PublishedReader, "sees_untested_rows", True)  # as on BigQuery
    monkeypatch.setattr(Marks, "untested_days", lambda *_: building)
    monkeypatch.setattr(Project, "warehouse", once_the_build_has_ended)
    assert due_summary(monday.project) == afterwards


@pytest.mark.slow
@pytest.mark.parametrize("is_monthly", [True, False])
def test_a_week_has_a_cost_after_credits_only_if_they_are_booked_by_the_day(site, is_monthly):
    site.now, days = midnight(MONDAY), Window(START, MONDAY)
    given = {date(2026, 7, 1): -19 * 4} if is_monthly else dict.fromkeys(days, -4)
    credit_rows = focus_csv(given).replace(",Usage,", ",Credit,").partition("\n")[2]
    site.configure(SETTINGS).write("exports/aws.csv", focus_csv(dict.fromkeys(days, 10)) + credit_rows)
    site.load()
    july = [WEEK, Window.ending(date(2026, 7, 5), 7)]
    with site.project.reader() as reader:
        lines = [summary_alert(summary.build(reader, site.project, week)).lines[0] for week in july]
    assert [("$70.00" in line, "after credits" in line) for line in lines] == [(True, not is_monthly)] * 2


@pytest.mark.slow
def test_a_held_delivery_is_called_held_wherever_its_days_show_and_its_remedy_is_given_once(site):
    site.now, days = midnight(MONDAY), Window(date(2026, 7, 1), MONDAY)
    rows = [focus_csv(dict.fromkeys(days, 10), resource=name).partition("\n") for name in "abcd"]
    site.configure(f"{SETTINGS}since = {days.start}")
    for name, count in (("first", 4), ("second", 3), ("third", 2)):
        site.now += timedelta(hours=1)
        site.write(f"exports/{name}.csv", rows[0][0] + "\n" + "".join(each[2] for each in rows[:count]))
        site.ingest()
    site.build()
    report = report_of(site)
    assert "- focus (aws): a delivery is held (see billing report freshness)" in summary_alert(report).lines
    assert any(note.startswith("Incomplete: a delivery of focus is held, so 2026-07-13") for note in report.notes)
    assert not any("has no data" in note for note in report.notes)
    [source] = rows_of(report)["sources"]
    assert (source["error"].count("accept ="), "one of 2 held" in source["error"]) == (1, True)
