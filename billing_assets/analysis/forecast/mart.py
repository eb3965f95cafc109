"""Filling `forecast_month_end` and `credit_balances`."""

from datetime import date

from billing_assets.analysis.forecast.balances import balance_rows
from billing_assets.analysis.forecast.month import Forecast
from billing_assets.analysis.forecast.reading import read_basis
from billing_assets.config.settings import EARLIEST_START
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.tables.forecast import CREDIT_BALANCES, FORECAST_MONTH_END
from billing_assets.warehouse.tables.schema import Table


def build_forecast(project: Project, warehouse: Warehouse, window: Window) -> None:
    basis = read_basis(warehouse, project, window)
    forecasts, balances = [], []
    for name in basis.vendors:
        for day in window:
            vendor = basis.vendor(name, day)
            balances += balance_rows(name, vendor)
            if vendor.feeds:
                billed, underlying = vendor.forecast(Counting.BILLED), vendor.forecast(Counting.UNDERLYING)
                forecasts.append({"as_of_date": day, "vendor": name} | forecast_columns(billed) | _beside(underlying))
    # As in dbt's tables, nothing stays from before start_date.
    start = EARLIEST_START if window.start == project.settings.start_date else window.start
    _renew_changed(warehouse, FORECAST_MONTH_END, CREDIT_BALANCES)
    for table, rows in ((FORECAST_MONTH_END, forecasts), (CREDIT_BALANCES, balances)):
        warehouse.replace(table, "as_of_date", Window(start, window.end), rows)


def _renew_changed(warehouse: Warehouse, *tables: Table) -> None:
    """Only a new release has other columns, and to that every day is stale."""
    stored = warehouse.columns_of_each(table.name for table in tables)
    for table in tables:
        if stored[table.name] != list(table.columns.items()):
            warehouse.query(f"drop table {warehouse.table(table)}")
            warehouse.create(table)


def forecast_columns(forecast: Forecast) -> Row:
    outlook = forecast.outlook
    return {
        "mtd_cost_usd": forecast.month_to_date,
        "linear_forecast_usd": forecast.linear,
        "forecast_usd": outlook and outlook.likely,
        "forecast_low_usd": outlook and outlook.low,
        "forecast_high_usd": outlook and outlook.high,
        "estimated_cost_usd": forecast.estimated,
        "daily_usage_usd": outlook and outlook.daily_usage,
        "fees_to_come_usd": outlook and outlook.fees_to_come,
        "credits_to_come_usd": outlook and outlook.credits_to_come,
        "missing_days": len(forecast.missing),
        "unfinished_days": len(forecast.unfinished),
        "history_days": forecast.history_days,
    }


def _beside(underlying: Forecast) -> Row:
    row = forecast_columns(underlying)
    return {
        "mtd_underlying_cost_usd": row["mtd_cost_usd"],
        "estimated_underlying_usd": row["estimated_cost_usd"],
        **{f"underlying_{key}": amount for key, amount in row.items() if key.startswith("forecast_")},
    }


def last_built_day(reader: Reader, window: Window) -> date | None:
    table = reader.table(FORECAST_MONTH_END, window)
    [row] = reader.query(f"select max(as_of_date) as day from {table} where {within('as_of_date', window)}")
    day: date | None = row["day"]
    return day


def latest_rows(reader: Reader, table: Table, window: Window) -> list[Row]:
    """The rows of the last `as_of_date` in the window that has any."""
    name, days = reader.table(table, window), within("as_of_date", window)
    return reader.query(
        f"select {', '.join(table.columns)} from {name} where {days} qualify as_of_date = max(as_of_date) over () "
        "order by 1, 2, 3"
    )
