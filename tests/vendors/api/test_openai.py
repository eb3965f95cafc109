from decimal import Decimal

import httpx
import pytest

from billing_assets.core.errors import SourceError
from billing_assets.demo.openai import cost_row
from tests.vendors.api.network import day, days, payloads, stated

DAY = days((7, 1), (7, 1))
REPLY = """{"has_more": false, "data": [{"start_time": 1782864000, "end_time": 1782950400,
    "results": [{"amount": {"value": %s, "currency": "usd"}}]}]}"""


def test_every_page_is_read_in_dollars_from_midnight_to_midnight_and_usage_is_never_added(network):
    network.add("openai", largest_page=7)
    window = days((6, 1), (7, 19))
    assert stated(network.fetch(window)) == dict.fromkeys(window, 1)
    for query in (each.url.params for each in network.requests("/costs")):
        assert int(query["start_time"]) % 86400 == int(query["end_time"]) % 86400 == 0
        assert "user_id" not in query.get_list("group_by[]")
    assert not [each for each in network.requests() if "/usage" in each.url.path]


@pytest.mark.parametrize(
    ("value", "dollars"),
    [('"0E-6176"', 0), ("0E-6176", 0), ('"3.4125"', "3.4125"), (f'"0.{"1" * 34}"', "0.111111111"), ("-2", -2)],
)
def test_an_amount_is_read_in_each_way_that_openai_has_written_it(network, value, dollars):
    network.add("openai")
    network.interfere = lambda request, honest: httpx.Response(200, text=REPLY % value)
    assert stated(network.fetch(DAY)) == {DAY.start: Decimal(dollars)}


def test_rows_without_a_project_or_key_count_and_one_without_an_amount_is_named(network):
    rows = [cost_row(Decimal(2), 5) | {"project_id": None, "api_key_id": None}, {"object": "organization.costs.result"}]
    network.add("openai", rows=lambda when: rows)
    delivery = network.fetch(DAY)
    assert stated(delivery) == {DAY.start: 2} and "1 rows have no amount" in delivery.notes[0]


def test_a_day_without_a_bucket_is_unknown_and_an_empty_bucket_is_free(network):
    network.add("openai", rows=lambda when: [])
    network.rewrite("/costs", lambda document: document["data"].pop())
    assert stated(network.fetch(days((7, 1), (7, 2)))) == {day(7, 1): 0}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda document: document["data"].append(document["data"][0]), "2026-07-01 twice"),
        (lambda document: document["data"][0].update(end_time=1783950400), "more than a day"),
    ],
)
def test_cost_that_cannot_be_given_one_day_is_refused(network, change, said):
    network.add("openai")
    network.rewrite("/costs", change)
    with pytest.raises(SourceError, match=said):
        network.fetch(DAY)


def test_archived_projects_and_revoked_keys_have_names_that_outlast_a_denied_list(network):
    projects = {"proj_a": "first", "proj_search": "search"}
    network.add("openai", projects=projects, retired=("proj_search", "key_search"), largest_page=1)

    def names():
        [row] = payloads(delivery := network.fetch(DAY))
        assert "@" not in f"{row} {delivery.memo}"  # a key's owner is not kept
        return row["_project"], row["_api_key"], len(delivery.notes)

    assert names() == ("search", "search-server", 0)
    network.interfere = lambda request, honest: httpx.Response(403) if "projects" in request.url.path else honest
    assert names() == ("search", "search-server", 2)
    network.memos.clear()
    assert names() == ("proj_search", "key_search", 2)
