"""Exports that overlap, roll on, are moved or are loaded a few days at a time. None may lose cost or raise an alarm."""

import shutil
from datetime import timedelta

import pytest

from billing_assets.checks.freshness import freshness_checks
from billing_assets.checks.runner import run_checks
from billing_assets.core.days import DAY, Window
from tests.connector.exports import (
    FOCUS,
    GCP,
    alerts,
    as_csv,
    as_jsonl,
    at,
    days,
    focus_row,
    gcp_row,
    ingest,
    june,
    loaded,
    machines,
    on,
    proven_days,
    total,
)
from tests.connector.providers import aws, azure, copy, packed


def put(site, name, rows):
    site.now += timedelta(minutes=1)
    return site.write(f"in/{name}", packed(rows) if name.endswith(".gz") else as_csv(rows))


def span(first, last):
    return Window.inclusive(june(first), june(last))


def expect(site, dollars):
    assert (total(site), [each["body"] for each in alerts(site)]) == (dollars, [])


def test_rows_that_no_memo_knows_keep_the_days_that_a_rolling_file_has_left(site):
    for last in (7, 14):
        put(on(site, last + 1), "latest.csv", days(last - 6, last, 10))
        ingest(site)
    site.query("delete from ops.source_memos")
    expect(site, 140)


@pytest.mark.parametrize("name", ["last30.csv", "last30.csv.gz"])
def test_a_rolling_30_day_file_keeps_last_month(site, name):
    for last in (30, 31, 32, 40):
        put(on(site, last + 1), name, days(last - 29, last, 10))
        ingest(site)
    expect(site, 400)


def test_a_members_export_does_not_replace_a_payer_with_little_else(site):
    member = days(1, 10, 1000, SubAccountId="member", ResourceId="a")
    copy(on(site, 11), aws([member + days(1, 10, 15, SubAccountId="root")], at(11), export="payer"))
    copy(site, aws([member], at(11, 10), export="member"))
    expect(site, 10150)


def test_exports_that_overlap_only_from_their_second_delivery_count_once(site):
    root, member = (lambda n: days(1, n, 100)), (lambda n: days(1, n, 10, SubAccountId="member"))
    copy(on(site, 2), aws([root(1)], at(2, 1), export="payer"))  # the member's usage had not been metered yet
    copy(site, aws([member(1)], at(2, 9), export="member"))
    ingest(site)
    copy(on(site, 11), aws([root(10) + member(10)], at(11, 1), export="payer"))
    copy(site, aws([member(10)], at(11, 9), export="member"))
    expect(site, 1100)


def test_a_payers_whole_delivery_is_not_held_by_a_member_that_is_ahead(site):
    copy(on(site, 7), aws([days(1, 6, 10, SubAccountId="member")], at(7), export="member"))
    ingest(site)
    copy(site, aws([days(1, 5, 10, SubAccountId="member") + machines(1, 5)], at(6, 22), export="payer"))
    assert [each["body"] for each in alerts(site)] == []


@pytest.mark.parametrize("how", ["moved folder", "azure monthly"])
def test_a_newer_manifest_under_another_export_name_can_lower_a_day(site, how):
    before, after = [*machines(1, 30), focus_row(3, 500, ResourceId="mistake")], machines(1, 30)
    if how == "moved folder":
        copy(on(site, 31), aws([before], at(31), overwrite=True, export="a-focus"))
        ingest(site)
        (site.folder / "in/aws").mkdir()
        (site.folder / "in/a-focus").rename(site.folder / "in/aws/a-focus")
        on(site, 33)
        copy(site, {f"aws/{k}": v for k, v in aws([after], at(33), overwrite=True, export="a-focus").items()})
    else:
        copy(on(site, 31), azure([before], at(31), export="daily"))
        ingest(site)
        copy(on(site, 33), azure([after], at(33), export="monthly"))
    expect(site, 1200)


def test_a_manifest_in_the_top_folder_does_not_hide_other_providers(site):
    on(site, 9)
    for name, text in azure([days(1, 8, 10, ProviderName="Microsoft")], at(9)).items():
        site.write(f"in/{name.rpartition('/')[2]}", text)
    put(site, "aws/june.csv", days(1, 8, 100, BillingAccountId="other"))
    expect(site, 880)


