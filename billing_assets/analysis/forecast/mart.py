"""Filling `forecast_month_end`."""

from billing_assets.analysis.forecast.month import LOOK_BACK_DAYS, Forecast, add_up
from billing_assets.analysis.forecast.reading import read_costs
from billing_assets.config.attribution import AttributedMatch
from billing_assets.config.settings import EARLIEST_START
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.tables.forecast import FORECAST_MONTH_END


def build_forecast(project: Project, warehouse: Warehouse, window: Window) -> None:
    [feeds] = read_costs(
        warehouse, project, window.reaching_back(LOOK_BACK_DAYS) & project.history, [AttributedMatch()]
    )
    rows = []
    for vendor in sorted({feed.vendor for feed in feeds}):
        own = [feed for feed in feeds if feed.vendor == vendor]
        for day in window:
            if parts := [feed.forecast(day) for feed in own if feed.is_expected_in(day)]:
                rows.append({"as_of_date": day, "vendor": vendor} | forecast_columns(add_up(parts)))
    # As in dbt's tables, nothing stays from before start_date.
    start = EARLIEST_START if window.start == project.settings.start_date else window.start
    warehouse.replace(FORECAST_MONTH_END, "as_of_date", Window(start, window.end), rows)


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
        "missing_days": len(forecast.missing),
        "unfinished_days": len(forecast.unfinished),
        "history_days": forecast.history_days,
    }
