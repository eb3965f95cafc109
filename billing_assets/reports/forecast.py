"""`billing report forecast`: the month of the window's last day and those after it, as they look on that day."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, worst_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.forecast.budgets import budget_status
from billing_assets.analysis.forecast.mart import forecast_columns, last_built_day, latest_rows
from billing_assets.analysis.forecast.month import MOST_MONTHS, months_between, months_from
from billing_assets.analysis.forecast.reading import read_basis
from billing_assets.analysis.forecast.vendor import VendorForecast
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import ZERO
from billing_assets.core.notes import Incomplete
from billing_assets.project import Project
from billing_assets.reports.forecast_notes import credit_notes, incident_notes, prepayment_notes
from billing_assets.reports.forecast_tables import arranged, measures_to_show
from billing_assets.reports.measures import key_in, leading
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.marks import untested_in_view
from billing_assets.warehouse.tables.alerts import BUDGET_MEASURES, BUDGET_STATUS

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
_COUNTERPARTS = tuple(
    replace(
        column,
        key=key_in(measure, column.key),
        in_table=False,
        description=f"As `{column.key}`, in {measure} cost.",
    )
    for measure in (Counting.UNDERLYING, Counting.AMORTIZED, Counting.GROSS)
    for column in _AMOUNTS
)
_VENDOR_AMOUNTS = (
    *_AMOUNTS,
    Column("linear_forecast_usd", "Linear", "money", nullable=True),
    Column("daily_usage_usd", "Usage a day", "money", in_table=False, nullable=True),
    Column("fees_to_come_usd", "Fees to come", "money", in_table=False, nullable=True),
)
_FURTHER_AMOUNTS = (
    Column("credits_to_come_usd", "Credits to come", "money", in_table=False, nullable=True, description="Negative."),
    *_COUNTERPARTS,
)
_MONTH = Column("month", "Month", in_table=False)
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
    _MONTH,
    *_FURTHER_AMOUNTS,
)
BUDGET_COLUMNS = (
    _AS_OF,
    Column("budget", "Budget"),
    Column("monthly_usd", "Limit", "money"),
    *_AMOUNTS,
    _MISSING,
    Column("status", "Status", description="ok, incomplete, forecast_over, over or unknown."),
    Column("measure", "Counts", in_table=False, description="The measure that `status` goes by."),
    *_COUNTERPARTS,
)
TOTAL_COLUMNS = (_AS_OF, *_VENDOR_AMOUNTS, _STATUS, _MONTH, *_FURTHER_AMOUNTS)


def months_through(today: date, last: date) -> int:
    """How many months reach a day in the future."""
    horizon = months_from(today, MOST_MONTHS)[-1].last
    if last > horizon:
        raise SettingsError(
            f"{last} is beyond the forecast's horizon of {MOST_MONTHS} months, which ends on {horizon}."
        )
    return months_between(today, last) + 1


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None, months: int = 1) -> Report:
    if not 1 <= months <= MOST_MONTHS:
        raise SettingsError(f"The forecast covers 1 to {MOST_MONTHS} months, counting this one, and not {months}.")
    month = Window.month_through(window.last) & project.history
    built = last_built_day(reader, month)
    as_of = built or window.last
    basis = read_basis(reader, project, Window.inclusive(as_of, window.last))
    days = [day for day in basis.days if day.usage_date in month]
    vendors = {name: found for name in basis.vendors if built and (found := basis.vendor(name, as_of)).feeds}
    periods = months_from(as_of, months)
    rows = [_rows(vendors, period, days, leading(measure)) for period in periods]
    every_row, totals = [row for each in rows for row in each], [_total(each, days) for each in rows if each]
    budgets = _budgets(reader, month)
    shown = [measure] if measure else measures_to_show(every_row, [Counting.UNDERLYING])
    judged = measures_to_show(budgets, [leading(measure), *(Counting(row["measure"]) for row in budgets)])
    span = f"{as_of:%Y-%m}" + (f" to {periods[-1].start:%Y-%m}" if months > 1 else "")
    title = f"Forecast {f'of {measure} cost ' if measure else ''}for {span}, as of {as_of}"
    by_vendor = Section("forecast", title, VENDOR_COLUMNS, every_row, "Nothing is built for this month yet.")
    sections = [
        arranged(by_vendor, shown, months=months),
        arranged(Section("total", "In all", TOTAL_COLUMNS, totals), shown, months=months),
        arranged(_budget_section(budgets), judged),
    ]
    notes = [
        *_gap_notes(month, days, rows[0], budgets),
        *incident_notes(basis, vendors, read_incidents(reader), periods, shown),
        *credit_notes(vendors, periods),
        *prepayment_notes(vendors, periods),
        *not_included(reader, project, month, days),
    ]
    return Report(month, sections, notes, counts=f"{' and '.join(shown)} cost")


def budgets_alone(reader: Reader, month: Window) -> Report:
    """The budgets as they were last checked on these days, without working out a forecast."""
    return Report(month, [_budget_section(_budgets(reader, month))])


def _budget_section(rows: Sequence[Row]) -> Section:
    return Section("budgets", "Budgets", BUDGET_COLUMNS, rows, "No budget was checked in this month.")


def _rows(vendors: Mapping[str, VendorForecast], month: Window, days: Sequence[SourceDay], lead: Counting) -> list[Row]:
    late = {day.vendor for day in days if day.has_gap}
    rows = []
    for name, vendor in vendors.items():
        counted = {measure: forecast_columns(vendor.forecast(measure, month)) for measure in Counting}
        row = {"as_of_date": vendor.as_of, "month": f"{month.start:%Y-%m}", "vendor": name} | counted[Counting.BILLED]
        row |= {key_in(measure, each.key): counted[measure][each.key] for measure in Counting for each in _AMOUNTS}
        is_whole = not (row["missing_days"] or name in late or row["forecast_usd"] is None)
        is_over = not (row["unfinished_days"] or row["fees_to_come_usd"]) and vendor.as_of in month
        rows.append(row | {"status": "incomplete" if not is_whole else "complete" if is_over else "unfinished"})
    return sorted(rows, key=lambda row: (-(row[key_in(lead, "forecast_usd")] or 0), row["vendor"]))


def _total(vendors: Sequence[Row], days: Sequence[SourceDay]) -> Row:
    total: Row = {key: vendors[0][key] for key in ("as_of_date", "month")}
    # A vendor with no forecast adds what it has spent.
    spent = {key_in(m, each.key): key_in(m, "mtd_cost_usd") for m in Counting for each in _AMOUNTS[2:]}
    for column in (*_VENDOR_AMOUNTS, *_FURTHER_AMOUNTS):
        known = [row[column.key] for row in vendors if row[column.key] is not None]
        if known and column.key in spent:
            known += [row[spent[column.key]] or ZERO for row in vendors if row[column.key] is None]
        total[column.key] = sum(known, ZERO) if known else None
    has_gap = any(day.has_gap for day in days)  # Its vendor has no row, if its source has left the settings.
    return total | {"status": "incomplete" if has_gap else worst_status(row["status"] for row in vendors)}


def _budgets(reader: Reader, month: Window) -> list[Row]:
    # An earlier release judged by billed cost, and stored no other.
    blank = {column.key: None for column in _COUNTERPARTS} | {"measure": str(Counting.BILLED)}
    budgets: dict[str, Row] = {row["budget"]: blank | row for row in latest_rows(reader, BUDGET_STATUS, month)}
    for row in latest_rows(reader, BUDGET_MEASURES, month):
        if (budget := budgets.get(row["budget"])) and budget["as_of_date"] == row["as_of_date"]:
            budget |= {key_in(Counting(row["measure"]), each.key): row[each.key] for each in _AMOUNTS}
            if row["is_judged"]:
                amounts = budget["monthly_usd"], row["mtd_cost_usd"], row["forecast_usd"]
                budget |= {"measure": row["measure"], "status": budget_status(*amounts, budget["missing_days"])}
    is_untested = bool(budgets and untested_in_view(reader, month))
    return [
        row | {"status": "incomplete"} if is_untested and row["status"] == "ok" else row for row in budgets.values()
    ]


def _gap_notes(month: Window, days: Sequence[SourceDay], vendors: Sequence[Row], budgets: Sequence[Row]) -> list[str]:
    notes = describe_gaps(days)
    if month.start.day != 1:
        notes.append(Incomplete.saying(f"the month's days before start_date, {month.start}, were not loaded."))
    if month.start.day != 1 or any(day.status == "missing" and not day.is_untested for day in days):
        notes.append(
            "The forecast counts a missing day at its expected cost; what was spent so far has only what has arrived."
        )
    if unknown := [row["vendor"] for row in vendors if row["forecast_usd"] is None]:
        notes.append(f"There is no whole day to forecast from for {', '.join(unknown)}, so the total is too low.")
    if short := [row["vendor"] for row in vendors if 0 < row["history_days"] < _SHORT_HISTORY_DAYS]:
        notes.append(f"Under two weeks of history for {', '.join(short)}: a monthly fee may be yet to show.")
    if over := [row["budget"] for row in budgets if row["missing_days"]]:
        notes.append(Incomplete.saying(f"these budgets lack days: {', '.join(over)}."))
    return notes
