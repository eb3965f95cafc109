"""Deliveries as providers and people really make them. Each ends in the right total, or is held."""

import json
import re
from unittest import mock

import pytest

from billing_assets.core.days import DAY
from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from tests.connector.exports import (
    FOCUS,
    alerts,
    as_csv,
    assert_held,
    at,
    days,
    focus_row,
    hours,
    ingest,
    loaded,
    machines,
    on,
    proven_days,
    total,
)
from tests.connector.providers import aws, azure, copy, oci

ACCOUNTS = "/providers/Microsoft.Billing/billingAccounts/"
JULY = "2026-07-01T00:00:00Z"


def test_an_account_keeps_its_cost_when_its_file_is_rewritten_with_only_another(site, put):
    first = [focus_row(1, 100, BillingAccountId=f"{ACCOUNTS}111")]
    put("a.csv", [*first, focus_row(1, 1000, BillingAccountId=f"{ACCOUNTS}222")])
    ingest(site)
    put("a.csv", first)
    assert total(site) == 1100


@pytest.mark.parametrize("way_out", ["resumes", "closed"])
@pytest.mark.parametrize("has_manifest", [False, True])
def test_an_export_that_stops_leaves_missing_days_and_one_alert_that_names_it(site, has_manifest, way_out):
    def deliver(name, cost, last):
        rows = days(1, last, cost, SubAccountId=name)
        copy(site, azure([rows], at(last + 1), export=name) if has_manifest else {f"{name}/a.csv": as_csv(rows)})

    on(site, 6)
    deliver("shop", 10, 5)
    deliver("batch", 40, 5)
    assert alerts(site) == []
    for day in (12, 13):
        on(site, day)
        deliver("shop", 10, day - 1)
        [alert] = alerts(site)
    assert set(proven_days(site)) == {1, 2, 3, 4, 5}
    name = re.search(r'add "(.*batch.*)" to closed_exports', alert["body"])[1]
    if way_out == "resumes":
        deliver("batch", 40, 12)
    else:
        site.configure(f'{FOCUS}closed_exports = ["{name}"]')
    assert total(site) == (600 if way_out == "resumes" else 320)
    assert set(proven_days(site)) == set(range(1, 13))


def test_an_export_that_stops_at_the_end_of_a_month_is_missed_in_the_next(site, put):
    for name in ("shop", "batch"):
        put(f"{name}/2026-06.csv", days(1, 30, SubAccountId=name))
    put("shop/2026-07.csv", days(31, 49, SubAccountId="shop"))
    [alert] = alerts(site)
    assert "in/batch/2026-06.csv" in alert["body"]
    assert max(proven_days(site)) == 30


@pytest.mark.parametrize("apart", [{"ResourceId": "other"}, {"ProviderName": "Microsoft"}])
def test_an_export_that_stops_beside_another_in_its_folder_is_missed(site, put, apart):
    put("shop.csv", days(1, 5))
    put("batch.csv", days(1, 5, **apart))
    ingest(on(site, 6))
    on(site, 13)
    put("shop.csv", days(1, 12))
    [alert] = alerts(site)
    assert "2026-06-06 to 2026-06-10" in alert["body"]


def test_an_idle_account_inside_a_living_export_is_not_missed(site, put):
    put("june.csv", days(1, 30) + days(1, 3, BillingAccountId="idle") + days(1, 4, SubAccountId="idle"))
    put("july.csv", days(31, 49))
    assert alerts(site) == []


@pytest.mark.parametrize(
    "apart",
    [
        lambda name: {"ResourceId": f"/resourceGroups/{name}/vm"},
        lambda name: {"BillingAccountId": "", "SubAccountId": "", "Tags": json.dumps({"team": name})},
    ],
    ids=["resource groups", "teams"],
)
def test_exports_of_different_things_add_up(site, put, apart):
    put("one/a.csv", [focus_row(1, 10, **apart("one"))])
    put("two/a.csv", [focus_row(1, 20, **apart("two"))])
    assert total(site) == 30
    put("one/a.csv", [focus_row(1, 11, **apart("one"))])
    assert total(site) == 31


