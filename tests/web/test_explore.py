"""`/history` in Chromium, on the 1st, in mid-month and on the last day."""

import csv
import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from billing_assets.core.money import dollars
from tests.web.browsing import PHONE, charted, column, drawn, out_of_view, visit
from tests.web.serving import HOSTILE, csv_rows, get

pytestmark = pytest.mark.slow

DETAIL = "billing_marts.daily_cost_detail"
UNDERLYING = "underlying_cost_usd"
DAYS = "from=2026-11-15&to=2026-12-15"
ON_THOSE_DAYS = "usage_date between '2026-11-15' and '2026-12-15'"


def choose(page, name, value):
    with page.expect_navigation():
        page.locator(f'select[name="{name}"]').select_option(value)
    drawn(page)


def offered(page, name):
    return set(page.locator(f'select[name="{name}"] option').all_text_contents()) - {"All"}


def existing(site, name, where="true"):
    condition = f"{ON_THOSE_DAYS} and absolute_cost_usd > 0 and {where}"
    return {row[name] for row in site.rows(DETAIL, f"distinct {name}", condition)}


def download(page, panel):
    with page.expect_download() as started:
        page.locator(f"{panel} > header .csv").click()
    return started.value.suggested_filename, list(csv.DictReader(started.value.path().read_text().splitlines()))


def test_filters_offer_the_values_that_exist_and_keep_the_dates(company, show):
    page = show(f"/history?{DAYS}")
    for name in ("vendor", "env", "app", "team"):
        assert offered(page, name) == existing(company, name)
    choose(page, "vendor", "gcp")
    assert offered(page, "service") == existing(company, "service", "vendor = 'gcp'")
    assert offered(page, "vendor") == existing(company, "vendor")
    choose(page, "env", "staging")
    assert page.url.endswith(f"/history?{DAYS}&vendor=gcp&env=staging")
    where = f"{ON_THOSE_DAYS} and vendor = 'gcp' and env = 'staging'"
    assert charted(page) == company.total(DETAIL, where, UNDERLYING) > 0
    page.get_by_role("link", name="Gross", exact=True).click()
    expect(page.locator("#total")).to_contain_text(dollars(company.total(DETAIL, where, "gross_cost_usd")))


def test_a_label_is_a_grouping_and_then_a_filter(company, company_server, show):
    page = show(f"/history?{DAYS}")
    name = page.locator('select[name="group_by"] option[value^="label:"]').first.get_attribute("value")
    choose(page, "group_by", name)
    assert charted(page) == company.total(DETAIL, ON_THOSE_DAYS, UNDERLYING)
    rows = get(company_server, "daily", from_="2026-11-15", to="2026-12-15", group_by=name, period="all")["rows"]
    assert offered(page, name) == {row[name] or "(none)" for row in rows} and len(rows) > 1
    row = next(row for row in rows if row[name])
    choose(page, name, row[name])
    expect(page.locator("#total")).to_contain_text(dollars(Decimal(row[UNDERLYING])))
    expect(page.locator(".waterfall .after b")).to_contain_text(dollars(Decimal(row[UNDERLYING])))


def test_every_grouping_sums_to_the_same_total_and_each_of_its_rows_leads_to_its_own(page, demo, demo_server):
    visit(page, demo_server, f"/history?{DAYS}")
    total = demo.total(DETAIL, ON_THOSE_DAYS, UNDERLYING)
    for name in page.locator('select[name="group_by"] option').evaluate_all("all => all.map(each => each.value)"):
        rows = csv_rows(demo_server.get(f"/history?{DAYS}&group_by={name}&format=csv&table=trend.groups"))
        assert sum(Decimal(row[UNDERLYING]) for row in rows) == total
        narrowed = demo_server.get("/history", params={"from": "2026-11-15", "to": "2026-12-15"} | _filter(name, rows))
        assert dollars(Decimal(rows[0][UNDERLYING])) in re.search(r'id="total">.*', narrowed.text)[0], name


def _filter(name, rows):
    return {name: rows[0][name] or "(none)"}


def test_part_months_are_marked_in_the_table_and_its_csv(show):
    page = show(f"/history?{DAYS}")
    page.get_by_role("link", name="Monthly").click()
    expect(page.locator('[data-table="trend.periods"] td.part_month')).to_have_text(["days 1 to 15", "days 15 to 30"])
    for panel in ("#trend-periods", "#trend"):
        marks = {(row["month"], row["part_month"]) for row in download(page, panel)[1]}
        assert marks == {("2026-11", "2026-11-15 to 2026-11-30"), ("2026-12", "2026-12-01 to 2026-12-15")}


