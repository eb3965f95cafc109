"""Cost that is split by events has no app once they stop. That is never an app's saving, and no total's gap."""

import csv
from dataclasses import replace
from datetime import date

import pytest

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.close.tie_out import tie_out
from billing_assets.analysis.completeness.days import SourceDay, total_status, with_events
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.core.days import Window
from billing_assets.reports import explain, forecast, incident, monthly, overview, rules_diff, slices, top_drivers
from billing_assets.reports.export.save import save_export
from tests.analysis.attribution.scenario import june
from tests.mcp_server.clients import in_process
from tests.reports import stopped_events
from tests.web.serving import serving

pytestmark = pytest.mark.slow

JUNE, JULY = (Window.month_of(date(2026, month, 1)) for month in (6, 7))
NOTE = (
    "Incomplete: events are missing for 2026-07-21 to 2026-07-31, so cost that is split by them is in no app's total."
)


@pytest.fixture(scope="module")
def stopped(shared_site):
    return stopped_events.shared(shared_site)


@pytest.fixture
def ask(stopped):
    project = stopped.project
    with project.reader() as reader:
        yield lambda question, *arguments, window=JULY: question(reader, project, window, *arguments)


def statuses(report, key):
    return {row["status"] for row in report.rows[key]}


def test_an_app_is_compared_only_on_the_days_that_have_events(ask):
    report = ask(explain.build, JUNE, {"app": "web"})
    [whole], [left_out] = report.rows["whole"], report.rows["left_out"]
    assert (whole["status"], whole["days_compared"], whole["like_change_usd"]) == ("incomplete", 20, 8 * 60)
    assert (left_out["source"], left_out["reason"]) == ("focus (aws)", "missing events")
    assert NOTE in report.notes
    assert "missing" in {step["kind"] for step in report.rows["steps"]}


def test_an_apps_budget_expects_its_part_of_the_days_that_lack_events(ask):
    budgets = ask(forecast.build, window=Window(JULY.end, date(2026, 8, 6))).rows["budgets"]
    found = {row["budget"]: (round(row["forecast_usd"]), row["status"]) for row in budgets}
    assert found == {"web": (31 * 235, "forecast_over"), "all": (31 * 673, "ok")}


def test_a_month_that_lacks_events_is_not_frozen_by_app(stopped):
    project = stopped.project
    with project.reader() as reader:
        problems = [tie_out(reader, project, month, ("env", "app"), []).problems for month in ("2026-06", "2026-07")]
    assert problems == [(), (NOTE,)]


def test_the_company_is_compared_on_every_day_and_no_app_seems_to_fall(ask):
    report = ask(explain.build, JUNE)
    assert (statuses(report, "whole"), report.rows["left_out"]) == ({"complete"}, [])
    changes = {(row["service"], row["app"]): row["change_usd"] for row in report.rows["drivers"]}
    assert (changes["Database", None], changes["Storage", "api"]) == (100, 200)
    assert min(changes.values()) > 0 and not report.rows["new_and_vanished"]


def test_a_charge_without_an_app_is_explained_in_words_that_hold_for_a_quiet_day_too(ask):
    assert any(note.startswith("Some days have no events to split") for note in ask(explain.build, JUNE).notes)


def test_only_answers_by_app_for_vendors_that_the_rule_can_touch_are_incomplete(ask):
    report = ask(slices.build, ["vendor", "app"])
    found = {(row["vendor"], row["status"]) for row in report.rows["costs"]}
    assert found == {("aws", "incomplete"), ("oci", "complete")}
    assert statuses(report, "total") == {"complete"} and NOTE in report.notes
    assert statuses(ask(slices.build, [], {"app": "web"}), "total") == {"incomplete"}
    assert statuses(ask(slices.build, [], {"app": "web"}, window=JUNE), "total") == {"complete"}
    by_env = ask(slices.build, ["env"])
    assert statuses(by_env, "costs") == {"complete"} and NOTE not in by_env.notes


@pytest.mark.parametrize(
    ("question", "by_app", "total"), [(overview, "apps", "total"), (monthly, "by_app", "by_month")]
)
def test_a_report_of_both_marks_its_apps_and_not_its_total(ask, question, by_app, total):
    report = ask(question.build)
    assert (statuses(report, by_app), statuses(report, total)) == ({"incomplete"}, {"complete"})
    assert NOTE in report.notes


