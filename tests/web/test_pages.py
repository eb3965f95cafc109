"""The pages in real Chromium. Any script error, blocked resource or request to another host fails a test."""

import csv
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from billing_assets.core.money import dollars
from tests.web.browsing import PHONE, charted, column, drawn, out_of_view, visit
from tests.web.serving import HOSTILE, PAGES, TOKEN, csv_rows, serving

pytestmark = pytest.mark.slow

DETAIL = "billing_marts.daily_cost_detail"
DECEMBER = "usage_date >= date '2026-12-01'"
UNDERLYING = "underlying_cost_usd"
LAST_30 = "usage_date >= date '2026-11-18'"


def test_the_overview_shows_the_marts_figures(page, demo, demo_server):
    visit(page, demo_server, "/")
    expect(page.locator("#month-to-date .big")).to_have_text(
        f"≈${demo.total(DETAIL, DECEMBER, UNDERLYING):,.0f} underlying"
    )
    expect(page.locator("#month-to-date")).to_contain_text(f"≈${demo.total(DETAIL, DECEMBER):,.0f} billed")
    expect(page.locator("#month-to-date .badge")).to_have_text("unfinished")
    [forecast] = demo.query(
        "select sum(forecast_usd) as middle, sum(forecast_low_usd) as low, sum(forecast_high_usd) as high "
        "from billing_marts.forecast_month_end where as_of_date = '2026-12-17'"
    )
    expect(page.locator("#forecast")).to_contain_text(f"${forecast['middle']:,.0f}")
    expect(page.locator("#forecast")).to_contain_text(f"${forecast['low']:,.0f} to ${forecast['high']:,.0f}")
    part, whole = (
        demo.total("billing_marts.unattributed_cost_daily", DECEMBER, f"{name}_gross_usd")
        for name in ("unattributed", "absolute")
    )
    expect(page.locator("#unattributed .big")).to_have_text(f"{part / whole:.1%} target under 5%")
    costs = dict(zip(column(page, "so_far.vendors", "vendor"), column(page, "so_far.vendors", "cost_usd"), strict=True))
    assert costs["gcp"] == dollars(demo.total(DETAIL, f"{DECEMBER} and vendor = 'gcp'"))
    assert costs["railway"] == "≈ " + dollars(demo.total(DETAIL, f"{DECEMBER} and vendor = 'railway'"))
    assert costs["vanta"] == "$0.00"
    vanta = page.locator('[data-table="so_far.vendors"] tr', has_text="vanta").locator(f".{UNDERLYING}")
    expect(vanta).to_have_text("≈ " + dollars(demo.total(DETAIL, f"{DECEMBER} and vendor = 'vanta'", UNDERLYING)))
    expect(page.locator(".note.difference")).to_contain_text("paid by promotional credits")
    grants = demo.rows("billing_marts.credit_balances", "*", "as_of_date = '2026-12-17'", "as_of_date")
    unseen, grant = sorted(grants, key=lambda row: row["vendor"])
    estimate = f"≈${unseen['remaining_usd']:,.0f} of anthropic credits is left (accelerator), judging by usage"
    expect(page.locator("#credits")).to_contain_text(estimate)
    expect(page.locator("#credits")).to_contain_text(f"${grant['remaining_usd']:,.0f} of gcp credits is left")
    expect(page.locator("#credits")).to_contain_text(f"{grant['runs_out_on']:%-d %b %Y}")
    expect(page.locator("#forecast-budgets li", has_text="production")).to_contain_text("forecast over")

    page.locator("#incidents a", has_text="gcp cost in prod").click()
    expect(page.locator("#story-resources")).to_contain_text("BigQuery")


