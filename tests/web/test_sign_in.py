"""Sessions, the throttle and the way back. These need no data."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from billing_assets.web.access import SESSION_COOKIE
from billing_assets.web.throttle import FREE_GUESSES, GUESS_EVERY, MOST_CLIENTS, Throttle, ThrottledError, network_of
from tests.web.serving import API, TOKEN, serving

ELSEWHERE = {"X-Forwarded-For": "192.0.2.7"}


@pytest.fixture
def locked(site):
    with serving(site.configure("start_date = 2026-06-01"), TOKEN) as client:
        yield client


def sign_in(client, token=TOKEN, headers=None, **fields):
    return client.post("/sign-in", data={"token": token, **fields}, headers=headers)


def new_session(client):
    client.cookies.clear()
    cookie = sign_in(client).cookies[SESSION_COOKIE]
    client.cookies.clear()
    return {"Cookie": f"{SESSION_COOKIE}={cookie}"}


def statuses(client, *sessions):
    return [client.get("/docs", headers=each).status_code for each in sessions]


def by_header(client, token=TOKEN, headers=None):
    return client.get("/openapi.json", headers={"Authorization": f"Bearer {token}", **(headers or {})})


def test_signing_out_ends_every_copy_of_that_session_and_no_other_even_after_a_restart(site, locked):
    ended, other = new_session(locked), new_session(locked)
    assert statuses(locked, ended, other) == [200, 200]
    locked.post("/sign-out", headers=ended)
    assert statuses(locked, ended, other) == [401, 200]
    with serving(site, TOKEN) as restarted:
        assert statuses(restarted, ended, other) == [401, 200]


def test_signing_in_again_ends_the_session_that_it_replaces(locked):
    old = new_session(locked)
    sign_in(locked, headers=old)
    assert statuses(locked, old) == [401]


def test_a_server_that_loses_its_disk_admits_no_earlier_session(site, locked):
    session = new_session(locked)
    site.project.settings.state_folder.rename(site.folder / "lost")
    with serving(site, TOKEN) as restarted:
        assert statuses(restarted, session) == [401]


def test_where_nothing_can_be_written_a_session_lasts_until_a_restart(site, locked):
    site.write(".billing/sessions", "in the folder's way")
    ended, other = new_session(locked), new_session(locked)
    locked.post("/sign-out", headers=ended)
    assert statuses(locked, ended, other) == [401, 200]
    with serving(site, TOKEN) as restarted:
        assert statuses(restarted, other) == [401]


def test_what_is_stored_is_no_cookie_and_goes_once_it_has_expired(site, locked):
    new_session(locked)
    site.now += timedelta(days=7)
    new_session(locked)
    [file] = (site.folder / ".billing/sessions").iterdir()
    odd = (file.name, "../../billing.toml", "9" * 5000, "9999999999.")
    assert set(statuses(locked, *({"Cookie": f"{SESSION_COOKIE}={each}"} for each in odd))) == {401}


@pytest.mark.parametrize(("offer", "admitted"), [(sign_in, 303), (by_header, 200)])
def test_after_ten_wrong_tokens_an_address_waits_and_nobody_else_does(site, locked, offer, admitted):
    session = new_session(locked)
    assert {offer(locked, "wrong").status_code for _ in range(FREE_GUESSES)} == {401}
    for token in ("wrong", TOKEN) * 3:
        refusal = offer(locked, token)
        assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "30")
        assert "Try again in 30 seconds" in refusal.text
    assert statuses(locked, session) == [200]
    assert offer(locked, TOKEN, ELSEWHERE).status_code == admitted
    locked.cookies.clear()
    site.now += GUESS_EVERY
    assert offer(locked, TOKEN).status_code == admitted
    locked.cookies.clear()
    assert [offer(locked, "wrong").status_code for _ in range(2)] == [401, 429]


def test_a_browser_that_has_signed_in_before_is_not_held_up_by_a_stranger_at_its_address(locked):
    sign_in(locked)
    locked.post("/sign-out")
    stranger = {"Cookie": "billing_browser=made.up"}
    assert [sign_in(locked, "wrong", stranger).status_code for _ in range(FREE_GUESSES + 1)][-1] == 429
    assert sign_in(locked).status_code == 303


def test_a_proxy_that_sends_a_token_of_its_own_does_not_close_the_form(locked):
    proxied = {"Authorization": "Bearer the-proxys-own"}
    assert all("admin token" in locked.get("/docs", headers=proxied).text for _ in range(2 * FREE_GUESSES))
    assert sign_in(locked, headers=proxied).status_code == 303
    assert statuses(locked, proxied) == [200]


def test_a_request_with_no_token_is_no_guess(locked):
    assert {locked.get(f"{API}/daily").status_code for _ in range(2 * FREE_GUESSES)} == {401}
    assert by_header(locked).status_code == 200


def test_the_throttle_remembers_only_so_many_clients_and_outlives_a_wrong_clock(site):
    throttle = Throttle(lambda: site.now)
    for client in (*range(2 * MOST_CLIENTS), *["last"] * FREE_GUESSES):
        throttle.attempt(client, is_right=False)
    assert len(throttle) == MOST_CLIENTS
    site.now -= timedelta(days=365)
    with pytest.raises(ThrottledError, match="30 seconds"):
        throttle.attempt("last", is_right=True)
    site.now += GUESS_EVERY
    throttle.attempt("last", is_right=True)


def test_the_addresses_of_one_ipv6_network_are_one_client():
    assert network_of("2001:db8::1") == network_of("2001:db8::f:2") != network_of("2001:db8:0:1::1")
    assert network_of("::ffff:192.0.2.1") == network_of("192.0.2.1") != network_of("::ffff:192.0.2.2")


def test_signing_in_leads_to_any_page_of_ours_and_nowhere_else(locked):
    for ours in ("/incidents/4ef08adb", "/history?vendor=a%26b&from=2026-06-01", "/health#reconciliation"):
        assert sign_in(locked, destination=ours).headers["location"] == ours
    for other in ("/incidents/..\\..\\other.example", "/\t/other.example", "/?a\r\nb: c", "/sign-out", "javascript:1"):
        assert sign_in(locked, destination=other).headers["location"] == "/"


@pytest.mark.slow
def test_signing_in_returns_to_the_anchor_though_the_first_try_fails(page, locked):
    address = str(locked.base_url.join("/docs?a=b%26c#some-route"))
    assert page.goto(address).status == 401
    for token in ("wrong", TOKEN):
        page.get_by_label("admin token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("alert")).to_have_count(int(token != TOKEN))
        page.wait_for_load_state()
    expect(page).to_have_url(address)
    expect(page.locator("h1")).to_have_text("Admin API")
