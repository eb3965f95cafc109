"""Whether a prompt cache pays, and when that is worth advice."""

from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing_assets.analysis.llm.caching import Cache, InputPrices, Prompts, Tokens, judge
from billing_assets.analysis.savings.caches import candidates
from billing_assets.core.days import Window

CACHE = Cache("anthropic", "anthropic", "assistant", "opus")
DAYS = list(Window.ending(date(2026, 11, 30), 56))
EARLIER, LATER = DAYS[:28], DAYS[28:]


def prompts(day, uncached=1, written=0, read=0, price=4, premium="1.25", cache=CACHE, tier=("standard",)):
    """In millions of tokens."""

    def tokens(millions, factor):
        return Tokens(Decimal(millions) * 10**6, Decimal(millions) * price * Decimal(factor))

    return Prompts(day, cache, tier, tokens(uncached, 1), tokens(written, premium), tokens(read, "0.1"))


def advice(history, days=LATER):
    [candidate] = candidates(history)
    return candidate.advise(days)


def test_writes_that_are_never_read_save_their_premium_and_not_their_whole_cost():
    saving = advice([prompts(day, written=10) for day in LATER])
    assert saving.monthly_usd == 300
    assert "cache writes cost $700.00 and nothing was read" in saving.evidence


@pytest.mark.parametrize(
    ("premium", "read", "fires"),
    [("1.25", "2.7", True), ("1.25", "2.8", False), ("2", "11", True), ("2", "11.2", False)],
)
def test_a_cache_is_advised_on_only_below_its_own_break_even(premium, read, fires):
    assert bool(advice([prompts(day, written=10, read=read, premium=premium) for day in LATER])) is fires


def test_a_cache_that_has_started_to_pay_is_left_alone():
    assert advice([prompts(day, written=10, read=3 * (day in LATER[-7:])) for day in LATER]) is None


@pytest.mark.parametrize("backfill", [LATER[-2:-1], LATER[-10:-5]], ids=["one day", "five days"])
def test_one_backfill_that_wrote_and_never_read_is_not_a_monthly_saving(backfill):
    assert advice([prompts(day, written=500 * (day in backfill)) for day in LATER]) is None
    assert advice([prompts(day, written=1 + 500 * (day in backfill)) for day in LATER]).monthly_usd == 30


def test_a_cache_that_broke_two_weeks_ago_is_not_excused_by_what_it_saved_before():
    assert advice([prompts(day, written=10, read=50 * (day in LATER[:14])) for day in LATER]).monthly_usd == 300


def test_a_weekly_job_that_never_reads_its_cache_is_advised_on():
    assert advice([prompts(day, written=70 * (day.weekday() == 0)) for day in LATER]).monthly_usd == 300


def test_a_cache_that_loses_on_some_days_and_wins_more_on_others_is_left_alone():
    assert advice([prompts(day, written=10, read=50 * (day in LATER[-8:-6])) for day in LATER]) is None


def test_a_few_tokens_in_a_tier_without_a_price_do_not_hide_a_cache_that_loses():
    sliver = prompts(LATER[-1], uncached=0, written="0.1", tier=("batch",))
    history = [*(prompts(day, written=10) for day in LATER), sliver]
    caching = judge(history, InputPrices(history))
    assert (caching.verdict, caching.saved_usd) == ("never read", -280)


def test_a_week_is_too_short_to_advise_on():
    assert advice([prompts(day, written=10) for day in LATER], LATER[-7:]) is None


def test_days_whose_reads_have_no_tokens_do_not_make_a_cache_look_unread():
    blind = [prompts(day, written=10)._replace(reads=Tokens(usd=Decimal(40)), is_counted=False) for day in LATER]
    assert advice(blind) is None
    assert judge(blind, InputPrices(blind)).verdict == "unknown"


def test_no_amount_is_advised_without_a_price_of_input_in_the_same_tier():
    batch = [prompts(day, price=2, tier=("batch",)) for day in LATER]
    assert advice([*batch, *(prompts(day, uncached=0, written=10) for day in LATER)]) is None


def test_another_workspace_lends_its_price_of_input():
    other = prompts(LATER[0], cache=CACHE._replace(project="staging"))
    assert advice([other, *(prompts(day, uncached=0, written=10) for day in LATER)]).monthly_usd == 300


def test_an_amount_that_the_vendor_may_have_rounded_gives_no_price():
    rounded = [prompts(LATER[0], written=10)._replace(input=Tokens(Decimal(3), Decimal("0.0001")))]
    assert judge(rounded, InputPrices(rounded)).saved_usd is None


@pytest.mark.parametrize(
    ("after", "is_explained"),
    [({"uncached": 11}, True), ({"written": 1, "read": 9}, True), ({"written": 2}, False), ({"uncached": 1}, False)],
    ids=["cache off", "cache fixed", "less traffic", "workload gone"],
)
def test_a_fall_counts_as_saved_only_if_the_same_prompts_stopped_losing(after, is_explained):
    [candidate] = candidates([*(prompts(day, written=10) for day in EARLIER), *(prompts(d, **after) for d in LATER)])
    assert candidate.explains(EARLIER, LATER) is is_explained


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 99), st.integers(0, 99), st.integers(1, 20)), max_size=28))
def test_what_a_cache_saves_follows_each_days_own_price(figures):
    history = [prompts(day, *each) for day, each in zip(LATER, figures, strict=False)]
    expected = sum(price * (read * Decimal("0.9") - written * Decimal("0.25")) for _, written, read, price in figures)
    assert judge(history, InputPrices(history)).saved_usd == (expected if figures else None)
