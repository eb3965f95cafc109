"""`billing report unit-costs`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from billing_assets.analysis.completeness.days import SourceDay, source_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.costless_metrics import describe_costless, has_no_cost
from billing_assets.analysis.measures import measures_differ
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import ZERO, stored
from billing_assets.core.notes import NoCost
from billing_assets.project import Project
from billing_assets.reports.measures import difference_notes, in_every_measure, key_in, leading
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

UNALLOCATED = "unallocated"

MEASURES = (Counting.BILLED, Counting.UNDERLYING, Counting.AMORTIZED)

# What we estimate has no promotional credits, so its amortized cost is its underlying cost.
_AMOUNTS = {"estimated_amortized_usd": "estimated_underlying_usd"} | {
    name: name for name in (*(each.column for each in MEASURES), "estimated_cost_usd", "estimated_underlying_usd")
}
_COST = Column("cost_usd", "Cost", "money", measure=Counting.BILLED)
_ESTIMATED = Column("estimated_cost_usd", "Of which estimated", "money", measure=Counting.BILLED)
_PER_UNIT = Column(
    "cost_per_unit_usd",
    "Per unit",
    "money",
    blank="no value",
    description="Null unless cost and events are final, and there is cost and there are units.",
    measure=Counting.BILLED,
)
_RATIO = (
    Column("metric", "Metric"),
    Column("per", "Per", in_table=False),
    replace(_COST, blank="unknown"),
    replace(_ESTIMATED, nullable=True),
    Column("units", "Units", "number", blank="unknown", description="Null when the events are unknown."),
    _PER_UNIT,
    Column("is_complete", "Complete", in_table=False, type=bool),
)
_DAILY = (
    Column("usage_date", "Day", type=date),
    *_RATIO,
    Column("cost_status", "Cost is", in_table=False),
    Column("events_status", "Events are", in_table=False),
)
_MONTHLY = (
    Column("month", "Month"),
    Column("as_of_date", "As of", in_table=False, type=date),
    *_RATIO,
    Column(
        "days_counted",
        "Days counted",
        "number",
        in_table=False,
        description="Cost and units both cover only these complete days.",
    ),
    Column("days_elapsed", "Days so far", "number", in_table=False),
)
MERCHANT_COLUMNS = in_every_measure(
    Column("merchant_id", "Merchant", description="`unallocated` holds what no merchant drove."),
    _COST,
    _ESTIMATED,
    Column("share", "Share", "share", nullable=True, measure=Counting.BILLED),
    Column("allocation_method", "Shared by"),
    Column("is_complete", "Complete", in_table=False, type=bool),
    measures=MEASURES,
)
_STATUS = Column("status", "Status")
DAILY_COLUMNS = in_every_measure(*_DAILY, _STATUS, measures=MEASURES)
MONTHLY_COLUMNS = in_every_measure(*_MONTHLY, Column("days", "Days counted"), _STATUS, measures=MEASURES)


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None) -> Report:
    days = _deliveries(reader, project, window)
    sections = [
        daily(reader, project, window, days, measure),
        monthly(reader, project, window, days, measure),
        merchants(reader, project, window, days, measure),
    ]
    period = latest_period(sections[0].rows, _overdue(days))
    sections += _latest(reader, project, period, days, measure)
    # For one month, people see one period. JSON and CSV also keep the window's own sums.
    is_one_month = period and window.start == period.start and window.last in Window.month_of(period.start)
    unseen = ("monthly", "merchants") if is_one_month else ("latest", "latest_merchants")
    sections = [replace(each, in_table=each.key not in unseen) for each in sections]
    by_month, by_merchant = (each.rows for each in sections[1:] if each.in_table)
    notes = [*describe_gaps(days), *difference_notes(by_merchant)]
    notes += map(NoCost, describe_costless(project.settings.unit_metrics, sections[0].rows, days, window))
    if is_one_month and period and period.last < window.last:
        notes.append(f"The month's figures end on {period.last}, since later days are not final yet.")
    if any(row["days_counted"] < row["days_elapsed"] for row in by_month):
        notes.append("A month's cost and units both cover only the days on which it has a source and both are final.")
    if any(not row["is_complete"] for row in by_merchant):
        notes.append("Cost by merchant includes days whose cost is not all known, so it may still change.")
    return Report(window, sections, [*notes, *not_included(reader, project, window, days)])


def latest_period(by_day: Sequence[Mapping[str, Any]], overdue: Collection[date]) -> Window | None:
    """From the 1st to the last day that has arrived for every metric, so that their figures are of the same days."""
    rows: dict[date, list[set[str]]] = defaultdict(list)
    # A metric without cost is final at once, and would carry the period past the days that the others have.
    with_cost = [row for row in by_day if not (row["cost_status"] == "final" and has_no_cost(row))]
    days_with_cost = {row["usage_date"] for row in with_cost}
    for row in [*with_cost, *(row for row in by_day if row["usage_date"] not in days_with_cost)]:
        rows[row["usage_date"]].append({row["cost_status"], row["events_status"]})
    # A dead source must not hold back the metrics that do not need it.
    arrived = (
        day
        for day, sides in rows.items()
        if {"final"} in sides and all(each == {"final"} or (day in overdue and "missing" in each) for each in sides)
    )
    last = max(arrived, default=None)
    return Window.month_through(last) if last else None


def _latest(
    reader: Reader, project: Project, period: Window | None, days: list[SourceDay], measure: Counting | None
) -> list[Section]:
    if not period:
        nothing = "No day has both final cost and events."
        return [
            Section("latest", "Unit costs, latest month", MONTHLY_COLUMNS, [], nothing),
            Section("latest_merchants", "Cost by merchant, latest month", MERCHANT_COLUMNS, [], nothing),
        ]
    by_day = daily(reader, project, period, days, measure).rows
    lacking = {row["usage_date"] for row in by_day if {row["cost_status"], row["events_status"]} != {"final"}}
    shared = merchants(reader, project, period, days, measure, without=lacking)
    month = monthly(reader, project, period, days, measure)
    whole = "complete" if period == Window.month_of(period.start) else "part of the month"
    rows = [{**row, "status": whole} if row["status"] == "complete" else row for row in month.rows]
    return [
        replace(month, key="latest", title=f"Unit costs, {period}", rows=rows),
        replace(shared, key="latest_merchants"),
    ]


def daily(
    reader: Reader,
    project: Project,
    window: Window,
    days: list[SourceDay] | None = None,
    measure: Counting | None = None,
) -> Section:
    rows = reader.query(
        f"select {_selected(_DAILY)} "
        f"from {reader.table('billing_marts.daily_unit_costs', window)} "
        f"where {within('usage_date', window)} order by metric, usage_date"
    )
    days = days or _deliveries(reader, project, window)
    missing, in_doubt = _overdue(days), _in_doubt(project, days)
    for row in rows:
        gaps = [f"{side} {row[f'{side}_status']}" for side in ("cost", "events") if row[f"{side}_status"] != "final"]
        if row["usage_date"] in in_doubt[row["metric"]]:
            gaps, row["is_complete"] = ["cost incomplete", *gaps], False
        elif not gaps and not row["is_complete"]:
            gaps = ["cost unfinished"]  # a sheet awaits a bill
        row["status"] = ", ".join(gaps) or _when_final(row)
        if row["usage_date"] not in missing:
            # The mart reads no clock, so it cannot tell a day that is overdue from one that is on its way.
            row["status"] = row["status"].replace("missing", "pending")
    return _ratios(Section("daily", "Unit costs by day", DAILY_COLUMNS, rows, _why_empty(project)), measure)


def monthly(
    reader: Reader,
    project: Project,
    window: Window,
    days: list[SourceDay] | None = None,
    measure: Counting | None = None,
) -> Section:
    """Each month that the window touches, as it stands on its last day in the window."""
    last_days = [month.last for month in window.by_month()]
    rows = reader.query(
        f"select {_selected(_MONTHLY)} "
        f"from {reader.table('billing_marts.monthly_unit_costs', window)} "
        f"where {within('as_of_date', window)} and as_of_date in ({', '.join(map(day_literal, last_days))}) "
        "order by as_of_date, metric"
    )
    days = days or _deliveries(reader, project, window)
    missing, in_doubt = _overdue(days), _in_doubt(project, days)
    for row in rows:
        row["days"] = f"{row['days_counted']} of {row['days_elapsed']}"
        so_far = Window.ending(row["as_of_date"], row["days_elapsed"])
        if not in_doubt[row["metric"]].isdisjoint(so_far):
            row["status"], row["is_complete"] = "incomplete", False
        elif row["is_complete"]:
            row["status"] = _when_final(row)
        else:
            has_gap = so_far.start < project.settings.start_date or not missing.isdisjoint(so_far)
            row["status"] = "incomplete" if has_gap else "unfinished"
    return _ratios(Section("monthly", "Unit costs by month", MONTHLY_COLUMNS, rows, _why_empty(project)), measure)


def _when_final(row: Row) -> str:
    return "no cost" if has_no_cost(row) else "complete" if row["units"] else "no events"


def _selected(columns: Sequence[Column]) -> str:
    own = [column.key for column in columns if column.key not in _AMOUNTS]
    return ", ".join([*own, *(f"{name} as {key}" for key, name in _AMOUNTS.items()), "underlying_cost_per_unit_usd"])


def _ratios(section: Section, measure: Counting | None) -> Section:
    rows = [{**row, "amortized_cost_per_unit_usd": _amortized_per_unit(row)} for row in section.rows]
    if not measure and measures_differ(section.rows):
        # Beside two costs, the one ratio has to say which it is of.
        named = replace(_PER_UNIT, label="Underlying per unit")
        section = replace(section, columns=[named if column is _PER_UNIT else column for column in section.columns])
    return replace(section, rows=rows, measure=_checked(measure))


def _amortized_per_unit(row: Mapping[str, Any]) -> Decimal | None:
    return None if row["cost_per_unit_usd"] is None else stored(row["amortized_cost_usd"] / row["units"])


def _checked(measure: Counting | None) -> Counting | None:
    if measure and measure not in MEASURES:
        raise SettingsError(f"Unit costs are not kept in {measure} cost. Choose from {', '.join(MEASURES)}.")
    return measure


def merchants(
    reader: Reader,
    project: Project,
    window: Window,
    days: list[SourceDay] | None = None,
    measure: Counting | None = None,
    without: Collection[date] = (),
) -> Section:
    left_out = f"and usage_date not in ({', '.join(map(day_literal, sorted(without)))})" if without else ""
    parts: dict[str, list[Row]] = defaultdict(list)
    for part in reader.query(
        "select merchant_id, allocation_method, is_complete, "
        f"{', '.join(f'sum({name}) as {key}' for key, name in _AMOUNTS.items())} "
        f"from {reader.table('billing_marts.daily_cost_by_merchant', window)} "
        f"where {within('usage_date', window)} {left_out} group by 1, 2, 3"
    ):
        parts[part["merchant_id"]].append(part)
    in_doubt = {day.usage_date for day in days or _deliveries(reader, project, window) if day.is_in_doubt}
    is_sure = in_doubt.difference(without).isdisjoint(window)
    rows = [_merchant_row(merchant, found, is_sure) for merchant, found in parts.items()]
    for each in MEASURES:
        total, share = sum((row[each.column] for row in rows), ZERO), key_in(each, "share")
        for row in rows:
            row[share] = row[each.column] / total if total > 0 else None
    ranked_by = leading(_checked(measure)).column
    rows.sort(key=lambda row: (row["merchant_id"] == UNALLOCATED, -row[ranked_by], row["merchant_id"]))
    title = f"Cost by merchant, {window}" + f", on the {len(window) - len(without)} final days" * bool(without)
    return Section("merchants", title, MERCHANT_COLUMNS, rows, "No cost on these days.", measure=measure)


def _merchant_row(merchant: str, parts: list[Row], is_sure: bool) -> Row:
    methods = {method for part in parts for method in part["allocation_method"].split(", ")}
    return {
        "merchant_id": merchant,
        **{key: sum(part[key] for part in parts) for key in _AMOUNTS},
        "allocation_method": ", ".join(sorted(methods)),
        "is_complete": is_sure and all(part["is_complete"] for part in parts),
    }


def _deliveries(reader: Reader, project: Project, window: Window) -> list[SourceDay]:
    """Each source's days, from the 1st of the window's first month, since monthly figures start there."""
    return source_days(reader, project, window.from_the_first())


def _overdue(days: list[SourceDay]) -> set[date]:
    """The days that waiting will not complete. Outside the events' `since` and `until`, units stay unknown."""
    with_events = {day.usage_date for day in days if day.role == "events"}
    return {day.usage_date for day in days if day.status == "missing" or day.usage_date not in with_events}


def _in_doubt(project: Project, days: list[SourceDay]) -> dict[str, set[date]]:
    """For each metric, the days whose cost may be wrong, whatever the mart says of them."""
    found: dict[str, set[date]] = defaultdict(set)
    for day in days:
        if day.is_in_doubt:
            for metric in project.settings.unit_metrics:
                if metric.cost.may_match_feed(day.source, day.vendor):
                    found[metric.name].add(day.usage_date)
    return found


def _why_empty(project: Project) -> str:
    settings = project.settings
    if settings.events is None or not settings.unit_metrics:
        return f"Unit costs need [events] and at least one [[unit_metrics]] in {settings.file.name}."
    return "Nothing is built for these days. Run `billing run`."