@pytest.mark.parametrize("how", ["window", "start_date", "arrives first"])
def test_a_manual_azure_run_does_not_shut_out_the_months_run(site, how):
    month, manual = azure([days(1, 10, 10)], at(11)), azure([days(8, 8, 1)], at(11, 11), span(8, 8))
    copy(on(site, 11), manual if how == "arrives first" else month | manual)
    site.configure(FOCUS.replace("06-01", "06-06") if how == "start_date" else FOCUS)
    ingest(site, span(7, 9) if how == "window" else None)
    site.configure(FOCUS)
    if how == "arrives first":
        copy(site, month)
    expect(site, 91)


def test_a_run_of_some_days_before_the_first_full_run_loses_nothing(site):
    put(on(site, 16), "a.csv", days(1, 10, 10))
    put(site, "b.csv", days(8, 15, 10))
    ingest(site, span(2, 3))
    expect(site, 150)


def test_append_only_adds_though_the_file_keeps_its_name(site):
    on(site, 6).configure(FOCUS + "append_only = true")
    put(site, "new.csv.gz", [focus_row(5, 100)])
    ingest(site)
    site.now += DAY
    put(site, "new.csv.gz", [focus_row(5, 1), focus_row(6, 100)])
    expect(site, 201)


def test_dated_names_that_start_with_a_zero_are_not_parts(site):
    put(on(site, 31), "focus-07012026.csv", days(1, 30, 10))
    ingest(site)
    put(on(site, 33), "focus-07032026.csv", days(1, 30, 10, InvoiceId="INV1"))
    expect(site, 300)


def test_a_leftover_part_is_not_added_to_the_invoiced_month(site):
    put(on(site, 31), "focus-00001.csv.gz", machines(1, 30, names="ab"))
    put(site, "focus-00002.csv.gz", machines(1, 30, names="cd"))
    ingest(site)
    put(on(site, 33), "focus-00001.csv.gz", machines(1, 30, InvoiceId="INV1"))
    expect(site, 1200)


def test_a_hold_alerts_once_while_the_stored_export_goes_on(site):
    for last in (5, 6, 7):
        shared = days(1, last, 1, ResourceId="support")
        put(on(site, last + 1), "one/a.csv", machines(1, last, names="abcd") + shared)
        put(site, "two/a.csv", machines(1, last, names="efgh") + shared)
        found = alerts(site)
    assert len(found) == 1


def test_a_month_in_several_files_then_one_is_no_stopped_export(site):
    on(site, 41)
    for name in "abcd":
        put(site, f"june/{name}.csv", machines(1, 30, names=name))
    put(site, "july/all.csv", machines(31, 40))
    expect(site, 1600)


def test_a_google_file_of_late_rows_is_no_export_that_stops(site):
    def rows(first, last):
        return [gcp_row(day, 10, sku={"description": sku}) for day in range(first, last + 1) for sku in "abc"]

    site.configure(GCP).now = at(13)
    site.write("in/2026-06-06.jsonl", as_jsonl(rows(1, 5)))
    ingest(site)
    site.write("in/2026-06-07.jsonl", as_jsonl([gcp_row(4, 1, exported=7, sku={"description": "support"})]))
    ingest(site)
    site.write("in/2026-06-13.jsonl", as_jsonl(rows(6, 12)))
    expect(site, 361)


def test_moving_the_folder_does_not_reopen_a_closed_export(site):
    on(site, 13).configure(FOCUS + 'closed_exports = ["in/x/batch.csv"]')
    put(site, "x/shop.csv", days(1, 12))
    put(site, "x/batch.csv", days(1, 5, SubAccountId="batch"))
    expect(site, 17)
    (site.folder / "in/x").rename(site.folder / "in/y")
    expect(site, 17)


