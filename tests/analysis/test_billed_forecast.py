"""From underlying usage to the bill: credits, tax, month-long rows, prepayments and later months."""

import random
from datetime import date
from decimal import Decimal
from itertools import pairwise

import pytest

from billing_assets.analysis.forecast.month import months_from
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from tests.analysis.bills import (
    START,
    credit_rows,
    daily,
    grant,
    line,
    month_long_bill,
    monthly,
    noisy,
    prepayment,
    vendor,
)

BILLED, UNDERLYING = Counting.BILLED, Counting.UNDERLYING
DEC_11, DEC_20, DEC_31 = date(2026, 12, 11), date(2026, 12, 20), date(2026, 12, 31)
JANUARY, FEBRUARY = months_from(DEC_11, 3)[1:]


def outlook(found, measure=BILLED, month=None):
    return found.forecast(measure, month).outlook


def likely(found, measure=BILLED, month=None):
    return round(outlook(found, measure, month).likely, 2)


def quiet_weekends(day):
    return 150 if day.weekday() >= 5 else 500


@pytest.mark.parametrize("usd", [lambda day: 500, quiet_weekends])
@pytest.mark.parametrize("unfinished", [0, 1, 2])
@pytest.mark.parametrize("last", Window.ending(DEC_20, 7))
def test_the_bill_is_right_from_the_first_day_without_credits_whatever_the_weekday(last, unfinished, usd):
    for as_of in Window(last + 2 * DAY, last + 7 * DAY):
        found = vendor(daily(DEC_31, usd, last), as_of, unfinished=unfinished)
        assert likely(found) == sum(map(usd, Window.inclusive(last + DAY, DEC_31)))
        assert likely(found, UNDERLYING) == sum(map(usd, Window.month_of(last)))
        assert found.stop.last_day == last


def test_a_typed_grant_tells_the_bill_before_it_runs_out():
    found = vendor(daily(DEC_31, 500, DEC_20), DEC_11, [grant(500 * 111)])
    assert (likely(found), likely(found, UNDERLYING), likely(found, month=JANUARY)) == (5500, 15500, 15500)
    assert outlook(found).low < 5500 < outlook(found).high
    assert outlook(found).credits_to_come == -5000


def test_a_grant_that_lasts_leaves_no_bill_at_either_end_of_the_range():
    noise = random.Random(1)
    usd = {day: round(noise.uniform(400, 600), 2) for day in Window(START, DEC_11)}
    found = outlook(vendor(daily(DEC_11 - DAY, usd.get, DEC_31), DEC_11, [grant(10**6)]))
    assert found.low == found.likely == found.high == 0


def test_a_grant_pays_nothing_after_it_expires():
    assert likely(vendor(daily(DEC_31, 500, DEC_31), DEC_11, [grant(10**6, expires=DEC_20)])) == 5500


def test_credits_from_an_unknown_grant_may_end_any_day():
    found = outlook(vendor(daily(DEC_31, 500, DEC_31), DEC_11))
    assert found.likely == 0
    assert found.high >= 21 * 500


def test_credits_that_have_just_begun_are_expected_to_go_on():
    rows = daily(DEC_11 - 4 * DAY, 500) + daily(DEC_31, 500, DEC_31, first=DEC_11 - 3 * DAY)
    assert (likely(vendor(rows, DEC_11)), likely(vendor(rows, DEC_11), UNDERLYING)) == (3500, 15500)


def test_a_grant_for_the_database_does_not_pay_for_a_rise_elsewhere():
    rows = daily(DEC_31, 10, DEC_31, service="SQL") + daily(DEC_31, lambda day: 200 if day.month == 12 else 40)
    found = vendor(rows, DEC_11, [grant(10**4)])
    assert (found.daily_credit, likely(found), likely(found, UNDERLYING)) == (10, 6200, 6510)


def test_a_day_whose_credited_service_has_not_arrived_is_not_the_end_of_credits():
    rows = daily(DEC_11 - 2 * DAY, 10, DEC_31, service="SQL") + daily(DEC_31, 200)
    assert vendor(rows, DEC_11).stop is None


