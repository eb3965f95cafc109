from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from billing_assets.checks.doctor import examine
from billing_assets.checks.freshness import read_freshness
from billing_assets.connector.exports import deliver
from billing_assets.connector.files.reader import FileReader
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.pipeline.ingest.load import fetch_context
from tests.connector.exports import (
    FOCUS,
    committed,
    days,
    final_days,
    focus_row,
    hours,
    ingest,
    june,
    loaded,
    proven_days,
    raw_count,
    total,
)


def test_an_unchanged_file_is_not_read_again_and_a_renamed_one_adds_no_rows(site, put, monkeypatch):
    path = put("a.csv", days(1, 3))
    assert total(site) == 3
    with monkeypatch.context() as patch:
        patch.delattr(FileReader, "read")
        site.now += timedelta(days=1)
        assert not ingest(site).changed_days
    path.rename(path.with_name("b.csv"))
    assert (total(site), raw_count(site)) == (3, 3)


def test_the_newest_export_wins_across_folders_even_when_the_older_is_copied_later(site, put):
    put("first/a.csv", days(1, 9))
    assert total(site) == 9
    put("second/a.csv", days(1, 10))
    assert (total(site), raw_count(site)) == (10, 10)
    put("third/a.csv", days(1, 8, cost=5))
    assert "did not use in/third/a.csv" in str(ingest(site))
    assert total(site) == 10
    newest = put("fourth/a.csv", days(1, 4, cost=2) + days(6, 10, cost=2))
    assert total(site) == 18
    newest.unlink()
    (site.folder / "in/second/a.csv").touch()
    assert total(site) == 18


def test_the_newer_of_two_exports_in_one_folder_counts(site, put):
    put("a.csv", days(1, 9))
    ingest(site)
    put("b.csv", days(1, 10))
    assert total(site) == 10


def test_parts_add_up_and_identical_rows_of_one_file_both_count(site, put):
    first = put("part-1.csv", [focus_row(1), focus_row(1), focus_row(1, 0)])
    assert total(site) == 2
    second = put("part-2.csv", [focus_row(1, 5), focus_row(1, 0)])
    assert total(site) == 7
    first.unlink()
    second.touch()
    assert total(site) == 7


def test_parts_that_really_repeat_a_row_can_be_allowed(site, put):
    put("part-1.csv", days(1, 1))
    put("part-2.csv", days(1, 1))
    site.configure(FOCUS + "allow_repeated_rows = true")
    assert total(site) == 2


def test_providers_and_sub_accounts_keep_their_cost_as_files_come_and_go(site, put):
    aws = put("aws/a.csv", days(1, 2))
    ingest(site)
    azure = put("azure/a.csv", days(1, 2, 10, ProviderName="Microsoft"))
    assert total(site) == 22
    aws.unlink()
    other = put("aws/b.csv", days(1, 2, 100, SubAccountId="other"))
    assert total(site) == 222
    azure.unlink()
    other.unlink()
    assert "no file matches" in str(ingest(site))
    assert total(site) == 222


def test_a_sub_account_that_a_rewritten_file_lost_is_cleared_but_another_export_under_its_name_adds(site, put):
    put("a.csv", [*days(1, 2), focus_row(2, 5, SubAccountId="")])
    ingest(site)
    put("a.csv", [*days(1, 2), focus_row(2, 5)])
    assert total(site) == 7
    put("a.csv", days(1, 2, 10, SubAccountId="other"))
    assert total(site) == 27


def test_days_inside_an_export_are_free_and_days_outside_it_unknown(site, put):
    put("june.csv", [focus_row(2), focus_row(4)])
    put("july.csv", [focus_row(10, 3, BillingPeriodStart="2026-07-01T00:00:00Z"), focus_row(31)])
    assert loaded(site) == {2: 1, 3: 0, 4: 1, 10: 3, 31: 1}


def test_a_correction_in_a_later_period_adds_to_its_day_and_can_be_withdrawn(site, put):
    put("june/a.csv", days(29, 30, 10))
    put("july/a.csv", [focus_row(29, 2, BillingPeriodStart="2026-07-01T00:00:00Z"), focus_row(31)])
    assert loaded(site) == {29: 12, 30: 10, 31: 1}
    put("july/a.csv", days(31, 31))
    assert loaded(site) == {29: 10, 30: 10, 31: 1}


def test_a_day_cut_off_midway_stays_unfinished_until_an_export_passes_it(site, put):
    monthly_fee = focus_row(1, 30, ChargePeriodEnd="2026-07-01T00:00:00Z")
    put("a.csv", [monthly_fee, *days(1, 2), focus_row(3, ChargePeriodEnd="2026-06-03T06:00:00Z")])
    assert (set(loaded(site)), final_days(site)) == ({1, 2, 3}, {1, 2})
    put("a.csv", [monthly_fee, *days(1, 3)])
    ingest(site)
    assert final_days(site) == {1, 2, 3}


