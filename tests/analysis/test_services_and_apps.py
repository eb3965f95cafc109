"""One cause is one episode, at the level that explains it."""

import random
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from billing_assets.analysis.anomalies.detector import detect
from billing_assets.analysis.anomalies.moves import with_moves
from billing_assets.analysis.anomalies.notices import find_notices
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, Floor, Series
from billing_assets.config.attribution import Rule
from billing_assets.core.days import Window
from tests.analysis.days import acceptance, amounts, day, noisy

DAYS = 70
USUAL = {"VMs/web": 600, "VMs/api": 200, "Storage/web": 100, "Storage/jobs": 50, "Queue/api": 50}


def steps(first, *later):
    """A level, then pairs of a day and the level from that day on."""
    values = [first] * DAYS
    for start, level in later:
        values[start:] = [level] * (DAYS - start)
    return values


def bill(changed, noise=0.02, env="prod", usual=USUAL):
    """Daily costs by "service/app"."""
    lines = {name: steps(level) for name, level in usual.items()} | changed
    return from_lines({name: noisy(values, noise, seed=name) for name, values in lines.items()}, env)


def from_lines(lines, env="prod", unfinished=()):
    usage, services, apps = defaultdict(Decimal), {}, {}
    for name, values in lines.items():
        service, app = name.split("/")
        for each, cost in amounts(values).items():
            usage[each] += cost
            for own in (services.setdefault(service, {}), apps.setdefault(app, {})) if cost else ():
                own[each] = own.get(each, 0) + cost
    return Series("aws", env, dict(sorted(usage.items())), unfinished, services, apps)


def found(series, accepted=()):
    """Each incident's kind, level, first day and whether it is open."""
    days = Window.spanning(series.usage)
    episodes = detect(series, days, Floor(), accepted=accepted)
    return [(e.kind, e.service or e.app, (e.days.start - day(0)).days, not e.closed_on) for e in episodes] + [
        (n.kind, n.name, (n.found.day - day(0)).days, False) for n in find_notices(series, days, Floor(), episodes)
    ]


def test_a_tripled_service_that_the_total_hides_is_one_episode_with_its_own_amounts():
    series = bill({"Queue/api": steps(50, (40, 150))}, noise=0)
    [episode] = detect(series, Window.spanning(series.usage), Floor())
    assert (episode.service, episode.app, episode.days.start) == ("Queue", None, day(40))
    assert (episode.latest.expected, episode.latest.actual) == (50, 150)


@pytest.mark.parametrize(
    ("changed", "level"),
    [
        ({"Queue/api": 900}, "Queue"),
        ({"Storage/jobs": 900}, "jobs"),
        ({"Storage/jobs": 140}, "jobs"),
        ({"VMs/api": 600, "Queue/api": 400}, "api"),
        ({"Storage/web": 400, "Storage/jobs": 300}, "Storage"),
        ({name: 1.5 * cost for name, cost in USUAL.items()}, None),
    ],
)
def test_a_rise_is_one_episode_at_the_most_specific_level_that_explains_it(changed, level):
    series = bill({name: steps(USUAL[name], (40, cost)) for name, cost in changed.items()})
    assert found(series) == [("rise", level, 40, True)]


def test_an_only_service_is_the_whole():
    assert found(bill({"VMs/web": steps(100, (40, 300))}, usual={})) == [("rise", None, 40, True)]


def test_a_drop_of_the_total_is_put_on_the_service_behind_it_and_then_settles():
    series = bill({"Database/web": steps(900, (40, 100))})
    assert found(series) == [("drop", "Database", 40, False)]


def test_a_service_that_is_switched_off_at_weekends_becomes_the_normal_of_the_total_too():
    series = bill({"Database/web": [900] * 28 + ([900] * 5 + [0] * 2) * 6})
    assert found(series) == [("drop", "Database", saturday, False) for saturday in (33, 40, 47)]


def test_a_rise_that_starts_in_a_service_and_then_shows_in_the_total_stays_one_episode():
    series = bill({"Queue/api": steps(50, (30, 140), (35, 500), (55, 3000), (62, 50))})
    assert found(series) == [("rise", "Queue", 30, False)]