def test_the_charts_csv_holds_the_charted_figures_under_a_name_of_its_own(company_server, show):
    page = show(f"/history?{DAYS}&group_by=service")
    name, rows = download(page, "#trend")
    assert name == "sample-cost-trend-series-group_by-service-2026-11-15-to-2026-12-15.csv"
    assert sum(Decimal(row[UNDERLYING]) for row in rows) == charted(page)
    assert "(everything else)" in {row["service"] for row in rows}
    views = (DAYS, "to=2026-12-15", f"{DAYS}&period=month", f"{DAYS}&env=prod", f"{DAYS}&measure=billed")
    replies = [company_server.get(f"/history?{view}&format=csv&table=trend.series") for view in views]
    assert len({reply.headers["content-disposition"] for reply in replies}) == len(views)


def test_a_hostile_name_is_offered_as_text_and_kept_out_of_a_files_name(page, troubled_server):
    visit(page, troubled_server, "/history")
    choose(page, "app", HOSTILE)
    expect(page.locator(".filters")).to_contain_text(HOSTILE)
    assert re.fullmatch(r"cost-trend-series-app-[\w.-]+\.csv", download(page, "#trend")[0])


@pytest.mark.parametrize(
    ("where", "vendors"),
    [("", ["gcp", "anthropic"]), ("env=dev", []), ("app=platform", ["gcp"]), ("sku=output_tokens", ["anthropic"])],
)
def test_the_incidents_are_those_of_that_cost(show, where, vendors):
    titles = show(f"/history?{where}").locator("#incidents h3").all_inner_texts()
    assert [title.split()[0] for title in titles] == vendors


def test_the_incidents_are_those_of_that_time(show):
    expect(show("/history?to=2026-11-20").locator("#incidents")).to_have_count(0)


def test_why_it_changed_shows_its_amounts_on_a_phone(show):
    page = show("/history", PHONE)
    amounts = page.locator('.waterfall b, [data-table="why.drivers"] td.change_usd').all()
    assert len(amounts) > 10
    for box in (each.bounding_box() for each in amounts):
        assert 0 < box["x"] < box["x"] + box["width"] <= PHONE["width"]
    assert out_of_view(page) == []


def test_the_difference_of_incomplete_totals_is_not_what_stands_out(page, troubled_server):
    visit(page, troubled_server, "/history?from=2026-07-01")
    expect(page.locator("#why-steps .answer")).to_contain_text("is no saving")


def test_new_and_vanished_resources_are_a_click_away(page, demo_server):
    visit(page, demo_server, "/history")
    page.get_by_role("link", name="Find new and vanished resources").click()
    drawn(page)
    expected = get(demo_server, "explain", measure="underlying")["rows"][0]
    assert column(page, "why.drivers", "change_usd")[0] == dollars(Decimal(expected["change_usd"]), signed=True)
    expect(page.locator('[data-table="why.new_and_vanished"] td.resource_id').first).to_be_visible()


def test_a_mistyped_filter_gets_a_suggestion_and_no_total(company, show):
    page = show(f"/history?{DAYS}&env=production", status=422)
    expect(page.locator("main")).to_contain_text("Did you mean prod?")
    assert "$" not in page.locator("main").inner_text()
    page.get_by_role("link", name="Show prod").click()
    total = company.total(DETAIL, f"{ON_THOSE_DAYS} and env = 'prod'", UNDERLYING)
    expect(page.locator("#total")).to_contain_text(dollars(total))


def test_from_after_to_gets_the_form_again_with_its_filters(show):
    page = show(f"/history?{DAYS}&env=prod")
    page.get_by_label("From", exact=True).fill("2026-12-16")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("main")).to_contain_text("2026-12-16 is after")
    expect(page.get_by_label("To", exact=True)).to_have_value("2026-12-15")
    page.get_by_label("From", exact=True).fill("2026-12-06")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**/history?env=prod&from=2026-12-06&to=2026-12-15")
    expect(page.locator("#total")).to_be_visible()


def test_days_that_cross_months_are_named_in_words(demo_server):
    text = demo_server.get(f"/history?{DAYS}").text
    assert "for 15 Nov to 15 Dec 2026, against" in text


def test_attribution_lists_only_vendors_with_unattributed_cost(page, demo_server):
    visit(page, demo_server, "/attribution")
    assert column(page, "coverage.vendors", "vendor") == ["gcp"]
    expect(page.locator("#coverage-vendors")).not_to_contain_text("The CSV has them all")


def test_the_top_drivers_csv_has_the_change_that_the_api_gives(demo_server):
    rows = csv_rows(demo_server.get("/history?format=csv&table=top.drivers"))
    expected = get(demo_server, "top-drivers", limit=10)["rows"]
    assert [Decimal(row["change_usd"]) for row in rows] == [Decimal(row["change_usd"]) for row in expected]
