"""These need no data: an empty warehouse answers 503 to whoever gets that far."""

from datetime import timedelta

import pytest

from billing_assets.core.loopback import is_loopback
from billing_assets.web.access import SESSION_COOKIE
from billing_assets.web.rendering import PLOTLY_PATH
from tests.harness import Site
from tests.web.serving import API, PAGES, TOKEN, serving

SETTINGS = "start_date = 2026-06-01"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("empty")).configure(SETTINGS)


@pytest.fixture(scope="module")
def unlocked(empty):
    with serving(empty) as client:
        yield client


@pytest.fixture(scope="module")
def locked_server(empty):
    with serving(empty, TOKEN) as client:
        yield client


@pytest.fixture
def locked(locked_server):
    locked_server.cookies.clear()
    return locked_server


@pytest.mark.parametrize("host", ["localhost", "localhost:8000", "127.0.0.1:1", "[::1]:8000", "LOCALHOST"])
def test_without_a_token_this_machines_names_are_served(unlocked, host):
    assert unlocked.get("/docs", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("header", ["Forwarded", "X-Forwarded-For", "X-Real-IP"])
def test_without_a_token_nothing_is_served_through_a_proxy(unlocked, header):
    response = unlocked.get("/docs", headers={header: "192.0.2.7"})
    assert (response.status_code, "BILLING_ADMIN_TOKEN" in response.text) == (400, True)


@pytest.mark.parametrize("host", ["costs.example", "localhost.example", "127.0.0.1.example", "a@localhost", "[", ""])
def test_without_a_token_any_other_host_header_is_refused(unlocked, host):
    for path in ("/", f"{API}/daily"):
        response = unlocked.get(path, headers={"Host": host})
        assert (response.status_code, "Host header" in response.text) == (400, True)


def test_only_loopback_counts_as_this_machine():
    assert all(map(is_loopback, ["127.0.0.1", "127.0.0.2", "::1", "localhost"]))
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "0", "192.0.2.1", "example"]))


def test_with_a_token_every_route_but_healthz_and_the_form_needs_it(locked):
    routes = list(locked.get("/openapi.json", headers=BEARER).json()["paths"])
    assert f"{API}/daily" in routes
    for path in (*routes, *PAGES, "/docs", "/openapi.json", "/static/charts.js", PLOTLY_PATH, "/nowhere"):
        assert locked.get(path).status_code == 401, path
        assert locked.get(path, headers=BEARER).status_code != 401, path
    assert [locked.get(path).status_code for path in ("/healthz", "/sign-in")] == [200, 200]


@pytest.mark.parametrize("header", ["Bearer", "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, "Bearer é"])
def test_a_wrong_token_is_refused(locked, header):
    response = locked.get(f"{API}/daily", headers={"Authorization": header.encode()})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


def test_the_token_is_not_taken_from_the_address(locked):
    assert locked.get("/docs", params={"token": TOKEN}).status_code == 401
    refusal = locked.get(f"{API}/daily", params={"token": TOKEN}, headers=BEARER)
    assert refusal.json() == {"detail": "token: unknown parameter."}


def test_with_a_token_a_proxy_may_use_its_own_name(locked):
    assert locked.get("/docs", headers=BEARER | {"Host": "costs.example"}).status_code == 200


def test_the_session_cookie_is_closed_to_scripts_and_does_not_hold_the_token(locked):
    cookie = locked.post("/sign-in", data={"token": f" {TOKEN}\n"}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert locked.get("/docs").status_code == 200
    locked.post("/sign-out")
    assert locked.get("/docs").status_code == 401


def test_the_cookie_is_secure_behind_https(locked):
    response = locked.post("/sign-in", data={"token": TOKEN}, headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in response.headers["set-cookie"]


def test_a_failed_sign_in_gives_no_session_and_does_not_repeat_what_was_typed(locked):
    response = locked.post("/sign-in", data={"token": "my-other-password"})
    assert (response.status_code, "set-cookie" in response.headers) == (401, False)
    assert "my-other-password" not in response.text


def test_an_oversized_form_is_refused(locked):
    assert locked.post("/sign-in", data={"token": "x" * 10_000}).status_code == 413


@pytest.mark.parametrize("elsewhere", ["https://other.example/", "//other.example", "/\\other.example", "/nowhere"])
def test_signing_in_leads_only_to_our_pages(locked, elsewhere):
    assert locked.post("/sign-in", data={"token": TOKEN, "destination": elsewhere}).headers["location"] == "/"


def test_a_session_outlasts_a_restart_but_not_a_week_an_edit_or_a_new_token(site):
    def is_admitted(token, session):
        with serving(site, token) as client:
            return client.get("/docs", headers={"Cookie": f"{SESSION_COOKIE}={session}"}).status_code == 200

    with serving(site.configure(SETTINGS), TOKEN) as client:
        session = client.post("/sign-in", data={"token": TOKEN}).cookies[SESSION_COOKIE]
    assert is_admitted(TOKEN, session)
    assert not is_admitted(TOKEN, f"9{session}")
    assert not is_admitted("another-token", session)
    site.now += timedelta(days=7)
    assert not is_admitted(TOKEN, session)


def test_replies_are_not_stored_framed_or_allowed_foreign_scripts(unlocked):
    headers = unlocked.get("/docs").headers
    assert headers["cache-control"] == "no-store"
    assert {"script-src 'self'", "frame-ancestors 'none'"} <= set(headers["content-security-policy"].split("; "))
