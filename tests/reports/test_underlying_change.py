"""Credits and prepayments through explain, alerts, unit costs and reconciliation, on one built bill."""

import json
import shutil
from datetime import timedelta

import pytest

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.anomalies import reading
from billing_assets.checks.anomalies import CHECK
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window, midnight
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import dollars
from billing_assets.reports import explain, reconciliation, summary, unit_costs
from billing_assets.reports.measures import for_people
from billing_assets.reports.summary_message import summary_alert
from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, june, section, toml
from tests.harness import Site

pytestmark = pytest.mark.slow

LAST = 65
DAYS = range(1, LAST + 1)
JUNE, JULY = Window.inclusive(june(1), june(30)), Window.inclusive(june(31), june(60))
SETTINGS = (
    SOURCES
    + "[taxonomy]\nteam = ['growth']\n"
    + "[[fixed_fees]]\nvendor = 'vanta'\namount = 3650\nevery = 'year'\nfrom = 2026-03-01\n"
    + toml(
        "rules", {"name": "aws", "match": {"vendor": "aws"}, "set": {"env": "prod", "app": "search", "team": "growth"}}
    )
    + toml("rules", {"name": "rest", "set": {"env": "prod", "app": "web"}})
    + toml(
        "unit_metrics",
        {"name": "per_message", "cost": {"vendor": "gcp"}, "events": "assistant.message"},
        {"name": "per_order", "cost": {"vendor": "steady"}, "events": "consumer.*"},
    )
)


def row(provider, day, billed, effective=None, *, service="Compute", days=1, plan=None, credit=None, **columns):
    credits = json.dumps([{"Amount": -credit[0], "Type": credit[1]}]) if credit else None
    return charge(day, billed, service, provider=provider, **columns) | {
        "ChargePeriodStart": f"{june(day)}T00:00:00Z",
        "ChargePeriodEnd": f"{june(day + days)}T00:00:00Z",
        "EffectiveCost": billed if effective is None else effective,
        "CommitmentDiscountId": plan,
        "x_Credits": credits,
    }


def savings_plan(provider, first, daily):
    """A server at $30 a day moves under a plan that is paid for a year ahead."""
    server = {"resource": "server", "quantity": 24}
    yield row(provider, first, 365 * daily, 0, service="Plan", days=365, plan="sp", category="Purchase", quantity=1)
    for day in DAYS:
        yield row(provider, day, 30, **server) if day < first else row(provider, day, 0, daily, plan="sp", **server)


def sustained_use(day):
    """Google's discount grows by a fifth in each week of the month."""
    discount = 6 * min((june(day).day - 1) // 7, 3)
    return row("Google Cloud", day, 30 - discount, project="vm", credit=(discount, "SUSTAINED_USAGE_DISCOUNT"))


def bill():
    for day in DAYS:
        used = 10 if day <= 37 else 100
        yield row("Google Cloud", day, 0, quantity=used, credit=(used, "PROMOTION"))
        yield sustained_use(day) | {"SubAccountId": "vm-dev"}
        yield row("Granted", day, 50, quantity=5)
        if 20 <= day <= 30:
            yield row("Granted", day, -50, category="Credit")
        for provider in ("Steady", "Prepaid", "Monthly"):
            yield row(provider, day, 20)
    yield from savings_plan("AWS", 31, 24)
    yield from savings_plan("Deep", 60, 15)
    yield row("Prepaid", 61, 7300, service="Support", days=365, category="Purchase")
    for day, days, cost in ((1, 30, 300), (31, 31, 310), (62, 31, 900)):
        yield row("Monthly", day, cost, service="Storage", days=days)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("underlying"), midnight(june(LAST + 1)) + timedelta(hours=12))
    dev = toml("rules", {"name": "dev", "match": {"project": "*-dev"}, "set": {"env": "dev"}})
    site.configure(SETTINGS.replace("[[rules]]", f"{dev}[[rules]]", 1))
    site.write("costs/all.csv", costs_csv(list(bill())))
    licence = row("Gone", 1, 365, service="Licence", days=365, category="Purchase")
    site.write("costs/gone.csv", costs_csv([licence, row("Gone", 1, 2), row("Gone", 2, 2)]))
    happened = [
        ("assistant.message", "talker"),
        ("consumer.order_placed", "seller"),
        ("consumer.order_placed", "seller"),
    ]
    site.write("events/all.jsonl", jsonl(event(day, kind, merchant_id=who) for day in DAYS for kind, who in happened))
    site.load()
    site.results = site.check()
    return site


