"""One installation with two providers, of which one stops delivering and the other restates a day."""

from datetime import date
from decimal import Decimal

import pytest

from billing_assets.checks import reconciliation as check
from billing_assets.core.days import DAY, Window
from billing_assets.reports import daily, monthly, reconciliation, top_drivers
from billing_assets.warehouse.tables.loads import VENDOR_FIGURES
from tests.harness import Site
from tests.samples import focus_csv

pytestmark = pytest.mark.slow

SETTINGS = """
start_date = 2026-05-01
[sources.aws]
type = "focus"
path = "aws/*.csv"
[sources.azure]
type = "focus"
path = "azure/*.csv"
[[fixed_fees]]
vendor = "figma"
monthly_usd = 30
from = 2026-01-01
[[invoices]]
vendor = "AWS"
month = "2026-06"
total_usd = 301
[taxonomy]
cost_centre = ["design"]
[[rules]]
name = "design"
match = { vendor = "figma" }
set = { cost_centre = "design" }
"""
ALL = Window.inclusive(date(2026, 5, 1), date(2026, 7, 20))
JUNE = Window.month_of(date(2026, 6, 1))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("reports")).configure(SETTINGS)
    site.write("aws/a.csv", focus_csv(dict.fromkeys(ALL, 10)))
    site.write("azure/a.csv", focus_csv(dict.fromkeys(Window(ALL.start, date(2026, 7, 10)), 5), "Microsoft"))
    site.load()
    site.now += DAY / 24
    site.write("aws/a.csv", focus_csv(dict.fromkeys(ALL, 10) | {date(2026, 6, 30): 12, ALL.last: 11}))
    site.load()
    return site


def sections(site, module, window=ALL):
    with site.project.reader() as reader:
        report = module.build(reader, site.project, window)
    return {section.key: section.rows for section in report.sections} | {"notes": " ".join(report.notes)}


def only(rows, **wanted):
    [row] = [row for row in rows if wanted.items() <= row.items()]
    return row


def test_a_day_that_a_source_missed_is_unknown_and_its_total_incomplete(built):
    report = sections(built, daily)
    assert only(report["daily"], usage_date=date(2026, 7, 12), vendor="azure")["cost_usd"] is None
    assert only(report["by_day"], usage_date=date(2026, 7, 12))["status"] == "incomplete"
    assert only(report["by_day"], usage_date=date(2026, 6, 12))["status"] == "complete"
    assert "Incomplete: azure has no data for 2026-07-10" in report["notes"]


def test_a_month_says_how_much_is_estimated_and_whether_it_is_whole(built):
    june, july = sections(built, monthly, Window(date(2026, 6, 15), ALL.end))["by_month"]
    assert (june["cost_usd"], june["estimated_cost_usd"], june["status"]) == (482, 30, "complete")
    assert july["status"] == "incomplete"


def test_a_month_has_a_section_for_each_dimension_of_the_users_own(built):
    rows = sections(built, monthly, JUNE)["by_cost_centre"]
    assert [(row["cost_centre"], row["cost_usd"]) for row in rows] == [("unattributed", 452), ("design", 30)]


def test_a_dead_connector_is_not_shown_as_a_saving(built):
    drivers = sections(built, top_drivers)["drivers"]
    assert only(drivers, vendor="aws")["change_usd"] == 2  # the restated day; today is unfinished
    assert (only(drivers, vendor="azure")["change_usd"], only(drivers, vendor="azure")["status"]) == (
        None,
        "incomplete",
    )
    where = "as_of_date = date '2026-07-13' and vendor = 'azure'"
    [trend] = built.rows("billing_marts.cost_trend_rolling_7d", "daily_average_usd, is_complete", where, "as_of_date")
    assert trend == {"daily_average_usd": 5, "is_complete": False}


def test_top_drivers_end_on_the_last_built_day_until_today_is_built(built):
    tomorrow = Site(built.folder, built.now + DAY)
    report = sections(tomorrow, top_drivers, tomorrow.project.history)
    assert report["drivers"] == sections(built, top_drivers)["drivers"] != []
    assert "Nothing is built after 2026-07-20" in report["notes"]


def test_the_month_to_date_mart_answers_as_of_each_day(built):
    where = "as_of_date in (date '2026-06-30', date '2026-07-01')"
    rows = built.rows("billing_marts.monthly_cost_by_app", "month, cost_usd, is_complete", where, "as_of_date")
    assert only(rows, month="2026-06") == {"month": "2026-06", "cost_usd": 482, "is_complete": True}
    assert round(only(rows, month="2026-07")["cost_usd"], 2) == Decimal("15.97")


def test_reconciliation_shows_the_gap_to_a_typed_invoice(built):
    months = sections(built, reconciliation)["months"]
    june = only(months, vendor="aws", month="2026-06")
    assert (june["billed_usd"], june["vendor_usd"], june["gap_usd"]) == (302, 301, 1)
    assert june["complete_through"] == JUNE.last
    assert only(months, vendor="figma", month="2026-06")["vendor_usd"] is None


def test_a_restated_day_is_listed_but_a_day_still_filling_up_is_not(built):
    [row] = sections(built, reconciliation)["restated"]
    assert (row["usage_date"], row["previous_usd"], row["cost_usd"]) == (date(2026, 6, 30), 10, 12)


def test_snapshots_hold_one_current_total_for_a_vendor_and_day(built):
    where = "usage_date = date '2026-06-30' and vendor = 'aws'"
    assert built.rows("billing_app.billing_snapshots", "cost_usd, currency", where) == [
        {"cost_usd": 12, "currency": "USD"}
    ]


@pytest.mark.parametrize(("factor", "passes"), [("1", True), ("1.009", True), ("1.011", False), ("0", False)])
def test_what_is_built_is_held_to_the_vendors_own_total_within_one_percent(built, factor, passes):
    project = built.project
    with project.warehouse() as warehouse:
        warehouse.query("begin")
        warehouse.query(
            f"update billing_marts.daily_cost_by_app_service set cost_usd = cost_usd * {factor} "
            "where usage_date = date '2026-06-03'"
        )
        result = check.evaluate(project, warehouse, JUNE)
        warehouse.query("rollback")
    assert result.passed is passes
    assert list(result.failing_days) == ([] if passes else [date(2026, 6, 3)])


@pytest.mark.parametrize(
    ("source", "period", "figure", "passes"),
    [("aws", JUNE, 310, True), ("aws", JUNE, 420, False), ("azure", Window(date(2026, 7, 1), ALL.end), 900, True)],
)
def test_a_cycle_figure_far_from_ours_is_a_finding_unless_days_are_missing(built, source, period, figure, passes):
    row = {"source": source, "vendor": source, "period_start": period.start, "period_end": period.end}
    row |= {"measure": "usage_usd", "amount": Decimal(figure), "origin": "its API", "fetched_at": built.now}
    project = built.project
    with project.warehouse() as warehouse:
        warehouse.replace(VENDOR_FIGURES, "period_start", ALL, [row])
        result = check.evaluate(project, warehouse, ALL)
        warehouse.replace(VENDOR_FIGURES, "period_start", ALL, [])
    assert result.passed is passes
