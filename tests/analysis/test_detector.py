import random
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.notices import find_notices
from billing_assets.analysis.anomalies.reading import company_floor
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, Floor, Series
from billing_assets.analysis.anomalies.wording import episode_incident
from billing_assets.core.days import Window
from tests.analysis.days import acceptance, amounts, day, episodes, noisy, outline, series

WEEK = [15] * 5 + [4.5] * 2


def test_a_tenfold_step_opens_on_its_first_day_and_stays_open():
    [found] = episodes([10] * 14 + [100] * 3)
    assert outline([found]) == [("rise", 14, 16, True)]
    assert [each.expected for each in found.anomalous] == [10] * 3
    assert found.anomalous[0].z_score > 3


@pytest.mark.parametrize("days", [7, 13])
def test_a_young_series_is_judged_on_the_days_that_it_has_with_a_wider_band(days):
    assert outline(episodes([10] * days + [30])) == [("rise", days, days, True)]
    assert episodes([10] * days + [14]) == episodes([10] * days + [2]) == []
    assert outline(episodes([10] * 14 + [14])) == [("rise", 14, 14, True)]


def test_nothing_is_judged_before_every_weekday_was_seen():
    assert episodes([10] * 6 + [100]) == []


def test_the_baseline_stays_frozen_while_the_excess_adds_up():
    [found] = episodes([14.83] * 30 + [152.99] * 41)
    assert outline([found]) == [("rise", 30, 70, True)]
    assert found.excess == 41 * Decimal("138.16")


def test_a_saturday_that_costs_a_weekday_is_an_incident():
    assert outline(episodes(WEEK * 8 + [15] * 6)) == [("rise", 61, 61, True)]


@pytest.mark.parametrize("week", [WEEK, [40] * 5 + [0] * 2, [10, 10, 60, 10, 10, 10, 10], [0] * 6 + [30]])
def test_a_weekly_seasonality_is_quiet_from_the_fifteenth_day(week):
    assert episodes(noisy(week * 10, 0.03)) == []


def test_cents_are_below_the_floor():
    assert episodes([0.02] * 20 + [0.10] * 10) == []


def test_the_floor_scales_with_the_series_and_with_the_company():
    assert outline(episodes([1.5] * 20 + [3])) == [("rise", 20, 20, True)]
    assert episodes([1000] * 20 + [1050]) == []
    assert outline(episodes([1000] * 20 + [1150])) == [("rise", 20, 20, True)]
    small, days = series([1.5] * 20 + [3]), Window(day(0), day(21))
    assert detect(small, days, company_floor([small, series([1000] * 21)], days, Decimal(1))) == []


@pytest.mark.parametrize("flat_days", [0, 28])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_two_percent_growth_a_day_is_one_incident(flat_days, noise):
    [found] = episodes(noisy([10] * flat_days + [10 * 1.02**n for n in range(42)], noise))
    assert found.sign > 0
    assert not found.closed_on


def test_ordinary_growth_is_quiet():
    assert episodes(noisy([100 * 1.004**n for n in range(150)], 0.02)) == []


def test_an_unfinished_day_alerts_only_upward():
    assert episodes([24] * 28 + [6], unfinished=1) == []
    assert outline(episodes([24] * 28 + [90], unfinished=1)) == [("rise", 28, 28, True)]
    assert outline(episodes([24] * 28 + [6])) == [("drop", 28, 28, True)]


def test_a_missing_day_is_neither_a_drop_nor_a_recovery():
    assert episodes([24] * 28 + [None] * 5 + [24]) == []
    assert outline(episodes([24] * 28 + [90] + [None] * 9 + [6], unfinished=1)) == [("rise", 28, 28, True)]
    assert outline(episodes([24] * 28 + [90, None, 90])) == [("rise", 28, 30, True)]


def test_a_spike_closes_and_does_not_hide_the_next():
    found = episodes([10] * 21 + [500] + [10] * 6 + [25, 10])
    assert outline(found) == [("rise", 21, 21, False), ("rise", 28, 28, False)]


