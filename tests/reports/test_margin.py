"""Margin from files to the report, with real dbt."""

import io
import random
from collections import defaultdict
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction

import pytest
from google.cloud import bigquery

from billing_assets.core.days import DAY, Window
from billing_assets.reports import margin, monthly
from billing_assets.warehouse.duckdb import parts
from billing_assets.warehouse.duckdb.published import published_folder, read_index
from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, june, section
from tests.harness import Site
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import PROJECT, BigQuerySite

MART = "billing_marts.monthly_margin_by_merchant"
SETTINGS = f"""{SOURCES}
[[currency_rates]]
currency = "EUR"
per_usd = 0.8

[[rules]]
name = "staging"
match = {{ project = "staging" }}
set = {{ env = "staging" }}

[[unit_metrics]]
name = "messages"
cost = {{ service = "Model" }}
events = "message"
"""
FILES = '[revenue]\npath = "revenue/*"\n'
KEYS = ("invoice_id", "merchant_id", "amount", "currency", "date", "period_start", "period_end", "status")
JUNE, BOTH = Window.month_of(june(1)), Window(june(1), june(42))
NOW = datetime(2026, 7, 11, 12, tzinfo=UTC)


def invoice(name, merchant, amount, start, end=None, dated=None, currency="USD", status="paid"):
    days = str(june(start if dated is None else dated)), *((str(june(start)), str(june(end))) if end else (None, None))
    return dict(zip(KEYS, (name, merchant, str(amount), currency, *days, status), strict=True))


INVOICES = [
    invoice("1", "year", 3650, -200, 165),
    invoice("2", "loser", 60, 1, 31),
    invoice("3", "loser", 62, 31, 62),
    invoice("4", "loser", 9000, 1, 31, status="void"),
    invoice("5", "euro", 240, 1, 31, dated=31, currency="EUR"),
    invoice("6", "euro", -20, 12),
    invoice("7", "overhead", 45, 1, 31),
    invoice("8", "late", 30, 28, 58),
    invoice("9", None, 7, 3),
]


def write_shop(site, last_cost_day=41):
    """A day costs $10 for all events, $6 for the loser's messages and $3 of staging."""
    days = range(1, last_cost_day + 1)
    costs = [(10, "Compute", "prod"), (6, "Model", "prod"), (3, "Model", "staging")]
    site.write("costs/a.csv", costs_csv([charge(d, c, s, project=p) for d in days for c, s, p in costs]))
    kinds = {"year": "order", "loser": "message", "euro": "order", "trial": "order", "late": "order"}
    site.write("events/a.jsonl", jsonl(event(d, kinds[m], merchant_id=m) for d in range(1, 42) for m in kinds))


def report(site, window=BOTH, module=margin):
    with site.project.reader() as reader:
        return module.build(reader, site.project, window)


def figures(rows, month):
    keys = ("revenue_usd", "underlying_cost_usd", "margin_usd", "standing")
    return {row["merchant_id"]: tuple(map(row.get, keys)) for row in rows if row["month"] == month}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("shop"), NOW).configure(SETTINGS + FILES)
    write_shop(site)
    site.write("revenue/a.jsonl", jsonl(INVOICES))
    site.load()
    return site


@pytest.mark.slow
def test_losers_come_first_and_missing_revenue_is_unknown(shop):
    found = report(shop)
    assert list(figures(found.sections[0].rows, "2026-06").items()) == [
        ("loser", (60, 240, -180, "loses money")),
        ("late", (3, 60, -57, "partly invoiced")),
        ("euro", (280, 60, 220, "earns")),
        ("year", (300, 60, 240, "earns")),
        ("trial", (None, 60, None, "no revenue")),
        ("overhead (merchant)", (45, 0, 45, "no cost")),
        ("overhead", (None, 90, -90, "overhead")),
        ("unallocated", (7, 0, 7, "unallocated")),
    ]
    assert list(figures(section(found, "unmatched"), "2026-06")) == ["trial", "overhead (merchant)"]
    june_row = section(found, "months")[1]
    keys = ("revenue_usd", "underlying_cost_usd", "margin_usd", "overhead_usd", "status")
    assert tuple(map(june_row.get, keys)) == (695, 480, 215, 90, "complete")


@pytest.mark.slow
def test_a_losers_cost_is_named_by_service_and_driver(shop):
    rows = section(report(shop, JUNE), "losers_cost")
    assert [(row["merchant_id"], row["service"], row["metric"], row["underlying_cost_usd"]) for row in rows] == [
        ("loser", "Model", "messages", 180),
        ("loser", "Compute", "all events", 60),
    ]


@pytest.mark.slow
def test_a_part_month_has_revenue_and_cost_of_the_same_days(shop):
    found = report(shop)
    july = section(found, "months")[0]
    days = july["days_counted"]
    assert 0 < days < july["days_elapsed"] == 11
    assert july["status"] == "unfinished"
    assert figures(found.sections[0].rows, "2026-07")["loser"] == (2 * days, 8 * days, -6 * days, "loses money")
    # It is invoiced after the month.
    assert figures(found.sections[0].rows, "2026-07")["euro"] == (None, 2 * days, None, "no revenue")


