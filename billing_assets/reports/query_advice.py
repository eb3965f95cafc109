"""Advice on some BigQuery queries, as the queries report and an incident give it."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.alerts.incidents.record import found_by, read_incidents
from billing_assets.analysis.query_costs.loaded_days import final_days
from billing_assets.analysis.query_costs.pace import PACED_DAYS, monthly_spend, read_days
from billing_assets.analysis.query_costs.ranking import tables_of
from billing_assets.analysis.query_costs.rises import DETECTOR
from billing_assets.analysis.query_costs.savings import Finding, Spend, best_of
from billing_assets.analysis.query_costs.table_layouts import LAYOUT_DAYS, read_layouts
from billing_assets.analysis.savings.review import STALE_AFTER
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.report import Column, Section
from billing_assets.warehouse.interface import Reader, Row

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
    Column("is_best", "Best", in_table=False, type=bool, description="The query's saving, as in the savings report."),
    Column("runs_a_day", "Runs a day", "number", in_table=False, type=Decimal, description="The query's present pace."),
    Column("monthly_usd", "A month", "money", in_table=False, description="What the query costs at that pace."),
)


def advice_section(rows: Sequence[Row], *, in_table: bool = True) -> Section:
    return Section("advice", "Advice, in the order to try it", ADVICE_COLUMNS, rows, "None.", in_table)


def advise(reader: Reader, project: Project, query_ids: Sequence[str], as_of: date) -> tuple[list[Row], list[str]]:
    """The rows and their notes. A finding about a table goes with the first query that reads it."""
    window = Window.ending(as_of, PACED_DAYS + STALE_AFTER.days)
    shapes = read_days(reader, window, query_ids)
    if not shapes:
        return [], []
    from billing_assets.analysis.query_costs.diagnosis import diagnose  # sqlglot is slow to import

    final, incidents = final_days(reader, project, window), found_by(DETECTOR, read_incidents(reader))
    seen = Window.inclusive(as_of, project.today).reaching_back(LAYOUT_DAYS)
    layouts = {layout.table_id: layout for layout in read_layouts(reader, seen)}
    advice: dict[object, Row] = {}
    for query_id in (each for each in query_ids if each in shapes):
        shape = shapes[query_id][-1]
        if shape["query_text"] and (spend := monthly_spend(shapes[query_id], final, incidents, as_of)):
            findings = diagnose(shape["query_text"], tables_of(shape), spend, layouts)
            for finding in findings:
                key = (None if finding.is_about_table else query_id, finding.kind, finding.table_id)
                advice.setdefault(key, _row(query_id, finding, spend) | {"is_best": finding is best_of(findings)})
    notes = [] if layouts else ["No table's layout is known, so partitioning and clustering were not looked at."]
    if advice:
        notes.append(
            f"Savings are estimates at each query's pace on {as_of}. They overlap, so do not add them up. "
            "Look at price, such as a reservation, only after these."
        )
    return list(advice.values()), notes


def _row(query_id: str, finding: Finding, spend: Spend) -> Row:
    return asdict(finding) | {
        "query_id": query_id,
        "lever": str(finding.lever),
        "advice": f"{finding.evidence}\nChange: {finding.change}\nAssumption: {finding.assumption}",
        "runs_a_day": round(spend.runs / DAYS_A_MONTH, 2),
        "monthly_usd": round(spend.monthly_usd, 2),
    }
