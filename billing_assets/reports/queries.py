"""BigQuery queries ranked by cost, with advice on the costliest."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH, Incident
from billing_assets.analysis.completeness.days import list_days
from billing_assets.analysis.completeness.gaps import describe_untested
from billing_assets.analysis.query_costs.loaded_days import loaded_days
from billing_assets.analysis.query_costs.own_cost import OWN_BUDGET_USD
from billing_assets.analysis.query_costs.ranking import (
    DIAGNOSED_SHAPES,
    by_owner,
    by_table,
    read_shapes,
)
from billing_assets.analysis.query_costs.silences import read_job_days, silences
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.notes import Incomplete, Unfinished
from billing_assets.core.text import clipped, first_few
from billing_assets.core.tracks import Track
from billing_assets.project import Project
from billing_assets.reports.anomalies import incident_section
from billing_assets.reports.incidents_of import incidents_of
from billing_assets.reports.query_advice import advice_section, advise
from billing_assets.reports.report import Column, Report, Section
from billing_assets.vendors.bigquery_jobs.rollup import OWN_QUERIES
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.marks import untested_in_view

_SUMMARY_LENGTH = 80
_MISSED_FOR_DAYS, _MOST_NAMED = 90, 5
_WEEKEND_DAYS = 2
_USE = (
    Column("runs", "Runs", "number"),
    Column("billed_runs", "Billed runs", "number"),
    *(
        Column(f"{kind}_runs", kind.title(), "number", in_table=False)
        for kind in ("cached", "failed", "reserved", "unknown")
    ),
    Column("bytes_per_run", "Per billed run", "bytes"),
    Column("bytes_billed", "Bytes billed", "bytes", in_table=False, nullable=True),
    Column("cost_usd", "Cost", "money", blank="unknown", description="An estimate at list price. Null is unknown."),
    Column("share", "Share", "share", nullable=True),
)
SHAPE_COLUMNS = (
    Column("query_id", "Query"),
    Column("owner", "Owner"),
    *_USE,
    Column("summary", "SQL"),
    *(Column(key, key, in_table=False) for key in ("owner_kind", "project", "statement_type", "table_ids")),
    Column("query_text", "query_text", in_table=False, nullable=True, description="With its literals removed."),
    Column("reserved_bytes", "Bytes on a reservation", "bytes", in_table=False),
)
_OWNERS = (Column("owner", "Owner"), Column("owner_kind", "Kind"), *_USE)
_TABLES = (Column("table_id", "Table", blank="(none recorded)"), *_USE)


def build(reader: Reader, project: Project, window: Window) -> Report:
    sources = [source for source in project.sources if source.role == "queries"]
    found: list[Row] = []
    advice: list[Row] = []
    notes = ["Add [sources.bigquery_jobs] to the settings to see what each BigQuery query costs."]
    if sources:
        loaded = loaded_days(reader, window)
        known = {day for source in sources for day in loaded[source.name]}
        found = shapes(reader, window)
        advice, advice_notes = advise(reader, project, _costliest(found), window.last)
        notes = [*_gap_notes(reader, project, window, loaded), *_silence_notes(reader, project, window, known)]
        notes += [*_cost_notes(found, len(known)), *advice_notes]
    incidents = incident_section("Incidents that a query caused", query_incidents(reader, project, window))
    sections = [
        Section("queries", f"BigQuery queries, {window}", SHAPE_COLUMNS, found, "No queries."),
        Section("owners", "By owner", _OWNERS, by_owner(found)),
        Section("tables", "By table (a query's cost is split evenly among its tables)", _TABLES, by_table(found)),
        replace(incidents, in_table=bool(incidents.rows)),
        advice_section(advice),
    ]
    return Report(window, sections, notes, counts="estimated cost at list price")


def shapes(reader: Reader, window: Window, only: Collection[str] = ()) -> list[Row]:
    return [row | {"summary": _summary(row)} for row in read_shapes(reader, window, only)]


def query_incidents(reader: Reader, project: Project, window: Window) -> list[Incident]:
    return [each for each in incidents_of(reader, project, window) if each.query_ids]


def _costliest(shapes: Sequence[Row]) -> list[str]:
    costs: dict[str, Decimal] = defaultdict(Decimal)
    for row in shapes:
        if row["cost_usd"] and row["query_id"] != OWN_QUERIES:
            costs[row["query_id"]] += row["cost_usd"]
    return sorted(costs, key=lambda query_id: -costs[query_id])[:DIAGNOSED_SHAPES]


def _gap_notes(
    reader: Reader, project: Project, window: Window, loaded: Mapping[str, Mapping[date, bool]]
) -> list[str]:
    untested = untested_in_view(reader, window, Track.QUERIES)
    notes = describe_untested(untested)
    for source in (source for source in project.sources if source.role == "queries"):
        days, due = loaded[source.name], source.due_through(project.clock())
        expected = source.lifetime(project.settings.start_date, project.today) & window
        if missing := [day for day in expected if day not in days and day <= due]:
            notes.append(Incomplete.saying(f"{source.name} has no data for {list_days(missing)}."))
        if unfinished := [day for day in expected if not days.get(day) and day not in missing and day not in untested]:
            notes.append(Unfinished.saying(f"{source.name} may still add jobs for {list_days(unfinished)}."))
    return notes


def _silence_notes(reader: Reader, project: Project, window: Window, known: Collection[date]) -> list[str]:
    """No caution, since most projects that show no job have none."""
    watched = Window.inclusive(window.start, project.today).reaching_back(_MISSED_FOR_DAYS)
    silent = [
        f"{name or '(no project)'} from {silence.start}" + f" to {silence.last}" * (silence.end != date.max)
        for name, days in sorted(read_job_days(reader, watched).items())
        for silence in silences(days)
        if len(silence & watched) > _WEEKEND_DAYS + 1 and any(day in silence for day in known)
    ]
    named = first_few(silent, _MOST_NAMED, "; ")
    return [f"No job is seen in {named}. If a project is no longer read, its queries are missing here."] * bool(silent)


def _cost_notes(shapes: Sequence[Row], days: int) -> list[str]:
    total = sum((row["cost_usd"] or ZERO for row in shapes), ZERO)
    notes = [
        f"In all {dollars(total)}, estimated at list price before the free tier. "
        "This explains Google Cloud's BigQuery line and is not added to it."
    ] * bool(shapes)
    for kind, cause in (("reserved", "on a reservation, which is paid for in slots"), ("unknown", "with hidden bytes")):
        if runs := sum(row[f"{kind}_runs"] for row in shapes):
            notes.append(f"Not in the cost: {runs:,} run{'s' * (runs != 1)} {cause}.")
    if any(row["statement_type"] == "CREATE_MODEL" for row in shapes):
        notes.append("CREATE MODEL is priced as the dearest type of model, at 50 times the rate. Others cost less.")
    for row in shapes:
        if row["query_id"] == OWN_QUERIES and row["cost_usd"] is not None:
            monthly = row["cost_usd"] * DAYS_A_MONTH / days
            verdict = "over" if monthly > OWN_BUDGET_USD else "within"
            notes.append(
                f"This system's own queries cost {dollars(row['cost_usd'])}, about {dollars(monthly)} a month: "
                f"{verdict} its budget of {dollars(OWN_BUDGET_USD)}."
            )
    return notes


def _summary(row: Row) -> str:
    text = "(all of this system's own queries)" if row["query_id"] == OWN_QUERIES else row["query_text"] or ""
    return clipped(text, _SUMMARY_LENGTH)
