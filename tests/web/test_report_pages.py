"""The pages for attribution, the forecast, margin, LLM cost, savings and the close, against their reports."""

import shutil
import tomllib
from datetime import date
from decimal import Decimal
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from billing_assets.config.settings import Settings
from billing_assets.core.days import Window
from billing_assets.core.money import dollars
from billing_assets.pipeline.closing import close_month
from billing_assets.reports import close, coverage, credits, forecast, llm, margin, rules_diff, savings
from billing_assets.warehouse.duckdb.published import published_folder
from billing_assets.web.rendering import headline
from tests.samples import copy_of
from tests.web.browsing import PHONE, charted, column, drawn, out_of_view, visit
from tests.web.serving import API, HOSTILE, csv_rows, get, serving

pytestmark = pytest.mark.slow

PATHS = ("/attribution", "/forecast", "/margin", "/llm", "/savings", "/close")


def tables(site, report, window=None, **options):
    project = site.project
    with project.reader() as reader:
        found = report.build(reader, project, window or Window.ending(project.today, 30), **options)
    return {section.key: list(section.rows) for section in found.sections} | {"notes": found.notes}


def shown(rows, key):
    return [dollars(row[key]) for row in rows]


def traces(page, within):
    return page.locator(f"{within} .chart").first.evaluate("chart => chart.data")


def test_the_unattributed_share_leads_to_the_unmatched_items_and_a_rule_that_matches_them(show, company, tmp_path):
    page = show("/")
    share = page.locator("#unattributed .big").inner_text().split()[0]
    page.locator("#unattributed a").first.click()
    page.wait_for_url("**/attribution?*")
    asked = parse_qs(urlsplit(page.url).query)
    window = Window.inclusive(*(date.fromisoformat(asked[end][0]) for end in ("from", "to")))
    expect(page.locator("#share .big")).to_contain_text(share)
    items = tables(company, coverage, window)["unmatched"]
    assert column(page, "coverage.unmatched", "service") == ["Networking"]
    assert column(page, "coverage.unmatched", "net_usd") == shown(items, "net_usd")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    (tmp_path / "pasted.toml").write_text(page.evaluate("navigator.clipboard.readText()"))
    settings = company.project.settings
    pasted = rules_diff.read_proposal(tmp_path / "pasted.toml", settings).rules
    diff = rules_diff.build(company.project, settings.model_copy(update={"rules": (*settings.rules, *pasted)}), window)
    before, after = next(section.rows for section in diff.sections if section.key == "coverage")
    assert (before["unattributed_cost_usd"], after["unattributed_cost_usd"]) == (items[0]["net_usd"], 0)


def test_the_forecast_draws_the_chosen_months_in_the_chosen_measure(show, company):
    page = show("/forecast")
    page.get_by_role("link", name="3 months").click()
    page.wait_for_url("**months=3*")
    drawn(page)
    found = tables(company, forecast, months=3)
    assert charted(page) == sum(row["underlying_forecast_usd"] for row in found["total"])
    last = found["total"][-1]
    likely, low, high = (headline(last[f"underlying_forecast{end}_usd"]) for end in ("", "_low", "_high"))
    expect(page.locator(f'[data-month="{last["month"]}"]')).to_contain_text(f"≈{likely} underlying")
    expect(page.locator(f'[data-month="{last["month"]}"]')).to_contain_text(f"Likely {low} to {high}")
    for note in found["notes"]:
        expect(page.get_by_text(note[:60])).to_be_visible()

    page.get_by_role("link", name="Billed", exact=True).click()
    page.wait_for_url("**measure=billed*")
    drawn(page)
    assert charted(page) == sum(row["forecast_usd"] for row in found["total"])
    gcp = page.locator('[data-table="outlook.billed_by_vendor"] tr', has_text="gcp").locator(".figure")
    assert gcp.all_inner_texts() == shown([row for row in found["forecast"] if row["vendor"] == "gcp"], "forecast_usd")


def test_a_month_that_is_over_has_no_range(page, demo_server):
    visit(page, demo_server, "/forecast?to=2026-11-30")
    expect(page.locator('[data-month="2026-11"]')).not_to_contain_text("Likely")
    expect(page.locator('[data-month="2026-12"]')).to_contain_text("Likely")
    assert "to=2026-11-30" in page.get_by_role("link", name="12 months").get_attribute("href")


