"""Ranking savings, and saying what came of them."""

import random
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.savings.moved import neighbours_in
from billing_assets.analysis.savings.review import review
from billing_assets.analysis.savings.saving import Candidate, Origin, Saving, monthly, part
from billing_assets.analysis.savings.sources import Sources
from billing_assets.analysis.shares import added
from billing_assets.connector.gaps import Closing
from billing_assets.core.days import DAY, Window

DAYS = list(Window.ending(date(2026, 7, 19), 98))  # from a Monday


def steps(*levels):
    """Pairs of a day's number and the cost from then on."""
    return {day: Decimal(usd) for first, usd in levels for day in DAYS[first:]}


def wasteful(cost, share="0.5", subject="it", neighbours=(), **parts):
    """There is advice while it costs over $50 a day."""
    costs = {part(vendor="aws", project=name): daily for name, daily in (parts or {"a": cost}).items()}

    def advise(days):
        pace = monthly(added(costs.values()), days[-28:])
        return Saving("shrink it", pace * Decimal(share), "", "", "") if pace > 1500 else None

    return Candidate(subject, "aws", costs, advise, neighbours=lambda: neighbours)


def feeds(**lifetimes):
    return [SourceDay(day, name, "aws", "cost", "final") for name, days in lifetimes.items() for day in days]


def in_full(candidates, days, rates=None, closings=(), neighbours=None):
    found = [("kind", each) for each in candidates]
    return review(
        found,
        Sources(days, closings),
        DAYS[-1],
        Decimal(10),
        neighbours or neighbours_in(None, None),
        lambda _, day: rates[day],
    )


def reviewed(*candidates, days=DAYS, rates=None):
    pending = [SourceDay(day, "one", "aws", "cost", "pending") for day in DAYS if day not in days]
    return in_full(candidates, feeds(one=days) + pending, rates)[:2]


def saved(*candidates, **options):
    return [each for each in reviewed(*candidates, **options)[1] if not each.has_only_moved]


def billed(currency="USD", **by_source):
    origins = {Origin(source, currency): daily for source, daily in by_source.items()}
    return replace(wasteful(added(by_source.values())), origins=origins)


def off_at_weekends(cost, first=0, last=None):
    return cost | {day: Decimal(0) for day in DAYS[first:last] if day.weekday() > 4}


def test_savings_are_ranked_and_trivial_ones_left_out():
    cost = steps((0, 100))
    shares = {"small": "0.1", "large": "0.5", "trivial": "0.003"}
    standing, _ = reviewed(*(wasteful(None, share, name, **{name: cost}) for name, share in shares.items()))
    assert [(each.candidate.subject, each.counted_usd) for each in standing] == [("large", 1500), ("small", 300)]


def test_savings_on_the_same_cost_are_not_added_twice():
    cost = steps((0, 100))
    standing, _ = reviewed(
        wasteful(cost, "0.9", "delete"), wasteful(cost, "0.2", "same"), wasteful(None, "0.2", "half", a=cost, b=cost)
    )
    assert [(each.candidate.subject, each.counted_usd, list(each.overlaps)) for each in standing] == [
        ("delete", 2700, []),
        ("half", 600, ["delete"]),
        ("same", 0, ["delete"]),
    ]


def test_the_list_never_adds_up_to_more_than_the_cost():
    chance = random.Random(19)
    for _ in range(30):
        costs = {name: steps((0, chance.randint(60, 200))) for name in "abcd"}
        picks = [chance.sample(sorted(costs), chance.randint(1, 4)) for _ in range(5)]
        found = [wasteful(None, str(chance.random()), **{name: costs[name] for name in pick}) for pick in picks]
        assert sum(each.counted_usd for each in reviewed(*found)[0]) <= monthly(added(costs.values()), DAYS)


def test_a_fall_is_followed_up_from_history_alone_and_ends_the_advice():
    standing, [realised] = reviewed(wasteful(steps((0, 100), (45, 40))))
    assert standing == []
    assert (realised.fall.began_on, realised.fall.came_back_on) == (DAYS[45], None)
    assert (realised.monthly_usd, realised.saved_usd) == (1800, 60 * 53)


def test_a_cost_that_comes_back_stops_counting_and_is_advised_on_again():
    [standing], [realised] = reviewed(wasteful(steps((0, 100), (45, 40), (75, 100))))
    assert (realised.fall.came_back_on, realised.saved_usd) == (DAYS[75], 60 * 30)
    assert standing.counted_usd == 1500


