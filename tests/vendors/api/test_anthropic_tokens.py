"""Anthropic's tokens beside its cost: every cent and every token once."""

import random
from decimal import Decimal

import httpx
import pytest

from billing_assets.core.errors import SourceError
from billing_assets.demo.anthropic import cost_row
from tests.vendors.api.network import day, days, payloads, stated

ANALYTICS = 'endpoint = "analytics"'
DAY = days((7, 1), (7, 1))
WRITE = "cache_creation.ephemeral_1h_input_tokens"


def read(network, *rows, settings="", **behaviour):
    network.add("anthropic", settings=settings, rows=lambda when: list(rows), **behaviour)
    return network.fetch(DAY)


def usage_answers(network, response):
    network.interfere = lambda request, honest: response if "usage" in request.url.path else honest


def test_a_cost_row_is_shared_among_its_keys_by_their_tokens(network):
    rows = [cost_row("100", None, quantity=n, key=key) for key, n in (("apikey_assistant", 1), ("b", 1), (None, 5))]
    delivery = read(network, *rows)
    shares = {each.get("_api_key"): (Decimal(each["amount"]), each["_quantity"]) for each in payloads(delivery)}
    seventh = Decimal("42.857142")
    assert shares == {"assistant-server": (seventh, 1), "b": (seventh, 1), None: (300 - 2 * seventh, 5)}
    assert {each["_share_of"] for each in payloads(delivery)} == {"300"}
    assert stated(delivery) == {DAY.start: 3}


@pytest.mark.parametrize("settings", ["", ANALYTICS])
@pytest.mark.parametrize("seed", range(5))
def test_no_cent_and_no_token_is_lost_or_repeated(network, settings, seed):
    pick = random.Random(seed)
    rows = [
        cost_row(
            pick.choice([None, *[f"{Decimal(pick.randint(-(10**6), 10**12)).scaleb(-8):f}"] * 4]),
            pick.choice([None, "wrkspc_assistant"]),
            pick.choice(["haiku", "opus"]),
            pick.choice(["output_tokens", WRITE]),
            pick.choice([0, 1, 7, 10**11]),
            pick.choice([None, "a", "b", "c"]),
        )
        | {"service_tier": pick.choice(["standard", "batch"]), "description": pick.choice(["fast", "plain"])}
        for _ in range(60)
    ]
    delivery = read(network, *rows, settings=settings)
    found = payloads(delivery)
    cents = sum(Decimal(row["amount"] or 0) for row in rows)
    assert sum(Decimal(each.get("cost", each).get("amount", 0)) for each in found) == cents
    assert stated(delivery) == {DAY.start: cents / 100}
    assert sum(each.get("_quantity", 0) for each in found) == sum(row["quantity"] for row in rows)


@pytest.mark.parametrize("settings", ["", ANALYTICS])
def test_cost_without_usage_has_no_quantity_and_usage_without_cost_no_amount(network, settings):
    priority = cost_row(None, None, "opus", quantity=9) | {"service_tier": "priority"}
    delivery = read(network, cost_row("100", None, "opus") | {"service_tier": None}, priority, settings=settings)
    assert {(each.get("_quantity"), "amount" in each.get("cost", each)) for each in payloads(delivery)} == {
        (None, True),
        (9, False),
    }
    assert stated(delivery) == {DAY.start: 1}
    assert "lacks the tokens of some cost on 1 days from 2026-07-01" in delivery.notes[0]


def test_rows_that_usage_cannot_tell_apart_count_their_tokens_once(network):
    fast = cost_row("600", None, quantity=10) | {"description": "fast mode"}
    found = payloads(read(network, cost_row("100", None, quantity=10), fast))
    assert {each["amount"]: each["_quantity"] for each in found} == {"600": 20, "100": 0}


def test_a_usage_report_without_its_nested_cache_writes_is_refused_and_not_read_as_zero(network):
    network.add("anthropic")
    network.rewrite("/messages", lambda document: document["data"][0]["results"][0].pop("cache_creation"))
    with pytest.raises(SourceError, match="cache_creation: is missing"):
        network.fetch(DAY)


@pytest.mark.parametrize("settings", ["", ANALYTICS])
@pytest.mark.parametrize("status", [403, 500])
def test_a_failed_usage_call_never_strips_stored_days_of_their_tokens(network, settings, status):
    network.add("anthropic", settings=settings)
    assert payloads(network.fetch(DAY))[0]["_quantity"] == 1000
    usage_answers(network, httpx.Response(status))
    with pytest.raises(SourceError, match=f"usage.*HTTP {status}.*set tokens = false"):
        network.fetch(DAY)
    network.add("anthropic", settings=f"{settings}\ntokens = false")
    assert stated(network.fetch(DAY)) == {DAY.start: 1}


def test_a_key_that_was_never_allowed_usage_still_loads_cost_and_says_so(network):
    network.add("anthropic")
    usage_answers(network, httpx.Response(403))
    for _ in range(2):
        delivery = network.fetch(DAY)
        assert stated(delivery) == {day(7, 1): 1} and "_quantity" not in payloads(delivery)[0]
        assert "its tokens are unknown" in delivery.notes[0]


@pytest.mark.parametrize("answer", [httpx.Response(500), httpx.Response(200, json={"data": [{}]})])
def test_cost_that_an_earlier_release_loaded_does_not_stop_for_the_usage_report(network, answer):
    network.add("anthropic")
    network.memos["anthropic"] = {"workspaces": {}}
    usage_answers(network, answer)
    delivery = network.fetch(DAY)
    assert stated(delivery) == {DAY.start: 1} and "its tokens are unknown" in delivery.notes[0]


@pytest.mark.parametrize(("settings", "advice"), [("", 'set endpoint = "analytics"'), (ANALYTICS, "read:analytics")])
def test_a_refused_enterprise_key_is_told_what_it_needs(network, settings, advice):
    network.add("anthropic", settings=settings).token = "another"
    with pytest.raises(SourceError, match=f"Claude Enterprise.*{advice}"):
        network.call("probe")