def test_a_second_cause_gets_its_own_episode_and_no_dollar_counts_twice():
    changed = {name: steps(cost, (55, 2 * cost)) for name, cost in USUAL.items()}
    series = bill(changed | {"Queue/api": steps(50, (30, 500), (55, 1000))}, noise=0)
    queue, rest = detect(series, Window.spanning(series.usage), Floor())
    assert (queue.service, rest.service, rest.app, rest.days.start) == ("Queue", None, None, day(55))
    assert queue.latest.excess + rest.latest.excess == series.usage[day(DAYS - 1)] - 1000


@pytest.mark.parametrize(
    "changed",
    [
        {"VMs/api": steps(200, (40, 50)), "Queue/api": steps(50, (40, 200))},
        {"VMs/web": steps(600, (40, 200)), "VMs/api": steps(200, (40, 600))},
        {"VMs/web": steps(600, (40, 0)), "Containers/web": steps(0, (40, 600))},
        {
            "VMs/web": steps(600, *((30 + n, 600 - 40 * n) for n in range(16))),
            "Storage/web": steps(100, *((30 + n, 100 + 40 * n) for n in range(16))),
        },
    ],
    ids=["between services", "between apps", "to a new service", "over two weeks"],
)
def test_work_that_moves_at_the_same_total_is_no_incident(changed):
    assert found(bill(changed)) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_small_move_out_of_a_noisy_service_is_not_reported_some_days_later(seed):
    lines = {"VMs/web": noisy(steps(600, (40, 550)), 0.02, seed), "Queue/web": steps(50, (40, 100))}
    assert found(from_lines(lines)) == []


def test_a_move_is_still_seen_as_one_a_month_after_a_step():
    lines = {"VMs/web": noisy(steps(600, (25, 1000), (55, 900)), 0.02), "Queue/web": steps(100, (55, 200))}
    assert found(from_lines(lines)) == [("rise", "VMs", 25, True)]


def test_a_service_is_watched_again_soon_after_work_moved_to_it():
    series = bill({"VMs/api": steps(200, (30, 50)), "Queue/api": steps(50, (30, 200), (50, 290))})
    assert found(series) == [("rise", "Queue", 50, True)]


def test_a_young_service_is_judged_on_its_own_days():
    series = bill({"Glue/jobs": steps(0, (40, 20), (50, 90))})
    assert found(series) == [("rise", "Glue", 50, True), ("new_service", "Glue", 40, False)]


def test_a_new_service_is_not_also_a_rise_of_its_app():
    assert found(bill({"Glue/jobs": steps(0, (40, 70))})) == [("new_service", "Glue", 40, False)]


def test_an_unfinished_day_names_the_service_that_the_finished_day_will():
    lines = {name: [cost] * 40 + [cost / 3] for name, cost in USUAL.items()} | {"Queue/api": [50] * 40 + [1500]}
    assert found(from_lines(lines, unfinished={day(40)})) == [("rise", "Queue", 40, True)]


def test_an_accepted_service_is_quiet_at_every_level_and_the_others_stay_watched():
    series = bill({"Queue/api": steps(50, (30, 900)), "Storage/web": steps(100, (55, 300))})
    accepted, (_, service, first_day, _) = found(series, [acceptance(30, 32, "Queue")])
    assert (accepted, service) == (("rise", "Queue", 30, False), "Storage")
    assert first_day in range(55, 58)


def test_accepting_one_service_leaves_another_open():
    series = bill({"Queue/api": steps(50, (30, 200)), "Storage/web": steps(100, (50, 300))})
    assert found(series, [acceptance(30, 55, "Queue")]) == [("rise", "Queue", 30, False), ("rise", "Storage", 50, True)]


def ruled(all_series, first_day, **sets):
    rule = Rule.model_validate({"name": "moved", "set": sets, "from": day(first_day)})
    return [each for series in with_moves(all_series, [rule]) for each in found(series)]


def test_a_dated_rule_that_moves_a_little_cost_to_another_env_opens_nothing():
    prod = bill({"Queue/api": steps(50, (40, 130))})
    staging = bill({"Queue/api": steps(80, (40, 0))}, env="staging")
    assert found(prod)
    assert ruled([prod, staging], 40, env="prod") == []


