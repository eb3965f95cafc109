"""Plans whose cycle starts with free units, so that steady use is billed as a sawtooth."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.connector.api.cycles import cycle_of
from billing_assets.demo.cloudflare import usage_row
from billing_assets.demo.resend import volume_row
from tests.harness import Site
from tests.vendors.api.network import SETTINGS, Network, day, days, payloads

MILLION = 10**6
RUNAWAY = day(11, 16)


def metered(used):
    """`used` gives a day's millions. Ten and a half are free in each cycle, and further ones cost $5."""

    def rows(when):
        before = sum(used(each) for each in cycle_of(when, 14) if each < when)
        paid = min(used(when), max(before + used(when) - Decimal("10.5"), 0))
        return [usage_row(Decimal(5 * paid), "Workers", "Requests", quantity=used(when) * MILLION)]

    return rows


def allowances(delivery):
    return {each["day"]: Decimal(each["_allowance"]) for each in payloads(delivery) if "_allowance" in each}


def test_cloudflares_free_units_are_worth_what_its_paid_days_charge(network):
    network.add("cloudflare", rows=metered(lambda when: 1))
    free = dict.fromkeys([*days((6, 14), (6, 23)), *days((7, 14), (7, 20))], -5)
    assert allowances(network.fetch(days((6, 14), (7, 20)))) == free | {day(6, 24): Decimal("-2.5")}
    # The running cycle has no paid day yet.
    assert allowances(network.fetch(days((7, 15), (7, 15)))) == {day(7, 15): -5}


def test_a_meter_that_is_billed_in_blocks_gives_no_price(network):
    blocks = {day(6, 25): Decimal("4.5"), day(7, 5): Decimal("4.5")}
    network.add("cloudflare", rows=lambda when: [usage_row(blocks.get(when, Decimal(0)), "R2", "Writes")])
    assert allowances(network.fetch(days((6, 14), (7, 20)))) == {}


def test_a_meters_first_price_values_the_days_that_cloudflare_has_forgotten_and_changes_no_cost(site):
    site.now = datetime(2026, 7, 20, 12, tzinfo=UTC)
    network = Network(site, "2026-06-14")
    network.add("cloudflare", rows=metered(lambda when: 5 if when >= RUNAWAY else Decimal("0.2")))
    assert site.ingest() == {}
    for site.now in (datetime(2026, month, 28, 12, tzinfo=UTC) for month in (9, 11)):
        assert site.ingest() == {}
    june = "select payload from billing_raw.cloudflare_invoice_line_items_raw where usage_date = '2026-06-20'"
    before, after = sorted((json.loads(row["payload"]) for row in site.query(june)), key=len)
    assert Decimal(after.pop("_allowance")) == -1 and after == before


def run(tmp_path, millions, mails):
    network = Network(Site(tmp_path, datetime(2026, 11, 28, 12, tzinfo=UTC), lean=True), "2026-09-14")
    network.add("cloudflare", rows=metered(millions))
    plan = f"{SETTINGS['resend']}\nhistory_days = 90"
    network.add("resend", None, plan, lambda when: [volume_row("a.test", mails(when))], anchor=14, kept_days=90)
    assert network.site.run() == {}
    return network.site


def incidents(site):
    return [tuple(each.values()) for each in site.query("select vendor, kind, first_day from ops.incidents order by 1")]


@pytest.mark.slow
def test_steady_use_is_no_incident_as_the_allowance_runs_out_and_starts_again(tmp_path):
    site = run(tmp_path, lambda when: 1, lambda when: 10_000)
    assert incidents(site) == []
    cycle = "usage_date between '2026-10-14' and '2026-11-13' and charge_category = 'usage' and vendor = "
    for vendor, paid, allowed in (("cloudflare", "102.5", "-52.5"), ("resend", "234", "-45")):
        assert site.total(where=f"{cycle}'{vendor}'") == Decimal(paid)
        assert site.total(where=f"{cycle}'{vendor}'", column="allowance_usd") == Decimal(allowed)


@pytest.mark.slow
def test_a_runaway_inside_the_allowance_is_an_incident_and_one_mailing_is_not(tmp_path):
    mails = {day(10, 20): 4000, RUNAWAY: 20_000}
    site = run(tmp_path, lambda when: 5 if when == RUNAWAY else 1, lambda when: mails.get(when, 500))
    assert incidents(site) == [("cloudflare", "rise", RUNAWAY), ("resend", "rise", RUNAWAY)]
