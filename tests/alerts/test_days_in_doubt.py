"""Days that go missing or become unfinished again correct nothing, so they change no incident."""

from datetime import UTC, date, datetime, timedelta

import pytest

from billing_assets.alerts.incidents.record import read_incidents, record_incidents
from billing_assets.analysis.anomalies.doubt import left_standing
from billing_assets.analysis.anomalies.wording import DETECTOR, episode_incident
from billing_assets.core.days import Window
from tests.analysis.days import day, episodes, series
from tests.samples import focus_csv

USUAL = [10] * 21
RISE, SPIKE, DROP = [*USUAL, 100, 100], [*USUAL, 100, 10, 10], [*USUAL, 0, 0]


def incidents(values, unfinished=0):
    return [episode_incident(series(values, unfinished), each) for each in episodes(values, unfinished)]


@pytest.mark.parametrize(
    ("before", "after", "unfinished", "stands"),
    [
        pytest.param(RISE, RISE, 23, True, id="no whole day for a baseline"),
        pytest.param(RISE, [None] * 21 + [100, 100], 0, True, id="the baseline's days are missing"),
        pytest.param(RISE, [*USUAL, None, None], 0, True, id="its own days are missing"),
        pytest.param(DROP, DROP, 2, True, id="a drop's days are unfinished"),
        pytest.param(SPIKE, SPIKE, 2, True, id="the recovery is unfinished"),
        pytest.param(RISE, RISE, 2, False, id="it still shows"),
        pytest.param(RISE, [10] * 23, 2, False, id="it is corrected away"),
        pytest.param(RISE, [100] * 23, 0, False, id="its baseline is corrected"),
        pytest.param(SPIKE, [*USUAL, 100, 100, 100], 2, False, id="its recovery is corrected away"),
    ],
)
def test_an_incident_stands_only_where_unknown_days_are_what_would_change_it(before, after, unfinished, stands):
    [recorded] = incidents(before)
    standing = left_standing([recorded], incidents(after, unfinished), [series(after, unfinished)])
    assert [old for old, _ in standing] == [recorded] * stands


def test_a_month_that_is_delivered_again_without_a_manifest_withdraws_and_reopens_nothing(site):
    days = Window.inclusive(date(2026, 7, 1), date(2026, 7, 27))
    site.configure(
        f"start_date = {days.start}\n[sources.focus]\npath = 'exports'\n"
        "[[rules]]\nname = 'all'\nset = { env = 'prod', app = 'web' }"
    )

    def deliver(usual):
        costs = {each: usual * (10 if each.day in (21, 25, 26, 27) else 1) for each in days}
        site.write("exports/BILLING_PERIOD=2026-07/part.csv", focus_csv(costs))

    def run():
        site.now += timedelta(hours=2)
        assert site.run() == {}
        told = [each["alert_key"] for each in site.alerts() if each["alert_key"].startswith("anomaly")]
        flagged = site.query("select usage_date, incident_id from ops.cost_anomalies order by all")
        return told, flagged, site.query("select incident_id, status from ops.incidents order by first_day")

    site.now = datetime(2026, 7, 28, 12, tzinfo=UTC)
    deliver(10)
    site.ingest()
    told, _, recorded = before = run()
    assert (len(told), [each["status"] for each in recorded]) == (2, ["closed", "open"])
    deliver(9)
    assert run() == before
    assert not site.rows("billing_marts.daily_source_status", "status", "status = 'final'")


def test_an_incident_that_is_back_after_its_withdrawal_is_announced_again(site):
    with site.configure(f"start_date = {day(0)}").project.warehouse() as warehouse:
        for hour, values in enumerate([RISE, [10] * 23, RISE, RISE, [10] * 23, RISE]):
            now = datetime(2026, 5, 27, hour, tzinfo=UTC)
            stored = read_incidents(warehouse)
            record_incidents(warehouse, stored, incidents(values), detector=DETECTOR, since=day(0), now=now)
    assert [each["title"].split()[0] for each in site.alerts()] == ["aws", "Withdrawn:", "aws", "Withdrawn:", "aws"]
