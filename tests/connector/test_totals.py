"""From files to marts and back out, through real dbt."""

import csv
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest

from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.reports import monthly
from billing_assets.reports.export.save import save_export
from tests.connector.exports import FOCUS, as_csv, as_jsonl, at, days, focus_row, gcp_row, june, on
from tests.connector.providers import azure, copy
from tests.harness import Site

pytestmark = [pytest.mark.slow, pytest.mark.lean]

LAYERS = [
    "billing_norm.fact_cost_line_items",
    "billing_attrib.fact_cost_attributed",
    "billing_marts.daily_cost_by_vendor",
]
FACT = LAYERS[0]
TWO_LABELS = [{"key": "app", "value": "web"}, {"key": "env", "value": "prod"}]
FORMULA = '=HYPERLINK("http://example.com")'
GCP_CASES = {
    "credits": [gcp_row(1, 10, credits=[{"amount": -1}, {"amount": -2}], labels=TWO_LABELS)],
    "tax": [gcp_row(1, 100), gcp_row(1, 20, cost_type="tax", project=None)],
    "yen": [gcp_row(1, 10), gcp_row(1, 1500, currency="JPY", currency_conversion_rate=150)],
    "midnight": [gcp_row(30, 1, usage_start_time="2026-07-01 03:00:00 UTC", resource={"name": FORMULA})],
}
FOCUS_CASES = {
    "kinds": [
        focus_row(1, -3, ChargeCategory="Credit"),
        focus_row(1, 120, ChargeCategory="Purchase", ChargePeriodEnd="2027-06-01T00:00:00Z"),
        focus_row(2, 92, BillingCurrency="EUR", x_CostBasis="estimated"),
    ],
    "v14": [focus_row(1, ProviderName="", ServiceProviderName=name) for name in ("Microsoft", "Acme Inc")],
    "azure": [focus_row(3, 85, ProviderName="Microsoft", BillingCurrency="CHF", x_BilledCostInUsd=100)],
    "saas": [{k: v for k, v in focus_row(1, 72, PublisherName="Redis").items() if k != "ProviderName"}],
    "oci": [
        {"Provider": "Oracle", "Publisher": "Oracle", "InvoiceIssuer": "Oracle", "Region": "eu-frankfurt-1"}
        | {"UsageQuantity": 4, "UsageUnit": "OCPU Hours", "BillingCurrency": "USD", "BilledCost": cost}
        | {"ChargePeriodStart": f"2026-06-01T0{cost}:00Z"}
        for cost in (1, 2)
    ],
    "google": [
        focus_row(1, 300, ProviderName="Google Cloud", BillingCurrency="JPY", x_CurrencyConversionRate=150)
        | {"x_Labels": json.dumps(TWO_LABELS)}
    ],
}


def sources(kind, paths):
    return "".join(f'[sources.{name}]\ntype = "{kind}"\npath = "{path}"\n' for name, path in paths.items())


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("cases"))
    toml = 'start_date = 2026-06-01\n[[currency_rates]]\ncurrency = "EUR"\nper_usd = 0.92\n'
    toml += sources("gcp", {name: site.write(name, as_jsonl(rows)) for name, rows in GCP_CASES.items()})
    toml += sources("focus", {name: site.write(name, as_csv(rows)) for name, rows in FOCUS_CASES.items()})
    toml += '[[rules]]\nname = "web"\nmatch = { labels = { app = "web" } }\nset = { app = "web", env = "prod" }\n'
    site.configure(toml).load()
    return site


def lines(site, source, columns):
    return sorted(tuple(row.values()) for row in site.rows(FACT, columns, f"source = '{source}'"))


def test_credits_and_labels_do_not_repeat_a_cost(cases):
    assert lines(cases, "credits", "gross_cost_usd, cost_usd, invoice_month, labels") == [
        (10, 7, "2026-06", '{"app":"web","env":"prod"}')
    ]


