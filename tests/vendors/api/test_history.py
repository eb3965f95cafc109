"""Stored days outlast empty replies and wrong accounts, and follow real corrections and changed settings."""

import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.checks.doctor import examine
from billing_assets.core.days import DAY
from billing_assets.demo import twilio
from billing_assets.pipeline.ingest.ledger import day_totals, read_state
from tests.vendors.api.network import SETTINGS, TOKEN, Network, costing, day, days

pytestmark = pytest.mark.usefixtures("unpublished")

BILLED = ["openai", "anthropic", "github", "twilio"]
JUNE, JULY = days((6, 1), (6, 30)), days((7, 1), (7, 18))
OTHER_ACCOUNTS = {
    "twilio": f'account_sid = "AC{"1" * 32}"',
    "cloudflare": f'account_id = "{"1" * 32}"',
    "github": 'organization = "renamed"',
    "railway": 'workspace_id = "w-2"',
}


def dollars(site, source, window):
    with site.project.warehouse() as warehouse:
        totals = day_totals(warehouse, read_state(warehouse, source).loads.values(), window, is_cost=True)
    return sum(total["cost_usd"] or 0 for total in totals.values())


def each_day(vendor, amount):
    return lambda when: costing(vendor, amount) if amount else []


def loaded(network, vendor):
    api = network.add(vendor, rows=each_day(vendor, 10))
    assert network.site.ingest() == {}
    return api


@pytest.mark.parametrize("amount", [0, 1, 100])
@pytest.mark.parametrize("vendor", BILLED)
def test_an_empty_reply_or_another_accounts_is_refused_and_the_next_good_one_loads(network, vendor, amount):
    site, api = network.site, loaded(network, vendor)
    api.rows = each_day(vendor, amount)
    assert re.search(r"stored days of 2026-07-01 to .* would go from \$\d+\.\d+ to \$", site.ingest()[vendor])
    assert dollars(site, vendor, JULY) == 180
    api.rows = each_day(vendor, 9)
    assert site.ingest() == {}
    assert dollars(site, vendor, JULY) == 162


def test_quantities_that_vanish_are_refused_too(site):
    api = loaded(Network(site, start_date="2026-07-10"), "railway")
    api.rows = each_day("railway", 0)
    assert "would lose all their usage" in site.ingest()["railway"]


def test_a_backfill_does_not_erase_the_days_that_the_vendor_has_forgotten(network):
    site, api = network.site, loaded(network, "openai")
    api.rows = lambda when: costing("openai", 10) if when > day(6, 7) else []
    assert "7 stored days of 2026-06-01 to 2026-06-07" in site.ingest(days((6, 1), (7, 20)))["openai"]
    assert dollars(site, "openai", JUNE) == 300


def test_an_empty_reply_is_refused_for_a_vendor_that_costs_cents_too(network):
    api = network.add("openai", rows=each_day("openai", "0.05"))
    assert network.site.ingest() == {}
    api.rows = each_day("openai", 0)
    assert "nothing was stored" in network.site.ingest()["openai"]


def test_an_only_charge_that_moves_to_the_next_day_loads(network):
    for charged in (day(7, 17), day(7, 18)):
        network.add("openai", rows=lambda when, charged=charged: costing("openai", 50) * (when == charged))
        assert network.site.ingest() == {}
        assert dollars(network.site, "openai", days((7, charged.day), (7, 20))) == 50


def test_a_refund_of_some_days_loads(network):
    site, api = network.site, loaded(network, "openai")
    api.rows = lambda when: costing("openai", 10) if when > day(7, 6) else []
    assert site.ingest() == {}
    assert dollars(site, "openai", JULY) == 120


def test_an_id_accepts_the_rewrite_on_a_later_day_and_only_once(network):
    site, api = network.site, loaded(network, "openai")
    api.rows = each_day("openai", 1)
    [accept] = re.findall(r'accept = \["\w+"\]', site.ingest()["openai"])
    site.now += 25 * DAY
    api = network.add("openai", settings=accept, rows=api.rows)
    assert site.ingest() == {}
    assert dollars(site, "openai", JULY) == 18
    api.rows = each_day("openai", 0)
    assert "nothing was stored" in site.ingest(JULY)["openai"]


@pytest.mark.parametrize("vendor", BILLED)
def test_a_correction_made_during_an_outage_is_read_though_its_month_has_closed(network, vendor):
    site = network.site
    site.now = datetime(2026, 7, 4, 12, tzinfo=UTC)
    api = loaded(network, vendor)
    api.rows, api.token = lambda when: costing(vendor, 60 if when == day(6, 20) else 10), "rotated"
    site.now += 3 * DAY
    assert list(site.ingest()) == [vendor]
    site.now, api.token = site.now + 4 * DAY, TOKEN
    assert site.ingest(days((7, 4), (7, 11))) == site.ingest() == {}
    assert dollars(site, vendor, JUNE) == 350


