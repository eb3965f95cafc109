"""Days that go missing or become unfinished again correct nothing, so they change no incident."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from billing_assets.alerts.incidents.announcing import announce
from billing_assets.alerts.incidents.causes import taken_apart
from billing_assets.alerts.incidents.record import read_incidents, record_incidents
from billing_assets.analysis.anomalies.drivers import Drivers
from billing_assets.analysis.anomalies.findings import Replay, explained
from billing_assets.analysis.anomalies.renamed import Owed, owed_days
from billing_assets.analysis.anomalies.series import Floor, Part
from billing_assets.analysis.anomalies.wording import DETECTOR, episode_incident
from billing_assets.analysis.query_costs import loaded_days
from billing_assets.config.mutes import Mute
from billing_assets.config.settings import Settings
from billing_assets.core.days import Window, midnight
from billing_assets.project import Project
from tests.alerts.test_identity import query
from tests.analysis.days import acceptance, amounts, day, episodes, outline, series
from tests.samples import focus_csv

USUAL = [10] * 21
RISE, SPIKE, DROP = [*USUAL, 100, 100], [*USUAL, 100, 10, 10], [*USUAL, 0, 0]


def incidents(values, unfinished=0):
    return [episode_incident(series(values, unfinished), each) for each in episodes(values, unfinished)]


def replayed(recorded, after, accepted=(), *, new_rules=False):
    replay = Replay([after], Window.inclusive(day(0), day(26)), Floor(), {("aws", "prod"): recorded}, new_rules)
    return [found for _, found in replay.judge(accepted)]


def without_a_source(values, first):
    """From that day on."""
    return series(values, len(values) - first, partial={*Window(day(first), day(len(values)))})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(RISE, series(RISE, 23), id="no whole day for a baseline"),
        pytest.param(RISE, series([None] * 21 + [100, 100]), id="the baseline's days are missing"),
        pytest.param(RISE, series([None] * 18 + RISE[18:], restarts={day(18)}), id="a renamed source begins late"),
        pytest.param(RISE, series([*USUAL, None, None]), id="its own days are missing"),
        pytest.param(RISE, series([*USUAL, None, 100]), id="its first day is missing"),
        pytest.param(RISE, series([]), id="every day is missing"),
        pytest.param(RISE, without_a_source([*USUAL, 4, 4], 21), id="its days lack one of two sources"),
        pytest.param(RISE, without_a_source([4] * 21 + [30, 4], 0), id="the other source shows a part of it"),
        pytest.param(DROP, series(DROP, 2), id="a drop's days are unfinished"),
        pytest.param(SPIKE, series(SPIKE, 2), id="the recovery is unfinished"),
    ],
)
def test_unknown_days_leave_an_incident_as_it_was(before, after):
    [recorded] = episodes(before)
    [found] = replayed([recorded], after)
    assert (found.days, found.closed_on, found.excess) == (recorded.days, recorded.closed_on, recorded.excess)


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        pytest.param(RISE, series([10] * 23, 2), [], id="it is corrected away"),
        pytest.param(RISE, series([100] * 23), [], id="its baseline is corrected"),
        pytest.param(RISE, series([None] * 18 + [10] * 5), [], id="it is corrected away, with too few days before it"),
        pytest.param(RISE, series([None] * 18 + [100] * 5), [], id="the few days before it are corrected"),
        pytest.param(SPIKE, series([*USUAL, 100, 100, 100], 2), [(21, 23, True)], id="its recovery is corrected away"),
        pytest.param(RISE, series([*USUAL, 10, None]), [(22, 22, True)], id="its known day is corrected"),
        pytest.param(RISE, series([*USUAL, None, None, None, 100, 100]), [(21, 25, True)], id="it goes on after a gap"),
        pytest.param(RISE, series([*USUAL, None, None, None, 100, 10]), [(21, 24, False)], id="it ends after a gap"),
    ],
)
def test_known_days_still_correct_and_continue_it(before, after, outcome):
    assert outline(replayed(episodes(before), after)) == [("rise", *each) for each in outcome]


@pytest.mark.parametrize("after", [[None] * 18 + RISE[18:], [*USUAL, None, None]])
def test_an_incident_does_not_stand_under_a_name_that_new_rules_may_have_emptied(after):
    recorded = replace(episodes(RISE)[0], app="old")
    assert replayed([recorded], series(after, apps={"new": amounts(after)}), new_rules=True) == []


def test_a_dead_source_does_not_hold_an_incident_in_a_place_that_its_cost_had_not_reached():
    recorded, moved = replace(episodes(RISE)[0], app="new"), {day(22): {Part(app="new")}}
    after = replace(without_a_source([0] * 22 + [100], 0), apps={"new": {day(22): 100}}, moved=moved)
    assert outline(replayed([recorded], after)) == [("rise", 22, 22, True)]


def test_an_accepted_incident_stays_accepted_and_what_follows_its_missing_days_is_no_news():
    accepted = [acceptance(21, 22)]
    accepted[0].subject = "aws:prod"
    recorded = episodes([*RISE, 100], accepted=accepted)
    [found] = replayed(recorded, series([*USUAL, None, None, None, 100, 100]), accepted)
    assert (found.days, found.is_accepted) == (recorded[0].days, True)


def test_a_mute_still_matches_an_incident_whose_cause_is_hidden_by_missing_days():
    mutes = [Mute.model_validate({"match": {"service": "glue"}, "from": day(21), "to": day(30)})]
    cause = Drivers(("Services: Glue",), (("vendor", "aws"), ("service", "Glue")))
    [episode], stored = episodes(RISE), []
    hidden = Drivers(about=(("vendor", "aws"),), is_known=False)
    for values, drivers in ((RISE, cause), ([*USUAL, None, None], hidden), ([*USUAL, None, None, 10], hidden)):
        [found] = replayed([episode], series(values))
        incident = explained(series(values), found, drivers, [], {each.key: each for each in stored})
        stored, alerts = announce(stored, [incident], day(24), mutes)
        assert (alerts, stored[0].mute_reason) == ([], "planned")
        assert found.closed_on or "Services: Glue" in incident.lines


def test_a_bill_s_incident_keeps_its_query_while_the_days_that_name_bigquery_are_missing():
    bill = Drivers(about=(("vendor_service", "BigQuery"),))
    [episode], stored = episodes(RISE), [query(21, 22)]
    for values, drivers in ((RISE, bill), ([*USUAL, None, None], Drivers(is_known=False)), (RISE, bill)):
        [found], parts = replayed([episode], series(values)), taken_apart(stored)
        incident = explained(replace(series(values), vendor="gcp"), found, drivers, [], {e.key: e for e in stored})
        stored, _ = announce(parts[:-1], [incident], day(23), others=parts[-1:])
        assert [(each.id, each.level, each.query_ids) for each in stored] == [(query(21).id, "env", ["q1"])]


def project_with(folder, today=30, **sources):
    document = {"start_date": day(0), "sources": {name: {"path": name} | keys for name, keys in sources.items()}}
    return Project(Settings.parse(document, folder / "billing.toml"), {}, lambda: midnight(day(today)))


def load(source, first_day, first_load, last_load):
    times = {"loaded_at": midnight(day(first_load)), "last_loaded_at": midnight(day(last_load))}
    return {
        "source": source,
        "vendor": "aws",
        "usage_date": day(first_day),
        "last_usage_date": day(last_load - 2),
    } | times


@pytest.mark.parametrize(
    ("new", "loads", "today", "owed_until"),
    [
        pytest.param("aws", [], 30, date.max, id="the new name is silent"),
        pytest.param("focus", [], 30, date.max, id="its rows will name their vendor"),
        pytest.param("aws", [load("new", 25, 30, 30)], 300, day(25), id="it has only the later days"),
        pytest.param("gcp", [], 30, None, id="it is for another vendor"),
        pytest.param("aws", [load("new", 25, 28, 30)], 30, None, id="it ran beside the old one"),
        pytest.param("aws", [], 300, None, id="the old one left long ago"),
    ],
)
def test_a_source_owes_the_days_of_one_that_it_follows(tmp_path, new, loads, today, owed_until):
    project = project_with(tmp_path, today, other={"type": "aws"}, new={"type": new})
    owed = owed_days(project.sources, [load("old", 0, 9, 29), load("other", 0, 9, today), *loads], project.clock())
    assert owed == ({"aws": [Owed(Window(day(0), owed_until), day(27))]} if owed_until else {})


@pytest.mark.parametrize(
    ("values", "last_day", "unknown"),
    [
        pytest.param(SPIKE, 25, 23, id="closed"),
        pytest.param(RISE, 25, 40, id="open"),
        pytest.param(RISE, 20, 0, id="it began after the old source's last day"),
    ],
)
def test_owed_days_are_unknown_until_the_old_source_s_last_incident_is_over(values, last_day, unknown):
    owed = Owed(Window(day(0), day(40)), day(last_day))
    assert list(owed.unknown_days(episodes(values))) == list(map(day, range(unknown)))


@pytest.mark.lean
@pytest.mark.usefixtures("unpublished")
def test_renaming_one_of_a_vendor_s_two_sources_changes_no_incident_and_a_new_one_opens_and_closes(site):
    days = Window.inclusive(date(2026, 7, 10), date(2026, 7, 27))
    site.now = datetime(2026, 7, 29, 12, tzinfo=UTC)
    site.write("a/part.csv", focus_csv({each: 10 + 90 * (each.day > 24) for each in days}))
    site.write("b/part.csv", focus_csv(dict.fromkeys(days, 20), resource="i-2").replace("payer", "second"))
    site.write("a/azure.csv", focus_csv(dict.fromkeys(days, 5), "Microsoft").replace("payer", "third"))
    azure = focus_csv(dict.fromkeys(days, 7), "Microsoft", "i-4").replace("payer", "fourth")
    site.write("b/azure.csv", azure)

    def run(name, path):
        site.configure(f"start_date = {days.start}\nsources.focus.path = 'b'\n[sources.{name}]\ntype = 'focus'\n{path}")
        site.now += timedelta(hours=1)
        site.run()
        told = [each["title"] for each in site.alerts() if each["alert_key"].startswith("anomaly")]
        return told, site.query("select incident_id, status, excess_usd, about, body from ops.incidents")

    [_], [incident] = before = run("old", "path = 'a'")
    assert incident["status"] == "open"
    rise = focus_csv({days.end: 70}, "Microsoft", "i-4").replace("payer", "fourth")
    site.write("b/rise.csv", rise)
    told, recorded = run("new", "path = 'not_there_yet'")
    assert told == [*before[0], "azure cost without an env is up: $70.00 a day, expected $7.00"]
    assert incident in recorded

    # The old source had no part in that rise, so the other source's days can end it.
    site.now += timedelta(days=3)
    usual = dict.fromkeys(Window.inclusive(date(2026, 7, 29), date(2026, 7, 31)), 7)
    site.write("b/recovery.csv", focus_csv(usual, "Microsoft", "i-4").replace("payer", "fourth"))
    later, recorded = run("new", "path = 'not_there_yet'")
    assert later == [*told, f"Resolved: {told[-1]}"]
    assert incident in recorded


@pytest.mark.lean
@pytest.mark.usefixtures("unpublished")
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
    assert "$90.00, usually $9.00" in site.query("select body from ops.incidents where status = 'open'")[0]["body"]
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


@pytest.mark.parametrize(
    ("eu", "loaded", "final"),
    [
        pytest.param({}, [0, 1], [0, 1], id="dead"),
        pytest.param({}, [2, 3], [2, 3], id="its first days are missing"),
        pytest.param({}, [], [], id="silent"),
        pytest.param({"until": day(1)}, [0, 1], [0, 1, 2, 3], id="retired"),
        pytest.param({"since": day(2)}, [2, 3], [0, 1, 2, 3], id="added later"),
    ],
)
def test_a_day_of_jobs_is_final_once_every_source_of_that_day_has_finished_it(tmp_path, monkeypatch, eu, loaded, final):
    project = project_with(tmp_path, us={"type": "bigquery_jobs"}, eu={"type": "bigquery_jobs"} | eu)
    ledger = {"us": {day(n): n < 4 for n in range(5)}, "eu": {day(n): True for n in loaded}}
    monkeypatch.setattr(loaded_days, "loaded_days", lambda *_: ledger)
    assert loaded_days.final_days(None, project, Window(day(0), day(6))) == list(map(day, final))
