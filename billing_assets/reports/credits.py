"""`billing report credits`: each grant as it stands on the window's last day, and the credits used in the window."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Literal

from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, cost_days, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.credits.alerts import doubts, estimate_notes, no_source
from billing_assets.analysis.credits.runway import HORIZON_YEARS
from billing_assets.analysis.forecast.mart import last_built_day, latest_rows
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.core.notes import Incomplete
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.forecast import CREDIT_BALANCES

DEFAULT_DAYS = None

State = Literal["not_started", "active", "used_up", "expired", "stopped", "no_source"]


def _column(key: str, label: str, blank: str = "", *, in_table: bool = True) -> Column:
    kind, description = CREDIT_BALANCES.columns[key], CREDIT_BALANCES.column_descriptions[key]
    if kind == "date":
        return Column(key, label, "text", blank, in_table, date, nullable=True, description=description)
    shown: Literal["money", "number", "text"] = (
        "money" if kind == "numeric" else "number" if kind == "int64" else "text"
    )
    return Column(key, label, shown, blank, in_table, nullable=True, description=description)


GRANT_COLUMNS = (
    Column("as_of_date", "As of", in_table=False, type=date),
    Column("vendor", "Vendor"),
    _column("name", "Grant", "(not in the settings)"),
    _column("amount_usd", "Amount", "unknown"),
    _column("used_usd", "Used", "unknown"),
    _column("remaining_usd", "Left", "unknown"),
    _column("daily_use_usd", "A day", "unknown"),
    _column("runs_out_on", "Runs out"),
    _column("runs_out_earliest", "Earliest"),
    _column("runs_out_latest", "Latest"),
    _column("expires_on", "Expires"),
    _column("expires_unused_usd", "Expires unused"),
    _column("monthly_bill_after_usd", "Monthly bill after", "unknown"),
    _column("starts_on", "Starts", in_table=False),
    _column("ends_on", "Ends", in_table=False),
    _column("unloaded_days", "Days not loaded", in_table=False),
    _column("missing_days", "Missing days", in_table=False),
    Column("status", "Status", type=State),
    Column("is_estimated", "Estimated", in_table=False, type=bool),
)
MONTH_COLUMNS = (
    Column("month", "Month"),
    Column("vendor", "Vendor"),
    Column("underlying_cost_usd", "Underlying", "money"),
    Column("promotional_credit_usd", "Credits", "money", description="Negative."),
    Column("cost_usd", "Billed", "money"),
    Column("status", "Status", type=TotalStatus),
)
BALANCE_COLUMNS = tuple(
    column
    for column in GRANT_COLUMNS
    if column.key in ("as_of_date", "vendor", "name", "remaining_usd", "unloaded_days", "missing_days", "status")
)
_AMOUNTS = ("underlying_cost_usd", "promotional_credit_usd", "cost_usd")


def build(reader: Reader, project: Project, window: Window) -> Report:
    as_of = last_built_day(reader, window) or window.last
    grants = _grants(reader, as_of)
    days = cost_days(reader, project, window)
    months = _months(credited_days(reader, window), days)
    for row in grants:
        if not any(each["name"] and each["vendor"] == row["vendor"] for each in grants):
            own = (each["promotional_credit_usd"] for each in months if each["vendor"] == row["vendor"])
            row["used_usd"] = -sum(own, ZERO)
    balances = _balances(reader, window) if any(row["name"] for row in grants) else []
    sections = [
        Section("credits", f"Credits as of {as_of}", GRANT_COLUMNS, grants, "No grant is in the settings or in use."),
        Section("months", f"Credits used, {window}", MONTH_COLUMNS, months, "None."),
        Section("balances", "Each grant's balance by day", BALANCE_COLUMNS, balances, in_table=False),
    ]
    vendors = {row["vendor"] for row in (*grants, *months)}
    typed_in = {source.name for source in project.sources if source.is_typed_in}
    delivered = {day.vendor for day in days if day.source not in typed_in}
    notes = [note for row in grants for note in _notes(row, delivered)]
    notes += describe_gaps(day for day in days if day.vendor in vendors)
    return Report(window, sections, notes, counts="underlying cost, promotional credits and billed cost")


def active_grants(reader: Reader, window: Window) -> list[Row]:
    """Their balances as last built on these days, without reading how they were used."""
    grants = _grants(reader, last_built_day(reader, window) or window.last)
    return [row for row in grants if row["status"] == "active"]


def _grants(reader: Reader, as_of: date) -> list[Row]:
    return sorted(
        latest_rows(reader, CREDIT_BALANCES, Window.ending(as_of, 1)),
        key=lambda row: (row["status"] != "active", row["ends_on"] or date.max, row["vendor"], row["name"] or ""),
    )


def _balances(reader: Reader, window: Window) -> list[Row]:
    return reader.query(
        f"select {', '.join(column.key for column in BALANCE_COLUMNS)} from {reader.table(CREDIT_BALANCES, window)} "
        f"where {within('as_of_date', window)} and name is not null order by vendor, name, as_of_date"
    )


def credited_days(reader: Reader, window: Window) -> list[Row]:
    """Each day's amounts of the vendors that have a credit."""
    table, bound = reader.table("billing_marts.daily_cost_by_vendor", window), within("usage_date", window)
    return reader.query(
        f"select usage_date, vendor, {', '.join(_AMOUNTS)} from {table} where {bound} "
        "qualify min(promotional_credit_usd) over (partition by vendor) < 0"
    )