def test_a_retired_source_is_let_go_though_its_token_no_longer_works(network):
    api = network.add("openai", settings="until = 2026-07-10")
    assert network.site.ingest() == {}
    network.site.now, api.token = network.site.now + 30 * DAY, "revoked"
    assert network.site.ingest() == {}


def test_leaving_out_subaccounts_leaves_them_out_of_all_history(network):
    site, rows = (
        network.site,
        lambda when: [twilio.charge(Decimal(3)), twilio.charge(Decimal(7)) | {"of_subaccount": True}],
    )
    network.add("twilio", rows=rows)
    assert site.ingest() == {}
    assert dollars(site, "twilio", JUNE) == 300
    network.add("twilio", settings=f"{SETTINGS['twilio']}\ninclude_subaccounts = false", rows=rows)
    assert site.ingest(JULY) == site.ingest() == {}
    assert (dollars(site, "twilio", JUNE), dollars(site, "twilio", JULY)) == (90, 54)
    network.exchanges.clear()
    assert site.ingest() == {}
    assert {request.url.params["StartDate"] for request in network.requests()} == {"2026-07-01"}


def test_leaving_out_subaccounts_does_not_let_an_empty_reply_through(network):
    loaded(network, "twilio")
    network.add("twilio", settings=f"{SETTINGS['twilio']}\ninclude_subaccounts = false", rows=each_day("twilio", 0))
    assert "nothing was stored" in network.site.ingest()["twilio"]


@pytest.mark.parametrize("vendor", OTHER_ACCOUNTS)
def test_another_account_in_the_settings_is_refused_unread_unless_it_is_the_same_one_renamed(site, vendor):
    network = Network(site, start_date="2026-07-15")
    loaded(network, vendor)
    network.add(vendor, settings=OTHER_ACCOUNTS[vendor], rows=each_day(vendor, 10))
    network.exchanges.clear()
    [accept] = re.findall(r'accept = \["\w+"\]', site.ingest()[vendor])
    assert not network.exchanges
    network.add(vendor, settings=f"{OTHER_ACCOUNTS[vendor]}\n{accept}", rows=each_day(vendor, 10))
    assert site.ingest() == {}
    network.add(vendor, settings=OTHER_ACCOUNTS[vendor], rows=each_day(vendor, 10))
    assert site.ingest() == {}


@pytest.mark.parametrize(
    ("before", "after", "is_refused"),
    [
        (lambda when: "0.002", lambda when: "0.006", False),
        (lambda when: 10, lambda when: 1 if when.day > 2 else 90, False),
        (lambda when: 50 * (when.day > 14), lambda when: 0, True),
    ],
    ids=["cents", "moved among the days", "free on most days"],
)
def test_a_rewrite_is_judged_by_the_days_that_have_cost_and_by_their_sum(network, before, after, is_refused):
    api = network.add("github", rows=lambda when: costing("github", before(when)))
    assert network.site.ingest() == {}
    api.rows = lambda when: costing("github", after(when))
    assert bool(network.site.ingest()) == is_refused


def test_an_empty_reply_that_comes_and_goes_is_told_once_and_the_doctor_knows_of_it(network):
    site, api = network.site, loaded(network, "openai")
    for amount in (0, 11, 0, 12, 0):
        site.now, api.rows = site.now + DAY / 24, each_day("openai", amount)
        assert bool(site.ingest()) == (amount == 0)
    assert [alert["title"] for alert in site.alerts()] == ["Loading openai failed"]
    [found] = [each for each in examine(site.project) if each.subject == "openai"]
    assert found.status == "note" and "accept = " in found.detail


@pytest.mark.parametrize("cents", [0, 10])
def test_an_agent_that_has_had_cost_cannot_go_unread_unless_the_settings_say_so(site, cents):
    network = Network(site, start_date="2026-07-10")
    network.add("railway", agent_cents=lambda when: cents)
    assert site.ingest() == {}

    def deny(document):
        if "agentUsage" in document.get("data", {}):
            document |= {"data": None, "errors": [{"message": "Not Authorized"}]}

    network.rewrite("", deny)
    assert ("set agent_usage = false" in site.ingest().get("railway", "")) == bool(cents)
    network.add("railway", settings=f"{SETTINGS['railway']}\nagent_usage = false")
    assert site.ingest() == {}
