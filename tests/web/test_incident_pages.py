"""An incident's page, and the queries behind it, on the sample company at three times of the month."""

from dataclasses import replace
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.core.days import DAY
from billing_assets.core.money import dollars
from billing_assets.reports import incident as incident_report
from billing_assets.web.rendering import headline
from tests.web.browsing import PHONE, charted, column, drawn, out_of_view, visit
from tests.web.serving import API, HOSTILE, csv_rows, get, serving

pytestmark = pytest.mark.slow


def incidents(site):
    """The assistant's, which is over, and BigQuery's, which is open."""
    with site.project.reader() as reader:
        return read_incidents(reader)


def test_an_incidents_alert_links_to_its_page(demo):
    _, tile = incidents(demo)
    assert [each["page"] for each in demo.alerts() if each["title"] == tile.title] == [tile.page]


def test_an_incident_leads_to_the_resource_the_query_and_its_fix(show, company, company_server):
    _, tile = incidents(company)
    [alert] = (each for each in company.alerts() if each["title"] == tile.title)
    page = show(tile.page)
    expect(page.locator("h1")).to_have_text(tile.title)
    expect(page.locator("#since")).to_have_text(f"Since {tile.first_day:%-d %b %Y}")
    [resource], [usual], [actual] = (
        column(page, "story.resources", key) for key in ("resource", "usual_usd", "actual_usd")
    )
    assert resource == "sample-data-prod"
    assert f"{resource} (BigQuery) {actual}, usually {usual}" in alert["body"]
    expect(page.locator(".query pre")).to_contain_text("active_merchants")
    expect(page.locator(".query .fix").first).to_be_visible()
    expect(page.locator(".query .fix").first).to_contain_text("CREATE OR REPLACE TABLE")
    for href in page.locator("main a").evaluate_all("links => links.map(link => link.href)"):
        assert company_server.get(href).status_code == 200, href
    page.get_by_role("link", name=resource).click()
    page.wait_for_url("**/history?*")
    drawn(page)
    page.get_by_role("link", name="queries behind").click()
    expect(page.locator(".query pre").first).to_contain_text("active_merchants")


def test_an_incidents_days_are_drawn_against_what_was_expected_and_add_up_to_its_excess(show, company, company_server):
    for each in incidents(company):
        days = get(company_server, f"incidents/{each.id}")["days"]
        assert days[0]["usage_date"] == str(each.first_day - 28 * DAY)
        assert sum(Decimal(day["excess_usd"] or 0) for day in days) == pytest.approx(each.excess_usd)
        ordinary = [day for day in days if day["excess_usd"] is None]
        assert all(0.8 < Decimal(day["actual_usd"]) / Decimal(day["expected_usd"]) < 1.2 for day in ordinary)
        page = show(each.page, PHONE)
        assert charted(page) == sum(Decimal(day["actual_usd"]) for day in days)
        line = page.locator(".chart").evaluate("chart => chart.data[1].y")
        assert list(map(Decimal, line)) == [Decimal(day["expected_usd"]) for day in days]
        assert out_of_view(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_this_months_queries_show_the_open_incident_its_pace_and_the_one_saving(show, company, company_server):
    _, tile = incidents(company)
    [listed] = (row for row in get(company_server, "savings")["rows"] if row["kind"] == "bigquery_query")
    # All but one of 288 runs a day, at 90 GiB and $6.25 a TiB, less 10 MiB for each.
    assert headline(Decimal(listed["saving_usd"])) == "$4,728"
    today = company.project.today
    for path in (tile.page, "/queries", f"/queries?from={today.replace(day=1)}&to={today}"):
        page = show(path)
        query = page.locator(".query").first
        expect(query.locator(".pace")).to_contain_text("288 times a day")
        expect(query.locator(".saving")).to_have_text("≈$4,728 a month to save")
        # Going back to once an hour saves just what the rise added.
        expect(query.locator(".finding", has_text="Refresh it less often")).to_contain_text("$4,350 a month")
    page.locator("#incidents").get_by_role("link", name=tile.title).click()
    expect(page.locator("#to-save .big")).to_have_text("≈$4,728 a month")


def test_the_list_leads_to_each_incident(show, company):
    for each, part in zip(incidents(company), ("#ended", "#open"), strict=True):
        page = show("/incidents")
        page.locator(part).get_by_role("link", name=each.title).click()
        expect(page.locator("#excess .big")).to_have_text(headline(each.excess_usd, signed=True))


def test_a_link_to_a_query_opens_it(page, demo_server):
    last = get(demo_server, "queries")["rows"][3]["query_id"]
    expect(visit(page, demo_server, f"/queries#{last}").locator(":target")).to_be_visible()


def test_an_unknown_id_is_not_found_and_a_querys_own_id_leads_to_the_incident_that_holds_it(demo, demo_server):
    for path in ("/incidents/0000aaaa", f"{API}/incidents/0000aaaa"):
        response = demo_server.get(path)
        assert (response.status_code, "no incident with that id" in response.text) == (404, True)
    _, tile = incidents(demo)
    assert get(demo_server, f"incidents/{tile.queries[0].id}")["rows"][0]["incident_id"] == tile.id
    assert demo_server.get(f"{tile.page}?from=2026-12-01").status_code == 422


@pytest.mark.parametrize("kind", ["query", "fee", "hostile"])
def test_a_query_by_itself_a_single_event_and_a_hostile_name_each_have_a_page(page, demo, monkeypatch, kind):
    _, tile = incidents(demo)
    day = tile.first_day - 3 * DAY
    single = {"first_day": day, "last_day": day, "closed_on": day, "baseline": None, "monthly_impact_usd": None}
    found = {
        "query": tile.queries[0],
        "fee": replace(tile, kind="fee", subject="fee", queries=(), **single),
        "hostile": replace(tile, subject="odd", service=HOSTILE, title=HOSTILE, lines=(HOSTILE,), queries=()),
    }[kind]
    monkeypatch.setattr(incident_report, "read_incidents", lambda reader: [found])
    with serving(demo) as server:
        visit(page, server, found.page)
        days = csv_rows(server.get(found.page, params={"format": "csv", "table": "story.days"}))
    expect(page.locator("h1")).to_have_text(found.title)
    expect(page.locator("#a-day .big")).to_contain_text(dollars(found.actual_usd))
    expect(page.locator("main a[href='/docs']")).to_have_count(0)
    marked = [row["usage_date"] for row in days if row["excess_usd"]]
    assert marked[-1] == str(found.last_day)
    if kind == "query":
        assert sum(Decimal(row["excess_usd"] or 0) for row in days) == found.excess_usd
        expect(page.locator("#a-day .about")).to_be_visible()


def test_a_day_that_has_not_arrived_is_unknown_and_not_a_recovery(demo_copy):
    demo_copy.now += 6 * DAY
    _, tile = incidents(demo_copy)
    with serving(demo_copy) as server:
        reply = get(server, f"incidents/{tile.id}")
        assert tile.id in [row["incident_id"] for row in get(server, "queries", from_="2026-12-20")["incidents"]]
    assert [day["actual_usd"] for day in reply["days"][-6:]] == [None] * 6
    assert any(note.startswith("Incomplete: gcp") for note in reply["notes"])
