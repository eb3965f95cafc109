"""`billing report forecast`: the month of the window's last day, as it stands on that day."""

from collections.abc import Sequence
from datetime import date

from billing_assets.analysis.completeness.days import TotalStatus, cost_days, describe_gaps, worst_status
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.alerts import BUDGET_STATUS
from billing_assets.warehouse.tables.forecast import FORECAST_MONTH_END
from billing_assets.warehouse.tables.schema import Table

_SHORT_HISTORY_DAYS = 14

_AS_OF = Column("as_of_date", "As of", in_table=False, type=date)
_AMOUNTS = (
    Column("mtd_cost_usd", "So far", "money", blank="unknown"),
    Column(
        "estimated_cost_usd",
        "Of which estimated",
        "money",
        nullable=True,
        description="The part of `mtd_cost_usd` that is an estimate.",
    ),
    Column(
        "forecast_usd",
        "Forecast",
        "money",
        blank="unknown",
        description="Null until there is a finished day to forecast from.",
    ),
    Column("forecast_low_usd", "Low", "money", nullable=True),
    Column("forecast_high_usd", "High", "money", nullable=True),
)
_VENDOR_AMOUNTS = (
    *_AMOUNTS,
    Column("linear_forecast_usd", "Linear", "money", nullable=True),
    Column("daily_usage_usd", "Usage a day", "money", in_table=False, nullable=True),
    Column("fees_to_come_usd", "Fees to come", "money", in_table=False, nullable=True),
)
_MISSING = Column("missing_days", "Missing days", "number", in_table=False)
_STATUS = Column("status", "Status", type=TotalStatus)
VENDOR_COLUMNS = (
    _AS_OF,
    Column("vendor", "Vendor"),
    *_VENDOR_AMOUNTS,
    _MISSING,
    Column("unfinished_days", "Unfinished days", "number", in_table=False),
    Column("history_days", "Days of history", "number", in_table=False),
    _STATUS,
)
BUDGET_COLUMNS = (
    _AS_OF,
    Column("budget", "Budget"),
    Column("monthly_usd", "Limit", "money"),
    *_AMOUNTS,
    _MISSING,
    Column("status", "Status", description="ok, incomplete, forecast_over, over or unknown."),
)
TOTAL_COLUMNS = (_AS_OF, *_VENDOR_AMOUNTS, _STATUS)


def build(reader: Reader, project: Project, window: Window) -> Report:
    month = Window.inclusive(window.last.replace(day=1), window.last) & project.history
    vendors = _latest(reader, FORECAST_MONTH_END, month)
    vendors.sort(key=lambda row: (-(row["forecast_usd"] or 0), row["vendor"]))
    days = cost_days(reader, project, month)
    late = {day.vendor for day in days if day.has_gap}
    for row in vendors:
        is_whole = not (row["missing_days"] or row["vendor"] in late or row["forecast_usd"] is None)
        row["status"] = "incomplete" if not is_whole else "unfinished" if row["unfinished_days"] else "complete"
    budgets = sorted(_latest(reader, BUDGET_STATUS, month), key=lambda row: row["budget"])
    as_of = vendors[0]["as_of_date"] if vendors else window.last
    sections = [
        Section(
            "forecast",
            f"Forecast for {as_of:%Y-%m}, as of {as_of}",
            VENDOR_COLUMNS,
            vendors,
            "Nothing is built for this month yet.",
        ),
        Section("total", "In all", TOTAL_COLUMNS, [_total(vendors)] if vendors else []),
        Section("budgets", "Budgets", BUDGET_COLUMNS, budgets, "No budget was checked in this month."),
    ]
    notes = describe_gaps(days)
    if month.start.day != 1:
        notes.append(f"Incomplete: the month's days before start_date, {month.start}, were not loaded.")
    if month.start.day != 1 or any(day.status == "missing" for day in days):
        notes.append("The forecast counts a missing day at its expected cost; what was spent so far leaves it out.")
    if unknown := [row["vendor"] for row in vendors if row["forecast_usd"] is None]:
        notes.append(f"There is no whole day to forecast from for {', '.join(unknown)}, so the total is too low.")
    if short := [row["vendor"] for row in vendors if 0 < row["history_days"] < _SHORT_HISTORY_DAYS]:
        notes.append(f"Under two weeks of history for {', '.join(short)}: a monthly fee may be yet to show.")
    if over := [row["budget"] for row in budgets if row["missing_days"]]:
        notes.append(f"Incomplete: missing days fall in the budgets {', '.join(over)}.")
    return Report(month, sections, notes + not_included(reader, project, month, days))


def _latest(reader: Reader, table: Table, window: Window) -> list[Row]:
    rows = reader.query(
        f"select {', '.join(table.columns)} from {reader.table(table, window)} where {within('as_of_date', window)}"
    )
    last = max((row["as_of_date"] for row in rows), default=None)
    return [row for row in rows if row["as_of_date"] == last]


def _total(vendors: Sequence[Row]) -> Row:
    total: Row = {"as_of_date": vendors[0]["as_of_date"]}
    for column in _VENDOR_AMOUNTS:
        known = [row[column.key] for row in vendors if row[column.key] is not None]
        if known and column.key.startswith("forecast_"):
            known += [row["mtd_cost_usd"] or ZERO for row in vendors if row[column.key] is None]
        total[column.key] = sum(known, ZERO) if known else None
    return total | {"status": worst_status(row["status"] for row in vendors)}
