"""The clock stands on 20 July, when June has its bill and July only estimates."""

import random
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import httpx
import pytest

from billing_assets.core.errors import SettingsError, SourceError
from billing_assets.demo.datadog import charge
from billing_assets.pipeline.ingest.ledger import read_state
from billing_assets.reports import daily, explain, forecast
from tests.vendors.api.network import Network, day, days, payloads, stated

MAY, JUNE, JULY = days((5, 1), (5, 31)), days((6, 1), (6, 30)), days((7, 1), (7, 19))


def by_day(*amounts, **fields):
    """The first days of each month add these amounts."""
    return lambda when: [charge(Decimal(each), **fields) for each in amounts[when.day - 1 : when.day]]


def sums(delivery, field):
    totals = Counter()
    for each in payloads(delivery):
        totals[each[field]] += Decimal(each["_cost"])
    return totals


def edit(network, when, change):
    def edit_day(document):
        for entry in document["data"]:
            if entry["attributes"]["date"].startswith(str(when)):
                change(entry["attributes"])

    network.rewrite("/estimated_cost", edit_day)


def test_running_totals_become_days_and_a_products_total_is_not_added_to_its_charges(network):
    committed, on_demand = by_day(10, 10, charge_type="committed"), by_day("2.5", "4.5")
    network.add("datadog", rows=lambda when: committed(when) + on_demand(when))
    delivery = network.fetch(JULY)
    assert stated(delivery) == dict.fromkeys(JULY, 0) | {day(7, 1): Decimal("12.5"), day(7, 2): Decimal("14.5")}
    assert sums(delivery, "charge_type") == {"committed": 20, "on_demand": 7}
    assert sums(delivery, "_is_billed") == {False: 27}


def test_a_window_that_starts_mid_month_is_read_from_the_1st(network):
    network.add("datadog")
    assert stated(network.fetch(days((7, 10), (7, 12))))[day(7, 10)] == 1
    asked = [each.url.params for each in network.requests()]
    assert {(each["start_date"][-2:], each["cost_aggregation"], each["view"]) for each in asked} == {
        ("01", "cumulative", "sub-org")
    }


@pytest.mark.parametrize("kept", ["total", "on_demand"])
def test_a_product_counts_once_with_only_its_total_or_without_one(network, kept):
    network.add("datadog")

    def keep(document):
        for entry in (each["attributes"] for each in document["data"]):
            entry["charges"] = [each for each in entry["charges"] if each["charge_type"] == kept]

    network.rewrite("/estimated_cost", keep)
    assert sums(network.fetch(JULY), "charge_type") == {kept: 19}


def test_each_organization_is_differenced_by_itself(network):
    network.add("datadog", rows=lambda when: by_day(1, 1, org="a")(when) + by_day(50, 0, 7, org="b")(when))
    found = {(each["org_name"], each["day"].day): Decimal(each["_cost"]) for each in payloads(network.fetch(JULY))}
    assert {key: cost for key, cost in found.items() if cost} == {("a", 1): 1, ("a", 2): 1, ("b", 1): 50, ("b", 3): 7}


@pytest.mark.parametrize("today", [2, 20])
def test_a_months_charge_on_the_1st_is_a_fee_from_the_first_day_it_shows(network, today):
    network.site.now = network.site.now.replace(day=today)
    network.add("datadog", rows=by_day(900, product="any_new_product"))
    assert sums(network.fetch(days((7, 1), (7, today))), "_charge_category")["fee"] == 900


def test_later_changes_of_such_a_fee_are_no_usage_and_a_fall_stays_negative(network):
    network.add("datadog", rows=by_day(900, 4, -30, 0, 0, 0, 0, 0, 0, 2000, product="infra_host"))
    delivery = network.fetch(JULY)
    assert [stated(delivery)[day(7, n)] for n in (1, 2, 3)] == [900, 4, -30]
    assert sums(delivery, "_charge_category") == {"fee": 2900, "adjustment": -26}


@pytest.mark.parametrize(("product", "category"), [("infra_host", "fee"), ("logs_indexed_15day", "usage")])
def test_passing_a_commitment_is_a_fee_for_hosts_and_usage_for_logs(network, product, category):
    committed, more = by_day(900, product=product, charge_type="committed"), by_day(*[0] * 10, 120, product=product)
    network.add("datadog", rows=lambda when: committed(when) + more(when))
    found = {each["_charge_category"] for each in payloads(network.fetch(JULY)) if each["_cost"].startswith("120")}
    assert found == {category}


def beyond_a_commitment(network, added):
    """Hosts are committed, and `added` gives each day's on-demand cost."""
    committed = by_day(900, product="infra_host", charge_type="committed")
    network.add("datadog", rows=lambda when: [*committed(when), charge(Decimal(added(when)), "infra_host")])


def usage_days(delivery):
    return [
        each["day"] for each in payloads(delivery) if each["_charge_category"] == "usage" and Decimal(each["_cost"])
    ]


