"""What becomes of stored cost when vendors fail, restate, renew and forget."""

import logging
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import httpx
import pytest

from billing_assets.demo.cloudflare import subscription
from tests.harness import Site
from tests.vendors.api.network import SECRETS, SETTINGS, TOKEN, VENDORS, Network, costing, day, days

pytestmark = [pytest.mark.slow, pytest.mark.lean]

MART = "billing_marts.daily_cost_by_vendor"
PRICED_BY_DAY = [vendor for vendor in VENDORS if vendor != "resend"]
PERMISSIONS = {
    "cloudflare": "Billing Read",
    "anthropic": "Admin API",
    "github": "Administration",
    "railway": "workspace token",
    "resend": "full",
    "openai": "api.usage.read",
    "datadog": "usage_read and billing_read",
    "twilio": "/twilio/billing/usage/read",
}


def costs(site, when, table=MART):
    totals = Counter()
    for row in site.rows(table, "vendor, cost_usd", f"usage_date = date '{when}'"):
        totals[row["vendor"]] += row["cost_usd"]
    return {vendor: totals[vendor] for vendor in PRICED_BY_DAY}


def stored(site):
    """The number of rows in the ledger and in each raw table."""
    tables = ["ops.load_ledger", *(table.name for source in site.project.sources for table in source.raw_tables)]
    return site.query("select " + ", ".join(f"(select count(*) from {t}) as n{n}" for n, t in enumerate(tables)))


def everything_in(site):
    with site.project.warehouse() as warehouse:
        tables = warehouse.query("select schema_name, table_name from duckdb_tables()")
        return str([warehouse.query("select * from {schema_name}.{table_name}".format(**each)) for each in tables])


def status(code):
    return lambda request, honest: httpx.Response(code, json={"message": f"Sorry, {request.headers.raw[-3:]} {TOKEN}"})


def time_out(request, honest):
    raise httpx.ReadTimeout(f"no answer for {request.headers.raw}")


def cut_off(request, honest):
    return httpx.Response(200, content=honest.content[:-9])


def later_page(request, honest):
    """Resend has only one page, which fails."""
    later = ("page=page_", "from=2026-06-14", "day=14", "/emails/metrics", '"from":"2026-07-19')
    later += ("Page=1", "start_date=2026-07-01")
    is_later = any(mark in f"{request.url} {request.content.decode()}" for mark in later)
    return httpx.Response(500) if is_later else honest


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    network = Network(Site(tmp_path_factory.mktemp("faults")), start_date="2026-07-13")
    for vendor in VENDORS:
        network.add(vendor, **({"largest_page": 2} if vendor in ("anthropic", "openai", "twilio") else {}))
    assert network.site.ingest() == {}
    return network


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (status(401), PERMISSIONS),
        (status(403), PERMISSIONS),
        (status(429), "HTTP 429"),
        (status(503), "HTTP 503"),
        (time_out, "timed out"),
        (cut_off, "cut off"),
        (later_page, "HTTP 500"),
    ],
    ids=["401", "403", "429", "503", "time-out", "cut-off", "later page"],
)
def test_a_fault_at_any_vendor_stores_nothing_and_shows_no_token(loaded, caplog, fault, said):
    caplog.set_level(logging.DEBUG)
    site, before = loaded.site, stored(loaded.site)
    site.environ["BILLING_DEBUG"] = "1"
    for vendor, api in loaded.apis.items():
        api.rows = lambda when, vendor=vendor: costing(vendor, 7)  # what did arrive differs from what is stored
    loaded.interfere = fault
    errors = site.ingest()
    for vendor in VENDORS:
        assert (said[vendor] if isinstance(said, dict) else said) in errors[vendor]
    assert stored(site) == before
    seen = f"{errors} {caplog.text} {everything_in(site)}"
    assert not [secret for secret in SECRETS if secret in seen]


def test_a_failed_call_for_the_vendors_own_total_fails_no_source(network):
    for vendor in ("github", "railway", "resend", "twilio"):
        network.add(vendor)

    def interfere(request, honest):
        is_figure = request.url.path.endswith(("/summary", "/Records.json")) or request.url.path == "/usage"
        return httpx.Response(500) if is_figure or b"customer" in request.content else honest

    network.interfere = interfere
    assert network.site.ingest(days((7, 20), (7, 20))) == {}
    assert network.site.query("select amount from ops.vendor_figures") == []
    assert len(network.site.query("select distinct source from ops.load_ledger where proves_day")) == 4