def test_tax_is_a_line_of_its_own(cases):
    assert lines(cases, "tax", "charge_category, project, cost_usd") == [("tax", None, 20), ("usage", "shop", 100)]


def test_a_row_is_converted_at_its_own_rate(cases):
    assert lines(cases, "yen", "currency, cost_usd") == [("JPY", 10), ("USD", 10)]
    assert lines(cases, "google", "vendor, cost_usd, labels") == [("gcp", 2, '{"app":"web","env":"prod"}')]


def test_the_day_is_utc_and_the_invoice_month_is_googles(cases):
    assert lines(cases, "midnight", "usage_date, invoice_month") == [(date(2026, 7, 1), "2026-06")]


def test_focus_categories_decide_gross_cost_and_a_long_charge_is_billed_on_its_first_day(cases):
    shares = [("fee", day, 0, 0, "billed") for day in cases.project.history]
    assert lines(cases, "kinds", "charge_category, usage_date, gross_cost_usd, cost_usd, cost_basis") == sorted(
        [
            ("credit", june(1), 0, -3, "billed"),
            ("fee", june(1), 120, 120, "billed"),
            ("usage", june(2), 100, 100, "estimated"),
            *shares,
        ]
    )
    assert lines(cases, "v14", "vendor") == [("acme inc",), ("azure",)]


def test_providers_own_spellings_are_read(cases):
    assert lines(cases, "azure", "currency, gross_cost_usd, cost_usd") == [("CHF", 100, 100)]
    assert lines(cases, "saas", "vendor, cost_usd") == [("redis", 72)]
    assert lines(cases, "oci", "vendor, cost_usd, region, usage_amount, usage_unit") == [
        ("oci", cost, "eu-frankfurt-1", 4, "OCPU Hours") for cost in (1, 2)
    ]


def test_every_layer_has_the_same_total_and_every_line_its_own_id(cases):
    assert [cases.total(layer) for layer in LAYERS] == [544] * 3
    assert cases.rows(FACT, "count(*) - count(distinct line_item_id) as repeats") == [{"repeats": 0}]


@pytest.mark.parametrize("as_text", [True, False])
def test_an_export_reads_back_to_the_same_totals(cases, site, as_text):
    output = site.configure(FOCUS).write("in/export", "")
    save_export(cases.project, cases.project.history, output, as_text)
    assert site.ingest() == {}
    sql = "select usage_date, vendor, sum(cost_usd) as cost from {} group by all order by all"
    assert site.query(sql.format("billing_app.billing_snapshots")) == cases.query(sql.format(LAYERS[1]))


def test_an_export_shows_our_dimensions_estimates_and_gaps_and_runs_no_formula(cases, tmp_path):
    notes = save_export(cases.project, cases.project.history, tmp_path / "out.csv", as_csv=True)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    by_source = {row["x_Source"]: row for row in rows}
    credited = [by_source["credits"][key] for key in ("BilledCost", "ListCost", "x_App", "ChargePeriodStart")]
    assert credited == ["7.000000000", "10.000000000", "web", "2026-06-01T00:00:00Z"]
    assert by_source["midnight"]["ResourceId"] == f"'{FORMULA}"
    assert by_source["midnight"]["x_DayStatus"] == "incomplete"
    assert [row["BilledCost"] for row in rows if row["x_CostBasis"] == "estimated"] == ["100.000000000"]
    assert any(note.startswith("Incomplete: tax (gcp)") for note in notes)


def test_an_export_never_lands_where_a_source_reads(cases):
    before = (cases.folder / "tax").read_text()
    with pytest.raises(SettingsError, match="source tax would read"):
        save_export(cases.project, cases.project.history, cases.folder / "tax", as_csv=True)
    assert (cases.folder / "tax").read_text() == before