def test_one_credit_is_counted_once():
    for day in (date(2026, 12, 1), date(2026, 12, 5), DEC_11 - DAY):
        found = vendor([*daily(DEC_31, 100), line(day, 0, 25, "credit")], DEC_11)
        assert (likely(found), likely(found, month=JANUARY)) == (3075, 3100)


def test_a_monthly_allowance_pauses_without_stopping():
    rows = [line(day, 20, 20 * (day.day <= 10)) for day in Window(START, DEC_31)]
    found = vendor(rows, date(2026, 12, 15))
    assert (found.stop, likely(found), likely(found, month=JANUARY)) == (None, 420, 420)


@pytest.mark.parametrize("is_multi_day", [True, False])
@pytest.mark.parametrize("day", [3, 11, 30])
def test_a_tax_row_that_grows_with_the_month_is_a_share_of_usage(day, is_multi_day):
    taxes = monthly([60, 62, 2 * (day - 1)], category="tax")
    rows = daily(DEC_31, 10) + [row | {"multi_day_usd": row["cost_usd"] * is_multi_day} for row in taxes]
    found = vendor(rows, date(2026, 11, day))
    assert (likely(found), likely(found, UNDERLYING), likely(found, month=JANUARY)) == (360, 360, 372)


def test_tax_is_a_share_in_the_very_first_month():
    assert likely(vendor(daily(DEC_31, 10) + monthly([20], category="tax"), date(2026, 9, 11))) == 360


def test_tax_that_is_booked_once_its_month_has_ended_is_expected_in_full():
    rows = daily(DEC_31, lambda day: 20 if day.month == 12 else 10) + monthly([60, 62, 60], category="tax")
    assert likely(vendor(rows, DEC_11)) == 744


def test_last_months_tax_booked_on_the_first_does_not_grow():
    rows = daily(DEC_31, 10) + [line(date(2026, month, 1), 60, category="tax") for month in (10, 11, 12)]
    assert [likely(vendor(rows, date(2026, 12, day))) for day in (3, 11, 20)] == [370] * 3


def test_tax_rises_with_the_bill_when_credits_end():
    rows = daily(DEC_31, 100, DEC_31, service="SQL") + daily(DEC_31, 10) + monthly([60, 62, 60, 20], category="tax")
    assert likely(vendor(rows, DEC_11, [grant(10**5, expires=DEC_31)]), month=JANUARY) == 31 * 110 * Decimal("1.2")


@pytest.mark.parametrize("through", [date(2026, 12, 10), DEC_11])
def test_usage_as_one_row_a_month_is_projected(through):
    found = vendor(monthly([300, 310, 300, 100]), DEC_11, through=through, unfinished=3)
    assert (likely(found), likely(found, month=FEBRUARY)) == (310, 280)
    assert found.forecast(BILLED).month_to_date == 100
    assert outlook(found).low < 310 < outlook(found).high


def test_a_month_long_row_is_not_projected_again_from_a_day_that_it_has_outgrown():
    assert likely(vendor(monthly([300, 310, 300, 250]), DEC_11, through=date(2026, 12, 25), unfinished=0)) == 310


def test_a_month_that_is_booked_whole_on_its_first_day_does_not_grow():
    assert likely(vendor(monthly([300, 300, 300, 300]), DEC_11)) == 300


def test_a_month_long_credit_pays_for_the_days_to_come():
    rows = daily(DEC_31, 100) + credit_rows([3000, 3100, 3000, 1000])
    found = vendor(rows, DEC_11)
    assert (likely(found), likely(found, UNDERLYING), found.daily_credit, found.stop) == (0, 3100, 100, None)
    assert likely(vendor(rows, DEC_11, [grant(9100 + 2000)])) == 1100


def test_a_month_long_credit_that_stops_growing_has_run_out():
    found = vendor(daily(DEC_31, 100) + credit_rows([3000, 3100, 3000, 1000]), DEC_20)
    assert (likely(found), found.stop.last_day) == (2100, date(2026, 12, 10))


def test_a_month_long_credit_is_given_some_days_to_appear():
    rows = daily(DEC_31, 100) + credit_rows([3000, 3100, 3000])
    assert [vendor(rows, date(2026, 12, day)).stop is None for day in (2, 4, 6)] == [True, True, False]