def test_a_click_goes_from_vendor_to_service_to_resource(page, demo, demo_server):
    visit(page, demo_server, "/history")
    assert charted(page) == demo.total(DETAIL, LAST_30, UNDERLYING)
    assert page.locator(".chart pattern").count() > 0, "estimates are hatched"
    assert column(page, "top.drivers", "service")[0] == column(page, "why.drivers", "service")[0] == "BigQuery"

    page.locator(".chart .trace.bars .point").first.click(force=True)
    page.wait_for_url("**/history?vendor=gcp")
    page.locator('[data-table="trend.groups"]').get_by_role("link", name="Cloud Run").click()
    page.wait_for_url("**/history?vendor=gcp&service=Cloud+Run")
    drawn(page)
    where = f"{LAST_30} and vendor = 'gcp' and service = 'Cloud Run'"
    expect(page.locator("#total")).to_contain_text(dollars(demo.total(DETAIL, where)))
    assert charted(page) == demo.total(DETAIL, where, UNDERLYING)

    with page.expect_download() as download:
        page.locator("#trend-groups .csv").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    resources = demo.query(f"select resource_id, sum(cost_usd) from {DETAIL} where {where} group by 1")
    assert {row["resource_id"]: Decimal(row["cost_usd"]) for row in rows} == dict(map(dict.values, resources))

    page.get_by_label("From", exact=True).fill("2026-12-01")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**/history?vendor=gcp&service=Cloud+Run&from=2026-12-01&to=2026-12-17")


def test_a_chosen_measure_is_shown_alone_and_follows_the_links(page, demo, demo_server):
    visit(page, demo_server, "/")
    page.get_by_role("link", name="Billed", exact=True).click()
    expect(page.locator("#month-to-date .big")).to_have_text(f"≈${demo.total(DETAIL, DECEMBER):,.0f} billed")
    assert column(page, "so_far.vendors", UNDERLYING) == []
    page.get_by_role("link", name="Explore").click()
    page.wait_for_url("**/history?measure=billed")
    drawn(page)
    assert charted(page) == demo.total(DETAIL, LAST_30)
    expect(page.locator("#why-drivers .lead")).to_contain_text("Billed cost changed by")
    page.get_by_role("link", name="Gross", exact=True).click()
    page.wait_for_url("**/history?measure=gross")
    expect(page.locator(".top").get_by_role("link", name="Overview")).to_have_attribute("href", "/?measure=gross")
    assert "gross" not in page.locator(".top").get_by_role("link", name="Margin").get_attribute("href")


def test_equal_measures_are_one_figure_and_a_team_is_a_way_to_drill_down(page, troubled_server):
    visit(page, troubled_server, "/history?from=2026-06-01&to=2026-06-10")
    assert "nderlying" not in page.locator("#trend").inner_text() + page.locator("#trend-groups").inner_text()
    page.get_by_label("Group by").select_option("team")
    page.locator('[data-table="trend.groups"]').get_by_role("link", name="payments").click()
    expect(page.locator(".filters")).to_contain_text("Team payments")
    expect(page.locator("#total")).to_have_text("$100.00")


def test_many_series_are_folded_into_one_without_losing_a_cent(page, demo, demo_server):
    visit(page, demo_server, "/history?group_by=resource_id&period=month&from=2026-10-01")
    expect(page.locator("#trend .legend")).to_contain_text("Everything else")
    assert charted(page) == demo.total(DETAIL, column=UNDERLYING)


def test_unit_economics_leads_with_merchants_and_messages(page, demo, demo_server):
    visit(page, demo_server, "/unit-economics")
    last_final = "2026-12-13"  # Datadog takes longest.
    for position, metric in enumerate(("cost_per_merchant", "cost_per_assistant_message")):
        where = f"metric = '{metric}' and as_of_date = '{last_final}'"
        [row] = demo.rows("billing_marts.monthly_unit_costs", "*", where, "as_of_date")
        card = page.locator(".metrics .card").nth(position)
        expect(card.locator("h2")).to_contain_text(metric.replace("_", " ").capitalize())
        expect(card.locator(".big")).to_contain_text(dollars(row["underlying_cost_per_unit_usd"]))
        expect(card).to_contain_text(dollars(row["cost_per_unit_usd"]))
    page.get_by_text("final or not").click()
    merchant, cost = (column(page, "units.merchants", key)[0] for key in ("merchant_id", "cost_usd"))
    expected = demo.total("billing_marts.daily_cost_by_merchant", f"{LAST_30} and merchant_id = '{merchant}'")
    assert cost == f"≈ {dollars(expected)}"


