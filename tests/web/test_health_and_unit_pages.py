"""Health and unit economics, on the sample company at three times of the month."""

from datetime import date
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from billing_assets.core.days import DAY, Window
from billing_assets.core.money import dollars
from billing_assets.web.rendering import show_days
from tests.harness import Site
from tests.web.browsing import LAPTOP, PHONE, column, out_of_view, visit
from tests.web.serving import csv_rows, get, serving

pytestmark = pytest.mark.slow


def last_month(company):
    return Window.month_of(company.project.today.replace(day=1) - DAY)


@pytest.mark.parametrize("month", ["2026-11", "2026-12"])
def test_an_invoice_that_is_359_dollars_off_is_a_warning_in_view(page, company, company_server, tmp_path, month):
    """November is settled, and may lie before the page's 30 days. December is still arriving."""
    totals = get(company_server, "reconciliation", from_="2026-11-01")["rows"]
    [ours] = (Decimal(row["cost_usd"]) for row in totals if (row["vendor"], row["month"]) == ("gcp", month))
    (tmp_path / ".billing").symlink_to(company.folder / ".billing")
    site = Site(tmp_path, company.now)
    site.configure(f'demo = true\ninvoices = [{{ vendor = "gcp", month = "{month}", total_usd = {ours + 359} }}]')
    with serving(site) as server:
        [warning] = (note for note in get(server, "reconciliation")["notes"] if "$359.00 less" in note)
        assert warning.startswith("Incomplete:" if month == "2026-11" else "Not settled:")
        for size in (LAPTOP, PHONE):
            expect(visit(page, server, "/health", size).get_by_text(warning)).to_be_in_viewport()
            assert column(page, "reconciliation.invoices", "gap_usd") == ["-$359.00"]
        assert out_of_view(page) == []


def test_with_nothing_wrong_health_has_no_warning(show):
    expect(show("/health").locator(".gaps")).to_have_count(0)


@pytest.mark.parametrize("is_last_month", [True, False])
def test_unit_costs_and_their_merchants_are_of_one_period(show, company, company_server, is_last_month):
    month = last_month(company)
    days = {"from": month.start, "to": month.last} if is_last_month else {}
    latest = get(company_server, "unit-economics", **days)["latest"]
    [(as_of, counted)] = {(row["as_of_date"], row["days_counted"]) for row in latest}
    period = Window.ending(date.fromisoformat(as_of), counted)
    assert {row["status"] == "complete" for row in latest} == {period == Window.month_of(period.start)}
    assert period.start == (month.start if is_last_month else date(2026, 12, 1))

    page = show("/unit-economics?" + "&".join(f"{name}={day}" for name, day in days.items()))
    for label in page.locator(".metrics .big small, #units-latest_merchants h2 small").all():
        expect(label).to_contain_text(show_days(period))
    merchants = csv_rows(company_server.get(page.locator("#units-latest_merchants header .csv").get_attribute("href")))
    total = sum(Decimal(row["underlying_cost_usd"]) for row in merchants)
    count = sum(row["merchant_id"] != "unallocated" for row in merchants)
    expect(page.locator(".metrics .card").first).to_contain_text(f"{dollars(total)} over {count} merchants")
    expect(page.locator(".metrics .big").first).to_contain_text(dollars(total / count))
    if is_last_month:
        expect(page.locator("[data-table]:visible")).to_have_count(1)


@pytest.mark.parametrize("path", ["/unit-economics", "/health"])
def test_on_a_phone_every_amount_is_in_view(show, path):
    page = show(path, PHONE)
    assert page.locator("td.figure:visible").count() > 10
    assert out_of_view(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
