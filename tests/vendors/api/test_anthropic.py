from datetime import timedelta

import httpx
import pytest

from billing_assets.core.errors import SourceError
from tests.vendors.api.network import day, days, payloads, stated

ANALYTICS = 'endpoint = "analytics"'
WINDOW = days((6, 1), (7, 19))


@pytest.mark.parametrize("settings", ["", ANALYTICS])
def test_every_page_of_a_long_window_is_read(network, settings):
    network.add("anthropic", settings=settings, largest_page=7)
    assert stated(network.fetch(WINDOW)) == dict.fromkeys(WINDOW, 1)
    asked = [each.url.params for each in network.requests() if "starting_at" in each.url.params]
    assert len(asked) >= 7
    assert all(query[key].endswith("T00:00:00Z") for query in asked for key in ("starting_at", "ending_at"))
    assert not network.requests("/analytics/cost_report")


def test_yesterday_can_be_asked_for_alone_and_today_is_unknown_until_it_is_answered(network):
    network.add("anthropic")
    assert stated(network.fetch(days((7, 19), (7, 19)))) == {day(7, 19): 1}
    assert stated(network.fetch(days((7, 20), (7, 20)))) == {}


def test_analytics_is_believed_only_as_far_as_its_own_stamp(network):
    api = network.add("anthropic", settings=ANALYTICS, rows=lambda when: [], refreshed_ago=timedelta(days=3))
    slices = network.fetch(days((7, 16), (7, 20))).batches[0].slices
    assert [(each.usage_date, each.is_final) for each in slices] == [(day(7, 16), True), (day(7, 17), False)]
    api.refreshed_ago = None
    assert stated(network.fetch(WINDOW)) == {}


def test_analytics_is_never_asked_for_a_day_before_its_history(network):
    network.add("anthropic", settings=ANALYTICS)
    first = network.site.project.sources[0].history_start(day(7, 20))
    assert first == day(1, 1)
    assert stated(network.fetch(days((1, 1), (1, 1)))) == {first: 1}


def test_a_day_sent_twice_is_refused(network):
    network.add("anthropic")
    network.rewrite("/cost_report", lambda document: document["data"].append(document["data"][0]))
    with pytest.raises(SourceError, match="2026-06-01 twice"):
        network.fetch(WINDOW)


def test_a_workspace_keeps_its_name_when_the_list_loses_it_or_is_denied(network):
    api = network.add("anthropic", largest_page=1, workspaces={"wrkspc_a": "first", "wrkspc_assistant": "Support"})

    def names():
        return {each["_workspace"] for each in payloads(network.fetch(days((7, 1), (7, 1))))}

    assert names() == {"Support"}
    assert network.requests("/workspaces")[0].url.params["include_archived"] == "true"
    api.workspaces = {}
    assert names() == {"Support"}
    network.interfere = lambda request, honest: httpx.Response(403) if "workspaces" in request.url.path else honest
    assert names() == {"Support"}
    network.memos.clear()
    assert names() == {"wrkspc_assistant"}


def test_an_oauth_token_goes_as_a_bearer_token(network):
    network.add("anthropic").token = network.site.environ["VENDOR_TOKEN"] = "sk-ant-oat01-example"
    network.call("probe")
    assert "x-api-key" not in network.requests()[0].headers
