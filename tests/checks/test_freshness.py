from datetime import UTC, date, datetime

import pytest

from billing_assets.checks.runner import all_checks, run_checks
from billing_assets.core.days import DAY, Window
from billing_assets.reports import freshness
from tests.samples import focus_csv

pytestmark = pytest.mark.usefixtures("unpublished")

SETTINGS = "start_date = 2026-06-01\n[sources.focus]\npath = 'exports/*.csv'\n"
JULY = Window.inclusive(date(2026, 7, 1), date(2026, 7, 19))


def check(site):
    project = site.project
    [(_, result)] = run_checks(project, [c for c in all_checks(project) if c.name == "freshness"], JULY)
    return result


@pytest.fixture
def loaded(site):
    site.configure(SETTINGS).write("exports/a.csv", focus_csv(dict.fromkeys(JULY, 1)))
    assert site.ingest() == {}
    return site


def test_a_source_within_its_normal_lag_is_fresh(loaded):
    loaded.now += DAY
    assert check(loaded).passed
    assert loaded.query("select source, latest_usage_date, status from ops.data_freshness") == [
        {"source": "focus", "latest_usage_date": JULY.last, "status": "fresh"}
    ]


def test_a_source_that_goes_quiet_raises_one_alert_however_long_it_lasts(loaded):
    for day in (26, 27, 30):
        loaded.now = datetime(2026, 7, day, tzinfo=UTC)
        result = check(loaded)
        assert not result.passed
        assert result.failing_days[0] == date(2026, 7, 20)
    [alert] = loaded.alerts()
    assert "unknown, not free" in alert["body"]


def test_a_source_that_was_never_loaded_is_a_finding(site):
    assert not check(site.configure(SETTINGS)).passed
    assert site.query("select status from ops.data_freshness") == [{"status": "never_loaded"}]


def test_a_retired_source_is_not_expected_after_its_last_day(loaded):
    loaded.configure(SETTINGS + "until = 2026-07-19").now += 30 * DAY
    assert check(loaded).passed


def test_a_failing_source_gives_one_alert_and_the_report_shows_its_error(loaded):
    loaded.write("exports/a.csv", "not,billing\n1,2\n")
    for _ in range(2):
        loaded.now += 5 * DAY
        assert "focus" in loaded.ingest()
        assert not check(loaded).passed
    assert [alert["title"] for alert in loaded.alerts()] == ["Loading focus failed"]
    with loaded.project.reader() as reader:
        [row] = freshness.build(reader, loaded.project, JULY).sections[0].rows
    assert row["status"] == "failing"
    assert "a.csv" in row["error"]