@pytest.mark.parametrize(("until", "final"), [("", {1, 2, 3}), ("until = 2026-06-03", {1, 2, 3})])
def test_the_last_day_of_a_file_without_charge_period_end_has_arrived(site, put, until, final):
    site.configure(FOCUS + until)
    put("a.csv", [{name: value for name, value in row.items() if name != "ChargePeriodEnd"} for row in days(1, 3)])
    ingest(site)
    assert proven_days(site) == {day: day in final for day in (1, 2, 3)}


def test_a_file_a_day_without_charge_period_end_becomes_final_as_one_with_it_does(site, put):
    for day in (1, 2, 3):
        rows = [{name: value for name, value in row.items() if name != "ChargePeriodEnd"} for row in days(day, day)]
        put(f"{day}.csv", rows)
    ingest(site)
    assert final_days(site) == {1, 2, 3}


def test_waiting_does_not_finish_a_day_but_a_later_file_does(site, put):
    site.now = datetime(2026, 6, 2, 3, tzinfo=UTC)
    put("1.csv", days(1, 1))
    site.now += timedelta(days=3)
    ingest(site)
    assert final_days(site) == set()
    put("4.csv", days(4, 4))
    ingest(site)
    assert final_days(site) == {1}


def test_rows_outside_the_run_are_mentioned_and_loaded_when_their_days_are_asked_for(site, put):
    put("a.csv", days(0, 3))
    notes = str(ingest(site, Window.inclusive(june(1), june(1))))
    assert "1 row of 2026-05-31: before start_date" in notes
    assert "2 rows of 2026-06-02 to 2026-06-03: outside this run" in notes
    assert committed(site) == {1: 1}
    assert total(site) == 3
    site.configure(FOCUS.replace("06-01", "05-01"))
    assert total(site) == 4


def test_one_bad_file_stores_nothing_of_the_delivery(site, put):
    put("a.csv", days(1, 1))
    ingest(site)
    put("b.csv", days(2, 2))
    put("c.csv", [focus_row(3, "lots")])
    assert "in/c.csv: row 2: BilledCost `lots`" in site.ingest()["focus"]
    assert (committed(site), raw_count(site)) == ({1: 1}, 1)


def test_an_append_only_export_adds_up_across_folders(site, put):
    site.configure(FOCUS + "append_only = true")
    first = put("01/a.csv", days(1, 1))
    ingest(site)
    first.unlink()
    put("02/a.csv", days(1, 2, cost=2))
    assert loaded(site) == {1: 3, 2: 2}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], r"no file matches `in/\*\*/\*`"),
        ([focus_row(1, BillingCurrency="jpy")], r"JPY.*currency_rates"),
        ([focus_row(1, SubAccountId="1.23457E+11")], "rounded by a spreadsheet"),
        ([{"lineItem/UnblendedCost": 1}], "AWS Cost and Usage Report, not FOCUS"),
    ],
)
def test_what_cannot_be_loaded_names_its_cause(site, put, rows, cause):
    if rows:
        put("a.csv", rows)
    with pytest.raises(SourceError, match=cause):
        ingest(site)


def test_the_probe_says_what_the_newest_file_holds(site, put):
    put("b.csv", days(1, 2))
    put("a.csv", days(3, 4))
    with fetch_context(site.project) as context:
        assert site.project.sources[0].probe(context) == "2 files; the newest, in/a.csv, holds 2026-06-03 to 2026-06-04"


def test_the_doctor_reads_the_rows_of_a_file_again_only_if_it_has_changed(site, put, monkeypatch):
    def diagnosis():
        return next(each.detail for each in examine(site.project) if each.subject == site.project.sources[0].name)

    put("a.csv", days(3, 4))
    ingest(site)
    monkeypatch.setattr(deliver, "read_batch", read := mock.Mock(wraps=deliver.read_batch))
    assert (diagnosis(), read.called) == ("1 file; the newest, in/a.csv, holds 2026-06-03 to 2026-06-04", False)
    put("a.csv", days(3, 5))
    assert diagnosis() == "1 file; the newest, in/a.csv, holds 2026-06-03 to 2026-06-05"


@pytest.mark.parametrize("sub_account", ["", "shop"])
def test_a_file_without_billing_periods_that_moves_on_keeps_its_earlier_days(site, put, sub_account):
    bare = {"BillingPeriodStart": "", "BillingAccountId": "", "SubAccountId": sub_account}
    put("latest.csv", days(1, 2, **bare))
    ingest(site)
    put("latest.csv", days(3, 4, **bare))
    assert loaded(site) == {1: 1, 2: 1, 3: 1, 4: 1}


