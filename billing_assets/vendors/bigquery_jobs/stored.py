"""Keeping the stored runs that a new reading of their day no longer has."""

from collections.abc import Sequence
from datetime import date

from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.bigquery_jobs import BigQueryJobs
from billing_assets.vendors.bigquery_jobs.snapshots import RUN_LIST, RUN_SCHEMA
from billing_assets.vendors.bigquery_jobs.tables import RUNS
from billing_assets.warehouse.bigquery.load_filters import read_current_loads
from billing_assets.warehouse.dialect import day_literal, within


def stored_runs(source: BigQueryJobs, days: Sequence[date], context: FetchContext, reader: FileReader) -> str:
    span = Window.spanning(days)
    with context.warehouse() as warehouse:
        loads = read_current_loads(warehouse, span)[RUNS.short_name]
        ours = [load.sql(warehouse.dialect) for load in loads if load.source == source.name]
        sql = (
            f"select {RUN_LIST} from {warehouse.table(RUNS)} as stored where {within('usage_date', span)} "
            f"and usage_date in ({', '.join(map(day_literal, days))}) and ({' or '.join(ours) or 'false'})"
        )
        return f"from {reader.keep_batches(warehouse.batches(sql), RUN_SCHEMA)}"


def fullest_hours(fresh: str, stored: str) -> str:
    """Job history only grows. An hour that now has fewer jobs lost them with a file or a project that is gone."""
    return f"""
        select {RUN_LIST} from (
            select *, sum(runs) over (partition by usage_date, run_hour, project_id, is_fresh) as jobs
            from (select {RUN_LIST}, true as is_fresh {fresh} union all select {RUN_LIST}, false {stored})
        )
        qualify rank() over (partition by usage_date, run_hour, project_id order by jobs desc, is_fresh desc) = 1
    """