def test_restatements_and_late_corrections_reach_every_layer(site):
    site.configure(FOCUS + sources("gcp", {"gcp": "gcp/*"}))
    site.write("gcp/june.jsonl", as_jsonl([gcp_row(30, 10)]))
    site.write("in/a.csv", as_csv([focus_row(1), focus_row(2, 10), focus_row(3, 10), focus_row(4)]))
    site.load()
    site.write("gcp/july.jsonl", as_jsonl([gcp_row(30, 2, exported=44)]))
    site.write("in/a.csv", as_csv([focus_row(1), focus_row(2, 8), focus_row(4)]))
    site.load()
    for layer in LAYERS:
        assert [site.total(layer, f"usage_date = date '{june(day)}'") for day in (2, 3, 30)] == [8, 0, 12]
    assert (site.ingest(), site.build()) == ({}, [])


def test_a_million_tiny_rows_lose_nothing(site):
    duckdb.sql(
        "select 0.0004::double as BilledCost, 'USD' as BillingCurrency, 'AWS' as ProviderName, "
        "timestamp '2026-06-01' as ChargePeriodStart from range(1000000)"
    ).write_parquet(str(site.write("in/a.parquet", "")))
    site.configure(FOCUS).load()
    assert [site.total(layer) for layer in LAYERS] == [400] * 3


def test_files_written_by_others_give_their_reference_totals(site, reference):
    expected = {
        "focus/focus_1_0_real.csv": "14.66598547521",
        "focus/focus_1_2_synthetic_azure.csv": "3124.49994903980385",
        "focus/focus_1_3_synthetic_aws.csv": "1242.1156191148605",
        "gcp/export_2020_nested.jsonl": "0",
        "gcp/google_cud_test_9_2.jsonl": "270",
    }
    toml = [sources(name.split("/")[0], {f"s{n}": reference / "data" / name}) for n, name in enumerate(expected)]
    site.now = datetime(2026, 6, 1, tzinfo=UTC)
    site.configure("start_date = 2019-01-01\n" + "".join(toml)).load()
    months = ["2024-09", "2026-05", "2026-05", "2020-11", "2019-01"]
    effective = ["13.16298079268", "2246.75827003980385", "215.6789011148605"]
    vendors = ["%", "azure", "aws", "gcp", "gcp"]
    for layer in LAYERS:
        for month, vendor, amount in zip(months, vendors, expected.values(), strict=True):
            where = f"strftime(usage_date, '%Y-%m') = '{month}' and vendor like '{vendor}'"
            assert abs(site.total(layer, where) - Decimal(amount)) < Decimal("0.000001")
        for month, vendor, amount in zip(months, vendors, effective, strict=False):
            where = f"strftime(usage_date, '%Y-%m') = '{month}' and vendor like '{vendor}'"
            assert abs(site.total(layer, where, "amortized_cost_usd") - Decimal(amount)) < Decimal("0.000001")
        assert site.total(layer, "vendor = 'gcp'", "promotional_credit_usd") == Decimal("-0.000032")
        assert site.total(layer, "vendor = 'gcp'", "gross_cost_usd") == Decimal("320.000032")
        assert abs(site.total(layer, "vendor = 'oci'") - Decimal("0.32107392473")) < Decimal("0.000001")


def test_a_stopped_export_makes_reports_incomplete_and_is_no_saving(site):
    def deliver(name, cost, last):
        for month in Window.inclusive(june(1), june(last)).by_month():
            rows = [
                row for row in days(1, last, cost, SubAccountId=name) if row["ChargePeriodStart"] >= str(month.start)
            ]
            copy(site, azure([rows[: len(month)]], at(last + 1), month, export=name))

    on(site, 50)
    deliver("shop", 10, 49)
    deliver("batch", 40, 40)
    assert site.run() == {}
    assert [alert["title"] for alert in site.alerts() if "coverage" not in alert["alert_key"]] == [
        "focus (aws) is missing data"
    ]
    with site.project.reader() as reader:
        months = monthly.build(reader, site.project, site.project.history).sections[-1].rows
    assert [(row["cost_usd"], row["status"]) for row in months] == [(1500, "complete"), (590, "incomplete")]
