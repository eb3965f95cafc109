import gzip
import logging
import traceback
from decimal import Decimal
from itertools import count
from urllib.parse import quote

import httpx
import pytest

from billing_assets.connector.api import client as api_client
from billing_assets.core.errors import SettingsError, SourceError
from tests.vendors.api.network import TOKEN, VENDORS, days, payloads, stated

DAY = days((7, 1), (7, 1))
LINE = '{"usageItems": [{"date": "2026-07-01", "grossAmount": 1, "netAmount": %s}]}'


def first_answers(network, *responses):
    waiting = list(responses)
    network.interfere = lambda request, honest: waiting.pop(0) if waiting else honest


def always(network, status=200, **content):
    network.interfere = lambda request, honest: httpx.Response(status, **content)


def refusal(network, window=DAY):
    with pytest.raises(SourceError) as caught:
        network.fetch(window)
    assert TOKEN not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_a_passing_fault_is_tried_again_with_growing_pauses(network):
    network.add("github")
    first_answers(network, httpx.Response(503), httpx.Response(502, text="<html>"), httpx.Response(200, text='{"us'))
    assert stated(network.fetch(DAY)) == {DAY.start: 1}
    assert network.site.slept == [1, 2, 4]


def test_tries_are_bounded(network):
    network.add("github")
    always(network, 500)
    assert "HTTP 500. Gave up after 5 tries" in refusal(network)
    assert len(network.requests()) == 5


@pytest.mark.parametrize(
    ("vendor", "status", "headers", "body", "wait"),
    [
        ("cloudflare", 429, {"retry-after": "300"}, {}, 300),
        ("cloudflare", 503, {"retry-after": "Mon, 20 Jul 2026 12:00:45 GMT"}, {}, 45),
        ("cloudflare", 429, {"retry-after": "soon"}, {}, 1),
        ("cloudflare", 429, {"retry-after": "-5"}, {}, 1),
        ("anthropic", 429, {"retry-after-ms": "2500", "retry-after": "3"}, {}, 2.5),
        ("anthropic", 529, {}, {}, 1),
        ("anthropic", 409, {}, {}, 1),
        ("anthropic", 400, {"x-should-retry": "true"}, {}, 1),
        ("github", 403, {"retry-after": "7"}, {}, 7),
        ("github", 403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1784548890"}, {}, 91),
        ("github", 403, {}, {"message": "You have exceeded a secondary rate limit"}, 60),
        ("github", 429, {}, {}, 60),
        ("railway", 429, {"retry-after": "12"}, {}, 12),
        ("railway", 200, {}, {"errors": [{"message": "Too many usage queries are running, retry in 90 seconds"}]}, 90),
        ("openai", 429, {"retry-after": "4"}, {}, 4),
        ("openai", 409, {}, {}, 1),
        ("datadog", 429, {"x-ratelimit-reset": "37"}, {"errors": ["Too many requests"]}, 37),
        ("twilio", 429, {}, {"code": 20429}, 1),
        ("resend", 429, {"retry-after": "2"}, {"name": "rate_limit_exceeded"}, 2),
    ],
)
def test_each_vendors_throttling_is_waited_out(network, vendor, status, headers, body, wait):
    network.add(vendor)
    first_answers(network, httpx.Response(status, headers=headers, json=body))
    assert DAY.start in stated(network.fetch(DAY))
    assert network.site.slept == [wait]


@pytest.mark.parametrize(
    ("vendor", "status", "headers", "body", "said"),
    [
        ("cloudflare", 429, {"retry-after": "3600"}, {}, "a wait of 3600 s"),
        ("cloudflare", 400, {}, {"success": False, "errors": [{"code": 9106, "message": "x"}]}, "Billing Read"),
        ("cloudflare", 200, {}, {"success": False, "errors": [{"code": 1, "message": "Not now"}]}, "Not now"),
        ("anthropic", 500, {"x-should-retry": "false"}, {"error": {"message": "Broken"}}, "Broken"),
        ("github", 404, {}, {"message": "Not Found"}, "admin:org"),
        ("github", 403, {"x-ratelimit-remaining": "4999", "x-ratelimit-reset": "1"}, {}, "Administration: read"),
        ("railway", 200, {}, {"errors": [{"message": "Not Authorized"}]}, "workspace token"),
        ("railway", 200, {}, {"data": {"usage": []}, "errors": [{"message": "Problem"}]}, "Problem"),
        ("resend", 429, {}, {"name": "daily_quota_exceeded", "message": "Quota"}, "Quota"),
        ("resend", 401, {}, {"name": "restricted_api_key", "message": "Sending only"}, "full_access"),
        ("openai", 403, {}, {"error": "Missing scopes"}, "(Missing scopes). VENDOR_TOKEN must hold an Admin key"),
        ("openai", 500, {"x-should-retry": "false"}, {"error": {"message": "Broken"}}, "Broken"),
        ("datadog", 400, {}, {"errors": ["Not a parent"]}, "(Not a parent). VENDOR_TOKEN and ALSO must hold"),
        ("datadog", 403, {}, {"errors": ["Forbidden"]}, "parent organization on datadoghq.com (the setting `site`)"),
        ("twilio", 401, {}, {"code": 20003, "message": "Authenticate"}, "ALSO and VENDOR_TOKEN must hold the SID"),
        ("resend", 302, {"location": "https://elsewhere.test/"}, {}, "never followed"),
    ],
)
def test_what_waiting_cannot_cure_fails_at_once_and_says_why(network, vendor, status, headers, body, said):
    network.add(vendor)
    always(network, status, headers=headers, json=body)
    assert said in refusal(network)
    assert (len(network.requests()), network.site.slept) == (1, [])


def test_the_waits_of_one_fetch_are_bounded_in_all(network):
    network.add("github")
    calls, throttled = count(), httpx.Response(429, headers={"retry-after": "300"})
    network.interfere = lambda request, honest: honest if next(calls) % 2 else throttled
    assert "900 s in all" in refusal(network, days((7, 1), (7, 10)))
    assert sum(network.site.slept) == 900


def test_a_reply_that_trickles_forever_meets_the_deadline(network, monkeypatch):
    network.add("github")
    monkeypatch.setattr(api_client, "DEADLINE_SECONDS", 0)
    network.interfere = lambda request, honest: httpx.Response(200, content=(b" " for _ in count()))
    assert "timed out" in refusal(network)


@pytest.mark.parametrize("echo", [TOKEN, quote(TOKEN, safe=""), "x" * 290 + TOKEN])
def test_a_token_that_the_vendor_echoes_is_never_repeated(network, caplog, echo):
    caplog.set_level(logging.DEBUG)
    network.add("github")
    always(network, 500, json={"message": f"{echo} is bad"})
    assert TOKEN[:6] not in refusal(network) + caplog.text
    assert "trying again" in caplog.text


def test_a_token_inside_a_good_reply_is_not_stored(network):
    network.add("github")
    network.rewrite("/usage", lambda document: document["usageItems"][0].update(caller=TOKEN))
    assert payloads(network.fetch(DAY))[0]["caller"] == "[VENDOR_TOKEN]"


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_pasted_token_works_with_a_line_break_after_it(network, vendor):
    network.add(vendor)
    network.site.environ["VENDOR_TOKEN"] = f" {TOKEN}\r\n"
    assert network.call("probe")
    assert len(network.requests()) == 1


@pytest.mark.parametrize(
    ("token", "said"), [(f"{TOKEN}\nmore", "line break"), (f"“{TOKEN}”", "unusual"), ("", "not set")]
)
def test_an_unusable_token_is_named_by_its_variable_and_never_sent(network, token, said):
    network.add("github")
    network.site.environ["VENDOR_TOKEN"] = token
    assert "VENDOR_TOKEN" in (message := refusal(network)) and said in message
    assert network.requests() == []


@pytest.mark.parametrize(
    "url",
    ["http://vendor.test", "http://127.0.0.1.test", "https://me:pw@vendor.test", "vendor.test", "https://v.test:99999"],
)
def test_an_unsafe_address_is_a_settings_error(network, url):
    network.add("github", settings=f'user = "me"\nbase_url = "{url}"')
    with pytest.raises(SettingsError, match=r"sources\.github\.base_url") as caught:
        _ = network.site.project
    assert "pw@" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "used"),
    [("http://[::1]:81/", "http://[::1]:81/v1/organizations"), ("https://proxy.test/a/", "https://proxy.test/a")],
)
def test_an_address_without_a_path_keeps_the_vendors(network, given, used):
    network.add("anthropic", settings=f'base_url = "{given}"')
    assert network.site.project.sources[0].url == used