@pytest.mark.parametrize(
    "busy",
    [
        days((7, 8), (7, 19)),
        days((7, 17), (7, 19)),
        days((6, 28), (7, 1)),
        [when for when in days((7, 6), (7, 13)) if when.weekday() < 5],
        [day(7, n) for n in (4, 6, 8, 10)],
    ],
)
def test_hosts_that_keep_accruing_beyond_a_commitment_are_usage_from_their_first_day(network, busy):
    beyond_a_commitment(network, lambda when: 60 * (when in busy))
    assert usage_days(network.fetch(days((6, 1), (7, 19)))) == list(busy)


@pytest.mark.parametrize(
    "added",
    [
        {9: 600},
        {1: 360, 2: 72, 3: 72},
        {1: 120, 2: 15, 3: 15},
        {5: 60, 9: 60, 10: 60, 17: 60},
        {1: 300, 2: 9, 3: 8, 4: 9, 5: -12, 6: -11},
    ],
)
def test_a_high_water_mark_that_jumps_or_an_average_that_wavers_is_no_daily_cost(network, added):
    beyond_a_commitment(network, lambda when: added.get(when.day, 0))
    assert usage_days(network.fetch(JULY)) == []


def test_a_jump_amid_hosts_that_keep_accruing_is_no_daily_cost(network):
    beyond_a_commitment(network, lambda when: 600 if when.day == 9 else 10)
    assert set(JULY) - set(usage_days(network.fetch(JULY))) == {day(7, 9)}


def test_days_that_turn_out_to_be_usage_keep_their_cost_though_one_was_skipped(network):
    beyond_a_commitment(network, lambda when: 60 * (when >= day(7, 5)))
    network.rewrite("/estimated_cost", lambda document: document["data"].pop(4))
    later = network.fetch(JULY)
    network.site.now = network.site.now.replace(day=7)
    first = network.fetch(days((7, 1), (7, 6)))
    assert usage_days(first) == [] and day(7, 5) in usage_days(later)
    assert stated(first).items() <= stated(later).items()


def test_a_spike_that_happens_to_fall_on_a_1st_stays_usage(network):
    network.add("datadog", rows=lambda when: [charge(Decimal(900 if when == JULY.start else 1))])
    assert sums(network.fetch(JULY), "_charge_category") == {"usage": 918}


def test_a_skipped_day_shares_the_next_ones_rise_so_that_neither_is_a_saving_or_a_spike(network):
    network.add("datadog")
    network.rewrite("/estimated_cost", lambda document: document["data"].pop(4))
    delivery = network.fetch(JULY)
    assert stated(delivery) == dict.fromkeys(JULY, 1)
    assert [each["day"] for each in payloads(delivery) if each["_is_spread"]] == [day(7, 5), day(7, 6)]


@pytest.mark.parametrize(("total", "cost"), [(24, 1), (19, -4)])
def test_the_total_decides_whether_a_product_that_dropped_out_stands_or_is_reversed(network, total, cost):
    network.add("datadog", rows=lambda when: [charge(Decimal(1)), *by_day(5, product="rum")(when)])

    def drop(entry):
        entry.update(total_cost=total, charges=[each for each in entry["charges"] if each["product_name"] != "rum"])

    edit(network, JULY.last, drop)
    delivery = network.fetch(JULY)
    assert stated(delivery)[JULY.last] == cost and "other" not in sums(delivery, "product_name")


@pytest.mark.parametrize(("total", "other"), [(1900000.1, 0), (1900040, 40)])
def test_a_rounded_total_is_let_be_and_one_that_holds_more_than_its_charges_counts(network, total, other):
    network.add("datadog", rows=lambda when: [charge(Decimal(100_000))])
    edit(network, JULY.last, lambda entry: entry.update(total_cost=total))
    assert sums(network.fetch(JULY), "product_name")["other"] == other


def test_an_empty_reply_and_the_days_after_the_last_estimate_are_unknown_and_not_free(network):
    network.add("datadog", days_late=3)
    assert max(stated(network.fetch(JULY))) == day(7, 17)
    network.interfere = lambda request, honest: httpx.Response(200, json={"data": []})
    assert stated(network.fetch(days((6, 1), (7, 20)))) == {}


def test_an_organization_sent_twice_for_a_day_is_refused(network):
    network.add("datadog")
    network.rewrite("/estimated_cost", lambda document: document["data"].append(document["data"][0]))
    with pytest.raises(SourceError, match="twice for one organization"):
        network.fetch(JULY)


def test_a_month_is_an_unfinished_estimate_until_its_bill_adjusts_the_last_day(network):
    api = network.add("datadog", corrections=lambda month: [charge(Decimal(-2))], billed_on=25)
    waiting = network.fetch(JUNE)
    assert sums(waiting, "_is_billed") == {False: 30}
    assert [each.usage_date for each in waiting.batches[0].slices if not each.is_final] == [JUNE.last]
    api.billed_on = 16
    billed = network.fetch(JUNE)
    assert sums(billed, "_is_billed") == {True: 28} and all(each.is_final for each in billed.batches[0].slices)
    assert sums(billed, "_charge_category") == {"usage": 30, "adjustment": -2} and stated(billed)[JUNE.last] == -1
    assert [(each.period, each.amount) for each in network.call("vendor_figures", days((6, 9), (7, 9)))] == [(JUNE, 28)]


