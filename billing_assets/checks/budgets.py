"""Has any budget been passed this month, or is one on course to be?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.alerts.outbox import Alert, raised_keys
from billing_assets.analysis.forecast.budget_owners import main_owners, named_values
from billing_assets.analysis.forecast.budgets import Standing, standings_on, was_in_force
from billing_assets.analysis.forecast.mart import forecast_columns, latest_rows
from billing_assets.analysis.forecast.month import LOOK_BACK_DAYS, Costs, forecast_month
from billing_assets.analysis.forecast.reading import ChargeReader, basis_days, needs_the_fact, read_basis, read_charges
from billing_assets.analysis.query_costs.own_cost import OWN_BUDGET_USD, own_daily_cost
from billing_assets.checks.budget_charges import kept_charges
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.marks import read_marks
from billing_assets.warehouse.tables.alerts import BUDGET_MEASURES, BUDGET_STATUS
from billing_assets.warehouse.tables.loads import LOAD_LEDGER

OWN_BUDGET = "billing-assets' own BigQuery use"

# The last days of a month arrive in the next one, and can still take it over.
_LAST_MONTH_IS_NEWS_THROUGH = 7


def _is_early(today: date) -> bool:
    return today.day <= _LAST_MONTH_IS_NEWS_THROUGH


def _is_news(standing: Standing, today: date) -> bool:
    is_recent = _is_early(today) or today.day <= standing.lag_days
    return standing.as_of == today or (is_recent and standing.status == "over")


def _days_judged(project: Project, window: Window) -> list[date]:
    today = project.today
    last_month_end = today.replace(day=1) - DAY
    judges_last_month = last_month_end in project.history and (_is_early(today) or last_month_end in window)
    return [last_month_end, today] if judges_last_month else [today]


def _days_read(project: Project, window: Window) -> Window:
    return basis_days(project, Window.spanning(_days_judged(project, window)))


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    today, days = project.today, _days_judged(project, window)
    read: ChargeReader = read_charges
    if needs_the_fact([budget.match for budget in project.settings.budgets]):
        read = partial(kept_charges, project.settings.state_folder, read_marks(warehouse))
    standings = list(_standings(warehouse, project, days, read))
    past = [
        latest_rows(warehouse, table, Window.month_through(days[0])) if standings and days[0] != today else []
        for table in (BUDGET_STATUS, BUDGET_MEASURES)
    ]
    standings = [each for each in standings if each.as_of == today or was_in_force(each, *past)]
    _store(warehouse, standings, days, past)
    news = [each for each in standings if _is_news(each, today)]
    passed = [each for each in news if each.status in ("over", "forecast_over")]
    return CheckResult(
        passed=not passed,
        summary="\n".join(each.title for each in passed or news) or "No budget is set",
        failing_days=sorted({each.as_of for each in passed}),
        alerts=list(_alerts(warehouse, project, passed)),
    )


def _alerts(reader: Reader, project: Project, passed: Sequence[Standing]) -> Iterator[Alert]:
    due = [(each, alert) for each in passed if (alert := each.alert())]
    raised = raised_keys(reader) if due else ()
    for standing, alert in due:
        # A budget stays passed for weeks, and its cost is read only the first time.
        if alert.key in raised:
            yield alert
        # After a refund, it is no news that a budget which had been passed is on course to be.
        elif standing.key("over") not in raised:
            yield _with_owners(reader, project, standing, alert)


def _with_owners(reader: Reader, project: Project, standing: Standing, alert: Alert) -> Alert:
    settings = project.settings
    match = next((each.match for each in settings.budgets if each.name == standing.name), None)
    if match is None:
        return alert
    month = Window.month_through(standing.as_of)
    return replace(alert, about=named_values(match, settings.taxonomy) + main_owners(reader, settings, match, month))


def _standings(reader: Reader, project: Project, days: Sequence[date], read: ChargeReader) -> Iterator[Standing]:
    if budgets := project.settings.budgets:
        basis = read_basis(reader, project, Window.spanning(days), [budget.match for budget in budgets], read)
        for day in days:
            yield from standings_on(day, project.today, budgets, basis, read_incidents(reader))
    if own := _own_costs(reader, project, Window.spanning(days).reaching_back(LOOK_BACK_DAYS) & project.history):
        for day in days:
            if day in own.lifetime:
                forecast = forecast_month(own, day, due_through=day - 2 * DAY)
                yield Standing(OWN_BUDGET, OWN_BUDGET_USD, day, dict.fromkeys(Counting, forecast))


def _store(
    warehouse: Warehouse, standings: Sequence[Standing], days: Sequence[date], past: Sequence[Sequence[Row]]
) -> None:
    """`days` may be weeks apart, and those between keep their rows. So does a budget that last month no longer has."""
    for window in runs_of(days):
        rows = [
            {"as_of_date": each.as_of, "budget": each.name, "monthly_usd": each.monthly_usd}
            | {"status": each.status_in(measure), "measure": str(measure), "is_judged": measure is each.measure}
            | forecast_columns(forecast)
            for each in standings
            if each.as_of in window
            for measure, forecast in each.forecasts.items()
        ]
        judged = {(row["as_of_date"], row["budget"]) for row in rows}
        billed = [row for row in rows if row["measure"] == Counting.BILLED]
        for table, new, old in zip((BUDGET_STATUS, BUDGET_MEASURES), (billed, rows), past, strict=True):
            kept = [r for r in old if r["as_of_date"] in window and (r["as_of_date"], r["budget"]) not in judged]
            warehouse.replace(table, "as_of_date", window, [*new, *kept])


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


CHECK = Check("budgets", "billing_marts.forecast_month_end", __doc__, _evaluate, days_read=_days_read)