def test_the_credits_burn_down_from_each_days_balance_to_their_end(show, company):
    page = show("/forecast")
    grant, unseen = tables(company, credits, company.project.history)["credits"]
    mart = company.rows("billing_marts.credit_balances", "as_of_date, remaining_usd", "vendor = 'gcp'", "as_of_date")
    balance, *_, end = traces(page, "#grants-balances")
    drawn_days = dict(zip(balance["x"], map(Decimal, balance["y"]), strict=True))
    assert drawn_days == {str(row["as_of_date"]): row["remaining_usd"] for row in mart}
    assert (end["x"], Decimal(end["y"][0])) == ([str(grant["runs_out_on"])], 0)
    amounts = [headline(grant["remaining_usd"]), f"≈{headline(unseen['remaining_usd'])}"]
    expect(page.locator(".grant .big")).to_contain_text(amounts)
    expect(page.locator(".grant").first).to_contain_text(f"{grant['runs_out_on']:%-d %b %Y}")


def test_margin_opens_on_the_newest_month_that_has_one_and_draws_only_known_margins(show, company):
    page = show("/margin")
    found = tables(company, margin, margin.usual_days(company.project))
    [month] = (row for row in found["months"] if row["month"] == "2026-12")
    merchants = [row for row in found["merchants"] if row["month"] == "2026-12"]
    expect(page.locator("#gross-margin .big")).to_have_text(f"≈{headline(month['margin_usd'])}")
    expect(page.locator("#gross-margin .badge")).to_have_text(month["status"])
    expect(page.locator(".remarks")).to_contain_text(f"{dollars(month['estimated_underlying_usd'])} of the cost")
    [bars] = traces(page, "#margin-ranked")
    judged = [row["margin_usd"] for row in merchants if row["standing"] in ("loses money", "earns")]
    assert list(map(Decimal, bars["y"])) == sorted(judged)
    assert column(page, "margin.lowest", "merchant_id")[0] == "merchant-003"
    assert column(page, "margin.unmatched", "margin_usd")[0] == "unknown"


def test_margin_shows_any_month_and_gives_every_merchant_of_it_as_csv(page, demo, demo_server):
    visit(page, demo_server, "/margin")
    page.get_by_role("link", name="Nov 2026").click()
    found = tables(demo, margin, Window.month_of(date(2026, 11, 1)))
    expect(page.locator("#revenue .big")).to_have_text(headline(found["months"][0]["revenue_usd"]))
    every = csv_rows(demo_server.get(page.get_by_role("link", name="Every merchant").get_attribute("href")))
    assert [row["merchant_id"] for row in every] == [row["merchant_id"] for row in found["merchants"]]
    assert "October 2026" in demo_server.get("/margin?month=2026-10").text


def test_of_many_merchants_both_ends_are_drawn_and_all_are_counted(page, demo, monkeypatch):
    monkeypatch.setattr(margin.merchants, "_RANKED", 3)
    found = tables(demo, margin, Window.month_of(date(2026, 11, 1)))
    merchants = [row for row in found["merchants"] if row["merchant_id"].startswith("merchant")]
    margins = sorted(row["margin_usd"] for row in merchants if row["standing"] in ("loses money", "earns"))
    with serving(demo) as server:
        visit(page, server, "/margin?month=2026-11")
    assert list(map(Decimal, traces(page, "#margin-ranked")[0]["y"])) == [*margins[:3], *margins[-3:]]
    expect(page.locator("#margin-ranked .chart")).to_contain_text(f"{len(margins) - 6}more")
    bands = {row["band"]: row["merchants"] for row in found["spread"]}
    assert sum(bands.values()) == len(merchants)
    shares = [row["margin_share"] for row in merchants if row["standing"] == "earns"]
    assert bands["60% to 80%"] == sum(Decimal("0.6") <= share < Decimal("0.8") for share in shares) > 0


def test_llm_cost_is_the_reports_and_names_the_cache_that_does_not_pay(show, company):
    page, found = show("/llm"), tables(company, llm)
    expect(page.locator("#total .big")).to_have_text(headline(found["total"][0]["cost_usd"]))
    expect(page.locator("#total .badge")).to_have_text(found["total"][0]["status"])
    assert column(page, "llm.by_model", "total") == shown(found["by_model"], "underlying_cost_usd")
    assert column(page, "llm.caching", "saved_usd") == shown(found["caching"], "saved_usd")
    expect(page.locator("#llm-caching")).to_contain_text("Caching does not pay for claude-haiku-4-5")