@pytest.mark.parametrize("fee", [{"ChargeCategory": "Purchase"}, {"ChargeFrequency": "Recurring"}])
def test_fees_dated_ahead_prove_no_day(site, put, fee):
    put("june.csv", days(1, 5, 100) + days(1, 30, SkuId="plan", **fee))
    put("july.csv", days(31, 49, 0))
    [alert] = alerts(site)
    assert "2026-06-06 to 2026-06-30" in alert["body"]
    assert set(proven_days(site)) == {*range(1, 6), *range(31, 50)}


def test_usage_dated_after_its_file_proves_no_day(site, put):
    on(site, 6, 0)
    put("june.csv", days(1, 30))
    on(site, 20)
    ingest(site)
    assert [day for day in proven_days(site) if day > 6] == []


@pytest.mark.parametrize("first_days", [1, 10])
def test_a_row_that_moves_to_another_sub_account_counts_once(site, put, first_days):
    usage = days(1, first_days, 100 // first_days)
    put("1/a.csv", [*usage, focus_row(1, 500, SubAccountId="old")])
    ingest(site)
    put("2/a.csv", [*usage, focus_row(1, 500, SubAccountId="new"), focus_row(first_days + 1, 10)])
    assert total(site) == 610


def test_an_export_whose_resources_were_all_tagged_anew_counts_once(site, put):
    put("1/a.csv", machines(1, 5))
    ingest(site)
    put("2/a.csv", machines(1, 6, Tags='{"team": "web"}'))
    assert total(site) == 240


@pytest.mark.parametrize("order", [("payer", "member"), ("member", "payer")])
def test_a_members_export_beside_its_payers_counts_once(site, order):
    for last in (5, 6):
        member = machines(1, last, names="abc", SubAccountId="member")
        rows = {"member": member, "payer": member + days(1, last, 100)}
        for name in order:
            copy(on(site, last + 1), aws([rows[name]], at(last + 1), export=name))
            ingest(site)
        assert (total(site), alerts(site)) == (130 * last, [])


@pytest.mark.parametrize("order", [1, -1])
def test_an_increment_with_a_late_row_is_held_until_it_is_declared(site, put, order):
    on(site, 8)
    files = {"05/1.csv": [focus_row(5, 100)], "06/2.csv": [focus_row(6, 100), focus_row(5, 1)]}
    for name in list(files)[::order]:
        put(name, files[name])
        ingest(site)
    assert "append_only" in assert_held(site, *files)
    assert 5 not in proven_days(site)
    site.configure(FOCUS + "append_only = true")
    assert (loaded(site), set(proven_days(site))) == ({5: 101, 6: 100}, {5, 6})


def test_ocis_increments_need_no_setting(site):
    copy(on(site, 6), oci([focus_row(5, 100)], at(6)))
    ingest(site)
    copy(on(site, 7), oci([focus_row(6, 100), focus_row(5, 1)], at(7)))
    assert (total(site), alerts(site)) == (201, [])


def test_a_day_is_not_final_while_one_of_ocis_files_is_lacking(site):
    files = [oci(hours(1, hour, hour + 5), at(1, hour + 8)) for hour in (0, 6, 12, 18)]
    copy(on(site, 9), files[0] | files[2] | files[3])
    assert (total(site), proven_days(site)) == (18, {1: False})
    copy(site, files[1])
    assert (total(site), proven_days(site)) == (24, {1: True})


@pytest.mark.parametrize("by_day", [False, True])
@pytest.mark.parametrize("kept", [1, 12, 39])
def test_a_file_cut_at_a_line_end_takes_nothing_away(site, put, by_day, kept):
    rows = sorted(machines(1, 10), key=lambda row: row["ChargePeriodStart"] if by_day else "")
    put("a.csv", rows)
    ingest(site)
    put("a.csv", rows[:kept])
    assert total(site) == 400
    put("a.csv", rows)
    assert (total(site), set(proven_days(site))) == (400, set(range(1, 11)))


@pytest.mark.parametrize("name", ["a.csv", "b.csv", "old/a.csv"])
def test_an_older_export_with_a_newer_date_changes_nothing(site, put, name):
    on(site, 12)
    whole = [row for day in range(1, 11) for row in hours(day, 0, 23)]
    put("a.csv", whole)
    ingest(site)
    put(name, whole[:218])
    assert (total(site), alerts(site)) == (240, [])


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_repriced_download_beside_the_first_replaces_it(site, put, is_loaded):
    put("june.csv", days(1, 10, 10))
    if is_loaded:
        ingest(site)
    put("june (1).csv", days(1, 10, 9))
    assert total(site) == 90


@pytest.mark.parametrize("name", ["a.csv", "saved.csv"])
def test_an_account_id_that_lost_its_zeros_is_the_same_account(site, put, name):
    put("a.csv", days(1, 5, 10, BillingAccountId="001234567890", SubAccountId="001234567890"))
    ingest(site)
    put(name, days(1, 5, 10, BillingAccountId="1234567890", SubAccountId="1234567890"))
    assert total(site) == 50


def test_unnumbered_parts_replace_their_export_together_however_they_are_split(site, put):
    on(site, 8)
    put("1/x.csv", machines(1, 5, names="ab"))
    put("1/y.csv", machines(1, 5, names="cd"))
    ingest(site)
    put("2/x.csv", machines(1, 6, names="ac"))
    assert total(site) == 200
    put("2/y.csv", machines(1, 6, names="bd"))
    assert (total(site), set(proven_days(site))) == (240, set(range(1, 7)))
    put("2/y.csv", machines(1, 6, 5, names="bd"))
    assert total(site) == 180


@pytest.mark.parametrize("way_out", ["accept", "remove"])
def test_a_delivery_that_loses_cost_is_held_until_it_is_settled(site, put, way_out):
    on(site, 7)
    put("1/a.csv", machines(1, 5))
    ingest(site)
    newer = put("2/a.csv", machines(1, 5, names="abc"))
    setting = re.search(r"accept = \[.*?]", assert_held(site, "in/1/a.csv", "in/2/a.csv"))[0]
    assert (total(site), proven_days(site)) == (200, {})
    put("2/a.csv", machines(1, 6, names="abc"))
    assert_held(site)
    newer.unlink() if way_out == "remove" else site.configure(FOCUS + setting)
    assert total(site) == (200 if way_out == "remove" else 180)
    assert set(proven_days(site)) >= {1, 2, 3, 4, 5}


def test_a_rolling_extract_keeps_the_whole_day_that_it_now_starts_within(site, put):
    put("latest.csv", hours(1, 0, 23) + hours(2, 0, 11))
    ingest(site)
    put("latest.csv", hours(1, 12, 23) + hours(2, 0, 23))
    assert loaded(site) == {1: 24, 2: 24}


def test_a_seller_inside_an_export_is_not_expected_again(site, put):
    version_1_4 = {"ProviderName": "", "ServiceProviderName": "AWS"}
    seller = {"ProviderName": "", "ServiceProviderName": "Acme SaaS", "ChargeCategory": "Purchase"}
    put("june.csv", [*days(1, 30, **version_1_4), focus_row(3, 99, **seller)])
    put("july.csv", days(31, 49, **version_1_4))
    assert alerts(site) == []
    site.now += 9 * DAY
    assert len(alerts(site)) == 1


def test_a_run_that_dies_before_saving_its_memo_doubles_nothing(site, put):
    append = DuckDbWarehouse.append

    def refuse_memos(warehouse, table, rows):
        if table.name == "ops.source_memos":
            raise WarehouseError("disk full")
        append(warehouse, table, rows)

    put("1/a.csv", days(1, 5))
    with mock.patch.object(DuckDbWarehouse, "append", refuse_memos), pytest.raises(WarehouseError):
        ingest(site)
    put("2/a.csv", days(1, 6, 2))
    assert (total(site), set(proven_days(site))) == (12, set(range(1, 7)))


def test_a_june_correction_in_julys_export_is_no_version_of_junes_row(site, put):
    put("june.csv", days(1, 30, 10))
    put("july.csv", [focus_row(30, 1, BillingPeriodStart=JULY), *days(31, 49)])
    assert (total(site), alerts(site)) == (320, [])
