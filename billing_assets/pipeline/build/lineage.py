"""Which columns each model's columns come from, read from the SQL that a build compiled. It asks no warehouse."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path

from billing_assets.core.atomic import write_whole
from billing_assets.pipeline.build.models import Node, table_name
from billing_assets.pipeline.planner.dbt_files import digest
from billing_assets.project import Project
from billing_assets.warehouse.tables import python_tables

log = logging.getLogger(__name__)

Lineage = dict[str, list[str]]
"""By column, the `dataset.table.column` of each column that it is computed from."""


def column_lineage(
    project: Project, nodes: Mapping[str, Node], compiled: Mapping[str, str], cache: Path
) -> dict[str, Lineage]:
    """By model id. Tracing takes seconds, so it is kept in the folder `cache` until the settings change the SQL."""
    file, settings = cache / "lineage.json", digest(project.settings.model_dump_json())
    try:
        known: dict[str, Lineage] = json.loads(file.read_bytes())[settings]
    except (OSError, ValueError, KeyError):
        known = {}
    if new := compiled.keys() - known.keys():
        tables = {table_name(node): list(node["columns"]) for node in nodes.values() if node.get("relation_name")}
        raw = [table for source in project.sources for table in source.raw_tables]
        tables |= {table.name: list(table.columns) for table in (*raw, *python_tables())}
        known |= {each: trace(compiled[each], project.dialect.engine, tables) for each in new}
        write_whole(file, json.dumps({settings: known}))
    return known


def trace(sql: str, dialect: str, tables: Mapping[str, list[str]]) -> Lineage:
    """`tables` gives each table's columns. SQL that sqlglot cannot follow has no lineage, and builds all the same."""
    from sqlglot import exp, parse_one
    from sqlglot.lineage import lineage

    # Models name their tables with a project and a dataset prefix, so these are matched by their last part.
    full_names = {name.partition(".")[2]: name for name, columns in tables.items() if columns}
    schema = {short: dict.fromkeys(tables[name], "unknown") for short, name in full_names.items()}
    try:
        query = parse_one(sql, dialect=dialect)
        for table in query.find_all(exp.Table):
            table.set("catalog", None)
            table.set("db", None)
        columns = lineage(None, query, schema, dialect=dialect, trim_selects=False)
    except Exception as error:  # RecursionError too, on a rule with very many conditions
        log.info("No column lineage: %s", error)
        return {}
    return {
        column: sorted(
            {
                f"{full_names[node.expression.name]}.{exp.to_column(node.name, dialect=dialect).name}"
                for node in root.walk()
                if isinstance(node.expression, exp.Table) and node.expression.name in full_names
            }
        )
        for column, root in columns.items()
    }