def test_restated_days_follow_the_vendor_and_a_revoked_token_leaves_a_gap_that_fills(site):
    network, restated, dollars = Network(site, start_date="2026-07-10"), day(7, 18), [10]

    def rows(vendor):
        return lambda when: [
            row for amount in (dollars if when == restated else [1]) for row in costing(vendor, amount)
        ]

    for vendor in VENDORS:
        network.add(vendor, rows=rows(vendor))
    site.load()
    assert costs(site, restated) == dict.fromkeys(PRICED_BY_DAY, 10)
    before = stored(site)
    assert (site.ingest(), site.build(), stored(site)) == ({}, [], before)

    dollars[:] = [8]
    site.load()
    assert costs(site, restated) == dict.fromkeys(PRICED_BY_DAY, 8)

    dollars.clear()
    site.now, network.apis["github"].token = datetime(2026, 7, 21, 12, tzinfo=UTC), "rotated"
    assert list(site.ingest()) == list(site.ingest()) == ["github"]
    site.build()
    assert costs(site, restated) == dict.fromkeys(PRICED_BY_DAY, 0) | {"github": 8}
    assert [alert["title"] for alert in site.alerts()] == ["Loading github failed"]
    gap = "vendor = 'github' and usage_date = date '2026-07-21'"
    assert site.rows("billing_marts.daily_source_status", "status", gap) == [{"status": "missing"}]

    site.now, network.apis["github"].token = datetime(2026, 7, 23, 12, tzinfo=UTC), TOKEN
    network.add("anthropic", settings='endpoint = "analytics"', rows=rows("anthropic"))
    site.load()
    assert costs(site, day(7, 21)) == costs(site, day(7, 20)) == dict.fromkeys(PRICED_BY_DAY, 1)
    for mart in ("daily_cost_by_service", "daily_cost_by_resource", "daily_cost_by_app_env_vendor"):
        assert costs(site, restated, f"billing_marts.{mart}") == dict.fromkeys(PRICED_BY_DAY, 0)


def test_closed_cycles_outlast_renewal_and_retention_and_can_be_repriced(site):
    network, june = Network(site), days((6, 1), (6, 30))
    site.now = datetime(2026, 6, 29, 12, tzinfo=UTC)
    zone = network.add("cloudflare", anchors={"usage": 1}, subscriptions=[subscription("plan", 25, june)])
    network.add("railway", rows=lambda when: costing("railway", "0.4"), anchor=1)
    network.add("resend", rows=lambda when: costing("resend", "17.35"), anchor=1)

    def totals():
        where = "usage_date < date '2026-07-01' and vendor = '{}'"
        return [site.total(MART, where.format(vendor)) for vendor in ("cloudflare", "railway", "resend")]

    assert site.ingest() == {}
    site.build()
    site.now, zone.subscriptions = (
        datetime(2026, 7, 2, 12, tzinfo=UTC),
        [subscription("plan", 30, days((7, 1), (7, 31)))],
    )
    assert site.ingest(days((6, 30), (6, 30))) == {}
    [step] = site.build()
    assert day(6, 28) not in step.window  # the closing day is built without the rest of its cycle
    assert totals() == [30 + 25, 20, Decimal("22.70")]

    # By now all three have forgotten June, and answer for it with nothing.
    site.now = datetime(2026, 10, 25, 12, tzinfo=UTC)
    network.add("railway", settings=f"{SETTINGS['railway']}\n[sources.railway.prices]\negress_gb_usd = 0.1", anchor=1)
    network.add("resend", settings=SETTINGS["resend"].replace("0.90", "1"), anchor=1)
    site.load(days((6, 1), (7, 5)))
    assert totals() == [30 + 25, 24, 23]
    unknown = site.rows("billing_marts.daily_source_status", "status", "usage_date = date '2026-07-05'")
    assert unknown == [{"status": "missing"}] * 3