def test_a_dated_rule_that_starts_on_a_saturday_opens_nothing_on_monday():
    workdays = [300 * (day(n).weekday() < 5) for n in range(DAYS)]
    prod = bill({"Builds/ci": workdays[:40] + [0] * 30, "Other/ci": [300 - each for each in workdays]})
    staging = bill({"Builds/ci": [0] * 40 + workdays[40:]}, env="staging")
    assert ruled([prod, staging], 40, env="staging") == []


def test_a_dated_rule_that_renames_an_app_during_its_episode_opens_nothing_new():
    series = bill({"Storage/jobs": steps(50, (30, 900), (40, 0)), "Storage/batch": steps(0, (40, 900))})
    assert ruled([series], 40, app="batch") == [("rise", "jobs", 30, False)]


STRETCHES = st.lists(st.tuples(st.sampled_from([0, 0.3, 1, 1, 1, 1.6, 3, 12]), st.integers(1, 30)), max_size=5)


@settings(max_examples=20)
@given(st.lists(STRETCHES, min_size=5, max_size=5), st.integers(0, 99), st.integers(20, 70))
def test_days_arriving_singly_end_as_a_backfill_does_at_every_level(all_stretches, seed, accepted_on):
    rng, days = random.Random(seed), 100
    shared, *own = (
        ([1] * rng.randrange(5, 40) + [factor for factor, length in each for _ in range(length)] + [1] * days)[:days]
        for each in all_stretches
    )
    missing = rng.sample(range(days), 3)
    lines = {
        name: [
            None if n in missing else round(USUAL[name] * shared[n] * factors[n] * rng.uniform(0.95, 1.05), 2)
            for n in range(days)
        ]
        for name, factors in zip(list(USUAL)[1:], own, strict=True)
    }
    accepted, episodes = [acceptance(accepted_on, accepted_on, rng.choice([None, "VMs", "Queue"]))], []
    whole = from_lines(lines)

    def as_of(today, seen):
        """A run sees a part of today, and yesterday restated in full."""

        def cut(costs):
            return {each: cost / 3 if each == day(today) else cost for each, cost in costs.items() if each in seen}

        services, apps = ({k: cut(v) for k, v in each.items() if cut(v)} for each in (whole.services, whole.apps))
        return replace(whole, usage=cut(whole.usage), unfinished={day(today)}, services=services, apps=apps)

    for today in range(days):
        judged = Window.inclusive(day(max(today - 1, 0)), day(today))
        seen = judged.reaching_back(LOOK_BACK_DAYS)
        past = [each for each in episodes if each.closed_on and each.closed_on < seen.start]
        earlier = [each for each in reversed(episodes) if each not in past]
        episodes = past + detect(as_of(today, seen), judged, Floor(), earlier, accepted)
    everything = Window(day(0), day(days))
    backfill = detect(as_of(days - 1, everything), everything, Floor(), accepted=accepted)
    assert sorted(episodes, key=repr) == sorted(backfill, key=repr)


def test_a_service_that_rises_during_an_open_rise_of_the_whole_is_told_and_counted_once():
    lines = {f"{name}/web": steps(100, (28, 200)) for name in "ab"} | {"c/web": steps(100, (28, 200), (50, 600))}
    whole, service = detect(from_lines(lines), Window(day(0), day(DAYS)), Floor())
    assert (whole.leaps, service.service, service.days.start) == ([], "c", day(50))
    assert whole.excess + service.excess == sum(map(sum, lines.values())) - 300 * DAYS


def test_a_services_weekly_job_is_reported_three_times_and_not_again_as_its_app_or_the_whole():
    lines = {name: [level] * 140 for name, level in USUAL.items()}
    lines["Queue/api"] = [50] * 56 + [50, 500, 500, 500, 50, 50, 50] * 12
    series = from_lines({name: noisy(values, 0.02, seed=name) for name, values in lines.items()})
    assert found(series) == [("rise", "Queue", first, False) for first in (57, 64, 71)]