def test_queries_opens_on_the_tile_with_its_diagnosis_and_saving(page, demo, demo_server):
    visit(page, demo_server, "/queries")
    tile = page.locator(".query").first
    query_id = tile.locator(".pace").get_attribute("id")
    cost = demo.total("billing_marts.daily_query_cost", f"{LAST_30} and query_id = '{query_id}'")
    expect(tile.locator(".price")).to_have_text(f"≈{dollars(cost)}")
    expect(tile.locator(".who")).to_contain_text("dashboards@")
    expect(tile.locator(".saving")).to_be_visible()
    tile.get_by_text("other fixes").click()
    expect(tile.locator(".finding", has_text="partitioned by load time")).to_be_visible()


def test_health_lists_every_source_run_and_alert(page, demo, demo_server):
    visit(page, demo_server, "/health")
    names = {source.name for source in demo.project.sources}
    assert set(column(page, "freshness.sources", "source")) == names <= set(column(page, "activity.runs", "source"))
    assert set(column(page, "activity.alerts", "title")) == {alert["title"] for alert in demo.alerts()}
    assert "github" in column(page, "reconciliation.cycles", "source")
    expect(page.locator(".strips .missing")).to_have_count(0)


@pytest.mark.parametrize("path", [*PAGES, "/docs"])
def test_every_page_fits_a_phone_says_sample_and_offers_each_table_as_csv(page, demo_server, path):
    visit(page, demo_server, path, PHONE)
    assert out_of_view(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    expect(page.locator(".sample")).to_be_visible()
    links = page.locator(".csv").evaluate_all("links => links.map(link => link.href)")
    tables = page.locator("[data-table]").evaluate_all("tables => tables.map(table => table.dataset.table)")
    assert set(tables) <= {link.rpartition("table=")[2] for link in links}
    assert all(csv_rows(demo_server.get(link)) for link in links)


def test_a_silent_source_is_shown_as_a_gap(page, troubled_server):
    visit(page, troubled_server, "/")
    expect(page.locator(".gaps")).to_contain_text("oci has no data for 2026-07-06")
    expect(page.locator("#month-to-date .badge")).to_have_text("incomplete")
    expect(page.locator(".chart .shape-label-text")).to_have_text("incomplete")
    expect(page.locator(".sample")).to_have_count(0)
    assert column(page, "so_far.vendors", UNDERLYING)[-1] == "unknown"
    visit(page, troubled_server, "/health")
    expect(page.locator(".strips .missing")).to_have_count(2)
    expect(page.locator("#activity-failures")).to_contain_text("ANTHROPIC_ADMIN_API_KEY")


def test_a_hostile_name_stays_text_in_pages_and_chart_labels(page, troubled_server):
    visit(page, troubled_server, "/")
    expect(page.locator("#forecast-budgets")).to_contain_text(HOSTILE)
    page.locator("#so_far-apps").get_by_role("link", name=HOSTILE).click()
    expect(page.locator(".filters")).to_contain_text(HOSTILE)
    page.get_by_label("Group by").select_option("resource_id")
    page.wait_for_url("**group_by=resource_id")
    drawn(page)
    assert HOSTILE in column(page, "trend.groups", "resource_id")
    page.locator(".chart .trace.bars .point").first.hover(force=True)
    expect(page.locator(".hoverlayer")).to_contain_text(HOSTILE[1:])
    expect(page.locator("main a[href='/docs'], .hoverlayer a")).to_have_count(0)


def test_signing_in_leads_to_the_page_that_was_asked_for(page, demo):
    with serving(demo, TOKEN) as server:
        address = str(server.base_url.join("/health?from=2026-12-01"))
        assert page.goto(address).status == 401
        for token in ("wrong", TOKEN):
            page.get_by_label("admin token").fill(token)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_role("alert")).to_have_count(int(token != TOKEN))
        expect(page.locator("h1")).to_have_text("Health")
        assert (page.url, page.evaluate("document.cookie")) == (address, "")
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
        assert page.goto(address).status == 401
