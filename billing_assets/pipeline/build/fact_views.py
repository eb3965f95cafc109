"""Keeping the cost facts as views on DuckDB: see `dbt/macros/fact_views.sql`."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from billing_assets.analysis.attribution.matching import first_rule_sql, rule_sql
from billing_assets.config.settings import Settings
from billing_assets.core.cost_model import ATTRIBUTED, LINE_ITEMS
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import WarehouseError
from billing_assets.project import Project
from billing_assets.warehouse.dialect import DUCKDB, within
from billing_assets.warehouse.duckdb.savepoint import Savepoint
from billing_assets.warehouse.duckdb.store import SUMS, DuckDbWarehouse, sums_file
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.stored_format import current_loads_sql
from billing_assets.warehouse.tables.loads import LOAD_LEDGER

log = logging.getLogger(__name__)

_ID = "line_item_id"
_BATCH_ROWS = 600_000
"""Groups that fit in the default memory limit."""
_LOOKUPS = {
    "billing_attrib.dim_cost_allocation_rules",
    "billing_norm.service_categories",
    "billing_norm.stg_duplicate_costs",
}
"""The small tables that the views read, and that every build replaces."""


def fact_views_input(project: Project, reader: Reader, window: Window) -> dict[str, Any]:
    settings = project.settings
    latest = reader.query(f"select source, max(sequence) as sequence from {reader.table(LOAD_LEDGER)} group by 1")
    return {
        "sequences": {row["source"]: row["sequence"] for row in latest},
        "stays_apart": " or ".join(f"({each})" for each in _unsummable(settings)),
        "sums_file": str(sums_file(settings)),
        "batch_rows": _BATCH_ROWS,
        "busiest_day": _busiest_day(project, reader, window),
    }


def _busiest_day(project: Project, reader: Reader, window: Window) -> list[date] | None:
    """The start and end of the day by which `dbt/macros/batches.sql` sizes its batches, if there may be several."""
    costs = {source.name for source in project.sources if source.role == "cost"}
    rows = Counter[date]()
    loads = current_loads_sql(reader, within("usage_date", window))
    for row in reader.query(f"select usage_date, source, sum(row_count) as rows from ({loads}) group by all"):
        rows[row["usage_date"]] += row["rows"] if row["source"] in costs else 0
    if rows.total() <= _BATCH_ROWS:
        return None
    [(day, _)] = rows.most_common(1)
    return [day, day + DAY]


@contextmanager
def facts_kept_unless_rebuilt(warehouse: Warehouse) -> Iterator[None]:
    """Around dbt, which replaces what the attributed fact is made of before it has tested any of it.

    If it gets no further, the fact would join the old rules' positions to the new rules, and hold the rows that failed.
    """
    if not isinstance(warehouse, DuckDbWarehouse) or not (savepoint := _savepoint(warehouse)):
        yield
        return
    try:
        yield
    finally:
        try:
            if not _is_attributed(warehouse):
                savepoint.roll_back()
        except WarehouseError as error:  # What stopped dbt is the news.
            log.warning("The cost facts could not be put back as they were before dbt ran: %s", error)


def _savepoint(warehouse: DuckDbWarehouse) -> Savepoint | None:
    views, facts = warehouse.existing_views(), [LINE_ITEMS.name, ATTRIBUTED.name]
    if not views.issuperset(facts):
        return None
    staging = [name for name in views if name.startswith("billing_norm.stg_")]
    return Savepoint(warehouse, _LOOKUPS & warehouse.existing_tables(), [*staging, *facts])


def _is_attributed(reader: Reader) -> bool:
    """Whether dbt got as far as the attributed fact's sums. Its results would not say, if it was killed."""
    sql = "from duckdb_tables() where database_name = @sums and table_name = @fact"
    return bool(reader.query(sql, sums=SUMS, fact=ATTRIBUTED.name.partition(".")[2]))


def _unsummable(settings: Settings) -> Iterator[str]:
    """Conditions on the line items that would be attributed otherwise as part of a sum."""
    of_marts = [*(metric.cost for metric in settings.unit_metrics), *settings.margin.serving, *settings.margin.overhead]
    if any(_ID in match.column_names() for match in of_marts):
        yield "true"
    rules = settings.rules
    yield from (rule_sql(DUCKDB, rule) for rule in rules if _ID in rule.match.column_names())
    # A split rounds each line item. A last rule often splits whatever is left, so it must also be the one that wins.
    for dimension in sorted({name for rule in rules for name in rule.splits}):
        splitting = {position: rule for position, rule in enumerate(rules, 1) if dimension in rule.splits}
        may_split = " or ".join(f"({rule_sql(DUCKDB, rule)})" for rule in splitting.values())
        winner = first_rule_sql(DUCKDB, rules[: max(splitting)], dimension)
        yield f"({may_split}) and {winner} in ({', '.join(map(str, splitting))})"