def test_a_spiky_series_is_learnt_without_going_blind():
    spiky = [10] * 14 + ([40] + [10] * 7) * 5
    assert [first for _, first, _, _ in outline(episodes([*spiky, 150]))] == [14, 22, 30, 54]


def test_a_wild_day_among_the_first_does_not_hide_a_step():
    assert outline(episodes([10] * 5 + [900] + [10] * 10 + [25])) == [("rise", 16, 16, True)]


def test_a_new_workday_cost_does_not_close_each_weekend():
    assert outline(episodes([10] * 21 + ([50] * 5 + [10] * 2) * 3)) == [("rise", 21, 39, True)]


def test_an_incident_longer_than_the_baseline_closes_and_leaves_no_blind_spot():
    found = episodes([10] * 21 + [100] * 70 + [10] * 2 + [100])
    assert outline(found) == [("rise", 21, 90, False), ("rise", 93, 93, True)]


def test_a_lasting_drop_becomes_the_normal_by_itself():
    found = episodes([100] * 28 + [20] * 21 + [100])
    assert outline(found) == [("drop", 28, 34, False), ("rise", 49, 49, True)]


@pytest.mark.parametrize("after", [[cost + 138 for cost in WEEK], [cost * 10 for cost in WEEK]])
def test_an_accepted_level_is_quiet_and_still_watched(after):
    accepted = [acceptance(28, 30)]
    [found] = episodes(WEEK * 4 + after * 5, accepted=accepted)
    assert found.is_accepted
    assert outline(episodes(WEEK * 4 + after + [600], accepted=accepted))[1:] == [("rise", 35, 35, True)]


def test_an_open_incident_that_leaps_again_says_so():
    assert episodes([10] * 20 + [30, 150, 150, 150, 150])[0].worsened_on is None
    assert episodes([10] * 20 + [30] * 5 + [900] * 2)[0].worsened_on == day(25)
    assert episodes([10] * 20 + [30, 30, 90, 90])[0].leaps == [day(22)]
    assert episodes([10] * 20 + [30, 900, 900])[0].leaps == [day(21)]


def test_a_further_step_in_a_rise_that_has_lasted_is_told_and_its_ordinary_weeks_are_not():
    lasting = WEEK * 4 + [3 * cost for cost in WEEK * 6]
    assert episodes(noisy(lasting, 0.03))[0].leaps == []
    assert episodes(noisy(lasting + [4.5 * cost for cost in WEEK * 2], 0.03))[0].leaps == [day(70)]


@pytest.mark.parametrize(("unfinished", "bound"), [(0, "about"), (1, "at least")])
def test_a_month_is_reckoned_from_the_further_step_and_not_from_the_days_before_it(unfinished, bound):
    values = [200] * 28 + [500] * 9 + [2500]
    [found] = episodes(values, unfinished)
    lines = episode_incident(series(values, unfinished), found).lines
    assert f"If it goes on, that is {bound} +$69,000.00 a month." in lines


def test_a_monthly_job_is_a_leap_of_an_open_rise_only_once():
    values = [10] * 28 + [80 if day(n).day == 20 else 30 for n in range(28, 120)]
    assert episodes(values)[0].leaps == [date(2026, 6, 20)]


def test_januarys_return_to_work_is_no_leap():
    holidays = Window.inclusive(date(2026, 12, 22), date(2027, 1, 6))
    values = [None] * 182 + WEEK * 4 + [5 * (4.5 if day(n) in holidays else WEEK[n % 7]) for n in range(210, 260)]
    [found] = episodes(values)
    assert (found.closed_on, found.leaps) == (None, [])


def test_a_monthly_job_is_learnt_after_two_months():
    values = [80 if day(n).day == 20 else 10 for n in range(150)]
    assert [each.days.start.month for each in episodes(values)] == [5, 6]


def test_a_rise_too_small_for_one_day_to_show_opens_when_it_lasts():
    usual = [100] * 40
    usual[1::4], usual[3::4] = [86] * 10, [114] * 10
    assert episodes([*usual, 145, 100, 100]) == []
    assert outline(episodes([*usual, 145, 145, 145])) == [("rise", 42, 42, True)]


