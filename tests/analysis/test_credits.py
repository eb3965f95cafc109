"""Each grant's balance and end, and what people are told of them."""

import random
from datetime import date
from decimal import Decimal

import pytest
from pydantic import ValidationError

from billing_assets.analysis.credits.alerts import doubts, due_alerts
from billing_assets.analysis.forecast.balances import balance_rows
from billing_assets.core.days import DAY, Window
from tests.analysis.bills import START, credit_rows, daily, grant, line, month_long_bill, monthly, noisy, vendor

DEC_11, DEC_20, LATER = date(2026, 12, 11), date(2026, 12, 20), date(2027, 3, 1)
DEC_1, DEC_14, LONG_AGO = date(2026, 12, 1), date(2026, 12, 14), date(2025, 1, 15)
USAGE = noisy()
ON_CREDIT = daily(LATER, 100, LATER)
"""By the morning of 11 December, $10,100 is used."""


def balances(rows, as_of, grants=(), **more):
    return balance_rows("gcp", vendor(rows, as_of, grants, **more))


def told(rows, days, grants=(), **more):
    """The day and title of each alert that a daily run sends. `rows` may be a function of the day."""
    raised, sent = {}, []
    for day in days:
        for alert in due_alerts(
            balances(rows(day) if callable(rows) else rows, day, grants, **more), raised, Decimal(1)
        ):
            if alert.key not in raised:
                raised[alert.key] = day
                sent.append((day, alert.title))
    return sent


def test_a_grant_has_a_balance_an_end_with_a_range_and_a_bill_afterwards():
    [row] = balances(ON_CREDIT, DEC_11, [grant(15000)])
    assert (row["used_usd"], row["remaining_usd"], row["daily_use_usd"], row["status"]) == (10100, 4900, 100, "active")
    assert row["runs_out_earliest"] < row["runs_out_on"] == date(2027, 1, 28) < row["runs_out_latest"]
    assert (row["monthly_bill_after_usd"], row["expires_unused_usd"], doubts(row)) == (2800, 0, [])


def test_a_grant_that_expires_first_says_what_is_lost():
    [row] = balances(ON_CREDIT, DEC_11, [grant(15000, expires=DEC_20)])
    assert (row["runs_out_on"], row["ends_on"], row["expires_unused_usd"]) == (None, DEC_20, 3900)


def test_the_grant_that_expires_first_is_spent_first_and_the_next_takes_over():
    grants = [grant(5000, name="open"), grant(8000, name="dated", expires=LATER), grant(1000, LATER, "next")]
    dated, lasting, coming = balances(ON_CREDIT, DEC_11, grants)
    assert (dated["status"], dated["runs_out_on"], dated["remaining_usd"]) == ("used_up", date(2026, 11, 19), 0)
    assert (lasting["used_usd"], lasting["runs_out_on"]) == (2100, date(2027, 1, 8))
    assert (coming["status"], coming["used_usd"], coming["runs_out_on"]) == ("not_started", 0, date(2027, 3, 10))


def test_use_before_start_date_is_unknown_until_a_balance_is_typed_in():
    since = START - 40 * DAY
    [row] = balances(ON_CREDIT, DEC_11, [grant(15000, since)])
    assert "first 40 days" in doubts(row)[0]
    assert row["runs_out_earliest"] <= row["runs_out_on"] - 40 * DAY
    [row] = balances(ON_CREDIT, DEC_11, [grant(15000, since, balance_usd=2000, balance_on=date(2026, 11, 30))])
    assert (row["used_usd"], row["remaining_usd"], row["runs_out_on"], doubts(row)) == (14000, 1000, DEC_20, [])


def test_a_missing_day_is_not_a_day_without_use():
    [row] = balances(ON_CREDIT, DEC_11, [grant(15000)], missing=[date(2026, 9, 9), date(2026, 12, 3)])
    assert (row["used_usd"], row["missing_days"], row["runs_out_on"]) == (9900, 2, date(2027, 1, 28))


