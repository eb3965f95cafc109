"""AWS's and Azure's exports from the files to the facts, in one build on each engine."""

from decimal import Decimal

import pytest

from tests.connector.clouds import ENROLLMENT, commitments_example, cur_2, cur_days, cur_row, ea_days, reservation
from tests.connector.exports import as_csv, at, days
from tests.connector.providers import azure
from tests.harness import Site
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

SOURCES = {"aws": "aws", "aws_again": "aws", "azure": "azure", "azure_again": "azure", "focus": "focus"}
JUNE = "usage_date < date '2026-07-01'"
RULE = '[[rules]]\nname = "shop"\nmatch.project_labels.account_name = "shop"\nset.env = "prod"\n'
# Each case's billing account, billed cost and amortized cost.
TOTALS = {
    "AWS's commitments": ("example", Decimal("9644.69"), Decimal("908.69")),
    "a yearly fee from before start_date": ("contract", 0, 30),
    "a report beside FOCUS files in `focus`": ("twice", 50, 50),
    "two sources of AWS in two formats": ("formats", 50, 50),
    "actual and amortized": ("/both", 665, 330),
    "actual and amortized, in euros": ("/euros", 1330, 660),
    "days on which the actual export has no rows": ("/idle", 365, 30),
    "actual alone, whose purchase we spread": ("/actual", 665, 330),
    "amortized alone": ("/amortized", 330, 330),
    "an actual export of a wider scope": ("/wider", 3665, 3330),
    "a purchase from before the amortized export": ("/earlier", 300, 330),
    "that purchase under another id, beside a second commitment": ("/renamed", 300, 420),
    "actual and amortized in two sources": ("/apart", 300, 300),
    "cost details beside FOCUS files in `focus`": ("/100", 300, 300),
}


def in_account(name, rows):
    key = "BillingAccountId" if "Date" in rows[0] else "bill/PayerAccountId"
    return [row | {key: name} | ({"BillingProfileId": name} if "Date" in row else {}) for row in rows]


def write_exports(site, sources=SOURCES):
    tables = (f'[sources.{name}]\ntype = "{SOURCES[name]}"\npath = "{name}"\n' for name in sources)
    site.configure(f"start_date = 2026-06-01\n{''.join(tables)}{RULE}")
    site.write("aws/example.csv", as_csv(cur_2(in_account("example", commitments_example(1, 30)))))
    site.write("aws/contract.csv", as_csv(in_account("contract", [cur_row(-9, 365, "Fee", until=356)])))
    refund = cur_row(1, -4, "Credit", lineItem__LineItemDescription="Refund for an outage")
    site.write("aws/refund.csv", as_csv(in_account("refund", [refund])))
    for account, other in (("twice", "focus"), ("formats", "aws_again")):
        site.write(f"aws/{account}.csv", as_csv(in_account(account, cur_days(1, 5, 10))))
        site.write(f"{other}/aws.csv", as_csv(days(1, 5, 10, BillingAccountId=account, SubAccountId="002222222222")))

    def deliver(account, actual, amortized, folders=("azure", "azure")):
        for folder, kind, rows in zip(folders, ("ActualCost", "AmortizedCost"), (actual, amortized), strict=True):
            files = azure([in_account(account, rows)], site.now, export=account + kind, kind=kind) if rows else {}
            for name, content in files.items():
                site.write(f"{folder}/{name}", content)

    actual, amortized = reservation(1, 30)
    euros = {"BillingCurrencyCode": "EUR"}
    in_euros = (
        [row | euros | {"CostInUsd": 2 * row["CostInBillingCurrency"]} for row in each] for each in (actual, amortized)
    )
    deliver("both", actual, amortized)
    deliver("euros", *in_euros)
    deliver("idle", *reservation(1, 30, on_demand=0))
    deliver("actual", actual, [])
    deliver("amortized", [], amortized)
    deliver("wider", actual + ea_days(1, 30, 100, SubscriptionId="other"), amortized)
    earlier, later = reservation(1, 30, bought=-9)
    site.write("azure/may.csv", as_csv(in_account("earlier", earlier[:1])))
    deliver("earlier", earlier[1:], later)
    site.write("azure/renamed.csv", as_csv(in_account("renamed", [earlier[0] | {"ProductOrderId": "Old"}])))
    deliver("renamed", earlier[1:], later + ea_days(1, 30, 3, PricingModel="SavingsPlan", ProductOrderId="Plan"))
    deliver("apart", ea_days(1, 30, 10), ea_days(1, 30, 10), ("azure", "azure_again"))
    deliver("100", ea_days(1, 30, 10), [])
    ids = {"ProviderName": "Microsoft", "BillingAccountId": ENROLLMENT, "SubAccountId": "/subscriptions/shop"}
    site.write("focus/azure.csv", as_csv(days(1, 30, 10, **ids)))
    site.load()
    return site


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return write_exports(Site(tmp_path_factory.mktemp("clouds"), at(33, 13)))


def sums(site, account, *columns):
    return tuple(site.total(where=f"account like '%{account}' and {JUNE}", column=column) for column in columns)


@pytest.mark.parametrize("case", TOTALS)
def test_each_measure_counts_once(built, case):
    account, billed, amortized = TOTALS[case]
    assert sums(built, account, "cost_usd", "amortized_cost_usd") == (billed, amortized)


def test_a_credit_is_promotional_and_a_refund_is_not(built):
    assert sums(built, "example", "promotional_credit_usd", "underlying_cost_usd") == (-5, Decimal("913.69"))
    assert sums(built, "refund", "promotional_credit_usd", "underlying_cost_usd") == (0, -4)


def test_billed_cost_from_an_amortized_export_alone_is_an_estimate(built):
    estimated = built.rows("billing_norm.fact_cost_line_items", "distinct account", "cost_basis = 'estimated'")
    assert "amortized" in (accounts := {row["account"].rpartition("/")[2] for row in estimated})
    assert accounts <= {"amortized", "apart"}


def test_two_exports_of_one_scope_give_each_quantity_once(built):
    assert sums(built, "/both", "usage_amount") == sums(built, "/actual", "usage_amount") == (1441,)


def test_a_rule_can_match_an_accounts_name(built):
    assert built.total("billing_attrib.fact_cost_attributed", "env = 'prod'") == Decimal("9644.69")


def test_the_facts_reconcile_with_the_files_and_duplicates_are_named(built):
    results = built.check()
    assert results["reconciliation"].passed
    assert all(name in str(results["duplicates"]) for name in SOURCES)


def test_bigquery_agrees_with_duckdb(built, tmp_path):
    site = write_exports(BigQuerySite(tmp_path, built.now, lean=True), ["aws", "azure"])
    columns = "account, sum(cost_usd) as billed, sum(amortized_cost_usd) as amortized, sum(underlying_cost_usd) as rest"
    sql = "select {} from {} where usage_date between date '2026-06-01' and date '2026-07-31' group by 1 order by 1"
    found = []
    for each in (built, site):
        with each.project.warehouse() as warehouse:
            found.append(warehouse.query(sql.format(columns, warehouse.table("billing_norm.fact_cost_line_items"))))
    assert found[0] == found[1]
