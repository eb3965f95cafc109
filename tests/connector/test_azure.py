"""The `azure` source, as far as ingestion. `test_clouds_built.py` follows it into the facts."""

import json
from datetime import date
from decimal import Decimal

import pytest

from billing_assets.connector.exports import current
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from tests.connector.clouds import AZURE, ENROLLMENT, ea_days, ea_row, reservation
from tests.connector.exports import alerts, as_csv, at, days, focus_row, ingest, june, loaded, proven_days, total
from tests.connector.providers import azure, copy

IDS = {"ProviderName": "Microsoft", "BillingAccountId": ENROLLMENT, "SubAccountId": "/subscriptions/shop"}


@pytest.fixture
def site(site):
    return site.configure(AZURE)


def stored(site, columns):
    ingest(site)
    rows = site.query(f"""
        select {columns} from billing_raw.azure_cost_and_usage_raw semi join (
            from ops.load_ledger qualify row_number() over (partition by usage_date, scope order by sequence desc) = 1
        ) using (usage_date, scope, load_id) group by all order by all
    """)
    return [tuple(row.values()) for row in rows]


def deliver(site, rows, day, kind="ActualCost", **options):
    site.now = at(day, 13)
    copy(site, azure([rows], at(day), export=kind[:2], kind=kind, **options))


def test_a_real_export_gives_its_total_on_the_second_of_september(site, reference):
    rate = '[[currency_rates]]\ncurrency = "CAD"\nper_usd = 1.35\nfrom = 2023-01-01'
    source = f'[sources.azure]\nuntil = 2023-09-30\npath = "{reference}/data/native/azure*"'
    site.configure(f"start_date = 2023-01-01\n{source}\n{rate}")
    [(day, currency, rows, cost, tags)] = stored(site, "usage_date, currency, count(*), sum(cost), max(labels)")
    assert (day, currency, rows, json.loads(tags)["tagA"]) == (date(2023, 9, 2), "CAD", 14, "valueA")
    assert abs(cost - Decimal("0.70266863915779")) < Decimal("1e-8")  # each row is rounded to nine places


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": "07/06/2026"},
        {"Date": "7/6/2026"},
        {"Date": "2026-07-06"},
        {"Date": "06.07.2026"},
        {"Date": "06/07/2026", "BillingPeriodEndDate": "31/07/2026"},
    ],
    ids=str,
)
def test_dates_are_month_first_unless_the_file_shows_otherwise(site, columns):
    site.write("in/cost.csv", "\ufeff" + as_csv([ea_row(1, **columns)]))
    assert stored(site, "usage_date") == [(date(2026, 7, 6),)]


def test_an_mca_row_has_its_own_dollars_and_its_billing_profile(site):
    row = {"billingAccountId": "a:b", "billingProfileId": "P", "date": "06/02/2026", "billingPeriodStartDate": ""}
    row |= {"costInBillingCurrency": "8.5E1", "billingCurrency": "EUR", "costInUsd": 100, "product": "D2"}
    row |= {"exchangeRatePricingToBilling": "0.85", "InstanceName": "/VM", "resourceGroupName": "Web"}
    site.write("in/cost.csv", as_csv([row]))
    assert stored(site, "account, cost, cost_in_usd, sku, resource_id, project_labels") == [
        (f"{ENROLLMENT[:-3]}a:b/billingProfiles/P", 85, 100, "D2", "/vm", '{"resource_group":"web"}')
    ]


def test_the_old_pay_as_you_go_columns_are_read(site):
    row = {
        "UsageDateTime": "2026-06-02",
        "PreTaxCost": 3,
        "Currency": "USD",
        "SubscriptionGuid": "s",
        "InstanceId": "i",
    }
    site.write("in/cost.csv", as_csv([row]))
    assert stored(site, "sub_account, resource_id, cost") == [("/subscriptions/s", "i", 3)]


def test_every_row_counts_with_or_without_a_subscription_a_service_or_a_known_type(site):
    rounding = ea_row(1, "0.01", ChargeType="RoundingAdjustment", SubscriptionId="", MeterCategory="")
    deliver(
        site, [ea_row(1), ea_row(1), rounding, ea_row(1, 4, ChargeType="New"), ea_row(1, -2, ChargeType="Refund")], 3
    )
    assert stored(site, "charge_category, sum(cost)") == [("Adjustment", Decimal("-1.99")), ("Usage", 6)]


