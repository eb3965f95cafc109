"""The overview in Chromium, on the 1st, in mid-month and on the last day."""

import re
from datetime import date
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from billing_assets.core.days import DAY, Window
from billing_assets.core.money import dollars
from billing_assets.reports import explain
from billing_assets.warehouse.dialect import within
from billing_assets.web.rendering import headline
from tests.harness import Site
from tests.web.browsing import column, drawn, visit
from tests.web.serving import csv_rows, get, serving

pytestmark = pytest.mark.slow

NOVEMBER, DECEMBER = (Window.month_of(date(2026, month, 1)) for month in (11, 12))


def cost(site, days, where="true"):
    within = f"usage_date between '{days.start}' and '{days.last}' and {where}"
    return site.total("billing_marts.daily_cost_detail", within, "underlying_cost_usd")


def amounts(locator):
    return [Decimal(re.sub(r"[≈$,]", "", text)) for text in locator.all_inner_texts()]


def test_it_opens_on_the_month_that_can_be_judged_with_both_totals_and_the_plain_change(company, show):
    days = DECEMBER & company.project.history
    before = NOVEMBER if days == DECEMBER else Window(NOVEMBER.start, NOVEMBER.start + len(days) * DAY)
    page = show("/")
    expect(page.locator("h1")).to_have_text("December 2026")
    expect(page.locator("#month-to-date .big")).to_contain_text(headline(cost(company, days)))
    expect(page.locator(".cards")).to_contain_text(headline(cost(company, before)))
    change = cost(company, days) - cost(company, before)
    expect(page.locator("#change .big")).to_have_text(f"+{headline(change)} {change / cost(company, before):+.1%}")
    expect(page.locator("#change p").last).to_contain_text("Like for like: +$")

    expect(page.locator("#forecast-budgets")).to_contain_text("production")

    is_young = company.now.day == 1
    expect(page.locator("#too-young")).to_have_count(int(is_young))
    expect(page.locator("#forecast")).to_have_count(int(not is_young))
    if is_young:
        page.get_by_role("link", name="See January so far").click()
        expect(page.locator("h1")).to_have_text("January 2027")
        expect(page.locator("#month-to-date h2")).to_contain_text("Month to date")
        expect(page.locator("#change .big")).to_have_text("Too early")
        expect(page.locator("#change")).not_to_contain_text("%")


def test_the_overview_its_explore_page_and_explain_give_one_answer(company, show):
    with company.project.reader() as reader:
        days = explain.default_period(reader, company.project)
        report = explain.build(reader, company.project, days, explain.default_baseline(days))
    [whole] = next(section.rows for section in report.sections if section.key == "whole")
    page = show("/")
    expect(page.locator("#change .big")).to_contain_text(headline(whole["change_usd"], signed=True))
    expect(page.locator("#change .like")).to_contain_text(headline(whole["like_change_usd"], signed=True))
    steps = amounts(page.locator(".waterfall b"))
    assert (steps[0], steps[-1]) == (round(whole["before_usd"], 2), round(whole["after_usd"], 2))

    page.get_by_role("link", name="See volume and price").click()
    expect(page.locator("#why-steps .answer")).to_contain_text(dollars(whole["change_usd"], signed=True))
    expect(page.locator("#total")).to_contain_text(dollars(whole["after_usd"]))
    assert amounts(page.locator(".waterfall b")) == steps


def test_a_month_that_is_over_has_its_name_and_no_forecast(company, show):
    page = show(f"/?to={NOVEMBER.last}")
    expect(page.locator("#month-to-date h2")).to_contain_text("November 2026")
    expect(page.locator("#month-to-date .big")).to_contain_text(headline(cost(company, NOVEMBER)))
    assert not re.search("Month to date|Likely|Forecast|Heading for", page.locator("main").text_content())
    # The sample begins in October, so that month is no whole to compare with.
    expect(page.locator("#month-before .badge")).to_have_text("incomplete")
    expect(page.locator("#change .big")).to_have_text("Unknown")


def test_part_of_a_month_that_is_over_stands_beside_the_same_days(page, demo_server):
    visit(page, demo_server, "/?to=2026-11-20")
    expect(page.locator("#month-to-date h2")).to_contain_text("1 to 20 November 2026")
    expect(page.locator("#month-before h2")).to_contain_text("1 to 20 October 2026")
    expect(page.locator("#forecast")).to_have_count(0)