def test_workdays_that_cost_a_weekend_are_days_off_until_they_last():
    assert episodes(WEEK * 6 + [15, 15] + [4.5] * 5 + WEEK) == []
    assert outline(episodes(WEEK * 6 + [4.5] * 5)) == [("drop", 45, 46, True)]
    assert outline(episodes(WEEK * 6 + [15, 1])) == [("drop", 43, 43, True)]


def over_the_new_year(week, holiday):
    days = Window(date(2026, 10, 5), date(2027, 3, 1))
    off = Window.inclusive(date(2026, 12, 23), date(2027, 1, 5))
    usage = amounts(noisy([holiday if each in off else week[each.weekday()] for each in days], 0.03), days.start)
    return [(each.kind, str(each.days.start)) for each in detect(Series("aws", "prod", usage), days, Floor())]


@pytest.mark.parametrize("week", [[100] * 7, [100] * 5 + [65] * 2])
def test_the_end_of_the_year_is_no_drop_and_january_no_rise_but_an_outage_then_is_seen(week):
    assert over_the_new_year(week, 60) == []
    assert over_the_new_year(week, 10) == [("drop", "2026-12-23")]


def test_a_plans_usual_overage_is_quiet_but_a_runaway_is_not():
    plan = {"Plan": amounts([0.67] * 30)}
    assert episodes([0] * 22 + [2.7] * 8, fees=plan) == []
    assert outline(episodes([0] * 22 + [9] * 8, fees=plan)) == [("rise", 22, 29, True)]
    assert outline(episodes([0] * 22 + [2.7] * 8)) == [("rise", 22, 29, True)]


def test_a_second_account_joining_is_not_a_step():
    assert episodes([10] * 30 + [60] * 30, restarts={day(30)}) == []


def test_a_retired_source_closes_its_incident_without_a_saving():
    values = [10] * 20 + [100] * 2 + [None] * 3
    [found] = episodes(values, retired_on=day(22))
    incident = episode_incident(series(values, retired_on=day(22)), found)
    assert (incident.status, incident.monthly_impact_usd) == ("closed", None)


STRETCH = st.tuples(st.sampled_from([None, 0, 3, 10, 10, 10, 14, 30, 200]), st.integers(1, 25))


@settings(max_examples=40)
@given(st.lists(STRETCH, min_size=2, max_size=8), st.integers(0, 99), st.integers(20, 70))
def test_days_arriving_singly_within_the_look_back_end_as_a_backfill_does(stretches, seed, accepted_on):
    rng = random.Random(seed)
    levels = [10] * 18 + [level for level, length in stretches for _ in range(length)]
    values = [level and round(level * rng.uniform(0.9, 1.1), 2) for level in levels]
    accepted, found = [acceptance(accepted_on, accepted_on)], []
    for today in range(len(values)):
        # Each run sees a part of today, and yesterday restated in full.
        arrived = [*values[:today], values[today] and values[today] / 3]
        judged = Window.inclusive(day(max(today - 1, 0)), day(today))
        seen, whole = judged.reaching_back(LOOK_BACK_DAYS), series(arrived, unfinished=1)
        bounded = replace(whole, usage={each: cost for each, cost in whole.usage.items() if each in seen})
        found = detect(bounded, judged, Floor(), found, accepted)
    assert found == episodes(arrived, unfinished=1, accepted=accepted)


def notices(values, **more):
    found = find_notices(series(values, **more), Window(day(0), day(len(values))), Floor(), episodes(values, **more))
    return [(each.kind, each.name, (each.found.day - day(0)).days) for each in found]


def lumps(by_day):
    return {"Support": {day(n): Decimal(cost) for n, cost in by_day.items()}}


def test_a_new_service_is_noticed_once_though_the_total_hides_it():
    services = {"Old": amounts([100] * 30), "Glue": amounts([None] * 20 + [0.4] + [6] * 9)}
    assert notices([100] * 21 + [106] * 9, services=services) == [("new_service", "Glue", 21)]
    assert notices([100] * 30, services={"Cheap": amounts([None] * 20 + [0.4] * 10)}) == []


