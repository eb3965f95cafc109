"""What readers are told after a source has stopped, the settings have changed, or a build has failed."""

import json
from datetime import UTC, date, datetime
from unittest import mock

import pytest
from typer.testing import CliRunner

from billing_assets.analysis.completeness.days import source_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.cli.commands.report import Name
from billing_assets.cli.main import app
from billing_assets.core.days import Window
from billing_assets.core.notes import Incomplete
from billing_assets.core.tracks import Track
from billing_assets.reports import forecast, margin, overview, rules_diff, slices, summary, unit_costs
from billing_assets.warehouse.duckdb.published import PublishedReader
from billing_assets.warehouse.marks import mark, read_marks
from tests.samples import copy_of

pytestmark = pytest.mark.slow

NEW_YEAR = datetime(2027, 1, 1, 14, tzinfo=UTC)
FAILED = Window.inclusive(date(2026, 11, 29), date(2026, 12, 17))
WEEK = Window.inclusive(date(2026, 12, 1), date(2026, 12, 7))


def ask(project, build, window, *arguments):
    with project.reader() as reader:
        return build(reader, project, window, *arguments)


def statuses(report, table, key):
    return {row[key]: row["status"] for row in report.rows[table]}


def warnings(report):
    return [note for note in report.notes if isinstance(note, Incomplete)]


@pytest.fixture
def gcp_stopped(sample, monkeypatch):
    """The sample on 1 January, as if Google's export had stopped after 26 December."""
    table, lost = PublishedReader.table, "source = 'gcp' and usage_date > date '2026-12-26'"

    def without_the_days(self, name, *periods, **options):
        rows = table(self, name, *periods, **options)
        return f"(from {rows} where not ({lost}))" if name == "billing_marts.daily_source_status" else rows

    monkeypatch.setattr(PublishedReader, "table", without_the_days)
    return sample("first").project


def test_a_source_that_stopped_last_month_is_named_before_any_day_of_this_one_is_due(gcp_stopped):
    month = Window.ending(NEW_YEAR.date(), 1)
    note = "Incomplete: gcp has no data for 2026-12-27 to 2026-12-30, or since."
    ahead = ask(gcp_stopped, forecast.build, month)
    assert warnings(ahead) == [note]
    assert [name for name, status in statuses(ahead, "forecast", "vendor").items() if status == "incomplete"] == ["gcp"]
    for report in (ahead, ask(gcp_stopped, overview.build, month), ask(gcp_stopped, slices.build, month, ["vendor"])):
        assert (report.rows["total"][0]["status"], note in report.notes) == ("incomplete", True)
    weekly = ask(gcp_stopped, summary.build, Window.ending(date(2026, 12, 26), 7))
    assert (weekly.rows["forecast"][0]["status"], note in weekly.notes) == ("incomplete", True)


def test_its_missing_days_are_named_once_where_they_are_in_view(gcp_stopped):
    days = ask(gcp_stopped, source_days, gcp_stopped.history)
    assert describe_gaps(days) == ["Incomplete: gcp has no data for 2026-12-27 to 2026-12-30."]


@pytest.mark.parametrize(("day", "status"), [(18, "unfinished"), (19, "incomplete")])
def test_a_fixed_fee_is_not_missing_between_midnight_and_the_day_s_first_run(demo, day, status):
    project = demo.project
    project.clock = lambda: datetime(2026, 12, day, 0, 5, tzinfo=UTC)
    report = ask(project, slices.build, Window.ending(project.today, 1), [], {"source": "fixed_fees"})
    assert report.rows["total"][0]["status"] == status


def without_gcp(project):
    project.sources = [source for source in project.sources if source.name != "gcp"]
    return project


def test_a_removed_source_is_incomplete_until_a_run_takes_its_cost_out(demo):
    before = ask(demo.project, slices.build, WEEK, ["source"])
    after = ask(without_gcp(demo.project), slices.build, WEEK, ["source"])
    assert statuses(after, "costs", "source") == statuses(before, "costs", "source") | {"gcp": "incomplete"}
    assert after.rows["total"] == [before.rows["total"][0] | {"status": "incomplete"}]
    assert warnings(after) == [
        f"Incomplete: the tables count gcp for {WEEK}, but the settings do not. "
        "Run `billing run`. If you have just added it, restart `billing serve`."
    ]


def test_so_are_the_days_that_a_source_has_lost_to_its_last_day(demo):
    project = demo.project
    project.sources = [s.model_copy(update={"until": WEEK.start}) if s.name == "gcp" else s for s in project.sources]
    report = ask(project, slices.build, WEEK, [], {"source": "gcp"}, "day")
    assert [row["status"] for row in report.rows["costs"]] == ["complete", *["incomplete"] * 6]


def notes_of(project, *command):
    with mock.patch("billing_assets.project.load_project", lambda given: project):
        result = CliRunner().invoke(app, [*command, "--format", "json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(json.loads(result.stdout)["notes"])


def test_every_report_of_the_bill_says_that_a_removed_source_still_counts(demo):
    project = without_gcp(demo.project)
    silent = {name for name in Name if "the tables count gcp" not in notes_of(project, "report", name)}
    assert silent == {"freshness", "queries", "close", "llm"}  # None of them shows Google's bill as it is now.


@pytest.fixture(scope="module")
def failed(demo, tmp_path_factory):
    """The marks of a build that did not end."""
    site = copy_of(demo, tmp_path_factory.mktemp("failed"))
    with site.project.warehouse() as warehouse:
        read_marks(warehouse).record(warehouse, [mark(track, day) for track in Track for day in FAILED], site.now)
    return site


@pytest.fixture
def as_on_bigquery(monkeypatch):
    monkeypatch.setattr(PublishedReader, "sees_untested_rows", True)


def test_the_published_copy_keeps_its_good_days_through_a_failed_build(failed):
    assert ask(failed.project, slices.build, WEEK, []).rows["total"][0]["status"] == "complete"


def test_every_report_of_the_marts_says_which_days_are_untested(failed, as_on_bigquery):
    silent = {name for name in Name if "has not finished" not in notes_of(failed.project, "report", name)}
    assert silent == {"freshness"}


@pytest.mark.parametrize("sees_untested_rows", [False, True])
def test_a_diff_of_rules_names_them_once(failed, monkeypatch, sees_untested_rows):
    monkeypatch.setattr(PublishedReader, "sees_untested_rows", sees_untested_rows)
    project = failed.project
    notes = rules_diff.build(project, project.settings, WEEK).notes
    assert sum("has not finished" in note for note in notes) == 1


def test_no_figure_of_an_untested_day_passes_for_good(failed, as_on_bigquery):
    project = failed.project
    by_day = ask(project, slices.build, project.history, [], {}, "day").rows["costs"]
    assert [row["usage_date"] for row in by_day if row["status"] != "complete"] == list(FAILED)
    assert {row["status"] for row in by_day if row["usage_date"] in FAILED} == {"incomplete"}
    ahead = ask(project, forecast.build, project.history)
    assert {row["status"] for row in ahead.rows["forecast"]} == {"incomplete"}
    assert "ok" not in {row["status"] for row in ahead.rows["budgets"]}
    units = ask(project, unit_costs.build, WEEK).rows
    assert {row["is_complete"] for table in ("daily", "monthly", "merchants") for row in units[table]} == {False}
    assert {row["status"] for row in ask(project, margin.build, WEEK).rows["months"]} == {"incomplete"}