def test_a_month_long_credit_counts_for_a_grant_that_began_or_was_read_in_mid_month():
    rows = daily(LATER, 100) + credit_rows([1600, 3100, 3000, 1000])
    assert balances(rows, DEC_11, [grant(15000, date(2026, 9, 15))])[0]["used_usd"] == 8700
    read = grant(15000, balance_usd=5000, balance_on=date(2026, 12, 4))
    assert balances(rows, DEC_11, [read])[0]["remaining_usd"] == 4400


def test_credit_that_is_taken_back_returns_to_its_grant():
    rows = [*daily(LATER, 100, LATER), line(date(2026, 10, 5), 0, -300, "credit")]
    assert balances(rows, DEC_11, [grant(15000)])[0]["used_usd"] == 9800


def test_credits_beyond_the_typed_grant_are_shown_as_anothers():
    typed, other = balances(ON_CREDIT, DEC_11, [grant(5000)])
    assert (typed["status"], other["status"], other["name"], other["remaining_usd"]) == (
        "used_up",
        "active",
        None,
        None,
    )


@pytest.mark.parametrize("how", [{"usd": 11100}, {"usd": 10**6, "expires": DEC_20}])
def test_the_end_is_announced_60_30_and_7_days_ahead_and_when_it_comes(how):
    sent = told(daily(LATER, 100, DEC_20), Window(date(2026, 10, 10), date(2027, 1, 10)), [grant(**how)])
    assert [(DEC_20 - day).days for day, _ in sent] == [60, 30, 7, -1]
    assert sent[-1][1] == f"gcp credits {'expired' if 'expires' in how else 'ran out'} on 2026-12-20"


def test_a_first_run_sends_only_the_most_urgent_warning_and_a_later_date_none():
    rows = daily(LATER, lambda day: 100 if day < DEC_11 else 10, LATER)
    assert [day for day, _ in told(rows, Window(DEC_11, date(2027, 1, 10)), [grant(10600)])] == [DEC_11]


def test_a_date_that_wobbles_is_announced_once_for_each_step():
    noise = random.Random(3)
    usd = {day: noise.randrange(40, 160) for day in Window.inclusive(START, LATER)}
    amount = sum(usd[day] for day in Window.inclusive(START, DEC_20))
    assert len(told(daily(LATER, usd.get, DEC_20), Window(date(2026, 9, 20), date(2027, 1, 5)), [grant(amount)])) == 4


def test_a_grant_with_another_behind_it_has_no_countdown():
    sent = told(ON_CREDIT, Window(DEC_11, DEC_20 + 3 * DAY), [grant(11100, name="a"), grant(10**5, name="b")])
    assert [title for _, title in sent] == ["gcp credits (a) ran out on 2026-12-20"]


@pytest.mark.parametrize("grants", [[], [grant(10**6)]])
@pytest.mark.parametrize("last", Window.ending(DEC_20, 7))
def test_credits_that_stop_unannounced_alert_once_whatever_the_weekday(last, grants):
    sent = told(daily(LATER, 500, last), Window(DEC_11, last + 20 * DAY), grants)
    assert sent == [(last + 2 * DAY, f"gcp credits stopped after {last}")]


def test_a_grant_that_was_typed_a_little_short_ends_once():
    sent = told(daily(LATER, 100, DEC_20), Window(DEC_20 - 3 * DAY, date(2027, 1, 5)), [grant(10950)])
    assert [title for _, title in sent if "likely" not in title] == ["gcp credits ran out on 2026-12-19"]


def test_month_long_credits_that_stop_alert_once():
    rows = daily(LATER, 100) + credit_rows([3000, 3100, 3000])
    sent = told(rows, Window(date(2026, 12, 1), date(2027, 1, 10)))
    assert [title for _, title in sent] == ["gcp credits stopped after 2026-11-30"]


@pytest.mark.parametrize("grants", [[], [grant(10100)]])
def test_a_month_long_credit_that_ran_out_in_mid_month_ends_once_and_on_its_day(grants):
    rows, sent, raised = daily(LATER, 100), [], {}
    for day in Window(date(2026, 12, 5), date(2027, 1, 20)):
        booked = credit_rows([3000, 3100, 3000, min(100 * (day - date(2026, 12, 1)).days, 1000)])
        found = balances(rows + booked, day, grants)
        sent += [alert for alert in due_alerts(found, raised, Decimal(1)) if alert.key not in raised]
        raised = dict.fromkeys((alert.key for alert in sent), day) | raised
    assert [alert.title[-10:] for alert in sent if "likely" not in alert.title] == ["2026-12-10"]
    assert found[0]["ends_on"] == date(2026, 12, 10)