@pytest.mark.parametrize("lag", [1, 3])
@pytest.mark.parametrize("day", [2, 4, 15, 31])
def test_a_month_long_credit_that_trails_its_usage_is_expected_to_catch_up(day, lag):
    as_of = date(2026, 12, day)
    found = vendor(month_long_bill(noisy(), as_of, lag=lag), as_of, [grant(10**6)])
    assert (likely(found), round(outlook(found).low, 2)) == (0, 0)
    assert outlook(found).high > found.forecast(BILLED).month_to_date


@pytest.mark.parametrize("grants", [[], [grant(10**6)]])
def test_spend_that_a_month_long_credit_does_not_cover_is_billed_and_the_range_holds_the_other_readings(grants):
    rows = month_long_bill(dict.fromkeys(noisy(), 440), DEC_20) + daily(DEC_31, 150, first=date(2026, 12, 1))
    found = outlook(vendor(rows, DEC_20, grants))
    assert (round(found.low), round(found.likely)) == (0, 4650)
    assert found.high >= 4650 + 12 * 440


def test_the_end_of_a_burst_leaves_uncovered_usage_in_the_forecast():
    burst = daily(date(2026, 11, 16), 5000, DEC_31, first=date(2026, 11, 5))
    rows = daily(DEC_31, 400, DEC_31) + daily(DEC_31, 100) + burst
    assert likely(vendor(rows, date(2026, 12, 1), [grant(10**6)])) == 3100


@pytest.mark.parametrize("is_month_long", [False, True])
@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_grant_that_has_yet_to_show_in_the_bills_pays_from_its_first_day(is_month_long, is_rebuilt):
    since = date(2026, 12, 10)
    for as_of in Window(date(2026, 12, 1), DEC_20):
        now = DEC_31 if is_rebuilt else as_of
        rows = daily(since - DAY, 100) + daily(DEC_31, 100, DEC_31, first=since)
        rows = month_long_bill(dict.fromkeys(noisy(), 100), now, first=since) if is_month_long else rows
        found = vendor(rows, as_of, [grant(10**6, since)], through=now - DAY)
        assert (likely(found), likely(found, month=JANUARY)) == (900, 0)
        assert as_of > since or outlook(found, month=JANUARY).high >= 3100


def test_a_new_grant_that_the_bills_do_not_bear_out_is_no_longer_counted_on():
    assert likely(vendor(daily(DEC_31, 100), DEC_20, [grant(10**6, DEC_11)])) == 3100


@pytest.mark.parametrize("day", range(11, 21))
def test_a_growing_row_that_passes_last_months_total_goes_on_growing(day):
    assert likely(vendor(monthly([300, 310, 300, 20 * (day - 1)]), date(2026, 12, day))) == 620


def test_the_range_holds_both_readings_of_a_row_that_may_be_whole_or_growing():
    found = outlook(vendor(monthly([290, 305, 298, 300]), date(2026, 12, 16), unfinished=0))
    assert (round(found.low), round(found.likely), found.high >= 620) == (300, 300, True)


def test_usage_under_a_savings_plan_is_underlying_and_not_billed_again():
    bought = date(2026, 11, 20)
    rows = daily(bought - DAY, 30) + daily(DEC_31, 0, first=bought, amortized=24)
    found = vendor([*rows, line(bought, 8760, category="fee", amortized=0, is_once=True)], DEC_11)
    assert (outlook(found).high, likely(found, UNDERLYING), likely(found, month=JANUARY)) == (0, 744, 0)


def test_a_one_time_purchase_is_never_expected_again():
    rows = [*daily(DEC_31, 10), line(date(2026, 11, 20), 5000, category="fee", is_once=True)]
    assert outlook(vendor(rows, DEC_11)).high < 400