def test_an_invoiced_month_is_whole_though_its_account_went_idle(site):
    copy(on(site, 35), aws([days(1, 20, InvoiceId="1")], at(35), overwrite=True))
    copy(site, aws([days(31, 34)], at(35), overwrite=True, month=june(31)))
    expect(site, 24)


def test_two_downloads_with_one_date_are_not_ordered_by_name(site):
    on(site, 33)
    site.write("in/june.csv", as_csv(days(1, 30, 10)))
    site.write("in/june (1).csv", as_csv(days(1, 30, 9)))
    assert "nothing shows which of them is the newer" in alerts(site)[0]["body"]


def test_a_second_billing_export_with_oci_rows_replaces_the_first(site):
    """`billing export` writes the vendor's name, and a row for each share of a split."""
    put(on(site, 6), "costs-1.csv", days(1, 5, 10, ProviderName="oci"))
    ingest(site)
    put(on(site, 7), "costs-2.csv", days(1, 6, 5, ProviderName="oci") * 2)
    expect(site, 60)


def test_an_empty_run_on_the_first_of_a_month_takes_nothing_away(site):
    copy(on(site, 31), azure([days(1, 30)], at(31)))
    files = azure([[]], at(31, 10), span(31, 31))
    name = next(iter(files))
    files[name] = as_csv(days(1, 1)).splitlines()[0] + "\n"
    copy(site, files)
    expect(site, 30)
    copy(on(site, 34), azure([days(31, 33)], at(34), span(31, 33)))
    expect(site, 33)


def test_two_extracts_of_different_weeks_replace_their_own_days(site):
    on(site, 31)
    put(site, "june.csv", days(1, 30, 10))
    ingest(site)
    put(site, "week1.csv", days(2, 7, 9))
    put(site, "week3.csv", days(15, 21, 9))
    expect(site, 287)


def test_a_month_to_date_file_replaces_daily_ones_and_all_can_be_moved(site):
    on(site, 8)
    for day in (1, 2, 3):
        put(site, f"day{day}.csv", days(day, day, 10))
    ingest(site)
    put(site, "month.csv", days(1, 7, 9))
    expect(site, 63)
    (site.folder / "in").rename(site.folder / "x")
    (site.folder / "in").mkdir()
    (site.folder / "x").rename(site.folder / "in/archive")
    expect(site, 63)


def test_a_repriced_month_replaces_daily_files_in_a_first_run_too(site):
    for day in (1, 2, 3):
        put(on(site, day + 1), f"day{day}.csv", days(day, day, 10))
    put(on(site, 5), "month.csv", days(1, 3, 9))
    expect(site, 27)


def test_moving_start_date_back_loads_the_newest_version(site):
    on(site, 36).configure(FOCUS.replace("06-01", "07-01"))
    put(site, "1/a.csv", days(1, 30, 10))
    put(site, "2/a.csv", days(1, 30, 9))
    put(site, "2/b.csv", days(31, 35, 9))
    ingest(site)
    site.configure(FOCUS)
    expect(site, 315)
    put(site, "3/a.csv", days(1, 30, 8))
    expect(site, 285)


def checked(site):
    list(run_checks(site.project, freshness_checks(site.project), site.project.history))
    return [each["alert_key"] for each in site.alerts()]


def test_a_payer_that_stops_is_missed_though_its_member_goes_on(site):
    member = days(1, 30, 10, SubAccountId="member")
    copy(on(site, 31), aws([member + machines(1, 30)], at(31), export="payer"))
    copy(site, aws([member], at(31, 10), export="member"))
    ingest(site)
    copy(on(site, 41), aws([days(31, 40, 10, SubAccountId="member")], at(41), export="member", month=june(31)))
    ingest(site)
    assert not proven_days(site).get(35)


def test_a_payer_a_little_behind_its_main_member_is_used(site):
    def member(last):
        return machines(1, last, SubAccountId="member")

    for last in (5, 10):
        copy(on(site, last + 2), aws([member(last + 1)], at(last + 2), export="member"))
        ingest(site)
        copy(site, aws([member(last) + days(1, last, 1000)], at(last + 1, 22), export="payer"))
        ingest(site)
    told = [each["body"] for each in alerts(site)]
    assert (loaded(site)[1], told) == (1040, []), (loaded(site)[1], told)