def test_savings_are_ranked_with_their_assumptions_and_a_query_leads_to_its_sql(show, company):
    page, rows = show("/savings"), tables(company, savings, company.project.history)["savings"]
    expect(page.locator("#to-be-had .big")).to_contain_text(f"≈{headline(sum(row['saving_usd'] for row in rows))}")
    expect(page.locator(".advice .saving")).to_have_text([f"≈{headline(row['saving_usd'])} a month" for row in rows])
    for row in rows:
        expect(page.locator(".advice > li").nth(row["rank"] - 1).get_by_text(row["assumption"])).to_be_visible()
    page.get_by_role("link", name="See the query").first.click()
    page.wait_for_url(f"**/queries#{rows[0]['query_id']}")
    expect(page.locator(":target")).to_contain_text(rows[0]["query_id"])


def test_the_close_shows_the_frozen_statement_and_what_changed_since(show, company):
    page, found = show("/close"), tables(company, close)
    frozen, changes, now = found["totals"]
    expect(page.locator("#frozen .big")).to_have_text(f"≈{dollars(frozen['cost_usd'])}")
    expect(page.locator("#now .big")).to_have_text(f"≈{dollars(now['cost_usd'])}")
    assert column(page, "close.changes", "cost_usd") == [dollars(changes["cost_usd"], signed=True)] == ["+$12.40"]
    assert column(page, "close.by_vendor", "billed_usd") == shown(found["by_vendor"], "billed_usd")
    expect(page.get_by_text("Compared with nothing")).to_be_visible()


def test_a_month_that_is_not_closed_can_be_chosen_and_shows_no_figure(page, demo_copy):
    demo_copy.now = demo_copy.now.replace(year=2027, month=1)
    with serving(demo_copy) as server:
        visit(page, server, "/close")
        page.get_by_label("Month", exact=True).select_option("2026-12")
        page.get_by_role("button", name="Show").click()
        expect(page.locator(".not-set-up")).to_contain_text("billing close 2026-12")
        expect(page.locator(".big")).to_have_count(0)


@pytest.fixture(scope="module")
def bare_server(troubled, tmp_path_factory):
    """`troubled`, without its one source of LLM cost."""
    site = copy_of(troubled, tmp_path_factory.mktemp("bare"))
    site.configure("\n".join(line for line in site.file.read_text().splitlines() if "sources.lost" not in line))
    with serving(site) as server:
        yield server


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("/forecast", "credits"),
        ("/margin", "revenue"),
        ("/llm", "sources"),
        ("/savings", "savings"),
        ("/close", "invoices"),
    ],
)
def test_a_page_with_nothing_set_up_gives_settings_that_are_valid(page, bare_server, path, key, tmp_path):
    visit(page, bare_server, path, PHONE)
    document = tomllib.loads(page.locator(".not-set-up pre").inner_text())
    assert key in document
    assert getattr(Settings.parse({"start_date": date(2026, 6, 1), **document}, tmp_path / "billing.toml"), key)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_dead_source_is_flagged_and_its_cost_is_unknown_rather_than_zero(page, troubled_server):
    for path in ("/attribution", "/forecast", "/savings", "/llm"):
        visit(page, troubled_server, path)
        expect(page.locator(".gaps")).to_contain_text("Incomplete")
        expect(page.locator(".card .badge", has_text="incomplete").first).to_be_visible()
    expect(page.locator("#total .big")).to_have_text("Unknown")
    assert "$0" not in page.locator("main").inner_text()
    visit(page, troubled_server, "/forecast")
    row = page.locator('[data-table="outlook.underlying_by_vendor"] tr', has_text="anthropic")
    assert set(row.locator(".figure").all_inner_texts()) == {"unknown"}


def test_a_forced_close_says_so_and_its_names_stay_text(page, troubled, tmp_path):
    site = copy_of(troubled, tmp_path)
    with site.project.warehouse() as warehouse:
        assert close_month(site.project, warehouse, "2026-07", force=True).is_frozen
    with serving(site) as server:
        visit(page, server, "/close", PHONE)
        assert {row["team"] for row in get(server, "close")["rows"]} == {"payments", "unattributed"}
    expect(page.locator("#frozen .badge")).to_have_text("forced")
    expect(page.get_by_text("Overridden with --force").first).to_be_visible()
    assert out_of_view(page) == []
    assert set(column(page, "close.statement", "app")) == {HOSTILE}