def test_focus_rows_are_mended_where_azure_leaves_them_blank(site):
    row = focus_row(1, 5, ServiceName="", x_SkuMeterCategory="SaaS", ListCost=0, ResourceId="/VM", **IDS)
    deliver(site, [row | {"ChargePeriodStart": "2026-06-01T00:00Z"}], 3, "FocusCost")
    assert stored(site, "service, list_cost, resource_id, cost") == [("SaaS", None, "/vm", 5)]


def test_of_many_runs_the_latest_counts_and_none_is_read_twice(site, monkeypatch):
    for day in (5, 3, 4):
        deliver(site, ea_days(1, day - 1, day), day)
    site.now = at(6)
    site.write("in/Ac/20260601-20260630/next/part_0_0001.csv", as_csv(ea_days(1, 5, 100)))  # no manifest yet
    assert total(site) == 20
    with monkeypatch.context() as patch:
        patch.setattr(current, "what_it_says", None)
        assert total(site) == 20
    deliver(site, ea_days(2, 3, 1), 7, days=Window.inclusive(june(2), june(3)))
    assert total(site) == 12


def test_a_new_months_first_run_waits_for_its_manifest(site):
    deliver(site, ea_days(1, 30), 31)
    july = azure([ea_days(31, 32)], at(33), Window.inclusive(june(31), june(32)), "Ac", "ActualCost")
    site.now = at(33, 13)
    copy(site, july, only=[0])
    assert total(site) == 30
    copy(site, july, only=[1])
    assert total(site) == 32


def test_of_the_oldest_exports_files_the_newest_counts(site):
    for day, name in ((3, "f3a"), (4, "b71"), (5, "c09")):
        site.now = at(day)
        site.write(f"in/daily/20260601-20260630/daily_{name}.csv", as_csv(ea_days(1, day - 1, day)))
    assert total(site) == 20


def test_prices_and_reservation_details_beside_the_cost_are_left_alone(site):
    deliver(site, ea_days(1, 2, 10), 3)
    deliver(site, [{"meterId": "m", "unitPrice": 1}], 3, "PriceSheet")
    deliver(site, [{"EventDate": "2026-06-01", "Amount": 365}], 3, "ReservationTransactions")
    assert total(site) == 20


BOTH = [("actual", 405, 405), ("amortized", 0, 44)]


def test_the_manifest_tells_an_amortized_export_from_an_actual_one_with_the_same_rows(site):
    for kind in ("ActualCost", "AmortizedCost"):
        deliver(site, ea_days(1, 4, 10), 5, kind)
    assert stored(site, "report, sum(cost), sum(effective_cost)") == [("actual", 40, 40), ("amortized", 0, 40)]


@pytest.mark.parametrize("names", [("actual/part_0.csv", "Amortized/part_0.csv"), ("one.csv", "two.csv")])
def test_without_a_manifest_the_name_or_the_rows_tell_them_apart(site, names):
    for name, rows in zip(names, reservation(1, 4), strict=True):
        site.write(f"in/{name}", as_csv(rows))
    assert stored(site, "report, sum(cost), sum(effective_cost)") == BOTH


def test_an_amortized_part_that_nothing_names_is_refused(site):
    site.write("in/part_0.csv", as_csv(reservation(1, 4)[1]))
    with pytest.raises(SourceError, match=r"in/part_0\.csv: .*amortized.*manifest\.json"):
        ingest(site)


def test_focus_beside_cost_details_counts_once(site):
    deliver(site, ea_days(1, 4, 10), 5)
    deliver(site, days(1, 5, 10, **IDS), 6, "FocusCost")
    assert loaded(site) == dict.fromkeys(range(1, 6), 10)


def test_days_are_missing_once_the_actual_export_stops(site):
    deliver(site, ea_days(1, 1), 2)
    ingest(site)
    deliver(site, ea_days(1, 9), 10, "AmortizedCost")
    assert any("exports/ac" in alert["body"] for alert in alerts(site))
    assert max(proven_days(site)) == 1


@pytest.mark.parametrize(("subscription", "last_day"), [("shop", 9), ("other", 2)])
def test_focus_takes_over_from_both_exports_of_its_subscriptions(site, subscription, last_day):
    deliver(site, ea_days(1, 2, 10), 3)
    deliver(site, ea_days(1, 2, 10, SubscriptionId=subscription), 3, "AmortizedCost")
    ingest(site)
    deliver(site, days(1, 9, 10, **IDS), 10, "FocusCost")
    assert (total(site), max(proven_days(site))) == (90, last_day)