@pytest.mark.slow
def test_a_part_month_says_how_much_revenue_is_not_spread_over_its_days(shop):
    warning = "$7.00 of revenue has no service period and counts whole against 10 of 30 days' cost"
    assert warning in str(report(shop, Window(june(1), june(11))).notes)
    assert "no service period" not in str(report(shop).notes)


@pytest.mark.slow
def test_revenue_enters_no_cost_total_or_status(shop):
    assert shop.total() == shop.total("billing_marts.daily_cost_by_merchant") == 41 * 19
    assert {row["source"] for row in shop.rows("billing_marts.daily_source_status", "source")} == {"focus", "events"}
    assert "revenue" not in str(report(shop, module=monthly))


@pytest.mark.slow
@pytest.mark.usefixtures("unpublished")
def test_a_dead_connector_or_a_late_export_shortens_the_days_and_improves_no_margin(site):
    site.now = NOW
    write_shop(site.configure(SETTINGS + FILES), last_cost_day=20)
    site.write("revenue/a.jsonl", jsonl(INVOICES))
    site.load()
    found = report(site)
    july, june_row = section(found, "months")
    days = june_row["days_counted"]
    assert 0 < days <= 20
    assert figures(found.sections[0].rows, "2026-06")["loser"] == (2 * days, 8 * days, -6 * days, "loses money")
    assert (july["underlying_cost_usd"], july["margin_usd"]) == (None, None)
    assert july["status"] == june_row["status"] == "incomplete"
    assert any("has no data for" in note for note in found.notes)

    site.configure(f'{SETTINGS}{FILES}forget = ["revenue/a.jsonl"]')
    write_shop(site)
    site.write("revenue/a.jsonl", jsonl([invoice("1", "year", 3650, -200, 165), invoice("2", "loser", 60, 1, 31)]))
    site.load()
    found = report(site)
    assert figures(found.sections[0].rows, "2026-07")["loser"] == (None, 88, None, "unknown")
    assert [row["margin_usd"] for row in section(found, "months")] == [None, 360 - 480]
    assert "Incomplete: revenue is unknown for 2026-07-01 to 2026-07-10, which no export covers." in found.notes


def _drawn_invoice(chance, name, merchants):
    start = chance.randint(-300, 38) if chance.random() < 0.3 else chance.randint(1, 38)
    end = chance.choice([None, start + 30, start + 365, start + chance.randint(1, 90)])
    amount = Decimal(chance.randint(-20_000, 900_000)) / 100
    status, currency = chance.choice(["paid", "paid", "open", "void"]), chance.choice(["USD", "EUR"])
    return invoice(name, chance.choice(merchants), amount, start, end, start, currency, status)


