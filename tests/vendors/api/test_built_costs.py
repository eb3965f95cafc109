"""Tokens, estimates and second keys in the built tables: once on DuckDB, and once on BigQuery's emulator."""

import json
from collections import Counter
from decimal import Decimal

import pytest

from billing_assets.demo import anthropic, datadog, openai, twilio
from billing_assets.reports import explain
from tests.harness import Site
from tests.vendors.api.network import Network, day, days
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

FACT = "billing_norm.fact_cost_line_items"
COLUMNS = (
    "source, usage_date, line_item_id, account, project, service, service_category, sku, resource_id, usage_amount, "
    "usage_unit, charge_category, cost_usd, gross_cost_usd, list_cost_usd, cost_basis, labels"
)
OLD, BEFORE, AFTER = day(6, 29), day(6, 30), day(7, 1)
KINDS = {"input": 250, "cache_read": 600, "cache_write": 50, "output": 100}


def claude(when):
    """From July, Opus is used twice as much at the same price, and Haiku as much at a higher one."""
    more = 2 if when >= AFTER else 1
    types = ("uncached_input_tokens", "cache_read_input_tokens", "cache_creation.ephemeral_5m_input_tokens")
    search = {"cost_type": "web_search", "model": None, "token_type": None}
    return [
        *(anthropic.cost_row(f"{500 * more}", None, "opus", quantity=n * more, key=f"k{n}") for n in (10, 20, 40)),
        anthropic.cost_row(f"{100 * more}", None, "haiku", quantity=30),
        *(anthropic.cost_row("0.33333335", None, "opus", *each) for each in zip(types, KINDS.values(), strict=False)),
        anthropic.cost_row("3", None, quantity=3) | search,
        anthropic.cost_row(None, None, "sonnet", quantity=777),
    ]


def gpt(when):
    types = ("input", "input_cached", "input_cache_write_30m", "output")
    rows = [openai.cost_row(Decimal(1), n, name) for name, n in zip(types, KINDS.values(), strict=True)]
    rows[0] |= {"quantity": Decimal("0.25"), "quantity_unit": "1000_tokens", "line_item": "evals | any, words"}
    rows[1] |= {"api_source": "agents_api", "organization_id": "org-1"}
    capacity = openai.cost_row(Decimal(10), 5000, "input") | {"line_item": "Scale Tier", "quantity_unit": None}
    return [*rows, capacity]


def monitoring(when):
    return [datadog.charge(Decimal(2)), *[datadog.charge(Decimal(900), "infra_host")] * (when.day == 1)]


def texts(when):
    prices = {"sms-outbound-longcode": 8, "phonenumbers-local": 1, "something-new": 3}
    return [twilio.charge(Decimal(price), name) for name, price in prices.items()]


def load(site):
    network = Network(site, str(OLD))
    top = '[[currency_rates]]\ncurrency = "EUR"\nper_usd = 0.8\nfrom = 2026-01-01'
    until = f"until = {AFTER}"
    # The first day is stored as it was before tokens were read.
    network.add("anthropic", settings=f"{until}\ntokens = false", rows=claude)
    assert site.ingest(days((6, 29), (6, 29))) == {}
    network.add("anthropic", settings=until, rows=claude)
    network.add("anthropic", "without_tokens", f"{until}\ntokens = false", claude)
    coding = [anthropic.cost_row("700", None, quantity=9, key="apikey_assistant") | {"product": "claude_code"}]
    network.add("anthropic", "enterprise", f'{until}\nendpoint = "analytics"', lambda when: coding)
    for name in ("openai", "second_openai"):
        network.add("openai", name, until, gpt)
    network.add("openai", "research", until, lambda when: [openai.cost_row(Decimal(3), 1)])
    for name in ("datadog", "second_datadog"):
        network.add("datadog", name, until, monitoring, corrections=lambda month: [datadog.charge(Decimal(-1))])
    network.add("twilio", settings=f'{until}\naccount_sid = "AC{"0" * 32}"', rows=texts, currency="eur")
    network.configure(top)
    for name in network.apis:
        assert site.ingest(days((6, 30), (7, 1)) if name == "anthropic" else None, name) == {}
    site.build()
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return load(Site(tmp_path_factory.mktemp("built")))


@pytest.fixture(scope="module")
def rows(site):
    return [row | json.loads(row["labels"]) for row in site.rows(FACT, COLUMNS)]


def sums(rows, by, column="cost_usd", **equal):
    totals = Counter()
    for row in rows:
        if equal.items() <= row.items():
            totals[row.get(by)] += row[column] or 0
    return totals


