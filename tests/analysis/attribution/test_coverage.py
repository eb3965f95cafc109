"""When unattributed cost fails a day, and when it is news."""

from decimal import Decimal

from billing_assets.analysis.attribution.coverage import DayCoverage, failing_days
from billing_assets.checks.coverage import alert_key, breach_to_announce
from tests.analysis.attribution.scenario import june


def days_of(*unattributed, total=100, first=1):
    return {june(first + n): DayCoverage(Decimal(amount), Decimal(total)) for n, amount in enumerate(unattributed)}


def announce(days, today, keys):
    if breach := breach_to_announce(days, failing_days(days), june(today)):
        keys.add(alert_key(breach, keys))
    return keys


def announced_day_by_day(*unattributed):
    keys = set()
    for today in range(1, len(unattributed) + 1):
        announce(days_of(*unattributed[:today]), today, keys)
    return sorted(keys)


def test_a_day_passes_only_under_five_percent():
    assert failing_days(days_of("4.99", 5, 0) | days_of(0, total=0, first=4)) == [june(2)]


def test_a_day_that_is_still_arriving_is_held_against_a_usual_day():
    def with_today(amount):
        return days_of(2, 2, 2) | {june(4): DayCoverage(Decimal(amount), Decimal(amount), is_settled=False)}

    assert failing_days(with_today(2)) == []
    assert failing_days(with_today(20)) == [june(4)]


def test_a_breach_that_dips_at_weekends_is_one_alert_however_long_it_lasts():
    assert announced_day_by_day(0, *[9, 9, 9, 9, 9, 1, 1] * 15) == ["coverage:2026-06-02"]


def test_a_new_breach_after_a_quiet_week_is_a_new_alert():
    assert announced_day_by_day(9, 9, *[0] * 7, 9) == ["coverage:2026-06-01", "coverage:2026-06-10"]


def test_moving_the_start_of_a_breach_does_not_announce_it_again():
    keys = announce(days_of(9, 9, 9, first=10), 12, set())
    announce(days_of(*[9] * 13), 13, keys)
    announce(days_of(9, 9, 9, first=11), 13, keys)
    assert len(keys) == 1


def test_old_days_and_a_few_cents_are_not_news():
    assert announce(days_of(50, 50), 20, set()) == set()
    assert announce(days_of("0.02", "0.02", total="0.10"), 2, set()) == set()