@pytest.mark.parametrize("earlier", ["unread", "loaded", "deleted", "overwritten"])
def test_increments_that_share_a_day_add_up(site, put, earlier):
    first = put("01/a.csv", hours(1, 0, 17))
    if earlier != "unread":
        ingest(site)
    if earlier == "deleted":
        first.unlink()
    put("01/a.csv" if earlier == "overwritten" else "02/a.csv", hours(1, 18, 22) + hours(2, 0, 3))
    assert loaded(site) == {1: 23, 2: 4}
    site.configure(FOCUS + "append_only = true")
    assert loaded(site) == {1: 23, 2: 4}


def test_an_earlier_increment_that_arrives_last_adds_too(site, put):
    put("02/a.csv", hours(2, 6, 23))
    ingest(site)
    put("01/a.csv", hours(1, 0, 23) + hours(2, 0, 5))
    assert loaded(site) == {1: 24, 2: 24}


def test_a_re_export_of_one_day_replaces_it_even_without_its_first_hours(site, put):
    put("01/a.csv", hours(1, 0, 23) + hours(2, 0, 23) + hours(3, 0, 23))
    ingest(site)
    put("02/a.csv", hours(2, 4, 23, cost=2))
    assert loaded(site) == {1: 24, 2: 40, 3: 24}


@pytest.mark.parametrize(
    ("versions", "free"),
    [
        pytest.param([(1, 5), (2, 5)], {1}, id="first day restated"),
        pytest.param([(1, 5), (1, 4)], set(), id="cut at a line end"),
        pytest.param([(1, 5), (2, 4)], set(), id="narrower extract"),
        pytest.param([(1, 3), (2, 4), (3, 5)], set(), id="rolling"),
        pytest.param([(1, 4), (2, 5), (3, 5)], set(), id="rolling with nothing new"),
        pytest.param([(1, 5), (1, 3)], set(), id="much older export"),
        pytest.param([(1, 4), (1, 5), (1, 4)], set(), id="earlier version copied back"),
        pytest.param([(1, 4), (5, 5), (4, 4)], set(), id="no shared day"),
    ],
)
def test_a_rewritten_file_clears_a_lost_first_day_only_as_a_restatement(site, put, versions, free):
    for first, last in versions:
        put("a.csv", days(first, last))
        ingest(site)
    assert committed(site) == {day: int(day not in free) for day in range(1, 6)}


def test_an_export_dated_before_the_one_it_overwrites_clears_nothing(site, put):
    put("a.csv", days(1, 5))
    ingest(site)
    site.now -= timedelta(days=1)
    put("a.csv", days(1, 4))
    assert total(site) == 5


def freshness(site):
    ingest(site)
    with site.project.warehouse() as warehouse:
        (found,) = read_freshness(warehouse, site.project)
    return found


@pytest.mark.parametrize("way_out", ["resumes", "closed"])
def test_days_are_missing_while_one_billing_account_has_stopped(site, put, way_out):
    site.now = datetime(2026, 6, 10, 13, tzinfo=UTC)
    second = {"BillingAccountId": "/billingAccounts/2"}
    put("one/a.csv", days(1, 8) + hours(9, 0, 3))
    put("two/a.csv", days(2, 3, **second) + [row | second for row in hours(4, 0, 3)])
    found = freshness(site)
    assert (found.missing, found.latest, found.status) == ([june(day) for day in range(4, 8)], june(3), "stale")
    assert "billing account /billingAccounts/2" in str(found)
    assert not ingest(site).changed_days
    if way_out == "resumes":
        put("two/a.csv", days(2, 8, **second))
    else:
        site.configure(FOCUS + 'closed_accounts = ["/billingAccounts/2"]')
    assert freshness(site).status == "fresh"
    assert total(site) == (19 if way_out == "resumes" else 18)


def test_an_account_that_ended_before_the_start_date_is_not_waited_for(site, put):
    site.now = datetime(2026, 6, 6, tzinfo=UTC)
    put("one/a.csv", days(1, 4))
    put("two/a.csv", days(-3, 0, BillingAccountId="old"))
    assert freshness(site).status == "fresh"


def test_a_rolling_file_keeps_a_correction_that_drops_out_of_it(site, put):
    put("latest.csv", [focus_row(29, 2, BillingPeriodStart="2026-07-01T00:00:00Z"), focus_row(31)])
    ingest(site)
    put("latest.csv", days(32, 33))
    assert loaded(site) == {29: 2, 31: 1, 32: 1, 33: 1}