def drivers(site, vendor, baseline=BEFORE):
    with site.project.reader() as reader:
        window, against = days((7, 1), (7, 1)), days(*[(baseline.month, baseline.day)] * 2)
        found = explain.build(reader, site.project, window, against, {"vendor": vendor}).sections[0].rows
    changed = [row for row in found if row["change_usd"]]
    return {row["model"]: (row["kind"], row["volume_usd"], row["price_usd"], row["other_usd"]) for row in changed}


def test_two_keys_of_one_account_count_once_and_another_account_adds(rows):
    expected = {"openai": 14, "research": 3, "datadog": 1, "twilio": 15, "enterprise": 7}
    assert sums(rows, "source", usage_date=BEFORE) == expected | {"anthropic": Decimal("16.040000002")}


def test_a_day_costs_exactly_the_same_with_its_tokens_and_without(rows):
    by_day = sums(rows, "usage_date", source="anthropic")
    assert by_day[OLD] == by_day[BEFORE]
    old = [row for row in rows if (row["source"], row["usage_date"]) == ("anthropic", OLD)]
    assert {row["usage_amount"] for row in old} == {None}


def test_both_vendors_name_their_tokens_alike(rows):
    for source in ("anthropic", "openai"):
        found = sums(rows, "token_kind", "usage_amount", source=source, usage_date=BEFORE, usage_unit="tokens")
        assert found == KINDS
    shared = {"api_key", "api_key_id", "model", "product", "token_kind", "token_type"}
    for source, product in (("enterprise", "claude_code"), ("openai", "agents_api")):
        row = next(row for row in rows if row["source"] == source and row.get("product") == product)
        assert shared <= row.keys() and row["api_key"].endswith("-server") and row["resource_id"] == row["model"]


def test_a_keys_share_is_marked_and_usage_that_nothing_charges_for_stays_out_of_prices(rows):
    own = {"source": "anthropic", "usage_date": BEFORE}
    shares = sums(rows, "api_key_id", apportioned="by tokens", service="Claude API", sku="output_tokens", **own)
    assert shares == {"k10": Decimal("2.14285714"), "k20": Decimal("4.28571428"), "k40": Decimal("8.57142858")}
    assert sums(rows, "usage_unit", "usage_amount", **own) == {"tokens": 1000, "unbilled tokens": 777, "requests": 3}


def test_capacity_that_was_bought_is_not_counted_as_tokens_used(rows):
    [row] = [row for row in rows if row["sku"] == "Scale Tier" and row["usage_date"] == BEFORE]
    assert (row["cost_usd"], row["usage_amount"], row.get("token_kind")) == (10, None, None)


def test_explain_parts_price_from_volume_for_each_model(site):
    assert drivers(site, "anthropic") == {"opus": ("changed", 15, 0, 0), "haiku": ("changed", 0, 1, 0)}


def test_against_a_day_without_tokens_the_change_is_neither_price_nor_volume(site):
    assert drivers(site, "anthropic", OLD) == {"opus": ("changed", 0, 0, 15), "haiku": ("changed", 0, 0, 1)}


def test_datadog_is_an_estimate_until_its_month_is_billed(rows):
    assert sums(rows, "cost_basis", source="datadog") == {"billed": 2 + 2 - 1, "estimated": 902}
    assert sums(rows, "charge_category", source="datadog") == {"usage": 6, "adjustment": -1, "fee": 900}


def test_twilio_is_converted_and_its_rent_is_a_fee(rows):
    own = {"source": "twilio", "usage_date": BEFORE}
    assert sums(rows, "service", **own) == {"SMS": 10, "Phone Numbers": Decimal("1.25"), "Other": Decimal("3.75")}
    assert sums(rows, "charge_category", **own)["fee"] == Decimal("1.25")
    assert sums(rows, "usage_unit", "usage_amount", sku="sms", **own) == {"segments": 100}


def test_the_tables_hold_what_each_vendor_stated(site):
    result = site.check()["reconciliation"]
    assert result.passed, result.summary


def test_bigquery_builds_the_same_rows_with_bounded_reads(site, tmp_path):
    other = load(BigQuerySite(tmp_path, lean=True))
    assert sorted(other.rows(FACT, COLUMNS), key=_id) == sorted(site.rows(FACT, COLUMNS), key=_id)
    assert drivers(other, "anthropic") == drivers(site, "anthropic")
    other.now = other.now.replace(month=9)  # June's days are now only in the warehouse
    assert other.ingest(days((6, 29), (6, 30)), "datadog") == {}
    other.analyze_sent()
    assert faults(other.sent(), other.project.settings.warehouse.maximum_bytes_billed) == set()


def _id(row):
    return row["line_item_id"]