def explained(site, measure=None, **filters):
    with site.project.reader() as reader:
        return explain.build(reader, site.project, JULY, JUNE, filters, measure=measure)


def picked(rows, *names):
    return [tuple(each[name] for name in names) for each in rows]


def shown(report, key):
    return [column.label for column in for_people(next(each for each in report.sections if each.key == key)).columns]


def incidents(site):
    with site.project.reader() as reader:
        return {(each.vendor, each.kind): each for each in read_incidents(reader)}


def test_a_savings_plan_is_a_lower_price_for_the_same_server(site):
    assert (
        site.total(
            "billing_marts.daily_cost_detail", "app = 'search' and usage_date = '2026-07-10'", "underlying_cost_usd"
        )
        == 24
    )
    report = explained(site, app="search")
    assert picked(section(report, "drivers"), "kind", "after_usd", "change_usd", "volume_usd", "price_usd") == [
        ("changed", 720, -180, 0, -180)
    ]
    assert section(report, "new_and_vanished") == []
    assert picked(section(report, "totals"), "change_usd", "billed_change_usd") == [(-180, 8760 - 900)]
    assert report.sections[0].title.endswith("in underlying cost")
    assert shown(report, "totals")[-1] == "Billed change"
    assert "After, $8,760.00 was billed for an underlying $720.00: $8,040.00 paid for other days." in report.notes


def test_a_discount_that_starts_again_each_month_is_named_in_the_weekly_change(site):
    week = Window.inclusive(june(31), june(37))
    with site.project.reader() as reader:
        report, gross = (summary.build(reader, site.project, week, each) for each in (None, Counting.GROSS))
    [change] = report.rows["change"]
    assert (change["allowance_change_usd"], gross.rows["change"][0]["allowance_change_usd"]) == (7 * 18, 0)
    assert [each["allowance_change_usd"] for each in report.rows["movers"] if each["vendor"] == "gcp"] == [7 * 18]
    line = summary_alert(report).lines[1]
    assert f"{dollars(round(change['change_usd'], 2), signed=True)}, " in line
    assert "+$126.00 is from allowances and discounts" in line


def test_a_covered_server_has_not_vanished_from_the_bill_either(site):
    report = explained(site, app="search", measure=Counting.BILLED)
    assert picked(section(report, "drivers"), "service", "kind", "change_usd") == [
        ("Plan", "new", 8760),
        ("Compute", "changed", -900),
    ]
    assert shown(report, "totals")[-1] == "Underlying change"


@pytest.mark.parametrize(("measure", "change"), [(None, 0), ("gross", 0), ("billed", 550), ("amortized", 550)])
def test_credits_ending_are_no_change_of_usage(site, measure, change):
    report = explained(site, vendor="granted", measure=measure and Counting(measure))
    assert picked(section(report, "totals"), "change_usd", "volume_usd", "billed_change_usd") == [(change, 0, 550)]
    assert any("$550.00 paid by promotional credits" in note for note in report.notes)


def test_usage_on_credit_leads_the_drivers(site):
    top = section(explained(site), "drivers")[0]
    assert picked([top], "vendor", "change_usd", "volume_usd") == [("gcp", 23 * 90, 23 * 90)]


def test_equal_measures_are_not_mentioned(site):
    report = explained(site, vendor="steady")
    assert not any(
        "underlying" in text.lower() for text in (report.sections[0].title, *report.notes, *shown(report, "totals"))
    )


def test_the_command_takes_a_measure_and_any_filter(site):
    days = ("--from", "2026-07-01", "--to", "2026-07-30", "--format", "json")
    result = site.cli("explain", *days, "--where", "team=growth", "--measure", "billed")
    assert picked(json.loads(result.stdout)["totals"], "measure", "change_usd") == [("billed", "7860.000000000")]
    with pytest.raises(SettingsError, match="`squad` is no dimension"):
        explained(site, squad="growth")


def test_only_real_changes_are_incidents(site):
    """Not a plan that saves a fifth, credits that start and end, or a discount that grows through each month."""
    assert set(incidents(site)) == {("gcp", "rise"), ("deep", "drop"), ("prepaid", "fee"), ("monthly", "fee")}


