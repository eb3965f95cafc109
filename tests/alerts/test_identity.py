"""One cause is one incident: whatever it is called, whoever sees it first, and muted or not."""

from dataclasses import replace
from decimal import Decimal

import pytest

from billing_assets.alerts.incidents.accepting import inherited, open_incident
from billing_assets.alerts.incidents.announcing import announce
from billing_assets.alerts.incidents.causes import taken_apart
from billing_assets.alerts.incidents.incident import Incident
from billing_assets.config.mutes import Mute
from tests.analysis.days import day


def rise(first=20, last=22, env="prod", service="BigQuery", cause=None, usd=100, closed=False, **more):
    about = {"vendor": "gcp", "env": env, "service": service or cause, "vendor_service": cause or service}
    fields = {"detector": "anomaly", "subject": f"gcp:{env}:{service}", "about": tuple(about.items())}
    return Incident(
        kind="rise",
        vendor="gcp",
        env=env,
        service=service,
        first_day=day(first),
        last_day=day(last),
        closed_on=day(last + 1) if closed else None,
        expected_usd=Decimal(10),
        actual_usd=Decimal(10 + usd),
        excess_usd=Decimal(usd * (last - first + 1)),
        monthly_impact_usd=Decimal(30 * usd),
        title=f"{service} in {env}",
        baseline=f"frozen for {env} {service}",
        **(fields | {"rules_hash": "first"} | more),
    )


def query(first=20, last=22, name="q1", **more):
    return replace(rise(first, last, **more), detector="query", subject=name, env=None, service=None, title=name)


def renamed(**more):
    return rise(rules_hash="second", **more)


def released(**more):
    """As stored format 1 holds it."""
    return rise(service=None, about=(), rules_hash=None, **more)


class Record:
    def __init__(self, *mutes):
        self.mutes = [Mute.model_validate(each) for each in mutes]
        self.stored, self.told, self.keys = [], [], set()

    def sees(self, *found, on=22, detector=None, rules_changed_since=None):
        parts, detector = taken_apart(self.stored), detector or found[0].detector
        before, others = ([each for each in parts if (each.detector == detector) is own] for own in (True, False))
        self.stored, self.alerts = announce(before, found, day(on), self.mutes, others, rules_changed_since, self.keys)
        self.keys |= {alert.key for alert in self.alerts}
        self.told += [alert.title for alert in self.alerts]
        assert len({each.id for each in self.stored}) == len(self.stored)
        return self

    @property
    def ids(self):
        return {each.title: each.id for each in self.stored}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rise(), renamed(env="live")),
        (rise(), renamed(service="Analytics", cause="BigQuery")),
        (rise(), rise(first=19)),
        (rise(service=None, cause="BigQuery"), rise()),
        (released(), rise(first=21)),
        (released(), renamed(env="live")),
    ],
)
def test_an_incident_keeps_its_id_and_acceptance_under_another_name(old, new):
    record = Record().sees(old).sees(new).sees(new, on=23)
    assert (record.told, record.ids) == ([old.title], {new.title: old.id})
    if old.subject != new.subject:
        [(_, acceptance)] = inherited([old.accepted(old.last_day)], [replace(new, last_day=day(40))])
        assert (acceptance.subject, acceptance.service, acceptance.days.last) == (new.subject, new.service, day(22))


def test_a_first_set_of_rules_that_splits_or_joins_incidents_says_nothing():
    whole = rise(env="unattributed")
    record = Record().sees(whole).sees(renamed(env="staging", usd=20), renamed(usd=80))
    assert record.ids["BigQuery in prod"] == whole.id
    assert all(each.notified_on for each in record.stored)
    assert record.sees(rise(env="all", rules_hash="third")).told == [whole.title]


def test_new_rules_withdraw_nothing_and_an_old_rise_that_they_reveal_waits_until_it_gets_worse():
    old, fresh = renamed(env="staging", service="Run", first=2), renamed(service="Dataflow", first=21)
    record = Record().sees(rise(first=15)).sees(old, fresh, rules_changed_since=day(22)).sees(old, fresh, on=23)
    assert record.told == [rise().title, fresh.title]
    assert record.sees(replace(old, last_day=day(24), worsened_on=day(24)), fresh, on=24).told[2:] == [old.title]


@pytest.mark.parametrize("old", [rise(), rise().accepted(day(22))])
def test_an_incident_that_new_rules_hide_stays_on_record_and_is_known_again_when_they_are_undone(old):
    record = Record().sees(rise()).sees(old).sees(detector="anomaly", rules_changed_since=day(22))
    [kept] = record.sees(detector="anomaly", on=23).stored
    assert (kept.id, kept.is_accepted, kept.notified_on) == (old.id, old.is_accepted, day(22))
    assert kept.closed_on and kept.monthly_impact_usd is None
    [back] = record.sees(rise(last=24), on=24, rules_changed_since=day(23)).stored
    assert (back.id, back.why_quiet, record.told) == (old.id, None, [old.title])


def test_an_incident_that_ends_sooner_under_new_rules_claims_no_saving():
    assert Record().sees(rise(last=25), on=25).sees(renamed(closed=True), on=25).told == [rise().title]


@pytest.mark.parametrize("make", [rise, released])
def test_a_spike_that_turns_out_to_begin_a_later_incident_takes_its_id_and_acceptance(make):
    spike, later, whole = make(first=17, last=17, closed=True), make(first=19), rise(first=17)
    record = Record().sees(spike, later)
    assert record.sees(whole).ids == {whole.title: later.id}
    assert len(record.told) == 2
    if make is released:
        [(_, acceptance)] = inherited([spike, later.accepted(day(22))], [replace(whole, subject="gcp:prod:part")])
        assert acceptance.days.last == day(22)


