from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing_assets.analysis.forecast.budgets import Standing
from billing_assets.analysis.forecast.fees import Fee
from billing_assets.analysis.forecast.month import Costs, add_up, forecast_month
from billing_assets.analysis.forecast.prepayments import Prepayment, prepaid_to_come
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from tests.analysis.days import amounts

JUNE_2, JUNE_10, JUNE_30 = date(2026, 6, 2), date(2026, 6, 10), date(2026, 6, 30)


def ending(last, values):
    return amounts(values, last - (len(values) - 1) * DAY)


def forecast(values, as_of=JUNE_10, unfinished=0, **more):
    return forecast_month(Costs(ending(as_of, values), set(Window.ending(as_of, unfinished)), **more), as_of)


def lumps(*days, usd=20):
    return [Fee({date(2026, *each): Decimal(usd) for each in days})]


def about(amount, within="0.02"):
    return pytest.approx(Decimal(str(amount)), rel=Decimal(within))


def test_a_fee_on_the_first_is_counted_once():
    found = forecast([2] * 63, JUNE_2, fees=lumps((4, 1), (5, 1), (6, 1)))
    assert (found.month_to_date, found.linear, found.outlook.likely) == (24, 360, 80)
    assert forecast([2] * 2, JUNE_2, fees=lumps((6, 1))).outlook.likely == 80


def test_an_unfinished_day_is_counted_whole():
    found = forecast([24] * 28 + [6], unfinished=1)
    assert (found.month_to_date, found.outlook.daily_usage, found.outlook.likely) == (222, 24, 720)
    assert forecast([24] * 28 + [90], unfinished=1).outlook.likely == 29 * 24 + 90


def test_a_one_day_spike_is_paid_for_once():
    assert forecast([10] * 30 + [500, 10, 10]).outlook.likely == 790
    on_the_day = forecast([10] * 30 + [500]).outlook
    assert on_the_day.likely == 790
    assert on_the_day.high >= 90 + 21 * 500


def test_a_step_is_followed_from_its_second_day():
    assert forecast([10] * 30 + [100] * 2).outlook.likely == 80 + 22 * 100
    assert forecast([10] * 30 + [100, 60], unfinished=1).outlook.likely == 80 + 22 * 100
    assert forecast([100] * 30 + [10] * 2).outlook.likely == 800 + 22 * 10


def test_a_burst_that_has_ended_may_come_again_but_not_for_the_rest_of_the_month():
    after = forecast([10] * 30 + [100] * 3 + [10] * 2).outlook
    assert after.likely == 570
    assert 570 + 3 * 90 <= after.high < 570 + 4 * 90
    assert forecast([10] * 30 + [100] * 9 + [10] * 2).outlook.high > 20 * 100


def test_a_monthly_job_is_not_feared_to_stay_unless_it_is_unlike_the_last():
    before = [10] * 20 + [50] + [10] * 30
    assert forecast([*before, 52]).outlook.high < 400
    assert forecast([*before, 200]).outlook.high > 20 * 200


def test_weekends_are_forecast_as_weekends():
    cost = {day: Decimal("4.5" if day.weekday() >= 5 else 15) for day in Window.ending(JUNE_30, 80)}
    for as_of in (date(2026, 6, 5), date(2026, 6, 7)):
        assert forecast_month(Costs(cost), as_of).outlook.likely == about(22 * 15 + 8 * 4.5, "0.0001")


def test_steady_growth_is_carried_on():
    cost = ending(JUNE_30, [round(10 * 1.02**n, 4) for n in range(70)])
    outcome = sum(usd for day, usd in cost.items() if day.month == 6)
    assert forecast_month(Costs(cost), JUNE_10).outlook.likely == about(outcome, "0.03")


@pytest.mark.parametrize(("as_of", "days"), [(date(2028, 2, 1), 29), (date(2027, 2, 1), 28), (date(2027, 1, 1), 31)])
def test_the_first_day_of_a_month_knows_its_length(as_of, days):
    assert forecast([10] * 40 + [1], as_of, unfinished=1).outlook.likely == 10 * days


def test_a_finished_month_is_its_own_forecast():
    outlook = forecast([10, 13, 8] * 15, JUNE_30, fees=lumps((5, 20))).outlook
    assert outlook.low == outlook.likely == outlook.high == 310


def test_a_missing_day_is_expected_and_marked_rather_than_free():
    found = forecast([10] * 30 + [None, 10, None, None])
    assert (found.month_to_date, found.linear, found.outlook.likely, len(found.missing)) == (70, 300, 300, 3)


def test_a_day_not_yet_due_is_unfinished_rather_than_missing():
    found = forecast_month(Costs(ending(JUNE_10, [10] * 30 + [None] * 3)), JUNE_10, due_through=date(2026, 6, 8))
    assert (len(found.missing), len(found.unfinished)) == (1, 2)


def test_nothing_to_go_by_is_unknown():
    assert forecast([3], unfinished=1).outlook is None
    assert (forecast([None]).month_to_date, forecast([None]).outlook) == (None, None)


def test_a_retired_source_is_not_projected():
    retired = Window(date.min, date(2026, 6, 6))
    found = forecast([10] * 30 + [None] * 5, lifetime=retired)
    assert (found.outlook.likely, found.missing) == (50, frozenset())