def test_a_plans_first_overage_is_not_a_new_service():
    values, services = [100] * 21 + [102] * 9, {"Email": amounts([0] * 21 + [2] * 9)}
    assert notices(values, services=services) == [("new_service", "Email", 21)]
    assert notices(values, services=services, fees={"Email": amounts([0.7] * 30)}) == []


def test_a_new_service_that_opens_an_incident_is_not_announced_twice():
    assert notices([10] * 20 + [70] * 3, services={"Glue": amounts([None] * 20 + [60] * 3)}) == []


def test_a_vendor_just_connected_is_quiet_but_one_that_turns_up_is_noticed():
    values = [None] * 40 + [50] * 20
    assert (episodes(values), notices(values, services={"VMs": amounts(values)})) == ([], [])
    assert notices(values, joined_on=day(40)) == [("new_vendor", "aws", 40)]


def test_a_monthly_fee_is_no_incident():
    fees = lumps({n: 20 for n in range(120) if day(n).day == 1})
    assert (episodes([2] * 120, fees=fees), notices([2] * 120, fees=fees)) == ([], [])


def test_a_fee_is_noticed_when_much_larger_or_new_after_35_days():
    assert notices([2] * 60, fees=lumps({3: 20, 34: 200})) == [("fee", "Support", 34)]
    assert notices([2] * 60, fees=lumps({3: 20, 34: 24})) == []
    assert notices([2] * 60, fees=lumps({35: 20})) == [("fee", "Support", 35)]
    assert notices([2] * 60, fees=lumps({34: 20})) == []


def test_a_plan_upgrade_spread_over_days_is_noticed_once():
    assert notices([2] * 60, fees={"Plan": amounts([0.67] * 40 + [3] + [6.67] * 19)}) == [("fee", "Plan", 40)]


def test_a_prepayment_is_noticed_for_what_it_adds_however_small_its_daily_share():
    paid = lumps({40: 300})
    assert notices([2] * 60, fees={"Support": amounts([0] * 40 + [0.82] * 20)}, paid_ahead=paid) == [
        ("fee", "Support", 40)
    ]
    assert notices([2] * 60, fees={"Support": amounts([0.82] * 60)}, paid_ahead=paid) == []


def test_a_fee_is_not_new_when_its_past_is_unknown():
    assert notices([2] * 19 + [None] + [2] * 40, fees=lumps({50: 20})) == []
    assert notices([2] * 60, fees=lumps({50: 20}), fees_known_from=day(50)) == []


def test_an_empty_series_is_quiet():
    assert detect(Series("aws", "prod", {}), Window(day(0), day(30)), Floor()) == []


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("weekend", [0, 40])
def test_weekends_that_are_switched_off_become_the_normal_after_three_and_are_still_watched(weekend, noise):
    found = episodes(noisy([100] * 56 + ([100] * 5 + [weekend] * 2) * 14 + [100] * 6, noise))
    dips = [("drop", saturday, saturday + 1, False) for saturday in (61, 68, 75)]
    assert outline(found) == [*dips, ("rise", 159, 159, True)]


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(
    ("old", "new"), [([70] * 5 + [2] * 2, [70] * 7), ([70] * 7, [70] * 5 + [200] * 2), ([70] * 7, [70] * 4 + [200] * 3)]
)
def test_a_rise_that_comes_each_week_becomes_the_normal_after_three_and_other_days_are_still_watched(old, new, noise):
    found = episodes(noisy(old * 8 + new * 12 + [70, 200], noise))
    assert [each.days.last for each in found] == [day(62), day(69), day(76), day(141)]


def test_a_runaway_a_week_after_two_blips_is_no_habit():
    blip = [100, 170, 100, 100, 100, 100, 100]
    found = episodes([100] * 56 + blip * 2 + [2000] * 3 + [100] * 18 + [500] * 3)
    assert outline(found)[-1] == ("rise", 91, 93, True)


def test_two_dips_a_week_apart_are_no_habit():
    assert [each.kind for each in episodes([100] * 28 + ([0] + [100] * 6) * 2 + [100] * 14)] == ["drop"] * 2
