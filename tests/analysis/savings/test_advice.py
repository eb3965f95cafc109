"""Each kind of saving on machines and commitments: where it fires, and where it nearly does."""

import random
from datetime import date
from decimal import Decimal

import pytest

from benchmarks.scoring.demand import demand_by_type, total_of
from billing_assets.analysis.savings import steady_usage, unused_commitments, weekends
from billing_assets.analysis.savings.commitments import Commitment
from billing_assets.analysis.savings.machines import Machines
from billing_assets.analysis.savings.steady_usage import best_level, daily_gain
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import dollars

DAYS = list(Window.ending(date(2026, 7, 19), 56))  # to a Sunday
WHOLE, QUARTER = Decimal(1), Decimal("0.25")


def costing(weekday, weekend=None, days=DAYS):
    return {day: Decimal(str(weekday if day.weekday() < 5 or weekend is None else weekend)) for day in days}


def commitment(unused, cost=None, **more):
    return Commitment("aws", "plan", {"Compute"}, cost or costing(100), unused, **more)


def test_staging_that_costs_the_same_at_weekends_saves_two_days_in_seven():
    assert weekends.advise(costing(70), (), DAYS).monthly_usd == 600


@pytest.mark.parametrize(
    ("cost", "top_ups", "days"),
    [
        pytest.param(costing(70, 56), (), DAYS, id="a fifth less at weekends"),
        pytest.param(costing(70, 140), (), DAYS, id="busy at weekends"),
        pytest.param(costing(70) | costing(0, days=DAYS[-2:]), (), DAYS, id="off last weekend"),
        pytest.param(costing(70), (), DAYS[-13:], id="under two weeks"),
        pytest.param(costing(70), [DAYS[-20]], DAYS, id="under a plan's minimum"),
        pytest.param({}, (), DAYS, id="gone"),
    ],
)
def test_weekends_that_hold_no_saving(cost, top_ups, days):
    assert weekends.advise(cost, top_ups, days) is None


def test_an_unused_commitment_is_priced_as_it_stands_now():
    saving = unused_commitments.advise(commitment(costing(50) | costing(20, days=DAYS[-7:])), DAYS)
    assert saving.monthly_usd == 600
    assert "$140.00 of the $700.00" in saving.evidence


@pytest.mark.parametrize(
    "held",
    [
        pytest.param(commitment(costing(4)), id="96% used"),
        pytest.param(commitment(costing(50, days=DAYS[:-7])), id="filled last week"),
        pytest.param(commitment(costing(50, days=DAYS[:-2]), costing(100, days=DAYS[:-2])), id="ended"),
        pytest.param(commitment(costing(100, days=DAYS[-1:])), id="one idle day"),
    ],
)
def test_commitments_that_need_no_advice(held):
    assert unused_commitments.advise(held, DAYS) is None


def test_new_work_that_fills_a_commitment_is_no_saving_but_work_moved_under_it_is():
    before, after = DAYS[:28], DAYS[28:]
    held = commitment(costing(50, days=before))
    assert not unused_commitments.candidate(held, lambda: costing(300)).explains(before, after)
    assert unused_commitments.candidate(held, lambda: costing(300) | costing(235, days=after)).explains(before, after)


def test_steady_usage_is_committed_to_in_full():
    saving = steady_usage.advise(costing(240), WHOLE, QUARTER, DAYS)
    assert saving.monthly_usd == 1800
    assert "at most $10.00 an hour of on-demand usage, which costs $7.50" in saving.change
    assert "hide quiet hours" in saving.assumption


def test_a_deeper_discount_pays_for_idle_weekends():
    usage = costing(240, 48)
    assert "$2.00 an hour" in steady_usage.advise(usage, WHOLE, QUARTER, DAYS).change
    assert "$10.00 an hour" in steady_usage.advise(usage, WHOLE, Decimal("0.4"), DAYS).change


