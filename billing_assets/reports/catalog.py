"""The tables that `billing sql` can read, and what their columns mean: from dbt's YAML and our own declarations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import yaml

from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.ad_hoc.statement import table_named
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables import python_tables, readable_ops_tables
from billing_assets.warehouse.tables.schema import Table

_MODELS = DBT_FOLDER / "models"
_DOC_BLOCK = re.compile(r"{% docs (\w+) %}(.*?){% enddocs %}", re.DOTALL)
_DOC_CALL = re.compile(r"{{ doc\('(\w+)'\) }}")

_DESCRIPTION = Column("description", "Holds")
TABLE_COLUMNS = (
    Column("table", "Table"),
    Column("day_column", "Day", nullable=True),
    Column("columns", "Columns", "number"),
    _DESCRIPTION,
)
COLUMN_COLUMNS = (Column("column", "Column"), Column("type", "Type"), _DESCRIPTION)
_ADVICE = (
    "Money is US dollars, as decimals. Days are UTC. Null is unknown, not zero.",
    "A table with as_of_date holds each day's answer anew: pick one date, and never sum across them.",
    "A sum leaves out the days that a source has not delivered. billing_marts.daily_source_status has them.",
)


@dataclass(frozen=True)
class Described:
    name: str
    description: str
    day_column: str | None
    """What a mart is partitioned by."""
    columns: Sequence[Row]
    own_columns: Sequence[Row] = ()
    """Repeated for each of the user's dimensions, whose name replaces `<name>`."""

    def has(self, column: str) -> bool:
        return any(each["column"] == column for each in self.columns)


def table_names() -> list[str]:
    models = [f"billing_marts.{file.stem}" for file in (_MODELS / "marts").glob("*.sql")]
    return sorted({*models, *_declared()})


@cache
def describe(name: str) -> Described:
    if table := _declared().get(name):
        notes = table.column_descriptions
        columns = [
            {"column": key, "type": kind, "description": notes.get(key, "")} for key, kind in table.columns.items()
        ]
        return Described(name, table.description, table.partition_by, columns)
    file = _MODELS / "marts" / f"{name.partition('.')[2]}.yml"
    [model] = yaml.load(file.read_bytes(), yaml.CSafeLoader)["models"]
    meta = model["config"]["meta"]
    own = [_column(each) for each in meta.get("own_columns", ())]
    return Described(name, _rendered(model["description"]), meta["day"], [_column(c) for c in model["columns"]], own)


def build(project: Project, table: str | None = None) -> Report:
    """Every table, or one table's columns."""
    notes = [f"Queries are in {'DuckDB' if project.dialect.engine == 'duckdb' else 'BigQuery'}'s SQL.", *_ADVICE]
    if table is None:
        described = map(describe, table_names())
        rows = [
            {
                "table": t.name,
                "day_column": t.day_column,
                "columns": len(_columns(project, t)),
                "description": t.description,
            }
            for t in described
        ]
        return Report(project.history, [Section("tables", "Tables", TABLE_COLUMNS, rows)], notes)
    found = describe(table_named(table, table_names()))
    section = Section("columns", found.name, COLUMN_COLUMNS, _columns(project, found))
    return Report(project.history, [section], [found.description, *notes])


def _columns(project: Project, table: Described) -> list[Row]:
    own = [
        {key: text.replace("<name>", name) for key, text in column.items()}
        for name in project.settings.own_dimensions
        for column in table.own_columns
    ]
    return [*table.columns, *own]


def _declared() -> dict[str, Table]:
    marts = [table for table in python_tables() if table.dataset == "billing_marts"]
    return {table.name: table for table in (*marts, *readable_ops_tables())}


def _column(column: Row) -> Row:
    kind = column.get("data_type", "string")  # the user's own dimensions name none
    return {"column": column["name"], "type": kind, "description": _rendered(column["description"])}


def _rendered(description: str) -> str:
    """Starting dbt for this would take seconds."""
    return " ".join(_DOC_CALL.sub(lambda call: _doc_blocks()[call[1]], description).split())


@cache
def _doc_blocks() -> dict[str, str]:
    return dict(block for file in _MODELS.glob("*.md") for block in _DOC_BLOCK.findall(file.read_text("utf-8")))