def test_weekends_that_were_off_for_a_while_are_dated_by_their_saturdays():
    cost = steps((0, 100)) | {day: Decimal(0) for day in DAYS[42:70] if day.weekday() > 4}
    [realised] = saved(wasteful(cost))
    assert (realised.fall.began_on, realised.fall.came_back_on, realised.saved_usd) == (DAYS[47], DAYS[75], 800)


def test_a_few_dear_days_are_taken_off_the_saving_and_are_no_return():
    [realised] = saved(wasteful(steps((0, 100), (45, 40), (70, 100), (73, 40))))
    assert (realised.fall.came_back_on, realised.saved_usd) == (None, 60 * 50)


def test_a_saving_that_has_partly_come_back_is_given_at_what_is_left():
    [realised] = saved(wasteful(steps((0, 100), (45, 40), (70, 80))))
    assert (realised.monthly_usd, realised.saved_usd) == (600, 60 * 25 + 20 * 28)


@pytest.mark.parametrize(("low_until", "falls"), [(date(2027, 1, 3), 0), (date(2027, 1, 31), 1)])
def test_a_fall_at_christmas_is_a_saving_only_once_it_outlasts_the_holidays(low_until, falls):
    days = list(Window.ending(date(2027, 1, 31), 98))
    cost = {day: Decimal(40 if date(2026, 12, 21) <= day <= low_until else 100) for day in days}
    assert len(saved(wasteful(cost), days=days)) == falls


def test_two_falls_in_one_cost_add_up_to_the_whole():
    assert sum(each.saved_usd for each in saved(wasteful(steps((0, 200), (30, 100), (70, 0))))) == 100 * 40 + 200 * 28


def test_one_fall_that_two_kinds_watch_is_saved_once():
    cost = steps((0, 100), (45, 40))
    assert len(saved(wasteful(cost, subject="one"), wasteful(cost, subject="other"))) == 1


@pytest.mark.parametrize(
    "candidate",
    [
        pytest.param(wasteful(steps((0, 100), (45, 95))), id="a small dip"),
        pytest.param(wasteful(steps((0, 100), (45, 0), (47, 100))), id="two days off"),
        pytest.param(wasteful(steps((0, 100), (40, 900), (50, 100))), id="the end of a spike"),
        pytest.param(wasteful(steps((0, 100), (94, 0))), id="under a week"),
        pytest.param(wasteful(steps((0, 40), (45, 0))), id="there was no advice"),
        pytest.param(replace(wasteful(steps((0, 100), (45, 0))), explains=lambda *days: False), id="another cause"),
        pytest.param(wasteful(steps((0, 100), (45, 0)), neighbours=[steps((45, 100))]), id="renamed"),
        pytest.param(wasteful(steps((0, 100), (45, 0)), neighbours=[steps((30, 100))]), id="ran side by side"),
        pytest.param(wasteful(steps((0, 100), (45, 0)), neighbours=[steps((0, 900), (45, 1000))]), id="merged"),
    ],
)
def test_what_is_no_saving(candidate):
    assert saved(candidate) == []


def test_work_that_moved_somewhere_cheaper_saves_the_difference():
    [realised] = saved(wasteful(steps((0, 100), (45, 0)), neighbours=[steps((45, 75)), steps((0, 500))]))
    assert (realised.monthly_usd, realised.saved_usd) == (750, 25 * 53)


def test_a_later_change_of_name_adds_nothing_to_a_saving():
    candidate = wasteful(steps((0, 100), (30, 60), (70, 0)), neighbours=[steps((70, 60))])
    assert [each.saved_usd for each in saved(candidate)] == [40 * 68]


LEFT = off_at_weekends(steps((0, 100), (56, 0)), 28)  # four weekends off, and then it is gone
STILL_OFF = off_at_weekends(steps((56, 100)))


@pytest.mark.parametrize(
    ("neighbours", "weekends", "back"),
    [
        pytest.param([steps((56, 100))], 4, DAYS[61], id="runs all week"),
        pytest.param([steps((0, 500), (56, 600))], 4, DAYS[61], id="merged, and runs all week"),
        pytest.param([steps((56, 33)), steps((56, 33)), steps((56, 34))], 4, DAYS[61], id="split, and runs all week"),
        pytest.param([off_at_weekends(steps((56, 100)), 0, 77)], 7, DAYS[82], id="runs all week later"),
        pytest.param(
            [off_at_weekends(steps((56, 100), (77, 0)))],
            6,
            None,
            id="goes from there too, so its last days are in doubt",
        ),
        pytest.param([STILL_OFF], 10, None, id="stays off"),
        pytest.param([STILL_OFF, steps((56, 900))], 10, None, id="stays off while other work starts"),
        pytest.param([steps((0, 500)), steps((84, 900))], 10, None, id="deleted"),
    ],
)
def test_a_saving_follows_its_work_to_where_it_moves(neighbours, weekends, back):
    [realised] = (each for each in saved(wasteful(LEFT, neighbours=neighbours)) if each.fall.began_on == DAYS[33])
    assert (round(realised.saved_usd, 2), realised.fall.came_back_on) == (200 * weekends, back)


