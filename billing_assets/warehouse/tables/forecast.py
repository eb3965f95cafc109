"""The marts that Python computes."""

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
        "credits_to_come_usd": ("numeric", "Promotional credits that are still expected this month, negative."),
        "mtd_underlying_cost_usd": ("numeric", "Underlying cost from the first of the month through that day."),
        "estimated_underlying_usd": ("numeric", "The part of that which we estimate."),
        "underlying_forecast_usd": ("numeric", "The likely underlying cost of the whole month."),
        "underlying_forecast_low_usd": ("numeric", "The low end of its range."),
        "underlying_forecast_high_usd": ("numeric", "The high end of its range."),
    },
    partition_by="as_of_date",
    cluster_by=("vendor",),
)

CREDIT_BALANCES = Table(
    "billing_marts.credit_balances",
    "Each grant of promotional credits, as it stands at the end of each day.",
    {
        "as_of_date": ("date", "The day on which the grant is looked at."),
        "vendor": VENDOR,
        "name": ("string", "The grant's name in the settings. Null for credits that no grant there accounts for."),
        "status": ("string", "not_started, active, used_up, expired, no_source, or stopped if the bills show no more."),
        "amount_usd": ("numeric", "The size of the grant."),
        "used_usd": ("numeric", "What is known to be used. It leaves out unloaded and missing days."),
        "remaining_usd": ("numeric", "The amount less what is known to be used."),
        "daily_use_usd": ("numeric", "What the vendor's credits pay on an average day, or paid until they stopped."),
        "runs_out_on": ("date", "The day on which the balance reached zero, or likely will. Null if it expires first."),
        "runs_out_earliest": ("date", "The same with use at the high end of its range."),
        "runs_out_latest": ("date", "The same with use at the low end of its range."),
        "expires_on": ("date", "The last day on which it can be used."),
        "ends_on": ("date", "Its last day: when it runs out, expires or stopped."),
        "expires_unused_usd": ("numeric", "What is likely to be left when it expires."),
        "monthly_bill_after_usd": ("numeric", "The vendor's likely bill for a month with no credits."),
        "unloaded_days": ("int64", "The grant's days before the vendor's first loaded one, whose use is unknown."),
        "missing_days": ("int64", "Its later days that are due and not delivered."),
        "starts_on": ("date", "The first day on which it can be used."),
        "is_estimated": ("bool", "The vendor's bills show no credits, so the grant is taken to pay for all its usage."),
    },
    partition_by="as_of_date",
    cluster_by=("vendor",),
)

TABLES = (FORECAST_MONTH_END, CREDIT_BALANCES)