def test_money_keeps_digits_that_a_float_would_lose(network):
    network.add("github")
    always(network, text=LINE % "12345678901.123456789")
    assert stated(network.fetch(DAY)) == {DAY.start: Decimal("12345678901.123456789")}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (LINE % "NaN", "usageItems.0.netAmount"),
        (LINE % "null", "usageItems.0.netAmount"),
        (LINE % "true", "usageItems.0.netAmount"),
        (LINE % '"1,50"', "usageItems.0.netAmount"),
        (LINE % "1e30", "usageItems.0.netAmount"),
        (LINE % "1e-999999999", "exponent"),
        (LINE % '"1e-999999999"', "exponent"),
        (LINE % ("[" * 40 + "]" * 40), "limit of 32 levels"),
        ("[" * 100_000, "limit of 32 levels"),
        ("[]", "not a JSON object"),
        ('{"message": "Hello"}', "no usageItems"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_reply_that_cannot_be_trusted_is_refused_by_name(network, body, said):
    network.add("github")
    always(network, text=body)
    assert said in refusal(network)


def test_the_size_limit_counts_unpacked_bytes(network, monkeypatch):
    network.add("github")
    monkeypatch.setattr(api_client, "MAX_REPLY_MIB", 1)
    always(network, headers={"content-encoding": "gzip"}, content=gzip.compress(b" " * 2**21))
    assert "limit of 1 MiB" in refusal(network)
    assert len(network.requests()) == 1


@pytest.mark.parametrize(("cursors", "said"), [("aba", "no new page"), ([None], "no new page"), ("abcd", "of 3 pages")])
def test_paging_cannot_go_on_forever(network, monkeypatch, cursors, said):
    network.add("anthropic")
    monkeypatch.setattr(api_client, "MAX_PAGES", 3)
    first_answers(network, *(httpx.Response(200, json={"data": [], "has_more": True, "next_page": c}) for c in cursors))
    network.apis["anthropic"] = lambda request: None
    assert said in refusal(network)


@pytest.mark.parametrize("vendor", VENDORS)
def test_one_account_under_two_names_is_read_once(network, vendor):
    network.add(vendor)
    network.site.environ["SECOND_TOKEN"] = TOKEN
    again = network.tables[vendor].replace(f"[sources.{vendor}]", "[sources.again]").replace("VENDOR_", "SECOND_")
    network.tables["again"] = again
    network.configure()
    assert network.fetch(DAY, vendor)
    with pytest.raises(SourceError, match=f"same account as sources.{vendor}"):
        network.fetch(DAY, "again")

    network.tables[vendor] += "until = 2026-06-30\n"
    network.tables["again"] += "since = 2026-07-01\n"
    network.configure()
    assert network.fetch(DAY, "again")
