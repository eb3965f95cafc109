"""Each source's rows as billed, amortized and underlying cost, and the export of all three."""

import csv
import json
from decimal import Decimal

import pytest

from billing_assets.reports.export.save import save_export
from tests.connector.exports import FOCUS, as_csv, as_jsonl, at, focus_row, gcp_row, june
from tests.harness import Site
from tests.warehouse.bigquery.comparison import assert_same_tables, derived_tables
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = [pytest.mark.slow, pytest.mark.lean]

MEASURES = ("cost_usd", "amortized_cost_usd", "underlying_cost_usd", "gross_cost_usd")
SUMS = ", ".join(f"sum({name}) as {name}" for name in (*MEASURES, "list_cost_usd"))
PROMOTION = {"type": "PROMOTION", "amount": -17957}
COMMITMENT = {"type": "COMMITTED_USAGE_DISCOUNT", "name": "Promo CUD", "amount": -3100}
GOOGLES = json.dumps([{"Amount": -7, "Type": "PROMOTION"}, {"Amount": -3, "Type": "FREE_TIER"}])
EUROS = {"BillingCurrency": "EUR", "ProviderName": "Microsoft"}
YEAR = {"ChargeCategory": "Purchase", "ChargePeriodEnd": f"{june(366)}T00:00:00Z", "ChargeFrequency": "One-time"}
COST_CENTERS = """
[taxonomy]
cost_center = []
[[rules]]
name = "clouds"
match = { vendor = "gcp" }
set = { cost_center = "research" }
"""

# Billed, amortized, underlying and gross cost through 20 June.
GCP_CASES = {
    "grant and discount": (gcp_row(1, 21057, credits=[COMMITMENT, PROMOTION]), (0, 0, 17957, 21057)),
    "untyped trial": (gcp_row(1, 5, credits=[{"name": "FreeTrial:Credit", "amount": -5}]), (0, 0, 5, 5)),
    "every digit": (
        gcp_row(1, "123456789.123456789", credits=[PROMOTION | {"amount": "-123456789.123456789"}]),
        (0, 0, Decimal("123456789.123456789"), Decimal("123456789.123456789")),
    ),
    "yen": (
        gcp_row(1, 3000, credits=[PROMOTION | {"amount": -1500}], currency="JPY", currency_conversion_rate=150),
        (10, 10, 20, 20),
    ),
}
FOCUS_CASES = {
    "no effective cost": (focus_row(1, 4), (4, 4, 4, 4)),
    "savings plan": (focus_row(1, 8760, EffectiveCost=0, **YEAR), (8760, 0, 0, 8760)),
    "covered": (focus_row(1, 0, EffectiveCost=24, ListCost=30, CommitmentDiscountId="sp"), (0, 24, 24, 0)),
    "yearly": (focus_row(1, 365, EffectiveCost=365, **YEAR), (365, 20, 20, 365)),
    "grant": (focus_row(1, -5, ChargeCategory="Credit", ChargeDescription="AWS Activate"), (-5, -5, 0, 0)),
    "refund": (focus_row(1, -2, ChargeCategory="Credit", ChargeDescription="Refund for EC2"), (-2, -2, -2, 0)),
    "google": (focus_row(1, 0, EffectiveCost=0, x_Credits=GOOGLES), (0, 0, 7, 10)),
    "other credits": (focus_row(1, 6, x_Credits="3 units"), (6, 6, 6, 6)),
    "azure": (focus_row(1, 80, EffectiveCost=40, x_BilledCostInUsd=100, **EUROS), (100, 50, 50, 100)),
    "azure covered": (
        focus_row(1, 0, EffectiveCost=8, ListCost=16, x_BilledCostInUsd=0, x_EffectiveCostInUsd=10, **EUROS),
        (0, 10, 10, 0),
    ),
}


def load_cases(site):
    site.write("in/a.csv", as_csv([row | {"ResourceId": name} for name, (row, _) in FOCUS_CASES.items()]))
    site.write("gcp.jsonl", as_jsonl([row | {"resource": {"name": name}} for name, (row, _) in GCP_CASES.items()]))
    site.configure(FOCUS + '[sources.gcp]\npath = "gcp.jsonl"' + COST_CENTERS).load()
    return site


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return load_cases(Site(tmp_path_factory.mktemp("measures"), at(20)))


def test_bigquery_counts_them_alike(cases, tmp_path):
    site = load_cases(BigQuerySite(tmp_path, cases.now))
    assert_same_tables(derived_tables(cases), derived_tables(site))
    site.analyze_sent()


@pytest.mark.parametrize("name", GCP_CASES | FOCUS_CASES)
def test_a_row_is_counted_four_ways(cases, name):
    expected = (GCP_CASES | FOCUS_CASES)[name][1]
    [found] = cases.rows("billing_attrib.fact_cost_attributed", SUMS, f"resource_id = '{name}'")
    assert tuple(found[measure] for measure in MEASURES) == expected


def test_azures_list_cost_takes_the_rate_of_its_other_costs(cases):
    assert cases.total(where="resource_id = 'azure covered'", column="list_cost_usd") == 20


def test_covered_usage_without_dollars_or_a_rate_is_refused_before_it_can_stop_the_build(site):
    row = focus_row(1, 0, EffectiveCost=17, x_BilledCostInUsd=0, x_EffectiveCostInUsd=0, **EUROS)
    site.configure(FOCUS).write("in/a.csv", as_csv([row]))
    assert "are in EUR and carry no rate" in site.ingest()["focus"]


@pytest.mark.parametrize("as_text", [True, False])
def test_an_export_reads_back_to_the_same_measures(cases, site, as_text):
    site.now = cases.now
    save_export(cases.project, cases.project.history, site.configure(FOCUS).write("in/export", ""), as_text)
    site.load()
    sql = f"select usage_date, resource_id, {SUMS} from billing_norm.fact_cost_line_items group by all order by all"
    assert site.query(sql) == cases.query(sql)


def test_an_export_has_the_users_own_dimensions(cases, tmp_path):
    save_export(cases.project, cases.project.history, tmp_path / "out.csv", as_csv=True)
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert {(row["ProviderName"] == "gcp", row["x_CostCenter"], row["x_CostCenterRule"]) for row in rows} == {
        (True, "research", "clouds"),
        (False, "unattributed", ""),
    }


def test_an_export_keeps_the_providers_effective_cost_list_cost_and_frequency(site, reference):
    def summed(path):
        rows = list(csv.DictReader(path.read_text().splitlines()))
        sums = {name: round(sum(Decimal(row[name]) for row in rows), 6) for name in ("EffectiveCost", "ListCost")}
        return sums, sorted(row["ChargeFrequency"] for row in rows)

    given = reference / "data/focus/focus_1_3_synthetic_aws.csv"
    site.configure(f'start_date = 2026-05-01\n[sources.focus]\npath = "{given}"').load()
    save_export(site.project, site.project.history, site.folder / "out.csv", as_csv=True)
    assert summed(site.folder / "out.csv") == summed(given)
    assert summed(given)[0]["EffectiveCost"] == Decimal("215.678901")