def test_two_incidents_that_are_renamed_together_keep_their_own_ids_and_acceptances():
    small, large = rise(env="a", usd=20), rise(env="b")
    found = [renamed(env="y"), renamed(env="x", usd=20)]
    assert Record().sees(small, large).sees(*found).ids == {"BigQuery in x": small.id, "BigQuery in y": large.id}
    assert [each.env for each, _ in inherited([small.accepted(day(22)), large], found)] == ["x"]


@pytest.mark.parametrize("other", [rise(env="staging"), rise(service="Dataflow"), renamed(env="staging", first=22)])
def test_another_cause_is_news_though_an_incident_is_open(other):
    same = rise(rules_hash=other.rules_hash)
    assert Record().sees(rise()).sees(same, other).told == [same.title, other.title]


def test_a_query_and_the_bill_that_shows_it_a_day_later_are_one_incident_and_one_message():
    first = query(last=20)
    record = Record().sees(first, on=20).sees(rise(last=20), on=21).sees(query(), on=22).sees(rise(), on=22)
    [incident] = record.stored
    assert (record.told, incident.id, incident.level, incident.query_ids) == (["q1"], first.id, "service", ["q1"])
    assert all(each.is_accepted for each in taken_apart([incident.accepted(day(22))]))
    record.sees(query(closed=True), on=24).sees(rise(closed=True), on=25)
    assert record.told == ["q1", "Resolved: BigQuery in prod"]


def test_a_bill_that_comes_after_its_query_was_resolved_still_takes_its_id():
    record = Record().sees(query()).sees(query(closed=True), on=24).sees(rise(), on=24)
    assert (record.told, record.ids) == (["q1", "Resolved: q1"], {rise().title: query().id})


def test_a_query_seen_after_the_bill_is_silent_and_its_id_names_the_incident():
    record = Record().sees(rise()).sees(query())
    assert (record.told, open_incident(record.stored, query().id).id) == ([rise().title], rise().id)


def test_accepting_the_query_accepts_the_bill_that_follows():
    [(_, acceptance)] = inherited([query(last=20).accepted(day(20))], [rise(last=20)])
    assert acceptance.covers(rise())


@pytest.mark.parametrize("bill", [rise(service="Dataflow"), rise(usd=1000), rise(first=10)])
def test_a_query_that_does_not_explain_the_bill_is_an_incident_of_its_own(bill):
    assert Record().sees(query()).sees(bill).told == ["q1", bill.title]


def test_a_query_stands_alone_again_when_the_bill_no_longer_shows_it():
    restated = Record().sees(rise()).sees(query()).sees(detector="anomaly")
    assert (restated.told, list(restated.ids)) == ([rise().title], ["q1"])
    outlasting = Record().sees(query()).sees(rise()).sees(rise(closed=True), on=24).sees(query(last=25), on=25)
    assert open_incident(outlasting.stored, query().id).title == "q1"


BACKFILL = {"match": {"service": "big*"}, "from": day(20), "to": day(22), "reason": "planned backfill"}


def test_a_muted_event_is_recorded_with_its_reason_and_never_resolved():
    record = Record(BACKFILL).sees(query()).sees(rise()).sees(query(closed=True)).sees(rise(closed=True), on=24)
    record.mutes = []
    [incident] = record.sees(rise(closed=True), on=25).stored
    assert (record.told, incident.notified_on, incident.why_quiet) == ([], None, "muted: planned backfill")


def test_what_outlasts_a_mute_alerts_and_every_message_says_whose_cost_it_is():
    record = Record(BACKFILL).sees(rise())
    sent = [
        alert
        for found in (rise(last=23), rise(last=30), rise(last=31, worsened_on=day(31)), rise(last=31, closed=True))
        for alert in record.sees(found, on=(found.last_day - day(0)).days).alerts
    ]
    assert [alert.title.split()[0] for alert in sent] == ["BigQuery", "Still", "Worse:", "Resolved:"]
    assert "outlasted the mute" in " ".join(sent[0].lines)
    assert {alert.about for alert in sent} == {rise().about}


@pytest.mark.parametrize(
    "found", [rise(first=19), rise(service="Dataflow"), rise(about=(("service", "BigQuery"), ("service", "Run")))]
)
def test_a_mute_hides_no_other_day_or_cost(found):
    assert Record(BACKFILL).sees(found).told == [found.title]


def test_a_mute_added_later_stops_the_reminders_until_it_ends():
    record = Record(BACKFILL | {"from": day(23), "to": day(32)}).sees(rise()).sees(rise(last=32), on=32)
    assert len(record.told) == 1
    assert record.sees(rise(last=33), on=33).told[1:] == ["Still open: BigQuery in prod"]


def test_a_leap_on_muted_days_is_never_worse_however_late_their_bill_comes():
    record = Record(BACKFILL | {"from": day(24), "to": day(25)}).sees(rise())
    assert record.sees(rise(last=26, worsened_on=day(24)), on=26).told[1:] == ["Still open: BigQuery in prod"]


def test_an_upgrade_that_finds_a_leap_among_known_days_does_not_say_worse():
    record = Record().sees(released(last=26), on=26)
    assert len(record.sees(rise(last=27, service=None, cause="BigQuery", worsened_on=day(25)), on=27).told) == 1
