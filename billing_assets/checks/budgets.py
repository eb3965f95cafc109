"""Has any budget been passed this month, or is one on course to be?"""

from collections.abc import Iterator, Sequence
from datetime import date

from billing_assets.analysis.forecast.budgets import Standing
from billing_assets.analysis.forecast.mart import forecast_columns
from billing_assets.analysis.forecast.month import LOOK_BACK_DAYS, Costs, add_up, forecast_month
from billing_assets.analysis.forecast.reading import FeedCosts, read_costs
from billing_assets.analysis.query_costs.own_cost import OWN_BUDGET_USD, own_daily_cost
from billing_assets.checks.check import Check, CheckResult
from billing_assets.config.attribution import AttributedMatch
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.tables.alerts import BUDGET_STATUS
from billing_assets.warehouse.tables.loads import LOAD_LEDGER

OWN_BUDGET = "billing-assets' own BigQuery use"

# The last days of a month arrive in the next one, and can still take it over.
_LAST_MONTH_IS_NEWS_THROUGH = 7


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    today = project.today
    last_month_end = today.replace(day=1) - DAY
    is_early = today.day <= _LAST_MONTH_IS_NEWS_THROUGH
    days = [today]
    if last_month_end in project.history and (is_early or last_month_end in window):
        days.insert(0, last_month_end)
    standings = list(_standings(warehouse, project, days))
    for day in days:
        rows = [
            {"as_of_date": day, "budget": each.name, "status": each.status, "monthly_usd": each.monthly_usd}
            | forecast_columns(each.forecast)
            for each in standings
            if each.as_of == day
        ]
        warehouse.replace(BUDGET_STATUS, "as_of_date", Window.ending(day, 1), rows)
    news = [each for each in standings if each.as_of == today or (is_early and each.status == "over")]
    passed = [each for each in news if each.status in ("over", "forecast_over")]
    return CheckResult(
        passed=not passed,
        summary="; ".join(each.title for each in passed or news) or "No budget is set",
        failing_days=sorted({each.as_of for each in passed}),
        alerts=[alert for each in passed if (alert := each.alert())],
    )


def _standings(reader: Reader, project: Project, days: Sequence[date]) -> Iterator[Standing]:
    seen = Window.spanning(days).reaching_back(LOOK_BACK_DAYS) & project.history
    if budgets := project.settings.budgets:
        for budget, feeds in zip(budgets, read_costs(reader, project, seen, [b.match for b in budgets]), strict=True):
            # A budget that matches nothing has spent $0 of what was delivered.
            counted = [feed for feed in feeds if feed.has_rows or _may_count(feed, budget.match)] or feeds
            for day in days:
                parts = [feed.forecast(day) for feed in counted if feed.is_expected_in(day)]
                yield Standing(budget.name, budget.monthly_usd, day, add_up(parts))
    if own := _own_costs(reader, project, seen):
        for day in days:
            if day in own.lifetime:
                yield Standing(OWN_BUDGET, OWN_BUDGET_USD, day, forecast_month(own, day, due_through=day - 2 * DAY))


def _own_costs(reader: Reader, project: Project, window: Window) -> Costs | None:
    """None until a query of ours has been seen, which on DuckDB is never."""
    spent = own_daily_cost(reader, project, window)
    if not spent:
        return None
    watched = {source.name for source in project.sources if source.role == "queries"}
    lifetime = Window(min(spent), date.max)
    delivered = reader.query(
        f"select distinct source, usage_date from {reader.table(LOAD_LEDGER)} "
        f"where proves_day and {within('usage_date', window & lifetime)}"
    )
    usage = {row["usage_date"]: ZERO for row in delivered if row["source"] in watched} | spent
    return Costs(usage, unfinished={project.today}, estimated=spent, lifetime=lifetime)


def _may_count(feed: FeedCosts, match: AttributedMatch) -> bool:
    """A feed that has delivered nothing leaves a budget incomplete, unless the budget is for another."""
    return not feed.costs.usage and match.may_match_feed(feed.source.name, feed.vendor)


CHECK = Check("budgets", "billing_marts.forecast_month_end", __doc__, _evaluate)
