"""Forecasts, grants and budgets while exports stop, sources take over and settings change."""

from datetime import UTC, date, datetime

import pytest

from billing_assets.core.days import DAY, Window
from billing_assets.reports import credits, forecast, summary
from tests.harness import Site
from tests.reports.test_forecast_and_credits import credit_alerts, focus_row, sections
from tests.samples import FOCUS_HEADER

pytestmark = [pytest.mark.slow, pytest.mark.lean, pytest.mark.usefixtures("unpublished")]

START, STOP, SWITCH = date(2026, 10, 1), date(2026, 11, 20), date(2026, 12, 9)
SETTINGS = f"""
    start_date = {START}
    credits = [
        {{ vendor = "aws", amount_usd = 100000, from = {START} }},
        {{ vendor = "moved", amount_usd = 10000, from = {START} }},
        {{ vendor = "azure", amount_usd = 16000, from = {START}, expires = 2027-01-31 }},
    ]
    budgets = [
        {{ name = "all", monthly_usd = 90000 }},
        {{ name = "main", match = {{ account = "aws" }}, monthly_usd = 32000 }},
        {{ name = "typo", match = {{ vendor = "amazon" }}, monthly_usd = 100 }},
    ]
    [sources]
    halves = {{ type = "focus", path = "halves" }}
    azure = {{ type = "focus", path = "azure" }}
    old = {{ type = "focus", path = "old", until = {SWITCH} }}
    new = {{ type = "focus", path = "new", since = {SWITCH + DAY} }}
    sheet = {{ path = "bills.csv" }}
"""


def at(*day):
    return datetime(*day, 12, tzinfo=UTC)


def export(site, name, vendor, usd, days, *more, on_credit=False, account=None):
    amounts = {"Usage": usd, "Credit": -usd} if on_credit else {"Usage": usd}
    rows = [focus_row(vendor, kind, Window.ending(day, 1), each) for day in days for kind, each in amounts.items()]
    rows = [row.replace(f"USD,{vendor},{vendor}", f"USD,{account},{account}") if account else row for row in rows]
    site.write(f"{name}.csv", "\n".join([FOCUS_HEADER, *rows, *more]) + "\n")


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """On 11 December. A sandbox's export has stopped, and a vendor has had one day in its new source."""
    site = Site(tmp_path_factory.mktemp("company"), at(2026, 12, 11), lean=True).configure(SETTINGS)
    days = Window(START, site.now.date())
    export(site, "halves/main/all", "aws", 1000, days, on_credit=True)
    export(site, "halves/sandbox/all", "aws", 10, Window(START, STOP), account="sandbox")
    export(site, "azure/all", "azure", 200, days, focus_row("azure", "Credit", Window.ending(STOP, 1), -25))
    export(site, "old/all", "moved", 100, Window.inclusive(START, SWITCH), on_credit=True)
    export(site, "new/all", "moved", 100, Window(SWITCH + DAY, days.end), on_credit=True)
    site.write("bills.csv", "vendor,date,amount\nauditor,2026-12-20,9000\n")
    assert site.run() == {}
    return site


@pytest.fixture(scope="module")
def ahead(company):
    found = sections(company, forecast)
    return {row.get("budget") or row["vendor"]: row for row in (*found["forecast"], *found["budgets"])} | found


@pytest.fixture(scope="module")
def grants(company):
    return {row["vendor"]: row for row in sections(company, credits)["credits"]}


def amounts(row):
    return round(row["underlying_forecast_usd"]), round(row["forecast_usd"]), row["status"]


def test_a_day_that_only_one_export_has_counts_once_and_is_still_missing(ahead, grants):
    assert amounts(ahead["aws"]) == (31310, 310, "incomplete")
    assert amounts(ahead["main"]) == (31000, 0, "incomplete")
    assert (grants["aws"]["remaining_usd"], grants["aws"]["runs_out_on"]) == (29000, date(2027, 1, 8))
    assert grants["aws"]["missing_days"]


def test_credits_go_on_at_their_rate_when_another_source_takes_a_vendor_over(ahead, grants):
    assert amounts(ahead["moved"])[:2] == (3100, 0)
    assert (grants["moved"]["daily_use_usd"], grants["moved"]["runs_out_on"]) == (100, date(2027, 1, 8))