def test_a_commitment_saves_only_what_it_adds_to_the_discount_for_sustained_use():
    assert round(steady_usage.advise(costing(100), Decimal("0.8"), QUARTER, DAYS).monthly_usd, 9) == 150
    assert steady_usage.advise(costing(100), Decimal("0.7"), QUARTER, DAYS) is None


@pytest.mark.parametrize(
    ("usage", "days"),
    [
        pytest.param(costing(240, 0), DAYS, id="off at weekends"),
        pytest.param(costing(240), DAYS[-27:], id="under four weeks"),
        pytest.param(costing(240) | costing(100, days=DAYS[-5:]), DAYS, id="just shrunk"),
    ],
)
def test_usage_that_justifies_no_commitment(usage, days):
    assert steady_usage.advise(usage, WHOLE, QUARTER, days) is None


@pytest.mark.parametrize(
    ("held", "fires"),
    [(commitment({}), True), (commitment(costing(20)), False), (commitment({}, hides_coverage=True), False)],
    ids=["used", "idle", "covers unknown usage"],
)
def test_more_is_bought_only_beside_a_commitment_that_is_used_and_accounted_for(held, fires):
    machines = [Machines({"vendor": "aws"}, costing(240), WHOLE)]
    assert bool(steady_usage.candidate("aws", "EC2", machines, [held], QUARTER).advise(DAYS)) == fires


@pytest.mark.parametrize(("days_ago", "fires"), [(1, True), (2, False), (27, False), (28, True)])
def test_usage_from_before_a_purchase_justifies_no_second_one(days_ago, fires):
    since = DAYS[-days_ago:]
    machines = [Machines({"vendor": "aws"}, costing(240) | costing(200, days=since), WHOLE)]
    held = [commitment({}, costing(30, days=since))]
    assert bool(steady_usage.candidate("aws", "EC2", machines, held, QUARTER).advise(DAYS)) == fires


def bill(usage, level, discount):
    return sum(level * (1 - discount) + max(used - level, 0) for used in usage)


def by_brute_force(usage, discount):
    """The bill is straight between any two days' usage, so one of those is the best level."""
    return min({Decimal(0), *usage}, key=lambda level: (bill(usage, level, discount), level))


def test_no_level_is_cheaper_than_the_one_chosen():
    chance = random.Random(19)
    for _ in range(200):
        usage = [Decimal(chance.randint(0, 30)) for _ in range(chance.randint(1, 40))]
        discount = Decimal(chance.randint(1, 90)) / 100
        level = best_level(usage, discount)
        assert level == by_brute_force(usage, discount)
        saved = sum(usage) - bill(usage, level, discount)
        assert round(daily_gain(usage, level, discount) * len(usage), 9) == saved


@pytest.mark.parametrize("percent", [10, 25, 37, 55])
def test_the_level_matches_a_brute_force_search_on_real_demand(reference, percent):
    discount, advised, periods = Decimal(percent) / 100, 0, 0
    for types in demand_by_type().values():
        for hours in (total_of(types), *types.values()):
            days = list(Window.spanning(hours))
            for end in range(56, len(days), 56):
                usage = [hours.get(day, Decimal(0)) for day in days[end - 56 : end]]
                level = by_brute_force(usage, discount)
                assert best_level(usage, discount) == level
                periods += 1
                if saving := steady_usage.advise(hours, WHOLE, discount, days[:end]):
                    advised += 1
                    assert f"{dollars(level)} a day" in saving.evidence
                    assert round(saving.monthly_usd - (sum(usage) - bill(usage, level, discount)) * 30 / 56, 6) == 0
    assert advised > periods / 2 > 50


@pytest.mark.parametrize("line", ["commitment_discount_percent = 0.25", "min_monthly_usd = 0", "non_production = 3"])
def test_a_setting_that_cannot_be_meant_is_named(site, line):
    with pytest.raises(SettingsError, match=f"savings.{line.split()[0]}"):
        site.configure(f"start_date = {DAYS[0] - DAY}\n[savings]\n{line}").project  # noqa: B018
