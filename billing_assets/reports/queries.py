"""BigQuery queries ranked by cost, with advice on the costliest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.completeness.days import list_days
from billing_assets.analysis.query_costs.loaded_days import loaded_days
from billing_assets.analysis.query_costs.own_cost import OWN_BUDGET_USD
from billing_assets.analysis.query_costs.ranking import (
    DIAGNOSED_SHAPES,
    by_owner,
    by_table,
    monthly_spend,
    read_shapes,
    tables_of,
)
from billing_assets.analysis.query_costs.savings import Finding
from billing_assets.analysis.query_costs.table_layouts import LAYOUT_DAYS, read_layouts
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.vendors.bigquery_jobs.rollup import OWN_QUERIES
from billing_assets.warehouse.interface import Reader, Row

_SUMMARY_LENGTH = 80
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
ADVICE_COLUMNS = (
    Column("query_id", "Query"),
    Column("kind", "Finding", in_table=False),
    Column("lever", "Lever"),
    Column("table_id", "Table", in_table=False, nullable=True),
    Column("advice", "Advice"),
    Column(
        "saving_usd",
        "Est. saving a month",
        "money",
        nullable=True,
        description="Estimated, a month. Savings overlap, so do not add them up.",
    ),
    *(Column(key, key.title(), in_table=False) for key in ("evidence", "change", "assumption")),
)


def build(reader: Reader, project: Project, window: Window) -> Report:
    sources = [source for source in project.sources if source.role == "queries"]
    shapes: list[Row] = []
    advice: list[Row] = []
    notes = ["Add [sources.bigquery_jobs] to the settings to see what each BigQuery query costs."]
    if sources:
        loaded = loaded_days(reader, window)
        known = sorted({day for source in sources for day in loaded[source.name]})
        # The newest day is only a part of one, unless it is final.
        is_partial = len(known) > 1 and not any(days.get(known[-1]) for days in loaded.values())
        paced = known[:-1] if is_partial else known
        shapes = [row | {"summary": _summary(row)} for row in read_shapes(reader, window, paced)]
        advice, advice_notes = _advise(reader, project, window, shapes, len(paced))
        notes = [*_gap_notes(project, window, loaded), *_cost_notes(shapes, len(known)), *advice_notes]
    sections = [
        Section("queries", f"BigQuery queries, {window}", SHAPE_COLUMNS, shapes, "No queries."),
        Section("owners", "By owner", _OWNERS, by_owner(shapes)),
        Section("tables", "By table (a query's cost is split evenly among its tables)", _TABLES, by_table(shapes)),
        Section("advice", "Advice, in the order to try it", ADVICE_COLUMNS, advice, "None."),
    ]
    return Report(window, sections, notes)


def _advise(
    reader: Reader, project: Project, window: Window, shapes: Sequence[Row], paced_days: int
) -> tuple[list[Row], list[str]]:
    owners: dict[str, list[Row]] = defaultdict(list)
    for row in shapes:
        if row["cost_usd"] and row["query_id"] != OWN_QUERIES:
            owners[row["query_id"]].append(row)
    costliest = sorted(owners.values(), key=lambda rows: -sum(row["cost_usd"] for row in rows))[:DIAGNOSED_SHAPES]
    if not costliest:
        return [], []
    from billing_assets.analysis.query_costs.diagnosis import diagnose  # sqlglot is slow to import

    seen = Window.inclusive(window.last, project.today).reaching_back(LAYOUT_DAYS)
    layouts = {layout.table_id: layout for layout in read_layouts(reader, seen)}
    advice: dict[object, Row] = {}
    for rows in costliest:
        query_id, text = rows[0]["query_id"], next(filter(None, (row["query_text"] for row in rows)), None)
        if text and (spend := monthly_spend(rows, paced_days)):
            for finding in diagnose(text, tables_of(rows[0]), spend, layouts):
                key = (None if finding.is_about_table else query_id, finding.kind, finding.table_id)
                advice.setdefault(key, _advice_row(query_id, finding))
    notes = [] if layouts else ["No table's layout is known, so partitioning and clustering were not looked at."]
    if advice:
        notes.append(
            "Savings are estimates at each query's recent pace. They overlap, so do not add them up. "
            "Look at price, such as a reservation, only after these."
        )
    return list(advice.values()), notes


def _advice_row(query_id: str, finding: Finding) -> Row:
    in_full = f"{finding.evidence}\nChange: {finding.change}\nAssumption: {finding.assumption}"
    return asdict(finding) | {"query_id": query_id, "lever": str(finding.lever), "advice": in_full}


def _gap_notes(project: Project, window: Window, loaded: Mapping[str, Mapping[date, bool]]) -> list[str]:
    notes = []
    for source in (source for source in project.sources if source.role == "queries"):
        days, due = loaded[source.name], source.due_through(project.clock())
        expected = source.lifetime(project.settings.start_date, project.today) & window
        if missing := [day for day in expected if day not in days and day <= due]:
            notes.append(f"Incomplete: {source.name} has no data for {list_days(missing)}.")
        if unfinished := [day for day in expected if not days.get(day) and day not in missing]:
            notes.append(f"Unfinished: {source.name} may still add jobs for {list_days(unfinished)}.")
    return notes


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
    return text if len(text) <= _SUMMARY_LENGTH else f"{text[: _SUMMARY_LENGTH - 1]}…"
