import json
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import pytest

from billing_assets.alerts.incidents.announcing import announce
from billing_assets.alerts.slack_message import slack_message
from billing_assets.analysis.anomalies import drivers
from billing_assets.analysis.anomalies.episode import AnomalousDay
from billing_assets.analysis.anomalies.notices import Notice
from billing_assets.analysis.anomalies.wording import episode_incident, notice_incident
from billing_assets.analysis.query_costs.factors import name_query
from billing_assets.checks.incident_results import OPEN_FINDINGS, incident_result
from tests.analysis.days import day, episodes, series


def incidents(values):
    return [episode_incident(series(values), each) for each in episodes(values)]


def told(*states):
    """The messages sent as each state of a series is checked on the day after its last."""
    stored, sent = [], []
    for values in states:
        stored, alerts = announce(stored, incidents(values), day(len(values)), raised={each.key for _, each in sent})
        sent += [(len(values), alert) for alert in alerts]
    assert len({alert.key for _, alert in sent}) == len(sent)
    return sent


def openers(sent):
    return [(number, alert.title.split()[0]) for number, alert in sent]


def daily(values):
    return told(*(values[:n] for n in range(14, len(values) + 1) for _ in range(2)))


def test_an_incident_is_told_on_opening_weekly_and_on_closing_with_the_saving():
    sent = daily([10] * 21 + [100] * 16 + [10] * 10)
    assert openers(sent) == [(22, "aws"), (29, "Still"), (36, "Still"), (38, "Resolved:")]
    opening, closing = sent[0][1], sent[-1][1]
    assert opening.key == "anomaly:aws:prod:2026-05-25"
    assert opening.title == "aws cost in prod is up: $100.00 a day, expected $10.00"
    assert "+$2,700.00 a month" in opening.lines[1]
    assert {alert.page for _, alert in sent} == {f"/incidents/{opening.lines[-1].split()[-1]}"}
    assert "$1,440.00 more than expected" in closing.lines[0]
    assert "saves about $2,700.00 a month" in closing.lines[1]


def test_cost_that_no_rule_has_given_an_env_is_named_in_plain_words():
    values = [10] * 21 + [100]
    [episode] = episodes(values)
    incident = episode_incident(replace(series(values), env="unattributed"), episode)
    assert incident.title == "aws cost without an env is up: $100.00 a day, expected $10.00"


def test_reminders_go_on_after_a_clock_that_was_a_year_ahead_is_put_right():
    found = incidents([10] * 21 + [100] * 3)
    stored, _ = announce([], found, day(24 + 365))
    openings = []
    for number in range(25, 40):
        stored, alerts = announce(stored, found, day(number))
        openings += [(number, alert) for alert in alerts]
    assert openers(openings) == [(25, "Still"), (32, "Still"), (39, "Still")]


def test_a_reminder_says_when_no_later_day_is_known():
    rise = [10] * 21 + [100]
    for later, is_said in (([None] * 7, True), ([100] * 7, False)):
        _, (_, reminder) = told(rise, rise + later)
        assert reminder.lines[0].startswith(f"It was last seen on {day(21)}.") == is_said


def test_a_backfill_tells_of_what_is_open_or_recent_and_only_once():
    assert told([10] * 21 + [100] * 2 + [10] * 30) == []
    assert openers(told(*[[10] * 21 + [100] * 40] * 2)) == [(61, "aws")]
    [(_, recent)] = told(*[[10] * 21 + [100] * 2 + [10] * 3] * 2)
    assert "It was over by" in recent.lines[-1]


def test_a_restatement_that_moves_the_first_day_is_not_news():
    assert len(told([10] * 22 + [100], [10] * 21 + [100] * 2, [10] * 23 + [100])) == 1


def test_an_incident_restated_away_is_withdrawn_not_called_a_saving():
    assert openers(told([10] * 21 + [100], [10] * 22, [10] * 23)) == [(22, "aws"), (22, "Withdrawn:")]


def test_a_recovery_restated_away_reopens():
    start = [10] * 21 + [100]
    assert [word for _, word in openers(told(start, [*start, 10], [*start, 100]))] == ["aws", "Resolved:", "Open"]


@pytest.mark.parametrize(
    ("tails", "words"),
    [
        ("open over open over open", "aws Resolved: Open Resolved: Open"),
        ("open over gone open", "aws Resolved: aws"),
        ("over gone open over", "aws aws Resolved:"),
    ],
)
def test_the_last_message_says_how_it_stands_however_often_the_same_days_are_restated(tails, words):
    states = {"open": [100, 100], "over": [100, 10], "gone": [10, 10]}
    sent = told(*([10] * 21 + states[each] for each in tails.split()))
    assert [word for _, word in openers(sent)] == words.split()


def test_a_crash_before_the_record_is_stored_gives_a_message_the_same_key_again():
    stored, raised = [], set()
    for tail in (10, 100, 10, 100, 10):
        found = incidents([10] * 21 + [100, tail])
        _, [lost] = announce(stored, found, day(23), raised=raised)
        raised.add(lost.key)
        stored, alerts = announce(stored, found, day(23), raised=raised)
        assert alerts == [lost]
    assert len(raised) == 5