def test_a_fixed_price_is_no_saving_in_a_longer_month(company, show):
    days = DECEMBER & company.project.history
    page = show(f"/history?from={days.start}&to={days.last}&vendor=github&service=copilot")
    assert cost(company, days, "service = 'copilot'") > 0
    expect(page.locator(".waterfall .after")).to_be_visible()
    expect(page.locator('.waterfall .fall, [data-table="why.drivers"] .down')).to_have_count(0)


@pytest.mark.parametrize("card", ["/?to=2026-11-30 #unattributed", "/attribution?from=2026-11-01&to=2026-11-30 #share"])
def test_the_unattributed_share_follows_from_the_amounts_on_its_card(company, show, card):
    path, selector = card.split()
    part, whole = (
        company.total("billing_marts.unattributed_cost_daily", within("usage_date", NOVEMBER), name)
        for name in ("unattributed_absolute_usd", "absolute_cost_usd")
    )
    shown = show(path).locator(selector)
    expect(shown.locator(".big")).to_contain_text(f"{part / whole:.1%}")
    expect(shown).to_contain_text(f"{headline(part)} of {headline(whole)} has no app or environment, counting credits")


def test_the_unattributed_share_leads_to_its_items_and_a_rule(company, show):
    page = show("/")
    page.locator("#unattributed .big a").click()
    page.wait_for_url(f"**/attribution?from=2026-12-01&to={(DECEMBER & company.project.history).last}")
    expect(page.locator("main")).to_contain_text("[[rules]]")


def test_an_earlier_day_shows_the_incident_that_was_open_then_and_none_that_came_later(company_server, show):
    [spike] = (each for each in get(company_server, "anomalies")["incidents"] if each["vendor"] == "anthropic")
    page = show(f"/?to={date.fromisoformat(spike['first_day']) + DAY}")
    expect(page.locator("#incidents h3")).to_have_text([spike["title"]])
    page.locator("#incidents h3 a").click()
    page.wait_for_url(f"**/incidents/{spike['incident_id']}")


def test_the_navigation_keeps_the_month_and_the_measure(show):
    page = show(f"/?to={NOVEMBER.last}&measure=billed")
    page.locator(".top").get_by_role("link", name="Explore").click()
    page.wait_for_url("**/history?from=2026-11-01&to=2026-11-30&measure=billed")
    drawn(page)
    page.locator(".top").get_by_role("link", name="Overview").click()
    page.wait_for_url("**/?to=2026-11-30&measure=billed")


def test_the_running_totals_csv_holds_both_lines(demo, demo_server):
    rows = csv_rows(demo_server.get("/?format=csv&table=so_far.running"))
    running = {row["usage_date"]: Decimal(row["mtd_underlying_cost_usd"]) for row in rows}
    assert running["2026-11-30"] == cost(demo, NOVEMBER)
    assert running["2026-12-17"] == cost(demo, DECEMBER)


def test_a_dead_source_is_no_saving_in_the_headline_the_table_or_the_waterfall(page, troubled_server):
    visit(page, troubled_server, "/")
    expect(page.locator("#change .big")).to_have_text("Unknown")
    expect(page.locator("#change .like")).to_contain_text("Like for like: +$")
    assert column(page, "so_far.vendors", "underlying_whole_change_usd") == ["unknown", "+$40.00", "unknown"]
    expect(page.locator(".waterfall .missing b")).to_have_text("-$1,500.00")
    expect(page.locator("main .down, .waterfall .fall")).to_have_count(0)


def test_last_months_estimates_are_marked_vendor_by_vendor(page, demo_server):
    visit(page, demo_server, "/")
    vendors, amounts = (column(page, "so_far.vendors", key) for key in ("vendor", "underlying_whole_before_usd"))
    before = dict(zip(vendors, amounts, strict=True))
    assert (before["railway"][:3], before["gcp"][0]) == ("≈ $", "$")
    expect(page.locator("main")).not_to_contain_text("Filter by a vendor")


def test_when_runs_have_stopped_no_old_figure_passes_for_todays(page, sample):
    first = sample("first")
    with serving(Site(first.folder, first.now + 9 * DAY)) as server:
        visit(page, server, "/")
        assert "--to" not in server.get("/history").text
    expect(page.locator("#change .big")).to_have_text("Unknown")
    expect(page.locator("#change .like")).to_contain_text("on only $")
    expect(page.locator("#credits")).to_contain_text("was left on 1 Jan")
    expect(page.locator("#forecast-budgets h2")).to_have_text("Budgets as of 1 Jan")
