from datetime import UTC, date, datetime
from decimal import Decimal

import httpx
import pytest

from billing_assets.core.errors import SourceError
from billing_assets.demo.cloudflare import subscription
from billing_assets.vendors.cloudflare import USAGE
from tests.vendors.api.network import costing, day, days, payloads, stated

CYCLE, RUNNING = days((6, 14), (7, 13)), days((7, 14), (8, 13))
TO_DATE = days((6, 14), (7, 20))


def ranges(network):
    return sorted((each.url.params["from"], each.url.params["to"]) for each in network.requests("/billable-usage"))


def prices(delivery):
    return {each["day"]: Decimal(each["price"]) for each in payloads(delivery, batch=1)}


@pytest.mark.parametrize(
    ("anchor", "wanted", "sent"),
    [
        (14, day(7, 2), ("2026-06-14", "2026-07-14")),
        (14, day(7, 18), ("2026-07-14", "2026-07-21")),
        (31, day(7, 2), ("2026-06-30", "2026-07-21")),
    ],
)
def test_one_day_is_asked_for_with_its_anchor(network, anchor, wanted, sent):
    network.add("cloudflare", anchors={"usage": anchor})
    assert stated(network.fetch(days(*[(wanted.month, wanted.day)] * 2))) == {wanted: 1}
    assert ranges(network) == [sent]


def test_overlapping_cycles_of_several_subscriptions_count_each_row_once(network):
    def rows(_):
        return [costing("cloudflare", 1)[0] | {"SubscriptionId": key} for key in ("a", "b", "c", None)]

    network.add("cloudflare", rows=rows, anchors={"a": 14, "b": 14, "c": 3})
    assert stated(network.fetch(TO_DATE)) == dict.fromkeys(TO_DATE, 4)
    assert len(ranges(network)) == len(set(ranges(network))) == 4


def test_a_day_without_rows_in_a_cycle_that_has_some_costs_nothing(network):
    network.add("cloudflare", rows=lambda when: costing("cloudflare", 1) if when == day(7, 1) else [])
    assert stated(network.fetch(CYCLE)) == dict.fromkeys(CYCLE, 0) | {day(7, 1): 1}


@pytest.mark.parametrize("evidence", ["memo", "ledger"])
def test_a_cycle_that_comes_back_empty_erases_nothing(network, evidence):
    api = network.add("cloudflare")
    first = network.fetch(CYCLE)
    api.rows = lambda when: []
    if evidence == "ledger":
        network.memos.clear()
    second = network.fetch(CYCLE, stored={USAGE.name: first.batches[0].slices} if evidence == "ledger" else {})
    assert stated(second) == {}
    assert "no usage for 2026-06-14 to 2026-07-13" in second.notes[0]


def test_silence_after_a_busy_cycle_is_unknown_but_an_idle_account_costs_nothing(network):
    network.add("cloudflare", rows=lambda when: costing("cloudflare", 1) if when in CYCLE else [])
    network.add("cloudflare", "idle", rows=lambda when: [])
    assert stated(network.fetch(TO_DATE)) == dict.fromkeys(CYCLE, 1)
    assert stated(network.fetch(TO_DATE, "idle")) == dict.fromkeys(TO_DATE, 0)


def test_days_past_its_history_are_unknown_even_inside_a_cycle_that_has_rows(network):
    network.add("cloudflare", kept_days=108)
    assert stated(network.fetch(days((1, 1), (7, 20)))) == dict.fromkeys(days((4, 4), (7, 20)), 1)


@pytest.mark.parametrize("old", [{"success": True, "result": []}, {"success": False, "errors": []}])
def test_an_old_cycle_that_is_empty_or_refused_is_unknown_to_its_last_day(network, old):
    network.add("cloudflare")
    network.interfere = lambda request, honest: (
        httpx.Response(200, json=old) if request.url.params.get("from", "now") < "2026-05-14" else honest
    )
    assert stated(network.fetch(days((1, 1), (7, 20)))) == dict.fromkeys(days((5, 14), (7, 20)), 1)


def test_an_account_that_is_not_covered_is_an_error_and_not_zero(network):
    network.add("cloudflare", covered=False)
    with pytest.raises(SourceError, match="covered: false"):
        network.fetch(CYCLE)


@pytest.mark.parametrize(
    ("change", "said"),
    [({"ChargePeriodEnd": "2026-08-01T00:00:00Z"}, "more than a day"), ({"BilledCost": None}, "Bill")],
)
def test_a_row_without_a_day_or_a_cost_is_refused(network, change, said):
    network.add("cloudflare")
    network.rewrite("/billable-usage", lambda document: document["result"][3].update(change))
    with pytest.raises(SourceError, match=said):
        network.fetch(CYCLE)


