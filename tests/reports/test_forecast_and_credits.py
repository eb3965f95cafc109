"""Forecasts, credits and budgets, from billing files to the reports and alerts."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from billing_assets.checks.credits import CHECK
from billing_assets.checks.doctor import examine
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SettingsError
from billing_assets.reports import credits, forecast
from billing_assets.reports.markdown import markdown
from tests.harness import Site
from tests.samples import FOCUS_HEADER

pytestmark = [pytest.mark.slow, pytest.mark.lean, pytest.mark.usefixtures("unpublished")]

START, DEC_20 = date(2026, 8, 1), date(2026, 12, 20)
GCP = f"start_date = {START}\n[sources.gcp]\npath = 'gcp/*.jsonl'\n"


def noon(month, day):
    return datetime(2026, month, day, 12, tzinfo=UTC)


def gcp_row(day, cost, credit, exported=None):
    row = {
        "billing_account_id": "a",
        "service": {"description": "Compute Engine"},
        "sku": {"description": "Core"},
        "project": {"id": "shop"},
        "usage_start_time": f"{day} 00:00:00 UTC",
        "usage_end_time": f"{day + DAY} 00:00:00 UTC",
        "export_time": f"{exported or day + DAY} 06:00:00 UTC",
        "cost": cost,
        "currency": "USD",
        "credits": [{"name": "Start-up", "type": "PROMOTION", "amount": -credit}] if credit else [],
        "invoice": {"month": f"{day:%Y%m}"},
        "cost_type": "regular",
    }
    return json.dumps(row) + "\n"


def deliver_gcp(site, *more):
    rows = [gcp_row(day, 500, 500 * (day <= DEC_20)) for day in Window(START, site.now.date())]
    site.write("gcp/export.jsonl", "".join([*rows, *more]))


def focus_row(vendor, category, days, usd):
    month = Window.month_of(days.start)
    stamps = ",".join(f"{day}T00:00:00Z" for day in (month.start, month.end, days.start, days.end))
    return f"{usd},USD,{vendor},{vendor},{stamps},{category},{vendor},{vendor},Compute,i-1"


def sections(site, report, **options):
    project = site.project
    with project.reader() as reader:
        found = report.build(reader, project, project.history, **options)
    return {section.key: section.rows for section in found.sections} | {"text": markdown(found)}


def credit_alerts(site):
    return [alert["title"] for alert in site.alerts() if alert["alert_key"].startswith("credits:")]


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """On 11 November: a grant, tax and usage in month-long rows, AWS's month-long credits, and yearly bills."""
    site = Site(tmp_path_factory.mktemp("company"), noon(11, 11))
    site.configure(f"""{GCP}
        [sources.focus]
        path = "focus/*.csv"
        [[credits]]
        vendor = "gcp"
        name = "programme"
        amount_usd = 71000
        from = {START}
        [[credits]]
        vendor = "gpc"
        amount_usd = 9000
        from = {START}
        expires = 2026-11-30
        [[fixed_fees]]
        vendor = "vanta"
        amount = 3650
        every = "year"
        from = 2025-11-20
        [[fixed_fees]]
        vendor = "notion"
        amount = 730
        every = "year"
        from = 2027-02-01
        [[fixed_fees]]
        vendor = "figma"
        monthly_usd = 45
        from = 2026-01-01
        to = 2026-12-31
        [taxonomy]
        team = ["security"]
        [[rules]]
        name = "compliance"
        match = {{ vendor = "vanta" }}
        set = {{ team = "security" }}
        [[budgets]]
        name = "cloud"
        match = {{ vendor = "gcp" }}
        monthly_usd = 10000
        [[budgets]]
        name = "cloud cash"
        match = {{ account = "a" }}
        monthly_usd = 10000
        measure = "billed"
        [[budgets]]
        name = "security"
        match = {{ team = "security" }}
        monthly_usd = 400
    """)
    deliver_gcp(site)
    days = Window(START, site.now.date())
    files = {vendor: [FOCUS_HEADER] for vendor in ("taxed", "monthly", "aws")}
    for vendor in ("taxed", "aws"):
        files[vendor] += [focus_row(vendor, "Usage", Window.ending(day, 1), 10) for day in days]
    for so_far in days.by_month():
        month = Window.month_of(so_far.start)
        files["taxed"].append(focus_row("taxed", "Tax", month, 2 * len(so_far)))
        files["monthly"].append(focus_row("monthly", "Usage", month, 10 * len(so_far)))
        files["aws"].append(focus_row("aws", "Credit", month, -10 * len(so_far)))
    for vendor, lines in files.items():
        site.write(f"focus/{vendor}.csv", "\n".join(lines) + "\n")
    assert site.run() == {}
    return site