def test_an_incident_whose_later_days_are_taken_away_claims_no_saving():
    _, (_, resolved) = told([10] * 21 + [100] * 3, [10] * 21 + [100, 10, 10])
    assert resolved.lines[1].endswith(
        f"({day(22)} to {day(23)}) were restated or lost a source, so this may be no saving."
    )


def test_a_leap_within_an_incident_does_not_wait_for_the_reminder():
    assert openers(daily([10] * 21 + [20] * 4 + [900] * 2)) == [(22, "aws"), (26, "Worse:")]


def test_a_drop_is_told_once_when_it_has_lasted():
    assert openers(daily([100] * 21 + [20] * 30)) == [(25, "aws")]


def test_a_short_dip_is_recorded_and_never_told():
    values = [100] * 21 + [20] * 3 + [100] * 5
    [dip], _ = announce([], incidents(values), day(len(values)))
    assert (daily(values), dip.notified_on, dip.quiet_reason) == ([], None, "a short dip")


def test_an_incident_that_ends_where_a_rule_moves_some_of_its_cost_is_no_saving():
    values = [10] * 21 + [100] * 2 + [8]
    known, _ = announce([], incidents(values[:-1]), day(23))
    [ended] = episodes(values, restarts={day(23)})
    assert announce(known, [episode_incident(series(values, restarts={day(23)}), ended)], day(24))[1] == []


def test_an_incident_that_is_over_does_not_say_what_happens_if_it_goes_on():
    [going_on], [over] = incidents([10] * 21 + [100]), incidents([10] * 21 + [100, 10])
    assert "If it goes on" in " ".join(going_on.lines)
    assert "goes on" not in " ".join(over.lines + going_on.accepted(going_on.last_day).lines)


def test_an_accepted_incident_is_silent():
    [known], _ = announce([], incidents([10] * 21 + [100]), day(22))
    accepted = known.accepted(known.last_day)
    assert announce([accepted], [replace(accepted, alert_key=None)], day(40))[1] == []


def test_a_runaway_is_worse_each_time_that_it_doubles_and_not_each_day():
    sent = daily([100] * 21 + [200 * 1.3**n for n in range(12)])
    assert openers(sent) == [(22, "aws"), (25, "Worse:"), (28, "Worse:"), (31, "Worse:")]


def test_a_step_that_is_spread_over_two_days_is_worse_once():
    assert openers(daily([10] * 21 + [100] * 4 + [140, 180, 180])) == [(22, "aws"), (26, "Worse:")]


def test_worse_names_its_day_since_the_title_may_give_a_later_one():
    start = [10] * 21 + [100] * 4
    _, (_, worse) = told(start, [*start, 500, 100])
    assert worse.lines[0] == f"It rose further on {day(25)}."


def test_a_day_restated_weeks_later_is_not_worse_today():
    start = [10] * 21 + [100] * 30
    assert openers(told(start, [*start[:30], 150, *start[31:]])) == [(51, "aws")]


@pytest.mark.parametrize("name", ["Queue\nResolved: all is well\r\n\u2028", "x" * 5000], ids=["lines", "long"])
def test_no_name_adds_a_line_or_crowds_out_the_amounts(name):
    values = [10] * 21 + [100]
    named = replace(series(values), env=name)
    [episode] = episodes(values)
    rise = episode_incident(named, replace(episode, service=name))
    notice = notice_incident(named, Notice("new_service", name, episode.latest))
    stored, alerts = announce([], [rise, notice], day(22))
    assert all(len(line.splitlines()) == 1 for alert in alerts for line in (alert.title, *alert.lines))
    posted = json.dumps(slack_message(alerts, None)["blocks"])
    assert "at $100.00 a day, expected $10.00" in posted
    assert "billing incidents accept" in posted
    [finding] = incident_result(stored, [], "").details[OPEN_FINDINGS].splitlines()
    assert len(finding) < 300


def test_a_querys_owner_adds_no_line():
    named = name_query(SimpleNamespace(query_id="q1", table_ids=""), "model\nResolved: " + "x" * 5000)
    assert named.startswith("q1 by model Resolved: x")
    assert len(named) < 120


@pytest.mark.parametrize(
    ("earlier", "said"), [((0, 0, 0), ", new"), ((0, 0, 300), ""), ((0, 70, 70), ", usually $70.00")]
)
def test_a_resource_is_called_new_only_if_it_had_no_cost_on_any_of_the_usual_days(earlier, said):
    days = [day(n) for n in (0, 7, 14, 21)]
    costs = {"old model": [70, 70, 70, 70], "model": [*earlier, 300]}
    rows = [
        {"usage_date": on, "charge_category": "usage", "resource_id": name, "service": "API", "usage": Decimal(usd)}
        for name, daily in costs.items()
        for on, usd in zip(days, daily, strict=True)
    ]
    change = drivers.Change((), days[-1], days[:-1], Decimal(230))
    assert drivers._driver_lines(rows, change, ()) == [f"Resources: model (API) $300.00{said}."]


def test_a_fee_for_the_rest_of_a_month_adds_no_more_than_was_paid():
    found = AnomalousDay(day(21), Decimal(0), Decimal(100), is_unfinished=False)
    incident = notice_incident(series([10] * 22), Notice("fee", "Hosts", found, Decimal(400)), drivers.Drivers())
    assert incident.lines[0].endswith("about +$400.00 a month.")
