"""The planner, over a real ledger. Builds are only recorded here; other tests run them."""

from datetime import UTC, date, datetime

import pytest

from billing_assets.core.days import DAY, Window
from billing_assets.core.tracks import Track
from billing_assets.pipeline.planner.plan import Step, forget_builds, read_plan
from billing_assets.warehouse.marks import read_marks
from tests.samples import focus_csv

pytestmark = pytest.mark.usefixtures("unpublished")

SETTINGS = "start_date = 2025-01-01\n[sources.focus]\npath = 'exports/*.csv'\n"
MARCH = Window.month_of(date(2026, 3, 1))
AFFECTED = Window(MARCH.start, MARCH.end + 62 * DAY)


def stale(site):
    project = site.project
    with project.warehouse() as warehouse:
        return [step.window for step in read_plan(warehouse, project).builds()]


def record(site, window, stage="finished"):
    project = site.project
    with project.warehouse() as warehouse:
        plan = read_plan(warehouse, project)
        plan.record(warehouse, getattr(plan, stage)(Step(window)), site.now)


def deliver(site, changes):
    site.now += DAY / 24
    site.write("exports/march.csv", focus_csv(dict.fromkeys(MARCH, 1) | changes))
    assert site.ingest() == {}


@pytest.fixture
def built(site):
    site.configure(SETTINGS).now = datetime(2026, 7, 20, 1, tzinfo=UTC)
    deliver(site, {})
    assert stale(site) == [AFFECTED]
    record(site, AFFECTED)
    return site


def test_with_nothing_loaded_today_is_built_once_so_that_every_table_exists(site):
    today = Window.ending(site.now.date(), 1)
    assert stale(site.configure("start_date = 2025-01-01")) == [today]
    record(site, today)
    assert stale(site) == []


def test_the_same_delivery_again_leaves_nothing_stale(built):
    deliver(built, {})
    assert stale(built) == []


def test_a_restated_day_is_rebuilt_with_the_later_days_that_read_it(built):
    deliver(built, {date(2026, 3, 10): 2})
    assert stale(built) == [Window.inclusive(date(2026, 3, 10), date(2026, 5, 11))]


def test_a_day_built_by_hand_on_top_of_a_stale_one_stays_stale(built):
    deliver(built, {date(2026, 3, 10): 2})
    record(built, Window.ending(date(2026, 5, 11), 1))
    assert stale(built)[-1].last == date(2026, 5, 11)


def test_a_rule_change_rebuilds_all_loaded_history(built):
    assert stale(built.configure(SETTINGS + "[[rules]]\nname = 'all'\nset = { env = 'prod' }")) == [AFFECTED]


def test_a_new_budget_rebuilds_nothing(built):
    assert stale(built.configure(SETTINGS + "[[budgets]]\nname = 'all'\nmonthly_usd = 5")) == []


def test_a_build_that_started_and_never_finished_is_done_again(built):
    record(built, MARCH, "started")
    assert stale(built) == [MARCH]


def test_days_stay_unchecked_until_a_check_records_them(built):
    def unchecked():
        with built.project.warehouse() as warehouse:
            return read_plan(warehouse, built.project).check().window

    assert unchecked() == AFFECTED
    with built.project.warehouse() as warehouse:
        read_marks(warehouse).record_check(warehouse, Track.COSTS, AFFECTED, built.now)
    assert unchecked() == Window.ending(built.now.date(), 7)


def test_forgetting_builds_makes_them_all_stale(built):
    with built.project.warehouse() as warehouse:
        forget_builds(warehouse, built.project)
    assert stale(built) == [AFFECTED]