def test_a_fee_in_mid_month_is_expected_until_it_comes_or_is_overdue():
    earlier = [(4, 20), (5, 20)]
    assert forecast([2] * 63, fees=lumps(*earlier)).outlook.likely == 80
    assert forecast([2] * 63, date(2026, 6, 19), fees=lumps(*earlier, (6, 19))).outlook.likely == 80
    assert forecast([2] * 63, date(2026, 6, 26), fees=lumps(*earlier)).outlook.likely == 60


def test_a_fee_on_the_31st_falls_on_a_short_months_last_day():
    assert forecast([2] * 30, fees=lumps((5, 31))).outlook.likely == 80


def test_a_purchase_seen_once_only_widens_the_range():
    outlook = forecast([2] * 63, fees=lumps((5, 20), usd=1000)).outlook
    assert outlook.likely == 60
    assert outlook.high > 1060


def test_a_fee_spread_over_days_is_exact_from_the_months_first_day():
    shares = ending(date(2026, 6, 1), [45 / 31] * 31 + [1.5])
    assert forecast([0] * 32, date(2026, 6, 1), fees=[Fee(shares)]).outlook.likely == 45


def test_a_spread_fee_that_ended_does_not_come_back():
    assert forecast([2] * 40, fees=[Fee(ending(date(2026, 5, 25), [1] * 24))]).outlook.likely == 60


def test_a_top_up_with_negative_corrections_is_projected_with_its_usage():
    usage = [0.2, 0.9, 0.4, 1.3, 0.1, 0.55] * 6
    top_up = Fee(ending(JUNE_10, [round(0.7 - cost, 2) for cost in usage]))
    assert forecast(usage, fees=[top_up]).outlook.likely == 21


def test_an_allowance_that_runs_out_in_each_cycle_is_expected_to_again():
    cost = {day: Decimal(3 if 12 <= day.day < 20 else 0) for day in Window.ending(JUNE_30, 100)}
    for as_of in (JUNE_10, date(2026, 6, 16)):
        assert forecast_month(Costs(cost), as_of).outlook.likely == 24


COST = st.one_of(st.none(), st.just(0), st.decimals(-5, 500, places=2))


@given(st.lists(COST, min_size=1, max_size=100), st.integers(0, 3), st.integers(0, 40))
def test_any_series_has_an_ordered_range_and_reads_only_its_63_days(values, unfinished, offset):
    as_of = JUNE_10 + offset * DAY
    costs = Costs(ending(as_of, values), set(Window.ending(as_of, unfinished)), [Fee(ending(as_of, values[::-1]))])
    found = forecast_month(costs, as_of)
    if found.outlook:
        assert found.outlook.low <= found.outlook.likely <= found.outlook.high
    outside = dict.fromkeys([as_of + DAY, as_of - 63 * DAY], Decimal(9999))
    fees = [Fee(costs.fees[0].amounts | outside)]
    assert forecast_month(replace(costs, usage=costs.usage | outside, fees=fees), as_of) == found


def test_sources_add_up_and_one_that_is_silent_leaves_its_mark():
    total = add_up([forecast([10] * 30), forecast([1] * 30), forecast([None])])
    assert (total.month_to_date, total.outlook.likely, len(total.missing)) == (110, 330, 10)


def test_a_budget_has_one_key_for_its_forecast_and_one_for_its_spend():
    def alert(day, usd=200):
        as_of = date(2026, 6, day)
        return Standing("prod", Decimal(usd), as_of, dict.fromkeys(Counting, forecast([10] * 40, as_of))).alert()

    assert alert(5, usd=300) is None
    assert alert(5).key == alert(20).key != alert(21).key == alert(30).key
    assert alert(5).title == "prod is on course to pass its $200.00 budget for 2026-06"
    assert alert(21).title == "prod has passed its $200.00 budget for 2026-06"
    assert alert(21, usd=205).key != alert(21).key


def _with_quiet_weekends(as_of, factor_from_christmas, weekend=60):
    days = Window.ending(as_of, 63)
    usual = {day: 100 if day.weekday() < 5 else weekend for day in days}
    changed = {day: usd * factor_from_christmas for day, usd in usual.items() if day >= date(2026, 12, 24)}
    return forecast([*(usual | changed).values()], as_of).outlook.daily_usage / Decimal(500 + 2 * weekend) * 7


@pytest.mark.parametrize(
    ("factor", "weekend", "level"),
    [(0.7, 60, 1), (0.7, 100, 0.7), (0.2, 60, 0.2), (2, 60, 2)],
    ids=["a holiday dip", "no weekends off, so no holidays", "switched off", "a rise"],
)
def test_only_a_holiday_dip_is_left_out_of_januarys_level(factor, weekend, level):
    assert _with_quiet_weekends(date(2027, 1, 2), factor, weekend) == about(level, "0.05")


def test_a_fee_for_a_months_last_days_is_not_the_renewal_of_its_commitment():
    month, following = Window.month_of(date(2026, 3, 1)), Window.month_of(date(2026, 4, 1))
    fees = [
        Prepayment("Hosts", days, days == month, dict.fromkeys(days, Decimal(6)))
        for days in (month, Window.ending(month.last, 2))
    ]
    assert prepaid_to_come(fees, Counting.BILLED, following, month.last, month.last) == 186
