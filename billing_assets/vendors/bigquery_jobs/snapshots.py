"""Counted runs as day slices."""

from collections.abc import Mapping
from datetime import date

import pyarrow as pa

from billing_assets.connector.delivery import Batch, Slice
from billing_assets.connector.files.reader import FileReader
from billing_assets.vendors.bigquery_jobs.tables import RUN_COLUMNS, RUNS, VENDOR
from billing_assets.warehouse.arrow import arrow_schema
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.duckdb.hashing import hash_of_columns
from billing_assets.warehouse.interface import Select

RUN_SCHEMA = pa.schema([arrow_schema(RUNS).field(name) for name in RUN_COLUMNS])
RUN_LIST = ", ".join(RUN_COLUMNS)
_LINE_ID = f"cast({hash_of_columns(RUNS, RUN_COLUMNS)} >> 1 as bigint)"


def runs_batch(reader: FileReader, runs: str, is_final: Mapping[date, bool]) -> Batch:
    """A slice for each day of `is_final`, from a query with the rollup's columns."""
    numbered = reader.keep(f"select {RUN_LIST}, '' as scope, {_LINE_ID} as line_id from ({runs})")
    days = {
        row["usage_date"]: (row["content"], row["row_count"])
        for row in reader.query(
            "select usage_date, count(*) as row_count, "
            f"cast(sum(line_id) as varchar) as content from {numbered} group by 1"
        )
    }
    slices = [Slice(day, VENDOR, *days.get(day, ("", 0)), final) for day, final in is_final.items()]
    return Batch(RUNS, slices, Select(f"select {RUN_LIST}, scope, line_id from {numbered}", DUCKDB))