def by_month(company, vendor, key="forecast_usd", months=4):
    return [
        round(row[key]) for row in sections(company, forecast, months=months)["forecast"] if row["vendor"] == vendor
    ]


def test_a_tax_row_that_grows_with_the_month_is_forecast_as_a_share(company):
    assert by_month(company, "taxed") == [360, 372, 372, 336]


def test_usage_as_one_row_a_month_is_projected(company):
    assert by_month(company, "monthly") == [300, 310, 310, 280]


def test_a_month_long_credit_is_expected_to_keep_up(company):
    assert by_month(company, "aws") == [0] * 4
    assert by_month(company, "aws", "underlying_forecast_usd") == [300, 310, 310, 280]


def test_the_bill_begins_when_the_grant_runs_out(company):
    assert by_month(company, "gcp") == [0, 5500, 15500, 14000]
    assert "counts promotional credits through 2026-12-20" in sections(company, forecast, months=2)["text"]


def test_typed_fees_are_forecast_on_their_own_dates(company):
    assert by_month(company, "vanta") == [3650, 0, 0, 0]
    assert by_month(company, "vanta", "underlying_forecast_usd") == [300, 310, 310, 280]
    assert by_month(company, "notion") == [0, 0, 0, 730]
    assert by_month(company, "figma") == [45, 45, 0, 0]


def test_the_mart_holds_what_the_report_shows(company):
    stored = company.query("from billing_marts.forecast_month_end where as_of_date = '2026-11-11'")
    shown = {row["vendor"]: row for row in sections(company, forecast)["forecast"]}
    for row in stored:
        assert row == pytest.approx({key: shown[row["vendor"]][key] for key in row}, abs=Decimal("1e-8"))


def test_a_measure_changes_the_table_and_no_key(company):
    both, billed = sections(company, forecast), sections(company, forecast, measure=Counting.BILLED)
    assert "Underlying forecast" in both["text"] and "Billed forecast" in both["text"]
    assert (both["forecast"][0]["vendor"], billed["forecast"][0]["vendor"]) == ("gcp", "vanta")
    assert both["total"] == billed["total"]


def test_a_budget_goes_by_underlying_cost_unless_it_chooses(company):
    found = {
        row["budget"]: (row["measure"], row["status"], round(row["underlying_forecast_usd"]), row["forecast_usd"])
        for row in sections(company, forecast)["budgets"]
    }
    assert found == {
        "cloud": ("underlying", "forecast_over", 15000, 0),
        "cloud cash": ("billed", "ok", 15000, 0),
        "security": ("underlying", "ok", 300, 3650),
    }
    [alert] = [each for each in company.alerts() if each["alert_key"].startswith("budget:")]
    assert "Underlying cost through 2026-11-11: $5,000.00" in alert["body"]
    assert "Billed cost: $0.00 so far" in alert["body"]


def test_the_credits_report_has_typed_and_unknown_grants(company):
    found = sections(company, credits)
    keys = ("vendor", "name", "used_usd", "remaining_usd", "runs_out_on", "monthly_bill_after_usd")
    assert [tuple(row[key] for key in keys) for row in found["credits"]] == [
        ("gcp", "programme", 51000, 20000, DEC_20, 15500),
        ("aws", None, 1020, None, None, 310),
        ("gpc", "credits", None, None, None, None),
    ]
    assert credit_alerts(company) == ["gcp credits (programme) are likely to run out in 39 days, on 2026-12-20"]