def test_a_slow_move_undoes_a_saving_too():
    moved = {day: Decimal(min(100, 2 * at)) for at, day in enumerate(DAYS[42:])}
    left = off_at_weekends({day: 100 - moved.get(day, Decimal(0)) for day in DAYS}, 21)
    [realised] = saved(wasteful(left, neighbours=[moved]))
    assert realised.fall.came_back_on
    assert realised.saved_usd <= sum(100 - left[day] - moved.get(day, 0) for day in DAYS)


def test_a_saving_does_not_grow_on_days_whose_cost_is_not_known():
    candidate = replace(wasteful(steps((0, 100), (30, 40), (70, 0))), unpriced=DAYS[70:])
    assert [(each.saved_usd, each.fall.lasted[-1]) for each in saved(candidate)] == [(60 * 40, DAYS[69])]


@pytest.mark.parametrize(
    ("dollars", "per_usd", "amounts"),
    [
        pytest.param(steps((0, 100), (45, 80)), steps((0, 4), (45, 5)), [], id="only the rate"),
        pytest.param(steps((0, 100), (45, 76)), steps((0, 4), (45, 5)), [], id="and a small dip"),
        pytest.param(steps((0, 100)), steps((0, 5), (45, 4)), [], id="prices set in dollars"),
        pytest.param(steps((0, 100), (45, 40)), steps((0, 4), (45, 5)), [40 * 53], id="and a saving"),
        pytest.param(steps((0, 100), (30, 50), (70, 40)), steps((0, 4), (70, 5)), [50 * 40 + 40 * 28], id="after one"),
        pytest.param(steps((0, 100), (30, 50), (70, 80)), steps((0, 4), (70, 5)), [50 * 40], id="as one is undone"),
    ],
)
def test_a_change_of_exchange_rate_saves_nothing(dollars, per_usd, amounts):
    assert [each.saved_usd for each in saved(billed("EUR", one=dollars), rates=per_usd)] == amounts


def test_days_that_are_not_settled_save_nothing():
    known = [*DAYS[:60], *DAYS[70:90]]
    assert saved(wasteful({day: Decimal(100) for day in known}), days=known) == []
    cost = steps((0, 100), (45, 40))
    assert [each.saved_usd for each in saved(wasteful({day: cost[day] for day in known}), days=known)] == [60 * 35]


def test_gaps_that_leave_mostly_weekends_are_no_fall():
    known = [day for at, day in enumerate(DAYS) if at < 50 or day.weekday() > 3]
    assert saved(wasteful({day: Decimal(20 if day.weekday() > 4 else 100) for day in known}), days=known) == []


def test_a_source_that_died_long_ago_gives_no_advice():
    assert reviewed(wasteful(steps((0, 100))), days=DAYS[:-15]) == ([], [])


def test_noise_is_no_saving():
    chance = random.Random(19)
    noisy = [{day: Decimal(round(chance.gauss(100, 10))) for day in DAYS} for _ in range(50)]
    assert [each for cost in noisy for each in saved(wasteful(cost))] == []


def test_a_day_is_settled_once_every_source_of_its_vendor_has_finished_it():
    first, states = DAYS[0], ["final", "missing", "unfinished", "pending", "final"]
    days = [SourceDay(first + at * DAY, "one", "aws", "cost", state) for at, state in enumerate(states)]
    days += [SourceDay(day, "other", "aws", "cost", "final") for day in DAYS[:5]]
    assert Sources(days).spans(wasteful({})) == [(date.min, [DAYS[0], DAYS[4]])]
    alone = SourceDay(DAYS[5], "one", "aws", "cost", "final")
    assert Sources([*days, alone]).spans(wasteful({}))[-1] == (DAYS[5], [DAYS[5]])


def test_the_end_of_a_source_leaves_the_cost_of_the_others_alone():
    main = billed(main=steps((0, 200), (30, 100)))
    [standing], [realised], withheld = in_full([main], feeds(main=DAYS, old=DAYS[:90]))
    assert (standing.days, realised.saved_usd, withheld) == (DAYS[30:], 100 * 68, [])


