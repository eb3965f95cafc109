"""The one mart that Python computes."""

from billing_assets.warehouse.tables.schema import VENDOR, Table

FORECAST_MONTH_END = Table(
    "billing_marts.forecast_month_end",
    "Each vendor's expected cost for the month, as it stands on each day.",
    {
        "as_of_date": ("date", "The day on which the month is looked at."),
        "vendor": VENDOR,
        "mtd_cost_usd": ("numeric", "Net cost from the first of the month through that day. Null if unknown."),
        "linear_forecast_usd": ("numeric", "The month so far, scaled to the whole month."),
        "forecast_usd": ("numeric", "The likely net cost of the whole month."),
        "forecast_low_usd": ("numeric", "The low end of the forecast's range."),
        "forecast_high_usd": ("numeric", "The high end of the forecast's range."),
        "estimated_cost_usd": ("numeric", "The part of the month so far that we estimate."),
        "daily_usage_usd": ("numeric", "The cost of usage that the forecast expects in a day."),
        "fees_to_come_usd": ("numeric", "Fees that are still expected this month."),
        "missing_days": ("int64", "Days of the month that are due and not delivered."),
        "unfinished_days": ("int64", "Days of the month that are still arriving."),
        "history_days": ("int64", "How many days the forecast rests on."),
    },
    partition_by="as_of_date",
    cluster_by=("vendor",),
)

TABLES = (FORECAST_MONTH_END,)
