"""Deleting the raw rows that no longer count, where the settings ask for it. The ledger keeps its record of them."""

import logging
from datetime import datetime
from functools import partial

from billing_assets.analysis.close.journal import read_entries
from billing_assets.core.days import Window, runs_of
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import Project
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.dialect import day_literal, time_literal, within
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.partitions import stored_days
from billing_assets.warehouse.tables.loads import LOAD_LEDGER
from billing_assets.warehouse.tables.schema import Table

log = logging.getLogger(__name__)


def prune_raw(project: Project, warehouse: Warehouse, before: datetime) -> None:
    """Loads replaced before then, and rows that a crash left uncommitted. The lock rules out a commit under way."""
    if read_plan(warehouse, project).builds():
        log.info("Superseded raw rows stay until every day is built, since the facts may still rest on them")
        return
    existing, is_needed = warehouse.existing_tables(), _is_needed_sql(warehouse, before)
    for table in dict.fromkeys(table for source in project.sources for table in source.raw_tables):
        if table.name in existing:
            _prune_table(warehouse, table, is_needed)


def _is_needed_sql(reader: Reader, before: datetime) -> str:
    """A load that is current or was until lately, or that a closed month or a change to it was worked out from."""
    closes = [entry for entries in read_entries(reader).values() for entry in entries if entry.tie_out]
    behind_a_close = [
        f"(replaced_at >= {time_literal(each.recorded_at)} and usage_date < {day_literal(each.basis.until)})"
        for each in closes
    ]
    return " or ".join(["replaced_at is null", f"replaced_at >= {time_literal(before)}", *behind_a_close])


def _prune_table(warehouse: Warehouse, table: Table, is_needed: str) -> None:
    ledger = f"{warehouse.table(LOAD_LEDGER)} where raw_table = {warehouse.dialect.text(table.short_name)}"
    # Without a ledger to go by, as in a restore that is half done, every row would look uncommitted.
    sources = [
        warehouse.dialect.text(row["source"]) for row in warehouse.query(f"select distinct source from {ledger}")
    ]
    if not sources:
        return
    needed = f"""
        select source as its_source, usage_date as its_day, scope as its_scope, load_id as its_load from (
            select source, usage_date, scope, load_id, lead(loaded_at) over (
                partition by source, usage_date, scope order by sequence, load_id desc
            ) as replaced_at
            from {ledger}
        ) as loads where {is_needed}
    """
    is_spent = (
        f"source in ({', '.join(sources)}) and not exists (select 1 from ({needed}) as needed "
        "where its_source = source and its_day = usage_date and its_scope = scope and its_load = load_id)"
    )
    # BigQuery bills a deletion for every column of the days that it names, so those are looked up first.
    select = f"select distinct usage_date from {warehouse.table(table)} where {is_spent}"
    parts = under_byte_cap(
        stored_days(warehouse, table), lambda part: warehouse.query(f"{select} and {within('usage_date', part)}")
    )
    for window in runs_of(row["usage_date"] for rows in parts for row in rows):
        under_byte_cap(window, partial(_delete, warehouse, table, is_spent))


def _delete(warehouse: Warehouse, table: Table, condition: str, window: Window) -> None:
    warehouse.delete(table, f"{within('usage_date', window)} and {condition}")