def _earned(invoices, days):
    """By merchant, worked out day by day in exact fractions."""
    earned = defaultdict(Fraction)
    for each in invoices:
        first = date.fromisoformat(each["period_start"] or each["date"])
        period = Window(first, date.fromisoformat(each["period_end"]) if each["period_end"] else first + DAY)
        if first.day == (period.end + DAY).day == 1:
            period = Window(first, period.end + DAY)
        usd = Fraction(each["amount"]) / (Fraction("0.8") if each["currency"] == "EUR" else 1)
        for day in days if each["status"] != "void" else ():
            if day in period:
                earned[each["merchant_id"] or "unallocated"] += usd / len(period)
    return earned


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.usefixtures("unpublished")
def test_margin_less_overhead_ties_to_revenue_less_cost_on_every_day_and_after_late_changes(site, seed):
    chance, site.now = random.Random(seed), NOW
    merchants = [None, *(f"m{number}" for number in range(9))]
    overhead = "[margin]\noverhead = [{ project = 'staging' }, { service = 'Tools' }]\n"
    site.configure(SETTINGS + FILES + (overhead if seed % 2 else ""))
    costs = [
        charge(day, Decimal(chance.randint(-(10**6), 10**8)) / 10**6, service, project=chance.choice(["a", "staging"]))
        for day in range(1, 42)
        for service in ("Compute", "Model", "Tools")
    ]
    site.write("costs/a.csv", costs_csv(costs))
    events = [
        event(day, chance.choice(["order", "message"]), merchant_id=chance.choice(merchants[:-2]))
        for day in range(1, 42)
        for _ in range(chance.randint(1, 7))
    ]
    site.write("events/a.jsonl", jsonl(events))
    invoices = [_drawn_invoice(chance, f"in{number}", merchants[:1] + merchants[3:]) for number in range(80)]
    site.write("revenue/a.jsonl", jsonl(invoices))
    site.load()
    # A second export overlaps the first, voids one invoice and adds another. Only its days are rebuilt.
    site.now += DAY / 24
    recent = [each for each in invoices if each["date"] >= str(june(20))]
    next(each for each in recent if each["status"] == "paid")["status"] = "void"
    invoices.append(invoice("new", "m3", "77.77", 39, 69))
    site.write("revenue/b.jsonl", jsonl([*recent, invoices[-1]]))
    assert site.ingest() == {}
    assert site.build()[0].window.start >= june(20)

    rows = site.query(f"from {MART}")
    counted = {row["as_of_date"] for row in rows if row["is_counted"]}
    assert len(counted) > 30
    for as_of in BOTH:
        days = counted.intersection(Window.inclusive(as_of.replace(day=1), as_of))
        lines = {row["merchant_id"]: row for row in rows if row["as_of_date"] == as_of}
        charges = [each for each in costs if date.fromisoformat(each["ChargePeriodStart"][:10]) in days]
        bill = sum(each["BilledCost"] for each in charges)
        assert days
        assert sum(row["underlying_cost_usd"] for row in lines.values()) == bill
        assert lines["overhead"]["underlying_cost_usd"] == sum(
            each["BilledCost"]
            for each in charges
            if each["SubAccountId"] == "staging" or (seed % 2 and each["ServiceName"] == "Tools")
        )
        revenue = {name: row["revenue_usd"] for name, row in lines.items() if row["revenue_usd"] is not None}
        earned = _earned(invoices, days)
        assert revenue.keys() == earned.keys()
        assert all(abs(Fraction(revenue[name]) - earned[name]) < Fraction(1, 10**7) for name in earned)
        invoiced = _earned([each for each in invoices if Decimal(each["amount"]) >= 0], days)
        judged = {name for name, row in lines.items() if row["margin_usd"] is not None}
        assert judged == {*invoiced, *lines.keys() & {"overhead", "unallocated"}}
        margins = (
            row["margin_usd"] if name in judged else revenue.get(name, 0) - row["underlying_cost_usd"]
            for name, row in lines.items()
        )
        assert sum(margins) == sum(revenue.values()) - bill
        month = section(report(site, Window.ending(as_of, 1)), "months")[0] if as_of.day % 10 == 0 else None
        assert not month or month["margin_usd"] - month["overhead_usd"] == sum(revenue.values()) - bill


@pytest.mark.slow
def test_bigquery_gives_the_same_margin_from_a_table(shop, tmp_path):
    site = BigQuerySite(tmp_path, NOW)
    name = f"{PROJECT}.{site.prefix}finance.invoices"
    write_shop(site.configure(f'{SETTINGS}[revenue]\ntable = "{name}"\n'))
    client = site.project.bigquery_client
    client.create_dataset(f"{site.prefix}finance")
    types = {"amount": "NUMERIC", "date": "DATE", "period_start": "DATE", "period_end": "DATE"}
    client.create_table(
        bigquery.Table(name, [bigquery.SchemaField(k, types.get(k, "STRING")) for k in (*KEYS, "email")])
    )
    config = bigquery.LoadJobConfig(source_format="NEWLINE_DELIMITED_JSON", write_disposition="WRITE_APPEND")
    client.load_table_from_file(io.BytesIO(jsonl(INVOICES).encode()), name, job_config=config).result()
    site.load()
    ours, theirs = ([list(each.rows) for each in report(each).sections] for each in (shop, site))
    assert theirs == ours
    assert site.ingest(source="revenue") == {}
    assert site.build() == []
    assert not any("email" in query.sql for query in site.sent())
    site.analyze_sent()
    assert faults(site.sent(), site.project.settings.warehouse.maximum_bytes_billed) == set()


def test_without_revenue_the_report_says_what_to_add(site):
    found = margin.build(None, site.configure(SOURCES).project, JUNE)
    assert not any(each.rows for each in found.sections)
    assert "Add [revenue]" in found.notes[0]


@pytest.mark.slow
def test_the_sample_company_has_a_loser_and_a_merchant_that_lacks_each_side(demo):
    rows = report(demo, Window.month_of(date(2026, 11, 1))).sections[0].rows
    unusual = {row["merchant_id"]: row["standing"] for row in rows if row["merchant_id"].startswith("merchant")}
    assert {name: standing for name, standing in unusual.items() if standing != "earns"} == {
        "merchant-003": "loses money",
        "merchant-017": "no revenue",
        "merchant-041": "no cost",
    }


@pytest.mark.slow
def test_many_merchants_are_published_by_day_and_read_the_same(shop, monkeypatch):
    def published():
        shop.query("select 1")  # letting go of the lock publishes
        files = read_index(published_folder(shop.project.settings)).tables[MART]
        return len(files), [list(each.rows) for each in report(shop).sections]

    by_month = published()
    monkeypatch.setattr(parts, "_MANY_ROWS", 10)
    assert (by_month[0], published()) == (2, (41, by_month[1]))