def test_top_drivers_show_no_fall(ask):
    rows = [row for row in ask(top_drivers.build).rows["drivers"] if row["service"] == "Database"]
    assert {(row["change_usd"], row["status"]) for row in rows} == {(0, "incomplete")}


def test_the_marts_by_app_show_no_fall_and_are_not_complete(stopped):
    def rows(mart, columns, day, where="true"):
        found = stopped.rows(f"billing_marts.{mart}", columns, f"as_of_date = '{day}' and {where}", day="as_of_date")
        return {tuple(row.values()) for row in found}

    drivers = "top_cost_drivers_30d", "change_usd, is_complete", JULY.last
    assert rows(*drivers, "service = 'Database'") == {(0, False)}
    assert rows(*drivers, "vendor = 'oci'") == {(0, True)}
    assert [rows("monthly_cost_by_app", "is_complete", month.last) for month in (JUNE, JULY)] == [{(True,)}, {(False,)}]


def test_the_page_of_an_app_has_a_banner(stopped):
    with serving(stopped) as client:
        page = client.get("/history?app=web&from=2026-07-01&to=2026-07-31").text
        chart = client.get("/history?group_by=app&from=2026-07-01&to=2026-07-31").text
    assert "events are missing" in page.partition('class="gaps"')[2].partition("</div>")[0]
    assert '"x": ["2026-07-21", ' in chart.partition("triangle-up")[2]


def test_an_assistant_is_told_which_answers_are_incomplete(stopped):
    questions = [("explain", {"where": {"app": "web"}}), ("costs", {"by": ["app"]}), ("costs", {"by": ["env"]})]
    with in_process(stopped) as assistant:
        found = [assistant.ask(tool, {"from": "2026-07-01", "to": "2026-07-31", **more}) for tool, more in questions]
    assert [each["status"] for each in found] == ["incomplete", "incomplete", "complete"]


def test_the_export_marks_the_days_on_which_its_apps_are_wrong(stopped, tmp_path):
    assert NOTE in save_export(stopped.project, JULY, tmp_path / "out.csv", as_csv=True)
    with (tmp_path / "out.csv").open() as file:
        marked = {row["ChargePeriodStart"][:10] for row in csv.DictReader(file) if row["x_DayStatus"] != "complete"}
    assert marked == {f"2026-07-{day}" for day in range(21, 32)}


def test_a_proposed_split_is_said_to_lack_events(stopped):
    project = stopped.project
    unsplit = replace(project, settings=project.settings.model_copy(update={"rules": project.settings.rules[:-1]}))
    assert NOTE in rules_diff.build(unsplit, project.settings, JULY).notes


def test_the_incident_of_an_app_stays_open_and_is_not_reported_again(stopped):
    project = stopped.project
    with project.reader() as reader:
        [found] = read_incidents(reader)
        days = {row["usage_date"]: row["status"] for row in incident.build(reader, project, found).rows["days"]}
    assert (found.app, found.status, found.first_day) == ("web", "open", june(43))
    assert (days[june(50)], days[june(51)]) == ("complete", "incomplete")


def judged(events, cost="final", split="no_events", today=JULY.start):
    days = [SourceDay(june(9), "aws", "aws", "cost", cost, split=split)]
    days += [SourceDay(june(9), "events", "events", "events", events)] if events else []
    [day] = with_events(days, today)
    return total_status([day]), [note.partition(" for ")[0] for note in describe_gaps([day])], day.is_unsplit


def test_events_that_are_only_late_leave_a_day_unfinished_and_are_named_if_nothing_else_is_late():
    late = ("unfinished", ["Unfinished: events are still arriving"], False)
    assert judged("pending") == judged("unfinished") == judged("missing", today=june(10)) == late
    assert judged("pending", cost="unfinished") == ("unfinished", [], False)


def test_events_are_needed_only_where_cost_is_split_by_them():
    missing = ("incomplete", ["Incomplete: events are missing"], True)
    assert judged("missing") == judged("missing", split="event_split") == missing
    assert judged("missing", split=None) == judged("final", split="event_split") == ("complete", [], False)


def test_a_day_that_will_have_no_events_is_complete_and_does_not_compare():
    assert judged("final") == judged(None) == ("complete", [], True)
