from decimal import Decimal

import pytest

from billing_assets.core.days import DAY as ONE_DAY
from billing_assets.core.errors import SourceError
from billing_assets.demo.twilio import charge
from tests.vendors.api.network import ACCOUNT, SETTINGS, day, days, payloads, stated

DAY = days((7, 1), (7, 1))


def charges(**prices):
    return lambda when: [charge(Decimal(price), name.replace("_", "-")) for name, price in prices.items()]


def split(delivery):
    return {each["category"]: Decimal(each["_cost"]) for each in payloads(delivery)}


def change_total(network, **fields):
    def change(document):
        next(each for each in document["usage_records"] if each["category"] == "totalprice").update(fields)

    network.rewrite("/Daily.json", change)


def test_overlapping_categories_are_never_added_up(network):
    prices = {"sms_outbound_longcode": "8.30", "sms_messages_carrierfees": 3, "phonenumbers_local": "1.15"}
    network.add("twilio", rows=charges(**prices, something_new="0.60"))
    delivery = network.fetch(DAY)
    assert stated(delivery) == {DAY.start: Decimal("13.05")}
    expected = {"sms": "8.30", "sms-messages-carrierfees": 3, "phonenumbers": "1.15", "totalprice": "0.60"}
    assert split(delivery) == {name: Decimal(price) for name, price in expected.items()}


def test_a_names_prefix_is_not_taken_for_its_parent(network):
    network.add("twilio", rows=charges(calls_inbound_local=1, calls_sip_inbound=2, authy_sms_outbound=4))
    assert split(network.fetch(DAY)) == {"calls": 1, "calls-sip": 2, "sms": 4}


def test_categories_that_exceed_the_total_give_way_to_it(network):
    network.add("twilio", rows=charges(sms=5, calls=5))
    change_total(network, price="7")
    delivery = network.fetch(DAY)
    assert split(delivery) == {"totalprice": 7} and "exceed its total" in delivery.notes[0]


def test_a_day_without_a_total_is_unknown_and_an_idle_one_is_free(network):
    network.add("twilio", rows=lambda when: [])
    change_total(network, price=None)
    assert stated(network.fetch(days((7, 1), (7, 2)))) == {day(7, 2): 0}


def test_every_page_is_read_from_our_own_address_and_no_day_too_many_is_asked_for(network):
    network.add("twilio", largest_page=40)

    def point_elsewhere(document):
        document["next_page_uri"] = document["next_page_uri"] and f"https://elsewhere.test{document['next_page_uri']}"

    network.rewrite("/Daily.json", point_elsewhere)
    window = days((6, 10), (7, 19))
    assert stated(network.fetch(window)) == dict.fromkeys(window, 1)
    assert {(each.url.host, each.url.params["EndDate"]) for each in network.requests()} == {
        ("twilio.test", "2026-06-30"),
        ("twilio.test", "2026-07-19"),
    }


@pytest.mark.parametrize(
    ("fields", "said"),
    [({"end_date": "2026-07-31"}, "cannot be dated"), ({"category": "sms"}, "twice"), ({"price_unit": ""}, "currency")],
)
def test_a_record_that_cannot_be_trusted_is_refused(network, fields, said):
    network.add("twilio")
    change_total(network, **fields)
    with pytest.raises(SourceError, match=said):
        network.fetch(DAY)


def test_a_day_is_final_only_once_its_record_is_current_to_its_end_and_a_newer_stamp_changes_nothing(network):
    network.add("twilio")
    [first] = network.fetch(DAY).batches[0].slices
    network.site.now += ONE_DAY
    assert network.fetch(DAY).batches[0].slices == [first] and first.is_final
    change_total(network, as_of="2026-07-01T20:00:00+00:00")
    assert not network.fetch(DAY).batches[0].slices[0].is_final


def test_a_parent_and_its_subaccount_are_not_both_read_until_the_settings_keep_them_apart(network):
    def rows(when):
        return [charge(Decimal(1)), charge(Decimal(2)) | {"of_subaccount": True}]

    child = f'account_sid = "AC{"1" * 32}"\ninclude_subaccounts = true\nbase_url = "https://twilio.test"'
    network.add("twilio", rows=rows)
    network.add("twilio", "child", child)
    assert stated(network.fetch(DAY)) == {DAY.start: 3}
    with pytest.raises(SourceError, match="Set include_subaccounts on both"):
        network.fetch(DAY, "child")
    network.add("twilio", settings=f"{SETTINGS['twilio']}\ninclude_subaccounts = false", rows=rows)
    assert stated(network.fetch(DAY)) == {DAY.start: 1} and network.fetch(DAY, "child")


def test_the_accounts_sid_and_auth_token_serve_as_a_key(network):
    network.add("twilio").key = network.site.environ["ALSO"] = f"AC{ACCOUNT}"
    assert payloads(network.fetch(DAY))[0]["account_sid"] == f"AC{ACCOUNT}"


@pytest.mark.parametrize(("currency", "expected"), [("usd", [30, 20]), ("eur", [])])
def test_each_months_total_in_dollars_is_kept_to_reconcile_against(network, currency, expected):
    network.add("twilio", currency=currency)
    assert [each.amount for each in network.call("vendor_figures", days((6, 20), (7, 3)))] == expected
