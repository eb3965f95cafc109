"""Filling `forecast_month_end`."""

from billing_assets.project import Project
from billing_assets.tables.forecast import FORECAST_MONTH_END
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Warehouse
from billing_assets.window import Window


def build_forecast(project: Project, warehouse: Warehouse, window: Window) -> None:
    daily = warehouse.query(
        f"select usage_date, vendor, cost_usd from {warehouse.table('billing_marts.daily_cost_by_vendor')} "
        f"where {within('usage_date', window.reaching_back(30) & project.history)}"
    )
    rows = []
    for day in window:
        month = Window.month_of(day)
        so_far = [row for row in daily if month.start <= row["usage_date"] <= day]
        for vendor in sorted({row["vendor"] for row in so_far}):
            costs = [row["cost_usd"] for row in so_far if row["vendor"] == vendor]
            linear = sum(costs) / len(costs) * len(month)
            rows.append(
                dict.fromkeys(FORECAST_MONTH_END.columns)
                | {"as_of_date": day, "vendor": vendor, "mtd_cost_usd": sum(costs)}
                | {"linear_forecast_usd": linear, "forecast_usd": linear}
                | {"forecast_low_usd": None, "forecast_high_usd": None}
            )
    warehouse.replace(FORECAST_MONTH_END, "as_of_date", window, rows)