def test_a_month_too_old_for_estimates_is_its_bill_spread_over_its_days(site):
    network = Network(site, "2026-05-01")
    network.add("datadog", rows=lambda when: by_day(0, 100)(when) + by_day(60, product="apm_host")(when))
    found = stated(network.fetch(MAY))
    assert sum(found.values()) == 160 and found[MAY.last] == Decimal("3.225806") and found[MAY.start] > 60


@pytest.mark.slow
@pytest.mark.lean
def test_ordinary_days_after_evenly_spread_months_are_no_anomalies_and_part_of_one_is_called_a_share(site):
    pick = random.Random(1)
    usd = {when: pick.randint(90, 110) * (10 if when.weekday() < 5 else 4) for when in days((3, 1), (7, 31))}
    usd |= {day(7, 14): 3000}
    Network(site, "2026-03-01").add("datadog", rows=lambda when: [charge(Decimal(usd[when]))])
    assert site.run() == {}
    assert {row["usage_date"] for row in site.query("select usage_date from ops.cost_anomalies")} == {day(7, 14)}

    def shares(window):
        with site.project.reader() as reader:
            return [note for note in daily.build(reader, site.project, window).notes if "estimated share" in note]

    assert shares(days((4, 24), (7, 10))) == [
        "datadog bills 2026-04 as a whole, so its cost for 2026-04-24 to 2026-04-30 is an estimated share."
    ]
    assert shares(MAY) == []


@pytest.mark.slow
@pytest.mark.lean
def test_a_months_fee_is_billed_on_its_day_and_costs_a_share_of_each_day_though_start_date_is_later(site):
    committed = by_day(930, product="infra_host", charge_type="committed")
    jump = {day(7, 12): [charge(Decimal(200), "infra_host")]}
    Network(site, "2026-06-05").add("datadog", rows=lambda when: committed(when) + jump.get(when, []))
    assert site.run() == {}
    rows = site.query("select * from billing_marts.daily_cost_by_vendor")
    assert {row["usage_date"]: row["cost_usd"] for row in rows if row["cost_usd"]} == {day(7, 1): 930, day(7, 12): 200}
    shares = {row["usage_date"]: row["underlying_cost_usd"] for row in rows}
    assert [shares.get(when) for when in (day(6, 4), day(6, 5), day(7, 1), day(7, 12))] == [None, 31, 30, 40]
    with site.project.reader() as reader:
        week = explain.build(reader, site.project, days((6, 29), (7, 5)), days((6, 22), (6, 28))).rows
        [month] = forecast.build(reader, site.project, JULY).rows["total"]
    assert week["totals"][0]["change_usd"] == 0
    assert month["forecast_usd"] == month["underlying_forecast_usd"] == 1130


def test_the_site_is_one_of_datadogs_own(site):
    site.configure('start_date = 2026-07-01\n[sources.datadog]\nsite = "datadoghq.eu"')
    assert site.project.sources[0].url == "https://api.datadoghq.eu/api/v2"
    site.configure('start_date = 2026-07-01\n[sources.datadog]\nsite = "example.com"')
    with pytest.raises(SettingsError, match=r"sources\.datadog\.site.*datadoghq\.eu"):
        _ = site.project


def stored_days(site):
    rows = site.query("select usage_date, sum(cost_usd) as usd from billing_app.billing_snapshots group by 1")
    return {row["usage_date"]: row["usd"] for row in rows if row["usage_date"] in JUNE}


@pytest.mark.slow
def test_stored_days_outlast_datadogs_memory_and_are_settled_however_late(site):
    network = Network(site, "2026-06-05")
    network.add(
        "datadog", rows=lambda when: [charge(Decimal(when.day))], corrections=lambda month: [charge(Decimal(5))]
    )
    site.now = datetime(2026, 6, 21, 12, tzinfo=UTC)
    assert site.ingest() == {}
    seen = {when: when.day for when in days((6, 5), (6, 20))}
    assert stored_days(site) == seen

    site.now = datetime(2026, 9, 3, 12, tzinfo=UTC)
    settled = seen | dict.fromkeys(days((6, 21), (6, 30)), 26)
    for window in (None, JUNE):
        assert site.ingest(window) == {}
        assert stored_days(site) == settled

    network.start_date = "2026-06-01"
    network.configure()
    assert site.ingest() == {}
    assert stored_days(site) == settled | dict.fromkeys(days((6, 1), (6, 4)), Decimal("2.5"))


@pytest.mark.slow
def test_a_bill_that_goes_missing_does_not_become_an_estimate_again(network):
    network.add("datadog", corrections=lambda month: [charge(Decimal(5))])
    assert network.site.ingest() == {}
    network.rewrite("/historical_cost", lambda document: document["data"].clear())
    assert network.site.ingest() == {}
    assert sum(stored_days(network.site).values()) == 35
    with network.site.project.warehouse() as warehouse:
        assert read_state(warehouse, "datadog").final_days().issuperset(JUNE)
