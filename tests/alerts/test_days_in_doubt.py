"""Days that go missing or become unfinished again correct nothing, so they change no incident."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from billing_assets.alerts.incidents.record import read_incidents, record_incidents
from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.doubt import left_standing
from billing_assets.analysis.anomalies.reading import awaited_series
from billing_assets.analysis.anomalies.series import Floor
from billing_assets.analysis.anomalies.wording import DETECTOR, episode_incident
from billing_assets.analysis.query_costs.loaded_days import partial_days
from billing_assets.core.days import Window
from tests.analysis.days import amounts, day, episodes, outline, series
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
        pytest.param(RISE, [None] * 18 + [10] * 5, 0, False, id="it is corrected away, with too few days before it"),
        pytest.param(RISE, [None] * 18 + [100] * 5, 0, False, id="the few days before it are corrected"),
        pytest.param(SPIKE, [*USUAL, 100, 100, 100], 2, False, id="its recovery is corrected away"),
    ],
)
def test_an_incident_stands_only_where_unknown_days_are_what_would_change_it(before, after, unfinished, stands):
    [recorded] = incidents(before)
    standing = left_standing([recorded], incidents(after, unfinished), [series(after, unfinished)])
    assert [old for old, _ in standing] == [recorded] * stands


def test_an_incident_stands_when_a_renamed_source_begins_too_late_for_its_baseline():
    [recorded] = incidents(RISE)
    renamed = series([None] * 18 + RISE[18:], restarts={day(18)})
    assert left_standing([recorded], [], [renamed]) == [(recorded, None)]


@pytest.mark.parametrize("after", [[None] * 18 + RISE[18:], [*USUAL, None, None]])
def test_an_incident_does_not_stand_under_a_name_that_new_rules_may_have_emptied(after):
    recorded = replace(incidents(RISE)[0], app="old")
    renamed = series(after, apps={"new": amounts(after)})
    assert left_standing([recorded], [], [renamed], new_rules=True) == []


@pytest.mark.parametrize(
    ("sources", "is_awaited"),
    [("", False), ("[sources.cloud]\ntype = 'aws'\npath = 'x'", True), ("[sources.gcp]\npath = 'x'", False)],
)
def test_a_vendor_s_days_are_unknown_only_while_a_source_may_yet_deliver_them(site, sources, is_awaited):
    [recorded], project = incidents(RISE), site.configure(f"start_date = {day(0)}\n{sources}").project
    with project.warehouse() as warehouse:
        awaited = awaited_series(warehouse, project, [("aws", "prod")])
    assert bool(left_standing([recorded], [], awaited)) == is_awaited


@pytest.mark.parametrize(
    ("later", "outcome"), [([100, 100], ("rise", 21, 25, True)), ([100, 10], ("rise", 21, 24, False))]
)
def test_the_days_after_a_gap_go_on_from_the_incident_that_it_hides(later, outcome):
    after = series([*USUAL, None, None, None, *later])
    assert outline(detect(after, Window(day(0), day(26)), Floor(), held=episodes(RISE))) == [outcome]


def test_a_month_that_is_delivered_again_without_a_manifest_withdraws_and_reopens_nothing(site):
    days = Window.inclusive(date(2026, 7, 1), date(2026, 7, 27))
    site.configure(
        f"start_date = {days.start}\n[sources.focus]\npath = 'exports'\n"
        "[[rules]]\nname = 'all'\nset = { env = 'prod', app = 'web' }"
    )

    def deliver(usual, also=()):
        costs = {each: usual * (10 if each.day == 21 or each.day >= 25 else 1) for each in (*days, *also)}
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

    # Nor does losing its usual days make its resources new.
    assert "usually $10.00" in site.query("select body from ops.incidents where status = 'open'")[0]["body"]
    site.configure(site.file.read_text().replace(str(days.start), "2026-07-26"))
    site.now += timedelta(days=1)
    deliver(10, also=[days.end])
    run()
    [body] = [each["body"] for each in site.query("select body from ops.incidents where status = 'open'")]
    assert ", new" not in body


def test_an_incident_that_is_back_after_its_withdrawal_is_announced_again(site):
    with site.configure(f"start_date = {day(0)}").project.warehouse() as warehouse:
        for hour, values in enumerate([RISE, [10] * 23, RISE, RISE, [10] * 23, RISE]):
            now = datetime(2026, 5, 27, hour, tzinfo=UTC)
            stored = read_incidents(warehouse)
            record_incidents(warehouse, stored, incidents(values), detector=DETECTOR, since=day(0), now=now)
    assert [each["title"].split()[0] for each in site.alerts()] == ["aws", "Withdrawn:", "aws", "Withdrawn:", "aws"]


def test_a_day_is_partial_while_one_of_several_sources_of_jobs_owes_it(site):
    jobs = "[sources.{}]\ntype = 'bigquery_jobs'\npath = 'jobs'\nuntil = {}\n"
    settings = f"start_date = {day(0)}\n{jobs.format('us', day(0))}{jobs.format('eu', day(1))}"
    project = site.configure(settings).project
    with project.warehouse() as warehouse:
        assert partial_days(warehouse, project, Window(day(0), day(5))) == {day(0), day(1)}