BALANCES = "billing_marts.credit_balances"
OTHER_GRANTS = {
    "'late'": "3 as missing_days, 'aws' as vendor",
    "'next'": "500 as remaining_usd, null as runs_out_on, null as runs_out_earliest, null as runs_out_latest, "
    "expires_on as ends_on, 120 as expires_unused_usd",
    "null": "'azure' as vendor, null as amount_usd, null as remaining_usd, null as runs_out_on, null as ends_on, "
    "null as runs_out_earliest, null as runs_out_latest, null as expires_on",
}


@pytest.fixture(scope="module")
def renamed_server(demo, tmp_path_factory):
    """The sample company, with markup in the names that come from outside, and a grant in each further state."""
    site = copy_of(demo, tmp_path_factory.mktemp("renamed"))
    names = {
        "daily_cost_detail": ("project", "true"),
        "credit_balances": ("name", "true"),
        "daily_llm_cost": ("model", "true"),
        "monthly_margin_by_merchant": ("merchant_id", "merchant_id in ('merchant-001', 'merchant-003')"),
    }
    with site.project.warehouse() as warehouse:
        for mart, (name, condition) in names.items():
            warehouse.query(f"update billing_marts.{mart} set {name} = {name} || @text where {condition}", text=HOSTILE)
        for name, changes in OTHER_GRANTS.items():
            warehouse.query(
                f"insert into {BALANCES} select * replace ({name} as name, {changes}) from {BALANCES} "
                "where name like 'start-up%'"
            )
        shutil.rmtree(published_folder(site.project.settings))
    with serving(site) as server:
        yield server


@pytest.mark.parametrize("path", PATHS[:-1])
def test_names_stay_text_and_amounts_stay_in_view_on_a_phone(page, renamed_server, path):
    visit(page, renamed_server, path, PHONE)
    expect(page.locator("main")).to_contain_text(HOSTILE)
    expect(page.locator("main").get_by_role("link", name="y", exact=True)).to_have_count(0)
    expect(page.locator(".chart a")).to_have_count(0)
    assert out_of_view(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_balance_is_drawn_only_as_far_as_it_is_known(page, renamed_server):
    visit(page, renamed_server, "/forecast")
    late, following, unknown = (page.locator(".grant", has_text=name) for name in ("aws: late", "gcp: next", "azure:"))
    expect(late.locator(".big")).to_contain_text("At most")
    assert set(late.locator(".chart").evaluate("chart => chart.data[1].y")) == {None}, "no solid line"
    course = following.locator(".chart").evaluate("chart => chart.data.at(-2)")
    assert (course["x"][1], list(map(Decimal, course["y"]))) == ("2027-01-10", [500, 500, 120]), "it waits its turn"
    expect(unknown.locator(".big")).to_have_text("Unknown")
    expect(unknown.locator(".chart")).to_have_count(0)
    expect(page.locator(".not-set-up")).to_contain_text("[[credits]]")


@pytest.mark.parametrize(
    ("route", "report", "key"),
    [
        ("coverage", coverage, "unattributed_cost_usd"),
        ("margin", margin, "underlying_cost_usd"),
        ("llm", llm, "cost_usd"),
        ("savings", savings, "saving_usd"),
        ("close", close, "cost_usd"),
    ],
)
def test_the_api_sends_every_table_of_the_report(demo, demo_server, route, report, key):
    reply = get(demo_server, route)
    window = Window.inclusive(date.fromisoformat(reply["from"]), date.fromisoformat(reply["to"]))
    (_, rows), *others = tables(demo, report, window).items()
    assert [row[key] and Decimal(row[key]) for row in reply["rows"]] == [row[key] for row in rows]
    assert {name: len(reply[name]) for name, _ in others} == {name: len(found) for name, found in others}


def test_the_api_says_when_it_cuts_the_merchants_short(demo_server):
    whole, cut = get(demo_server, "margin"), get(demo_server, "margin", limit=2)
    assert [row["month"] for row in cut["rows"]] == ["2026-12", "2026-12", "2026-11", "2026-11"]
    assert (cut["months"], cut["notes"][:-1]) == (whole["months"], whole["notes"])
    assert f"without {len(whole['rows']) - 4} rows" in cut["notes"][-1]


@pytest.mark.parametrize("path", ["/close?month=2026-13", f"{API}/close?month=x", "/margin?month=2027-05"])
def test_a_bad_month_is_refused_by_name(demo_server, path):
    response = demo_server.get(path)
    assert (response.status_code, "month: " in response.text) == (422, True)