def test_a_small_credit_that_goes_on_does_not_hide_the_end_of_a_large_one():
    rows = daily(LATER, 500, DEC_20) + daily(LATER, 3, LATER, service="Maps")
    assert told(rows, Window(DEC_11, date(2027, 3, 1))) == [(DEC_20 + 2 * DAY, "gcp credits stopped after 2026-12-20")]


@pytest.mark.parametrize("grants", [[], [grant(10**6)]])
def test_a_source_that_is_late_or_dead_has_not_lost_its_credits(grants):
    assert told(ON_CREDIT, Window(DEC_11, LATER), grants, through=DEC_11) == []


@pytest.mark.parametrize("day", [date(2026, 11, 1), date(2026, 11, 17)])
def test_one_small_credit_is_no_grant(day):
    assert told([*daily(LATER, 100), line(day, 0, 100, "credit")], Window(day, date(2027, 1, 10))) == []


@pytest.mark.parametrize("grants", [[], [grant(7000)], [grant(10**6, expires=date(2026, 11, 9))]])
def test_an_end_long_past_is_no_news_to_a_first_run(grants):
    assert told(daily(LATER, 100, date(2026, 11, 9)), [DEC_11], grants) == []


@pytest.mark.parametrize("grants", [[], [grant(10**6)]])
@pytest.mark.parametrize(("uncovered", "credited"), [("Compute", "Compute"), ("Shop", "Compute"), ("Shop", "Credits")])
def test_new_spend_that_a_month_long_credit_does_not_cover_is_not_its_end(uncovered, credited, grants):
    def rows(day):
        more = daily(day, 150, first=DEC_1, service=uncovered) + monthly([3] * 5, service="Storage")
        return month_long_bill(USAGE, day, service=credited) + more

    assert told(rows, Window(DEC_1, date(2027, 1, 10)), grants) == []


def test_a_month_long_credit_that_falls_behind_has_not_stopped_while_its_balance_is_sound():
    def rows(day):
        return month_long_bill({d: 100 if d < DEC_1 else 40 for d in USAGE}, day) + daily(day, 60, first=DEC_1)

    assert told(rows, Window(DEC_1, date(2027, 1, 10)), [grant(10**6)]) == []


def test_credits_that_stop_and_come_back_still_have_their_end_announced():
    rows = daily(DEC_20, 100, DEC_11) + daily(date(2027, 4, 1), 100, LATER, first=DEC_20 + DAY)
    sent = told(rows, Window(DEC_11, LATER + 9 * DAY), [grant(10**6, expires=LATER)])
    assert [title.split()[2] for _, title in sent] == ["stopped", "expire", "expire", "expire", "expired"]


def test_a_grant_that_has_stopped_does_not_expire_as_well():
    sent = told(daily(LATER, 100, DEC_11), Window(DEC_11 + 2 * DAY, LATER), [grant(10**6, expires=date(2027, 2, 20))])
    assert [title for _, title in sent] == ["gcp credits stopped after 2026-12-11"]


@pytest.mark.parametrize("service", ["Compute", "GPUs"])
def test_the_end_of_a_burst_is_not_the_end_of_credits(service):
    burst = daily(date(2026, 11, 16), 5000, LATER, first=date(2026, 11, 5), service=service)
    sent = told(daily(LATER, 400, DEC_14) + burst, Window(date(2026, 11, 10), date(2027, 1, 5)))
    assert sent == [(DEC_14 + 2 * DAY, "gcp credits stopped after 2026-12-14")]


def test_missing_days_a_month_before_do_not_delay_the_news():
    sent = told(daily(LATER, 400, DEC_14), Window(DEC_11, DEC_20), missing=set(Window.ending(date(2026, 11, 16), 5)))
    assert sent == [(DEC_14 + 2 * DAY, "gcp credits stopped after 2026-12-14")]


