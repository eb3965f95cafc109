"""`billing sql`: one SELECT of the marts and `ops`, with what a reader must know before trusting its sums."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, list_days, source_days, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.query_costs.loaded_days import final_days
from billing_assets.core.money import plain
from billing_assets.core.notes import Caution, Unfinished
from billing_assets.core.tracks import Track
from billing_assets.project import Project
from billing_assets.reports import catalog
from billing_assets.reports.activity import last_built_at
from billing_assets.reports.report import Column, Report, Section, json_value
from billing_assets.warehouse.ad_hoc.result import MOST_ROWS, QueryError, Result
from billing_assets.warehouse.ad_hoc.statement import Statement, parse
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

_LARGEST_AMOUNT = Decimal("1e28")

DATA_COLUMNS = (
    Column("built_at", "Built (UTC)", "time"),
    Column("status", "Status", type=TotalStatus, description="Of all days and sources, whichever the query reads."),
    Column("is_cut", "Cut", type=bool, description="Whether the query has more rows."),
)


@dataclass(frozen=True)
class ExactColumn(Column):
    """Nothing says whether a query's number is dollars, a rate or a year, so it is shown as it is."""

    def show(self, value: Any) -> str:
        if value is None:
            return self.blank
        return plain(value).rstrip("0").removesuffix(".") if isinstance(value, Decimal) else str(json_value(value))


def build(reader: Reader, project: Project, sql: str, most_rows: int | None = None) -> Report:
    """The sections `rows` and `data`. Without `most_rows`, a result that is too long is refused rather than cut."""
    statement = parse(sql, project.dialect, catalog.table_names())
    built_at = last_built_at(reader)
    limit = min(most_rows or MOST_ROWS, MOST_ROWS)
    result = _run(project, statement, limit + 1)
    is_cut = len(result.rows) > limit
    if is_cut and not most_rows:
        raise QueryError(f"The result has more than {MOST_ROWS:,} rows. Sum or filter it, or see `billing export`.")
    rows = _section(result.names, result.rows[:limit])
    days = source_days(reader, project, project.history)
    data = {"built_at": built_at, "status": total_status(days), "is_cut": is_cut}
    notes = [
        *([Caution(f"Cut: the query has more than {limit:,} rows. Do not add up those shown.")] if is_cut else []),
        f"The data was built at {built_at:%Y-%m-%d %H:%M} UTC, and starts on {project.history.start}.",
        *describe_gaps(days),
        *_arriving(days),
        *_cautions(reader, project, statement, rows),
    ]
    return Report(project.history, [rows, Section("data", "The data", DATA_COLUMNS, [data], in_table=False)], notes)


def _run(project: Project, statement: Statement, most_rows: int) -> Result:
    day_columns = {name: catalog.describe(name).day_column for name in statement.tables}
    bounds = {name: within(day, project.history) if day else "true" for name, day in day_columns.items()}
    if project.dialect.engine == "duckdb":
        from billing_assets.warehouse.ad_hoc import on_duckdb

        return on_duckdb.run(project.settings, statement.text, bounds, most_rows)
    from billing_assets.warehouse.ad_hoc import on_bigquery

    return on_bigquery.run(project.bigquery_client, project.settings.warehouse, statement, bounds, most_rows)


def _section(names: Sequence[str], values: Sequence[Sequence[Any]]) -> Section:
    keys: dict[str, None] = {}
    for name in names:
        while name in keys:
            name += "_"
        keys[name] = None
    rows = [dict(zip(keys, map(_cell, row), strict=True)) for row in values]
    columns = []
    for key in keys:
        kind = next((type(row[key]) for row in rows if row[key] is not None), str)
        columns.append(ExactColumn(key, key, "number" if kind in (int, float, Decimal) else "text", "null", type=kind))
    return Section("rows", "Result", columns, rows, "No rows.")


def _cell(value: Any) -> Any:
    """A value that JSON and CSV can carry."""
    match value:
        case datetime():
            return value.replace(tzinfo=value.tzinfo or UTC)
        case None | str() | int() | date():
            return value
        case Decimal():
            return value if abs(value) < _LARGEST_AMOUNT else f"{value:f}"
        case float() if math.isfinite(value):
            return value
        case list() | tuple() | dict():
            return json.dumps(_with_text_keys(value), default=lambda each: str(json_value(_cell(each))))
    return str(value)


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(each) for key, each in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value


def _arriving(days: Sequence[SourceDay]) -> Iterator[str]:
    unsettled = [day for day in days if day.is_arriving]
    if unsettled:
        names = ", ".join(sorted({day.source for day in unsettled}))
        yield Unfinished.saying(f"{list_days(day.usage_date for day in unsettled)} may still grow, from {names}.")


def _cautions(reader: Reader, project: Project, statement: Statement, rows: Section) -> Iterator[str]:
    tables = [catalog.describe(name) for name in statement.tables]
    if any(Track.of_mart(table.name) is Track.QUERIES for table in tables if table.day_column):
        final = list_days(final_days(reader, project, project.history)) or "no day"
        yield f"Query costs are estimates, and whole for {final}."
    if any(table.has("estimated_cost_usd") for table in tables):
        yield "cost_usd is billed cost, net of credits. It includes estimates, which estimated_cost_usd gives."
    for table in tables:
        if table.has("as_of_date") and not statement.mentions("as_of_date"):
            yield f"{table.name} holds each day's answer anew. Pick one as_of_date, and never sum across them."
    if floats := [column.key for column in rows.columns if column.type is float]:
        yield f"Floating point, so not exact: {', '.join(floats)}."
