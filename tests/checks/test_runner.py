"""What the runner keeps from one run of a check to the next."""

from datetime import date
from unittest import mock

import pytest

from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.freshness import freshness_checks
from billing_assets.checks.runner import run_checks
from billing_assets.core.days import Window
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from billing_assets.warehouse.tables.runs import DATA_FRESHNESS

pytestmark = pytest.mark.usefixtures("unpublished")

JUNE, JULY = Window.month_of(date(2026, 6, 1)), Window.ending(date(2026, 7, 20), 20)
FIRST, SECOND = Window.ending(date(2026, 6, 1), 1), Window.ending(date(2026, 6, 2), 1)


def still_failing(site, window, name="test", **found):
    check = Check(name, "ops.test", "", lambda *_: CheckResult(True, "", **found))
    [(_, result)] = run_checks(site.project, [check], window)
    return result.still_failing


@pytest.fixture
def failed(site):
    still_failing(site.configure("start_date = 2026-06-01"), JUNE, lasting=[FIRST, SECOND])
    return site


def test_a_failure_stands_until_its_own_day_is_judged_again(failed):
    assert still_failing(failed, JULY) == [*FIRST, *SECOND]
    assert still_failing(failed, JULY, name="another") == []
    assert still_failing(failed, FIRST) == still_failing(failed, JULY) == [*SECOND]


def test_a_day_that_could_not_be_judged_keeps_its_verdict(failed):
    assert still_failing(failed, JUNE, skipped_days=[*FIRST]) == [*FIRST]


def test_days_before_start_date_fail_nothing(failed):
    assert still_failing(failed.configure("start_date = 2026-06-03"), JULY) == []


def test_an_unchanged_verdict_writes_nothing(failed):
    still_failing(failed, JUNE, lasting=[FIRST, SECOND])
    assert len(failed.query("from ops.check_failures")) == 2


def test_the_freshness_of_all_sources_is_written_in_one_load(site):
    project = site.configure("start_date = 2026-06-01\nsources.focus.path = 'a/*'\nsources.gcp.path = 'b/*'").project
    with mock.patch.object(DuckDbWarehouse, "append", autospec=True, side_effect=DuckDbWarehouse.append) as append:
        list(run_checks(project, freshness_checks(project), JULY))
    assert [len(call.args[2]) for call in append.call_args_list if call.args[1] is DATA_FRESHNESS] == [2]
