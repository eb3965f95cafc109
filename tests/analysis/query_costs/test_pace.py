"""The pace that a query's savings rest on. A run costs $1."""

from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.analysis.query_costs.pace import monthly_spend
from billing_assets.core.days import DAY, Window

TODAY = date(2026, 7, 20)


def runs_a_day(runs, *incidents):
    """The last of `runs` is today's, which is not final."""
    days = list(Window.ending(TODAY, len(runs)))
    rows = [
        {"query_id": "q", "usage_date": day, "billed_runs": n, "bytes_billed": n * 1000, "cost_usd": Decimal(n)}
        | {"table_ids": "t"}
        for day, n in zip(days, runs, strict=True)
    ]
    spend = monthly_spend(rows, days[:-1], incidents, TODAY)
    return spend and spend.runs / 30


def rise(days_ago, **more):
    amounts = dict.fromkeys(("expected_usd", "actual_usd", "excess_usd", "monthly_impact_usd"), Decimal(288))
    days = {"first_day": TODAY - days_ago * DAY, "last_day": TODAY}
    return Incident(detector="query", subject="q", kind="query_runs", vendor="gcp", **amounts | days | more)


def test_a_regular_query_goes_by_its_last_week_and_any_other_by_its_last_thirty_days():
    assert runs_a_day([5] * 30 + [24] * 7 + [3]) == 24
    assert runs_a_day([900] + [60] + [0] * 29 + [0]) == 2


def test_after_a_rise_only_the_whole_days_since_count():
    assert runs_a_day([24] * 20 + [150, 288, 288, 100], rise(3)) == 288
    assert runs_a_day([24] * 20 + [150] + [288] * 8 + [100], rise(9)) == 288


def test_before_a_rise_has_a_whole_day_its_incident_gives_the_pace():
    assert runs_a_day([24] * 20 + [60], rise(0)) == 288
    assert runs_a_day([24] * 20 + [150, 60], rise(1)) == 288


def test_a_rise_that_is_over_promises_no_saving():
    over = rise(5, last_day=TODAY - 3 * DAY, closed_on=TODAY - 2 * DAY)
    assert runs_a_day([24] * 20 + [288, 288, 288, 24, 24, 10], over) == 24


def test_a_query_that_ran_once_today_is_not_taken_for_a_daily_one():
    assert runs_a_day([0] * 30 + [31], rise(0, monthly_impact_usd=None)) == 1
    assert runs_a_day([0] * 31) is None