@pytest.mark.parametrize("others", [{"main": DAYS}, {"unrelated": DAYS[70:]}])
def test_what_was_saved_in_a_source_stays_when_it_ends_and_its_end_saves_nothing(others):
    old = billed(old=steps((0, 200), (30, 100), (70, 0)))
    standing, [realised], withheld = in_full([old], feeds(old=DAYS[:70], **others))
    assert (standing, realised.saved_usd, realised.fall.lasted[-1], withheld) == ([], 100 * 40, DAYS[69], [])


def test_a_saving_goes_on_in_a_source_that_takes_the_place_of_its_own():
    both = billed(old=steps((0, 200), (30, 100), (70, 0)), new=steps((70, 100)))
    assert [each.saved_usd for each in in_full([both], feeds(old=DAYS[:70], new=DAYS[70:]))[1]] == [100 * 68]


@pytest.mark.parametrize(("ended", "advised"), [(["one"], 1), (["one", "other"], 0)])
def test_a_vendor_whose_sources_are_all_retired_gets_no_advice(ended, advised):
    lifetimes = {name: DAYS[:-3] if name in ended else DAYS for name in ("one", "other")}
    standing, *_ = in_full([wasteful(steps((0, 100)))], feeds(**lifetimes))
    assert len(standing) == advised


@pytest.mark.parametrize(
    ("cost", "amounts"),
    [
        pytest.param(steps((0, 100), (70, 0)), [], id="all of it was in the export"),
        pytest.param(steps((0, 100), (70, 80)), [], id="some of it was"),
        pytest.param(steps((0, 200), (30, 100), (70, 0)), [100 * 40], id="saved before"),
        pytest.param(steps((0, 200), (30, 100)), [100 * 68], id="saved in another export"),
        pytest.param(steps((0, 200), (80, 100)), [100 * 18], id="saved later in another"),
    ],
)
def test_closing_an_export_saves_nothing_and_takes_no_saving_away(cost, amounts):
    realised = in_full([billed(one=cost)], feeds(one=DAYS), closings=[Closing("one", "aws", DAYS[70])])[1]
    assert [each.saved_usd for each in realised] == amounts


def beside(cost, other, final, absent="missing"):
    """The falls in a cost, beside one of another vendor that has only the `final` days."""
    days = [SourceDay(day, "z", "azure", "cost", "final" if day in final else absent) for day in DAYS]
    known = {day: usd for day, usd in other.items() if day in final}
    days = feeds(one=DAYS) + [day for day in days if day.status]
    return in_full([wasteful(cost)], days, neighbours=lambda _: [("azure", known)])[1]


@pytest.mark.parametrize(
    ("other", "final", "absent", "amount", "gap"),
    [
        pytest.param(steps((45, 100)), DAYS[:53], "missing", 0, None, id="moved, and dies a week later"),
        pytest.param(steps((45, 100)), DAYS[:53], None, 0, None, id="moved, and is retired a week later"),
        pytest.param(steps((45, 100)), DAYS[:48], "missing", 0, DAYS[48], id="moved, and dies at once"),
        pytest.param(steps((45, 100)), DAYS[:48], None, 0, DAYS[48], id="moved, and is retired at once"),
        pytest.param(steps((0, 80)), DAYS[:10], "missing", 0, DAYS[17], id="dead long before"),
        pytest.param(steps((0, 80)), DAYS[40:], "missing", 0, DAYS[17], id="no days to compare with"),
        pytest.param(steps((0, 3)), DAYS[:40], "missing", 5300, None, id="dead and small"),
        pytest.param(steps((0, 80), (20, 0)), DAYS[:40], "missing", 5300, None, id="dead, and had left such work"),
        pytest.param(steps((0, 80)), DAYS[:40], None, 5300, None, id="retired before"),
        pytest.param(steps((0, 80)), DAYS[:53], "missing", 5300, None, id="did not rise, and dies later"),
        pytest.param(steps((0, 80)), DAYS[:25] + DAYS[33:], "missing", 5300, None, id="an outage is no low"),
        pytest.param(steps((0, 80)), DAYS[:-3], "pending", 5300, None, id="lags"),
    ],
)
def test_where_work_may_have_moved_is_judged_on_its_own_days_or_the_gap_is_named(other, final, absent, amount, gap):
    [realised] = beside(steps((0, 100), (45, 0)), other, final, absent)
    assert realised.saved_usd == amount
    assert [each.split()[6] for each in realised.gaps] == ([str(gap)] if gap else [])


@pytest.mark.parametrize("dies", [54, 58, 66])
def test_a_saving_stops_growing_when_its_work_may_have_gone_where_the_cost_is_missing(dies):
    found = beside(LEFT, steps((0, 500), (56, 600)), DAYS[:dies])
    assert 600 <= round(sum(each.saved_usd for each in found), 2) <= 800