def test_an_older_copy_is_passed_over_in_a_run_of_some_days_too(site):
    put(on(site, 11), "new.csv", days(1, 10, 9))
    ingest(site)
    put(site, "old.csv", days(1, 5, 10))
    ingest(site, span(1, 5))
    expect(site, 90)


@pytest.mark.parametrize("cause", ["stopped", "held"])
def test_a_run_of_other_days_raises_no_second_alert(site, cause):
    put(on(site, 41), "june.csv", machines(1, 30) + days(1, 30, SubAccountId="x"))
    put(site, "july.csv", machines(31, 40))
    if cause == "held":
        ingest(site)
        put(site, "july2.csv", machines(31, 40, names="abc"))
    else:
        put(site, "batch.csv", days(1, 30, SubAccountId="batch"))
    assert len(alerts(site)) == 1
    ingest(site, span(1, 2))
    assert len(checked(site)) == 1, checked(site)


def test_a_later_azure_run_settles_an_empty_manifest(site):
    broken = azure([days(1, 5)], at(6))
    broken[list(broken)[-1]] = ""
    copy(on(site, 6), broken)
    ingest(site)
    copy(on(site, 31), azure([days(1, 30)], at(31)))
    copy(on(site, 41), azure([days(31, 40)], at(41), span(31, 40)))
    ingest(site)
    on(site, 42)
    expect(site, 40)


def test_a_loose_copy_of_an_old_run_does_not_replace_a_manifest(site):
    copy(on(site, 32), azure([days(1, 30, 9)], at(32)))
    ingest(site)
    put(on(site, 32, 14), "downloads/june.csv", days(1, 30, 10))
    expect(site, 270)


def test_an_unsorted_file_cut_after_a_row_of_the_new_day_takes_nothing_away(site):
    put(on(site, 11), "a.csv", machines(1, 10))
    ingest(site)
    put(on(site, 12), "a.csv", machines(1, 11, names="d"))  # a, b and c had not been copied yet
    assert total(site) == 400


def test_a_loaded_delivery_can_be_moved_and_pruned(site):
    copy(on(site, 31), azure([machines(1, 30, names="ab"), machines(1, 30, names="cd")], at(31)))
    ingest(site)
    shutil.move(site.folder / "in/daily", site.folder / "in/azure/daily")
    expect(site, 1200)
    next(site.folder.glob("in/**/part_0*")).unlink()
    ingest(site)
    on(site, 32)
    expect(site, 1200)


def test_a_part_can_be_pruned_after_the_monthly_export_took_over(site):
    parts = [machines(1, 30, names="ab"), machines(1, 30, names="cd")]
    copy(on(site, 31), azure(parts, at(31)))
    ingest(site)
    copy(on(site, 32), azure(parts, at(32), export="monthly"))
    ingest(site)
    next(site.folder.glob("in/daily/**/part_0*")).unlink()
    ingest(site)
    on(site, 33)
    expect(site, 1200)


def test_the_newer_of_a_daily_and_a_monthly_export_counts(site):
    for day, export, cost in ((31, "daily", 10), (32, "monthly", 9), (33, "daily", 8)):
        copy(on(site, day), azure([machines(1, 30, cost)], at(day), export=export))
        expect(site, 120 * cost)


def test_google_extracts_can_be_moved_and_overlap(site):
    site.configure(GCP).now = at(11)
    site.write("in/a/x.jsonl", as_jsonl([gcp_row(day, 10) for day in range(1, 8)]))
    ingest(site)
    (site.folder / "in/a").rename(site.folder / "in/b")
    site.write("in/b/y.jsonl", as_jsonl([gcp_row(day, 10) for day in range(5, 11)]))
    ingest(site, span(6, 8))
    expect(site, 100)


def test_an_export_that_ended_before_start_date_is_not_missed(site):
    put(on(site, 6), "may.csv", days(-20, -10, BillingAccountId="gone"))
    put(site, "june.csv", days(1, 5))
    expect(site, 5)