def test_only_paid_subscriptions_have_fees_on_whatever_page_they_are(network):
    free = [subscription(f"free-{number}", 0, RUNNING) for number in range(20)]
    others = [subscription(state, 25, RUNNING) | {"state": state} for state in ("Trial", "Expired", "Paid", "NewState")]
    network.add("cloudflare", subscriptions=free + others)
    assert {each["id"] for each in payloads(network.fetch(TO_DATE), batch=1)} == {"Paid", "NewState"}
    assert not [each for each in network.requests() if "/zones/" in each.url.path or "history" in each.url.path]


def test_a_period_is_completed_even_if_no_run_saw_its_last_days(network):
    api = network.add("cloudflare", subscriptions=[subscription("plan", 25, CYCLE)])
    network.site.now = datetime(2026, 7, 1, tzinfo=UTC)
    network.fetch(days((6, 14), (7, 1)))
    network.site.now = datetime(2026, 7, 20, tzinfo=UTC)
    api.subscriptions = [subscription("plan", 30, RUNNING)]
    assert prices(network.fetch(TO_DATE)) == dict.fromkeys(TO_DATE, 30) | dict.fromkeys(CYCLE, 25)


def test_an_upgrade_leaves_the_days_gone_by_at_their_price(network):
    api = network.add("cloudflare", subscriptions=[subscription("plan", 25, RUNNING)])
    network.fetch(TO_DATE)
    api.subscriptions = [subscription("plan", 250, RUNNING)]
    assert prices(network.fetch(TO_DATE)) == dict.fromkeys(days((7, 14), (7, 19)), 25) | {day(7, 20): 250}


def test_a_fee_without_a_period_keeps_its_money(network):
    network.add("cloudflare", subscriptions=[{"price": 240, "frequency": "yearly"}])
    assert prices(network.fetch(TO_DATE)) == dict.fromkeys(days((7, 1), (7, 20)), 20)


def fees(delivery):
    """What the delivered days cost, as staging spreads each price over its period."""
    return sum(
        Decimal(each["price"])
        / (date.fromisoformat(each["period_end"]) - date.fromisoformat(each["period_start"])).days
        for each in payloads(delivery, batch=1)
    )


@pytest.mark.parametrize("key", ["plan", "other"])
def test_a_downgrade_waits_for_the_next_period(network, key):
    api = network.add("cloudflare", subscriptions=[subscription("plan", 250, RUNNING, "a.test", "business")])
    network.fetch(TO_DATE)
    api.subscriptions = [subscription(key, 25, RUNNING, "a.test")]
    assert prices(network.fetch(TO_DATE)) == dict.fromkeys(days((7, 14), (7, 20)), 250)


@pytest.mark.parametrize(("zone", "plan"), [("b.test", "business"), ("a.test", "argo")])
def test_a_cancelled_plan_is_not_cut_short_by_another_zones_or_by_an_add_on(network, zone, plan):
    api = network.add("cloudflare", subscriptions=[subscription("plan", 31, RUNNING, "a.test")])
    network.fetch(TO_DATE)
    api.subscriptions = [subscription("other", 310, days((7, 20), (8, 13)), zone, plan)]
    assert fees(network.fetch(TO_DATE)) == 7 + 10


def test_an_upgrade_that_is_seen_late_replaces_the_days_that_were_stored_since(network):
    api = network.add("cloudflare", subscriptions=[subscription("plan", 31, RUNNING, "a.test")])
    before = network.fetch(TO_DATE).batches[1].slices
    api.subscriptions = [subscription("other", 310, days((7, 16), (8, 13)), "a.test", "business")]
    for _ in range(2):
        after = network.fetch(TO_DATE)
        assert fees(after) == 2 + 50
        assert [(s.usage_date, s.scope) for s in after.batches[1].slices] == [(s.usage_date, s.scope) for s in before]


@pytest.mark.parametrize(("was_seen_gone", "june"), [(False, 30), (True, 0)])
def test_a_period_that_no_run_saw_was_renewed_unless_the_plan_was_seen_to_be_gone(network, was_seen_gone, june):
    api = network.add("cloudflare", subscriptions=[subscription("plan", 30, days((5, 14), (6, 13)))])
    network.site.now = datetime(2026, 6, 10, tzinfo=UTC)
    network.fetch(days((6, 1), (6, 10)))
    if was_seen_gone:
        network.site.now, api.subscriptions = datetime(2026, 6, 20, tzinfo=UTC), []
        network.fetch(days((6, 1), (6, 20)))
    network.site.now, api.subscriptions = datetime(2026, 7, 20, tzinfo=UTC), [subscription("plan", 62, RUNNING)]
    assert fees(network.fetch(TO_DATE)) == june + 14