def test_credits_stop_for_all_of_a_vendors_grants_at_once():
    rows, grants = daily(LATER, 100, DEC_14), [grant(10**5, LONG_AGO, "y1"), grant(5000, LONG_AGO, "y2")]
    for day in (DEC_20, LATER):
        assert {(row["status"], row["ends_on"]) for row in balances(rows, day, grants)} == {("stopped", DEC_14)}
    [alert] = due_alerts(balances(rows, DEC_20, grants), {}, Decimal(1))
    assert "go on" not in str(alert)


@pytest.mark.parametrize("more", [[], [line(date(2026, 11, 17), 0, 25, "credit")]])
def test_a_grant_that_may_have_ended_before_start_date_has_no_balance_and_no_alert(more):
    rows, grants = daily(LATER, 100) + more, [grant(10**5, LONG_AGO, expires=date(2027, 1, 14))]
    [row] = balances(rows, DEC_11, grants)
    assert (row["status"], row["used_usd"], row["remaining_usd"], row["expires_unused_usd"]) == ("stopped", *[None] * 3)
    assert told(rows, Window(date(2026, 11, 10), date(2027, 1, 20)), grants) == []


def test_a_new_grant_does_not_bring_a_stopped_one_back():
    rows = daily(DEC_1 - DAY, 100) + daily(LATER, 100, LATER, first=DEC_1)
    grants = [grant(10**5, LONG_AGO, "old", expires=date(2027, 1, 14)), grant(10**5, DEC_1, "new")]
    old, new = balances(rows, DEC_11, grants)
    assert (old["status"], old["remaining_usd"], new["status"], new["used_usd"]) == ("stopped", None, "active", 1000)


@pytest.mark.parametrize("share", [0.5, 0.9, 1])
def test_a_month_long_credit_for_a_share_of_usage_ends_on_its_day(share):
    [(day, title)] = told(lambda day: month_long_bill(USAGE, day, DEC_14, share), Window(DEC_11, date(2027, 1, 10)))
    assert (title, day <= DEC_20) == ("gcp credits stopped after 2026-12-14", True)


def test_an_end_that_new_spend_hides_is_told_when_the_next_month_has_no_credit():
    def rows(day):
        return month_long_bill(dict.fromkeys(USAGE, 100), day, DEC_14) + daily(day, 150, first=DEC_1)

    assert told(rows, Window(DEC_11, date(2027, 1, 20))) == [(date(2027, 1, 5), "gcp credits stopped after 2026-12-14")]


def test_a_grant_that_starts_the_day_after_another_ends_takes_over():
    grants = [grant(11100, name="a"), grant(10**5, DEC_20 + DAY, "b")]
    sent = told(ON_CREDIT, Window(DEC_11, DEC_20 + 3 * DAY), grants)
    assert [title for _, title in sent] == ["gcp credits (a) ran out on 2026-12-20"]


@pytest.mark.parametrize("as_of", [date(2026, 12, 10), DEC_20, date(2027, 2, 10), date(2027, 4, 1)])
def test_a_closed_months_credit_gives_the_balance_and_the_end_that_its_days_had(as_of):
    now, amount = max(as_of, date(2027, 1, 5)), round(sum(USAGE[day] for day in Window.inclusive(START, DEC_14)), 2)
    [row] = balances(month_long_bill(USAGE, now, DEC_14), as_of, [grant(amount)], through=now - DAY)
    assert row["ends_on"] == DEC_14
    assert float(row["remaining_usd"]) == pytest.approx(sum(map(USAGE.get, Window.inclusive(as_of + DAY, DEC_14))))


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"balance_usd": 5}, "together"),
        ({"balance_usd": 500, "balance_on": DEC_11}, "more than `amount_usd`"),
        ({"balance_usd": 5, "balance_on": START - DAY}, "between `from` and `expires`"),
    ],
)
def test_a_balance_that_cannot_be_is_refused(more, cause):
    with pytest.raises(ValidationError, match=cause):
        grant(100, **more)
