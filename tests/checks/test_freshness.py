from datetime import UTC, date, datetime

import pytest

from billing_assets.analysis.completeness.days import Feed
from billing_assets.checks.freshness import _alerts, judge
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


def keys_of(site, *states, raised=()):
    """The alerts raised as July goes by. A state is the day of the check, and the days delivered by then."""
    [source] = site.configure(SETTINGS).project.sources
    feed, keys = Feed(source, "aws", Window.month_of(JULY.start)), set(raised)
    for today, days in states:
        found = judge(feed, {date(2026, 7, day) for day in days}, datetime(2026, 7, today, tzinfo=UTC), ())
        keys |= {alert.key for alert in _alerts([found] if found.missing else [], keys)}
    return keys - set(raised)


def test_a_gap_is_one_alert_while_its_days_fall_due_one_by_one(site):
    assert len(keys_of(site, *((today, [1, 2, 3, *range(12, 31)]) for today in range(5, 20)))) == 1


def test_a_source_that_comes_back_without_the_days_that_it_lost_does_not_alert_again(site):
    assert len(keys_of(site, (12, [1, 2, 3]), (16, [1, 2, 3, *range(12, 16)]))) == 1


def test_a_source_that_stops_a_day_after_a_gap_alerts_again(site):
    assert len(keys_of(site, (9, [1, 2, 3, 6]), (16, [1, 2, 3, 6]))) == 2


@pytest.mark.parametrize("day", ["03", "07", "12"])
def test_a_gap_that_an_earlier_release_told_of_is_not_told_again(site, day):
    assert not keys_of(site, (20, [1, 2, 3, *range(12, 20)]), raised=[f"freshness:focus:aws:2026-07-{day}"])


def test_a_gap_in_revenue_is_said_to_affect_only_the_margin(site):
    [source] = site.configure("start_date = 2026-01-01\n[revenue]\npath = 'revenue'").project.sources
    [alert] = _alerts([judge(Feed(source, "revenue", site.project.history), (), site.now, ())], ())
    assert alert.lines[1].startswith("Cost is not affected. The margin")