@pytest.mark.parametrize(("frequency", "billed", "underlying"), [("Recurring", 3650, 310), ("One-Time", 0, 140)])
def test_a_prepayment_from_before_start_date_is_billed_again_only_if_it_renews(frequency, billed, underlying):
    found = vendor(prepayment(DEC_11, 3650, date(2026, 1, 15), date(2027, 1, 15), frequency), DEC_11)
    assert [likely(found, month=month) for month in (None, JANUARY, FEBRUARY)] == [0, billed, 0]
    assert [likely(found, UNDERLYING, month) for month in (None, JANUARY)] == [310, underlying]


def test_a_renewal_that_has_come_is_not_expected_twice_nor_one_that_is_overdue():
    due = date(2026, 12, 5)
    rows = prepayment(DEC_11, 3650, date(2025, 12, 5), due, "Recurring")
    assert likely(vendor(rows, due + DAY)) == 3650
    assert likely(vendor(rows, DEC_11)) == 0
    assert likely(vendor(rows + prepayment(DEC_11, 4000, due, date(2027, 12, 5), "Recurring"), due + DAY)) == 4000


def test_a_monthly_purchase_comes_in_every_month():
    days = [date(2026, month, 15) for month in (9, 10, 11, 12)]
    spread = [row for paid, until in pairwise(days) for row in prepayment(DEC_11, 599, paid, until, "Recurring")]
    for rows in (spread, [line(day, 599, category="fee") for day in days[:-1]]):
        assert [likely(vendor(rows, DEC_11), month=month) for month in months_from(DEC_11, 12)] == [599] * 12


def test_the_range_widens_month_by_month():
    found = vendor(daily(DEC_31, quiet_weekends), DEC_11)
    outlooks = [outlook(found, month=month) for month in months_from(DEC_11, 12)]
    widths = [each.high - each.low for each in outlooks]
    assert widths == sorted(widths)
    assert all(0 < each.low < each.likely < each.high for each in outlooks)


@pytest.mark.parametrize("last_days", [[200, 200, 200], [2]])
def test_on_the_first_the_low_end_is_near_the_quietest_month(last_days):
    days = Window.ending(DEC_31, len(last_days))
    rows = daily(days.start - DAY, 50) + [line(day, usd) for day, usd in zip(days, last_days, strict=True)]
    assert outlook(vendor(rows, JANUARY.start, unfinished=0)).low >= Decimal("0.9") * 31 * 50


def test_without_an_incident_usage_goes_back_to_what_it_was():
    began = date(2026, 12, 6)
    rows = daily(DEC_31, lambda day: 200 if day >= began else 50)
    assert likely(vendor(rows, DEC_11)) == 5 * 50 + 26 * 200
    assert likely(vendor(rows, DEC_11, before=began)) == 26 * 50 + 5 * 200


@pytest.mark.parametrize("seed", range(150))
def test_any_bill_has_an_ordered_range_in_every_measure(seed):
    pick = random.Random(seed)
    as_of = START + pick.randrange(1, 120) * DAY
    rows = [
        line(day, usd, pick.choice([0, usd, usd / 2, -1]), category, pick.choice("ab"), pick.random() < 0.3)
        for category, share in (("usage", pick.random()), ("tax", 0.1), ("fee", 0.05), ("credit", 0.05))
        for day in Window(START, as_of + 20 * DAY)
        if pick.random() < (0.7 if day.day == 1 else share)
        for usd in [pick.choice([0, -5, 10, pick.randrange(1000)])]
    ]
    grants = [grant(pick.randrange(1, 9000), START + pick.randrange(-50, 150) * DAY, str(n)) for n in range(seed % 3)]
    missing = pick.sample(list(Window(START, DEC_31)), pick.choice([0, 5, 100]))
    found = vendor(rows, as_of, grants, as_of + pick.randrange(-9, 9) * DAY, pick.randrange(4), missing)
    for measure in Counting:
        for month in months_from(as_of, 3):
            each = outlook(found, measure, month)
            assert each is None or each.low <= each.likely <= each.high


def test_refunds_count_at_once_and_are_not_expected_again():
    refunds = [line(day, -600, category="credit") for day in (date(2026, 11, 5), date(2026, 11, 20), DEC_11 - DAY)]
    found = vendor(daily(DEC_31, 100) + refunds, DEC_11)
    assert (likely(found), likely(found, month=JANUARY)) == (2500, 3100)
