"""Which sections of its report each route sends. `rows` is the first one.

A column that is added to a report is added to the reply, unless `without` names it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import create_model

from billing_assets.core.cost_model import GROUPABLE
from billing_assets.reports import (
    activity,
    anomalies,
    close,
    comparison,
    coverage,
    credits,
    explain,
    forecast,
    freshness,
    incident,
    llm,
    overview,
    queries,
    query_advice,
    reconciliation,
    savings,
    top_drivers,
    unit_costs,
    waterfall,
)
from billing_assets.reports.costs import COST_COLUMNS, group_column
from billing_assets.reports.margin import causes, merchants, months, spread
from billing_assets.reports.measures import PART_MONTH
from billing_assets.reports.report import Column
from billing_assets.web.api.schema import Envelope, described, rows_of


def _reply(name: str, **sections: Any) -> type[Envelope]:
    # Worker processes are sent the class by its module and name.
    return create_model(name, __base__=Envelope, __module__=__name__, **sections)


_WHEN_PRESENT = {
    "usage_date": "Present when `period` is day.",
    "month": "Present when `period` is month.",
    GROUPABLE[0]: "This and the rest are present when `group_by` names them.",
}
_GROUPS = [
    replace(group_column(key), description=_WHEN_PRESENT.get(key)) for key in ("usage_date", "month", *GROUPABLE)
]
Daily = _reply(
    "Daily",
    rows=rows_of("GroupedCost", COST_COLUMNS, optional=[*_GROUPS, PART_MONTH]),
    total=described(rows_of("Cost", COST_COLUMNS), "One row, unless nothing matches."),
)
Overview = _reply(
    "Overview",
    rows=rows_of("MonthToDate", overview.TOTAL_COLUMNS),
    vendors=rows_of("VendorMonthToDate", overview.VENDOR_COLUMNS, order="* vendor"),
)
TopDrivers = _reply("TopDrivers", rows=rows_of("Driver", top_drivers.COLUMNS))
Explanation = _reply(
    "Explanation",
    rows=rows_of(
        "ItemChange",
        explain.DRIVER_COLUMNS,
        without="charge_category usage_unit before_quantity after_quantity basis",
        order="* kind vendor service sku project env app resource_id model",
    ),
    totals=described(
        rows_of("Change", explain.TOTAL_COLUMNS, without="basis"), "One row, unless no day can be compared."
    ),
    left_out=rows_of("NotCompared", explain.LEFT_OUT_COLUMNS, without="before_usd after_usd"),
    whole=described(
        rows_of("WholeChange", comparison.COLUMNS), "One row: both totals. The lists above are like for like."
    ),
    steps=described(
        rows_of("ChangeStep", waterfall.COLUMNS), "From one whole total to the other. They add up exactly."
    ),
)

_DAILY_UNITS = rows_of(
    "DailyUnitCost", unit_costs.DAILY_COLUMNS, without="cost_status events_status", order="* usage_date"
)
_MONTHLY_UNITS = rows_of(
    "MonthlyUnitCost", unit_costs.MONTHLY_COLUMNS, without="days_elapsed days", order="* month as_of_date days_counted"
)
_MERCHANTS = rows_of("MerchantCost", unit_costs.MERCHANT_COLUMNS)
DailyUnitCosts = _reply("DailyUnitCosts", rows=_DAILY_UNITS)
MonthlyUnitCosts = _reply("MonthlyUnitCosts", rows=_MONTHLY_UNITS)
MerchantCosts = _reply("MerchantCosts", rows=_MERCHANTS)
UnitEconomics = _reply(
    "UnitEconomics",
    rows=_DAILY_UNITS,
    monthly=_MONTHLY_UNITS,
    merchants=_MERCHANTS,
    latest=described(_MONTHLY_UNITS, "The latest month, through the last day that has arrived for every metric."),
    latest_merchants=described(_MERCHANTS, "On the final days of `latest`."),
)

Forecast = _reply(
    "Forecast",
    rows=rows_of(
        "VendorOutlook",
        forecast.VENDOR_COLUMNS,
        without="daily_usage_usd fees_to_come_usd missing_days unfinished_days history_days",
        order="* vendor",
    ),
    total=rows_of("TotalOutlook", forecast.TOTAL_COLUMNS, without="daily_usage_usd fees_to_come_usd"),
    budgets=rows_of("BudgetOutlook", forecast.BUDGET_COLUMNS, order="* budget monthly_usd missing_days status"),
)
Credits = _reply(
    "Credits",
    rows=rows_of("Grant", credits.GRANT_COLUMNS),
    months=rows_of("CreditMonth", credits.MONTH_COLUMNS),
    balances=rows_of("Balance", credits.BALANCE_COLUMNS),
)
_INCIDENTS = rows_of(
    "Incident",
    anomalies.INCIDENT_COLUMNS,
    without="detector",
    order="incident_id kind vendor env expected_usd actual_usd * excess_usd monthly_impact_usd",
)
Anomalies = _reply(
    "Anomalies",
    rows=rows_of("AnomalousDay", anomalies.DAY_COLUMNS, order="incident_id kind * usage_date z_score status"),
    incidents=_INCIDENTS,
)
_SHAPES = rows_of(
    "QueryShape",
    queries.SHAPE_COLUMNS,
    without="cached_runs failed_runs reserved_runs unknown_runs bytes_per_run summary owner_kind project "
    "statement_type table_ids reserved_bytes",
    order="query_id owner query_text *",
)
_ADVICE = rows_of("Advice", query_advice.ADVICE_COLUMNS, without="advice", order="* saving_usd assumption")
Queries = _reply("Queries", rows=_SHAPES, advice=_ADVICE, incidents=_INCIDENTS)
OneIncident = _reply(
    "OneIncident",
    rows=_INCIDENTS,
    days=rows_of("IncidentDay", incident.DAY_COLUMNS),
    resources=rows_of("MovedResource", incident.RESOURCE_COLUMNS),
    queries=_SHAPES,
    advice=_ADVICE,
)

Freshness = _reply("Freshness", rows=rows_of("FeedFreshness", freshness.COLUMNS, without="missing"))
_STEPS = rows_of("Step", activity.RUN_COLUMNS)
Activity = _reply(
    "Activity",
    rows=described(_STEPS, "The latest steps of runs, newest first."),
    failures=_STEPS,
    alerts=rows_of("SentAlert", activity.ALERT_COLUMNS),
    days=described(
        rows_of("Stretch", activity.DAY_COLUMNS, without="days"), "Each source's days, in stretches of one status."
    ),
)
Reconciliation = _reply(
    "Reconciliation",
    rows=rows_of("InvoiceMonth", reconciliation.MONTH_COLUMNS, without="complete_through"),
    cycles=rows_of(
        "Cycle",
        reconciliation.CYCLE_COLUMNS,
        without="cost_usd billed_usd estimated_usd tax_usd credits_usd complete_through as_of origin",
    ),
    invoices=rows_of("Invoice", reconciliation.INVOICE_COLUMNS),
    restated=rows_of("Restatement", reconciliation.RESTATED_COLUMNS, without="change_usd"),
)

Coverage = _reply(
    "Coverage",
    rows=rows_of("VendorCoverage", [coverage.VENDOR, *coverage.coverage_columns([])]),
    total=rows_of("TotalCoverage", coverage.coverage_columns([])),
    unmatched=rows_of("UnmatchedItem", coverage.unmatched_columns([])),
)
_MARGINS = rows_of("MerchantMargin", merchants.COLUMNS)
Margin = _reply(
    "Margin",
    rows=_MARGINS,
    months=rows_of("MonthMargin", months.COLUMNS),
    lowest=_MARGINS,
    losers_cost=rows_of("LosersCost", causes.COLUMNS),
    unmatched=described(_MARGINS, "The largest merchants with cost and no revenue, or the reverse."),
    ranked=described(rows_of("RankedMargin", merchants.RANKED_COLUMNS), "Both ends of each month's list."),
    spread=rows_of("MarginBand", spread.COLUMNS),
)
Savings = _reply(
    "Savings",
    rows=rows_of("Saving", savings.SAVING_COLUMNS),
    realised=rows_of("RealisedSaving", savings.REALISED_COLUMNS),
)


def _every_table(name: str, tables: Mapping[str, Sequence[Column]], *, has_own_dimensions: bool = False) -> Any:
    sections = {}
    for place, (key, columns) in enumerate(tables.items()):
        is_open = has_own_dimensions and any(column.key == "app" for column in columns)
        sections[key if place else "rows"] = rows_of(name + key.title().replace("_", ""), columns, is_open=is_open)
    return _reply(name, **sections)


Llm = _every_table("Llm", llm.columns_by_table())
Close = _every_table("Close", close.columns_by_table(), has_own_dimensions=True)
