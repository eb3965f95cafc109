"""The one mart that Python computes."""

from billing_assets.warehouse.tables.schema import Table

FORECAST_MONTH_END = Table(
    "billing_marts.forecast_month_end",
    "Each vendor's expected cost for the month, as it stands on each day.",
    {
        "as_of_date": "date",
        "vendor": "string",
        "mtd_cost_usd": "numeric",
        "linear_forecast_usd": "numeric",
        "forecast_usd": "numeric",
        "forecast_low_usd": "numeric",
        "forecast_high_usd": "numeric",
        "estimated_cost_usd": "numeric",
        "daily_usage_usd": "numeric",
        "fees_to_come_usd": "numeric",
        "missing_days": "int64",
        "unfinished_days": "int64",
        "history_days": "int64",
    },
    partition_by="as_of_date",
    cluster_by=("vendor",),
)

TABLES = (FORECAST_MONTH_END,)
