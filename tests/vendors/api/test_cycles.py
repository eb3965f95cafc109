from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing_assets.connector.api.cycles import Calendar, boundary, cycle_of, open_months_start
from tests.vendors.api.network import day, days


@given(st.dates(date(2023, 1, 1), date(2029, 1, 1)), st.integers(1, 31))
def test_cycles_tile_the_calendar(when, anchor):
    cycle = cycle_of(when, anchor)
    assert when in cycle and 28 <= len(cycle) <= 31
    assert cycle_of(cycle.last, anchor) == cycle and cycle_of(cycle.end, anchor).start == cycle.end


def test_a_short_month_does_not_move_the_anchor():
    calendar = Calendar().seeing(day(1, 31), 31).seeing(day(2, 28), 28)
    assert [calendar.cycle(day(month, 5)) for month in (2, 3)] == [days((1, 31), (2, 27)), days((2, 28), (3, 30))]


def test_a_new_anchor_or_plan_leaves_closed_cycles_alone():
    calendar = Calendar().seeing(day(6, 9), 9, "HOBBY").seeing(day(7, 20), 20, "PRO")
    assert (calendar.cycle(day(6, 1)), calendar.term(day(6, 1)).plan) == (days((5, 9), (6, 8)), "HOBBY")
    assert (calendar.cycle(day(7, 1)), calendar.term(day(7, 1)).plan) == (days((6, 20), (7, 19)), "PRO")


@pytest.mark.parametrize(("clock", "turns_on"), [((7, 9, 14, 5), (7, 9)), ((7, 31, 23, 59, 59, 999000), (8, 1))])
def test_the_day_on_which_a_cycle_turns_belongs_to_the_new_one(clock, turns_on):
    assert boundary(datetime(2026, *clock, tzinfo=UTC)) == day(*turns_on)


def test_last_month_is_read_again_through_the_eighth():
    assert [open_months_start(day(7, number)) for number in (8, 9)] == [day(6, 1), day(7, 1)]