def test_a_grant_whose_vendor_no_source_delivers_is_named_by_the_report_the_check_and_doctor(company):
    project = company.project
    with project.warehouse() as warehouse:
        result = CHECK.evaluate(project, warehouse, project.history)
    [found] = [each.detail for each in examine(project) if each.subject == "credits"]
    assert "`gpc`, but no source delivers it" in found and "Did you mean `gcp`?" in found
    assert found in result.summary and "no source delivers it" in sections(company, credits)["text"]


def test_budget_status_is_wholly_in_billed_cost(company):
    rows = company.query("select budget, status from ops.budget_status where as_of_date = '2026-11-11' order by 1")
    assert [tuple(row.values()) for row in rows] == [
        ("cloud", "ok"),
        ("cloud cash", "ok"),
        ("security", "forecast_over"),
    ]


def test_more_than_twelve_months_are_refused(company):
    assert len(sections(company, forecast, months=12)["total"]) == 12
    assert forecast.months_through(date(2026, 11, 11), date(2027, 10, 31)) == 12
    with pytest.raises(SettingsError, match="1 to 12 months"):
        sections(company, forecast, months=13)
    refused = company.cli("report", "forecast", "--to", "2099-01-01")
    assert refused.returncode and "beyond the forecast's horizon" in refused.stderr


def test_credits_that_end_unannounced_are_in_the_forecast_at_once_and_alert_once(site):
    site.configure(GCP)
    for day in range(22, 27):
        site.now = noon(12, day)
        deliver_gcp(site)
        assert site.run() == {}
        [row] = sections(site, forecast)["forecast"]
        assert (row["forecast_usd"], row["underlying_forecast_usd"]) == (5500, 15500)
        assert credit_alerts(site) == ["gcp credits stopped after 2026-12-20"]


def test_a_correction_older_than_the_planners_reach_changes_todays_balance(site):
    site.now = noon(12, 11)
    site.configure(f"{GCP}[[credits]]\nvendor = 'gcp'\namount_usd = 71000\nfrom = {START}")
    deliver_gcp(site)
    site.load()
    site.now += DAY / 4
    deliver_gcp(site, gcp_row(START + DAY, 1000, 1000, exported=date(2026, 12, 11)))
    assert site.ingest() == {}
    assert site.build()[0].window.end < date(2026, 11, 1)
    [grant] = sections(site, credits)["credits"]
    assert (grant["remaining_usd"], grant["runs_out_on"]) == (4000, date(2026, 12, 18))
    with site.project.reader() as reader:
        marts = {name: reader.table(f"billing_marts.{name}") for name in ("credit_balances", "forecast_month_end")}
        november = reader.query(f"select used_usd from {marts['credit_balances']} where as_of_date = '2026-11-01'")
        today = reader.query(f"select forecast_usd from {marts['forecast_month_end']} where as_of_date = '2026-12-11'")
    assert (november, today) == ([{"used_usd": 47500}], [{"forecast_usd": 6500}])


def test_a_forecast_mart_of_an_earlier_release_gains_its_columns(site):
    site.now = noon(8, 5)
    deliver_gcp(site.configure(GCP))
    site.query("alter table billing_marts.forecast_month_end drop column underlying_forecast_usd")
    site.load()
    assert site.total("billing_marts.daily_cost_by_vendor", column="underlying_cost_usd") == 2000
    assert (
        site.query("select max(underlying_forecast_usd) as usd from billing_marts.forecast_month_end")[0]["usd"]
        == 15500
    )


def test_a_forecast_that_takes_an_incident_to_go_on_says_so(demo):
    found = sections(demo, forecast)
    assert "The forecast for gcp assumes that the open incident" in found["text"]
    [alert] = [each for each in demo.alerts() if each["alert_key"].startswith("budget:production")]
    assert "This assumes that the open incident" in alert["body"]


def test_a_grant_that_is_typed_in_shows_after_the_next_run(site):
    site.now = noon(8, 5)
    deliver_gcp(site.configure(GCP))
    site.load()
    site.configure(f"{GCP}[[credits]]\nvendor = 'gcp'\namount_usd = 5000\nfrom = {START}").load()
    assert [row["remaining_usd"] for row in sections(site, credits)["credits"]] == [3000]