def booked_by_month(credited: Iterable[Row], months: Window) -> list[str]:
    """The vendors with most of these months' credits on a 1st, where AWS books those of the whole month."""
    lead: dict[str, Decimal] = defaultdict(Decimal)
    for row in credited:
        if row["usage_date"] in months:
            lead[row["vendor"]] += abs(row["promotional_credit_usd"] or ZERO) * (
                1 if row["usage_date"].day == 1 else -1
            )
    return sorted(vendor for vendor, amount in lead.items() if amount > 0)


def _months(credited: Iterable[Row], days: Sequence[SourceDay]) -> list[Row]:
    """From each vendor's first month with a credit."""
    sums: dict[tuple[str, str], dict[str, Decimal]] = defaultdict(lambda: dict.fromkeys(_AMOUNTS, ZERO))
    for row in credited:
        for key in _AMOUNTS:
            sums[row["vendor"], f"{row['usage_date']:%Y-%m}"][key] += row[key] or ZERO
    days_of: dict[tuple[str, str], list[SourceDay]] = defaultdict(list)
    for day in days:
        days_of[day.vendor, day.month].append(day)
    rows: list[Row] = []
    for (vendor, month), amounts in sorted(sums.items()):
        if amounts["promotional_credit_usd"] or (rows and rows[-1]["vendor"] == vendor):
            rows.append({"month": month, "vendor": vendor, **amounts, "status": total_status(days_of[vendor, month])})
    return rows


def _notes(row: Row, delivered: set[str]) -> list[str]:
    vendor, is_active = row["vendor"], row["status"] == "active"
    if not row["name"]:
        advice = "Add it under [[credits]] to see its balance and be warned before it ends."
        state = (
            f"are from a grant that is not in the settings. {advice}"
            if is_active
            else f"stopped after {row['ends_on']}."
        )
        return [f"{vendor}'s credits {state}"]
    subject = f"{row['name']} ({vendor})"
    if row["status"] == "no_source":
        return [no_source(vendor, delivered - {vendor})]
    notes: list[str] = [Incomplete.saying(f"{subject}. {doubt}") for doubt in doubts(row)]
    notes += [f"{subject}: {each}" for each in estimate_notes(row)]
    if row["status"] == "stopped" and not row["ends_on"]:
        notes.append(f"{subject}: the loaded days show no credits running, so it may have been used up before them.")
    elif row["status"] == "stopped":
        notes.append(
            f"{subject}: the bills show no credit after {row['ends_on']}, though by the settings some is left."
        )
    elif is_active and not row["runs_out_on"] and row["daily_use_usd"]:
        end = "until it expires" if row["expires_on"] else f"more than {HORIZON_YEARS} years"
        notes.append(f"{subject} is likely to last {end}.")
    return notes