def test_a_grant_that_no_bill_shows_is_drawn_on_by_usage_and_called_an_estimate(company, ahead, grants):
    keys = ("remaining_usd", "runs_out_on", "expires_unused_usd", "is_estimated")
    assert [grants["azure"][key] for key in keys] == [1800, date(2026, 12, 19), 0, True]
    assert not grants["aws"]["is_estimated"] and not grants["moved"]["is_estimated"]
    assert amounts(ahead["azure"])[:2] == (6200, 6200)
    assert "azure credits are likely to run out in 8 days, on 2026-12-19" in credit_alerts(company)
    [body] = [each["body"] for each in company.alerts() if each["title"].startswith("azure credits")]
    assert "the balance is an estimate" in body


def test_a_budget_for_all_cost_is_the_forecasts_total_with_the_bills_to_come(ahead):
    assert amounts(ahead["auditor"]) == (9000, 9000, "unfinished")
    assert amounts(ahead["all"]) == amounts(ahead["total"][0]) == (49610, 15510, "incomplete")


def test_a_budget_for_a_vendor_that_no_source_delivers_is_unknown(ahead):
    assert (ahead["typo"]["mtd_cost_usd"], ahead["typo"]["status"]) == (None, "unknown")


def budget_keys(site):
    return [each["alert_key"] for each in site.alerts() if each["alert_key"].startswith("budget:")]


def test_budgets_tell_of_a_late_month_and_of_neither_a_refund_nor_a_new_limit_for_a_month_that_is_over(site):
    def run(today, limit, *more, gone='gone = { type = "focus", path = "gone" }'):
        site.now = today
        site.configure(f"""
            start_date = 2026-11-01
            budgets = [
                {{ name = "aws", match = {{ vendor = "aws" }}, monthly_usd = {limit} }},
                {{ name = "pine", match = {{ vendor = "pine" }}, monthly_usd = 4000 }},
            ]
            [sources]
            focus = {{ path = "focus" }}
            sheet = {{ path = "pine", vendor = "pine", lag_days = 35 }}
            {gone}
        """)
        export(site, "focus/all", "aws", 100, Window(date(2026, 11, 1), today.date()), *more)
        assert site.run() == {}

    def download(month, usd):
        days = Window.month_of(date(2026, month, 1))
        site.write(f"pine/{month}.csv", "date,amount\n" + "".join(f"{day},{usd}\n" for day in days))

    site.now = at(2026, 12, 31)
    download(11, 100)
    export(site, "gone/all", "gone", 5, Window(date(2026, 12, 30), date(2026, 12, 31)))
    run(site.now, 3500)
    fee, refund = (
        focus_row("aws", kind, Window.ending(date(2027, 1, day), 1), usd)
        for kind, day, usd in (("Adjustment", 2, 3000), ("Adjustment", 6, -2500))
    )
    run(at(2027, 1, 5), 2200, fee)
    assert budget_keys(site) == ["budget:aws:2027-01:2200:over"]

    site.now = at(2027, 1, 12)
    download(12, 130)
    export(site, "gone/all", "gone", 5, Window(date(2026, 12, 30), date(2027, 1, 3)))
    run(site.now, 2200, fee, refund)
    assert [key for key in budget_keys(site) if "2026-12" in key or ":aws:" in key] == [
        "budget:aws:2027-01:2200:over",
        "budget:pine:2026-12:4000:over",
    ]

    run(site.now, 2200, fee, refund, gone="")
    with site.project.reader() as reader:
        notes = summary.build(reader, site.project, summary.usual_days(site.project)).notes
    assert any("$10.00" in note and "no longer in the settings" in note for note in notes)


def test_the_last_days_of_a_month_that_is_over_fall_due_for_its_budget(site):
    budgets = 'budgets = [{ name = "all", monthly_usd = 5000 }]'
    site.configure(f'start_date = 2026-12-01\n{budgets}\nsources.focus.path = "focus"')
    site.now = at(2026, 12, 30)
    export(site, "focus/all", "aws", 100, Window(date(2026, 12, 1), date(2026, 12, 30)))
    site.now = at(2027, 1, 6)
    assert site.run() == {}
    stored = site.query("select status, missing_days from ops.budget_status where as_of_date = '2026-12-31'")
    assert stored == [{"status": "incomplete", "missing_days": 2}]
