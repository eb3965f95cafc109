"""A discount that turns with the month is no change in usage."""

from datetime import date
from decimal import Decimal

import pytest

from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from tests.analysis.bills import START, allowed, daily, vendor

FEBRUARY, MARCH, APRIL = (Window.month_of(date(2027, month, 1)) for month in (2, 3, 4))
DAYS = Window(START, APRIL.end)


def stepping(before, after, on):
    return lambda day: before if day < on else after


def sustained(usd=lambda day: 120, **more):
    """Each quarter of the month takes off a further 20%."""
    quarters = {day: int(4 * (day.day - 0.5) / len(Window.month_of(day))) for day in DAYS}
    return [allowed(day, usd(day), usd(day) * quarter / 5, **more) for day, quarter in quarters.items()]


def free_up_to(quota, usd):
    rows, left = [], quota
    for day in DAYS:
        left = quota if day.day == 1 else left
        rows.append(allowed(day, usd(day), min(usd(day), left)))
        left -= min(usd(day), left)
    return rows


def outcome(rows, month, measure=Counting.UNDERLYING):
    return pytest.approx(sum(row[measure.column] for row in rows if row["usage_date"] in month), rel=Decimal("0.005"))


def outlook(rows, as_of, month=None, measure=Counting.UNDERLYING):
    return vendor(rows, as_of).forecast(measure, month).outlook


@pytest.mark.parametrize("month", [FEBRUARY, MARCH])
@pytest.mark.parametrize("day", [1, 4, 8, 11, 25])
def test_unchanged_machines_have_one_forecast_all_month(month, day):
    rows = sustained() + daily(APRIL.last, lambda day: 50 if day.weekday() > 4 else 90, service="Run")
    for measure in Counting:
        assert outlook(rows, month.start.replace(day=day), None, measure).likely == outcome(rows, month, measure)


@pytest.mark.parametrize("others_are_credited", [True, False])
@pytest.mark.parametrize("day", [1, 4, 11])
def test_the_bill_without_credits_has_a_whole_months_discount(day, others_are_credited):
    others = daily(APRIL.last, 90, date.max if others_are_credited else date.min, service="Run")
    rows = sustained(is_credited=True) + others
    found = vendor(rows, MARCH.start.replace(day=day))
    assert found.bill_without_credits(APRIL) == outcome(rows, APRIL)
    for measure in Counting:
        assert found.forecast(measure).outlook.likely == outcome(rows, MARCH, measure)


@pytest.mark.parametrize("usd", [40, 240])
def test_the_discount_follows_machines_that_come_or_go(usd):
    rows = sustained(stepping(120, usd, date(2027, 3, 12)))
    assert outlook(rows, date(2027, 3, 16)).likely == outcome(rows, MARCH)


def test_a_rise_in_another_service_gets_no_discount():
    rows = sustained() + daily(APRIL.last, stepping(90, 400, date(2027, 3, 3)), service="Run")
    assert outlook(rows, date(2027, 3, 7)).likely == outcome(rows, MARCH)


def test_a_discount_that_has_stopped_is_not_expected():
    rows = [row for row in sustained() if row["usage_date"] < MARCH.start] + daily(MARCH.last, 120, first=MARCH.start)
    assert outlook(rows, date(2027, 3, 14)).likely == 31 * 120


def test_usage_that_is_always_free_is_no_quota_for_the_rest():
    rows = [*free_up_to(18, lambda day: 30), *(allowed(day, 15, 15) for day in DAYS)]
    found = outlook(rows, date(2027, 3, 9))
    assert found.low <= 31 * 30 - 18 <= found.high < 1000


def test_a_larger_plan_is_not_expected_to_run_out_where_the_old_one_did():
    rows = [row for row in free_up_to(90, lambda day: 30) if row["usage_date"] < MARCH.start]
    rows += [allowed(day, 30, 30) for day in MARCH]
    assert outlook(rows, date(2027, 3, 9)).likely == 0