def test_usage_netted_to_nothing_by_googles_credits_alerts(site):
    assert site.total("billing_marts.daily_cost_detail", "vendor = 'gcp' and env = 'prod'") == 0
    [alert] = [each for each in site.alerts() if each["alert_key"] == "anomaly:gcp:prod:2026-07-08"]
    assert alert["title"] == "gcp cost in prod is up: $100.00 a day, expected $10.00"
    assert "$0.00 was billed for an underlying $100.00: $100.00 paid by promotional credits" in alert["body"]


def test_an_alert_about_a_plan_or_a_prepayment_gives_the_real_change(site):
    found = incidents(site)
    assert (found["deep", "drop"].monthly_impact_usd, found["deep", "drop"].actual_usd) == (-450, 15)
    assert "Services: Compute $15.00, usually $30.00." in found["deep", "drop"].lines
    assert "the fee is $20.00 a day: about +$600.00 a month" in found["prepaid", "fee"].lines[0]


def test_a_month_long_row_is_set_against_earlier_months_and_not_against_a_day(site):
    assert picked([vars(incidents(site)["monthly", "fee"])], "expected_usd", "actual_usd") == [(310, 900)]


def test_unit_costs_and_merchants_lead_with_underlying_cost(site):
    with site.project.reader() as reader:
        report, billed = (unit_costs.build(reader, site.project, JULY, each) for each in (None, Counting.BILLED))
        with pytest.raises(SettingsError, match="not kept in gross cost"):
            unit_costs.build(reader, site.project, JULY, Counting.GROSS)
    message = [each for each in section(report, "daily") if each["metric"] == "per_message"][-1]
    assert picked([message], "cost_per_unit_usd", "underlying_cost_per_unit_usd") == [(12, 112)]
    [month] = [each for each in section(report, "monthly") if each["metric"] == "per_message"]
    assert month["underlying_cost_per_unit_usd"] == round(month["underlying_cost_usd"] / 30, 9) > 79
    assert {"Underlying", "Billed", "Underlying per unit"} <= set(shown(report, "daily"))
    assert "Underlying" not in shown(billed, "merchants")
    assert picked(section(report, "merchants"), "merchant_id") == [("talker",), ("seller",)]
    assert picked(section(billed, "merchants"), "merchant_id") == [("seller",), ("talker",)]


@pytest.mark.parametrize("column", ["cost_usd", "amortized_cost_usd", "promotional_credit_usd", "underlying_cost_usd"])
def test_merchants_keep_every_measure(site, column):
    assert site.total("billing_marts.daily_cost_by_merchant", column=column) == site.total(column=column) != 0


def test_days_of_a_prepayment_are_no_gap_and_no_charge_in_reconciliation(site):
    assert site.results["reconciliation"].passed
    with site.project.reader() as reader:
        report = reconciliation.build(reader, site.project, site.project.history)
    months = {(each["vendor"], each["month"]): each for each in section(report, "months")}
    assert picked([months["prepaid", "2026-07"]], "cost_usd", "credits_usd") == [(7300 + 31 * 20, 0)]
    assert months["prepaid", "2026-08"]["cost_usd"] == 4 * 20
    assert months["gone", "2026-06"]["cost_usd"] == 365 + 4
    assert picked([months["gone", "2026-08"]], "cost_usd", "status") == [(None, "incomplete")]
    assert picked([months["vanta", "2026-07"]], "cost_usd", "status") == [(0, "complete")]
    assert section(report, "restated") == []


def test_incidents_found_in_gross_cost_carry_on_without_being_announced_again(site, tmp_path, monkeypatch):
    shutil.copytree(site.folder, tmp_path / "copy")
    copy = Site(tmp_path / "copy", site.now)

    def check():
        with copy.project.warehouse() as warehouse:
            CHECK.evaluate(copy.project, warehouse, copy.project.history)

    copy.query("delete from ops.incidents; delete from ops.alert_outbox; select 1")
    with monkeypatch.context() as patch:
        for kind, category in (("usage", "usage"), ("fees", "fee"), ("paid_ahead", "none")):
            patch.setitem(reading.KINDS, kind, f"if(charge_category = '{category}', gross_cost_usd, 0)")
        check()
    told = copy.alerts()
    assert {("gcp", "rise"), ("deep", "drop"), ("prepaid", "fee"), ("monthly", "rise")} <= set(incidents(copy))
    check()
    assert copy.alerts() == told
    assert incidents(copy)["deep", "drop"].actual_usd == 15
