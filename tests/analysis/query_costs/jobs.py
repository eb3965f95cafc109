"""Rows of INFORMATION_SCHEMA.JOBS, and reading back what was stored of them."""

import json
from itertools import count

from billing_assets.vendors.bigquery_jobs.tables import LAYOUTS, RUNS
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.stored_format import current_loads_sql

TIB = 2**40
FILES = 'start_date = 2026-07-01\n[sources.bigquery_jobs]\npath = "jobs/*"\n'

_ids = count()


def job(query="select 1", size=TIB, at="2026-07-10 08:00:00", tables=("t",), labels=None, **columns):
    return {
        "project_id": "acme",
        "job_id": f"job_{next(_ids)}",
        "creation_time": f"{at} UTC",
        "user_email": "bi@acme.iam.gserviceaccount.com",
        "state": "DONE",
        "job_type": "QUERY",
        "statement_type": "SELECT",
        "total_bytes_billed": size,
        "total_bytes_processed": size,
        "referenced_tables": [{"project_id": "acme", "dataset_id": "d", "table_id": name} for name in tables],
        "labels": [{"key": key, "value": value} for key, value in (labels or {}).items()],
        "query": query,
    } | columns


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def stored(site, table=RUNS):
    """The committed rows."""
    project = site.project
    with project.warehouse() as warehouse:
        loads = current_loads_sql(warehouse, f"raw_table = '{table.short_name}'")
        return warehouse.query(
            f"select {', '.join(f'raw.{name}' for name in table.columns)} from {warehouse.table(table)} as raw "
            f"inner join ({loads}) as loads using (usage_date, load_id) "
            f"where {within('raw.usage_date', project.history)} "
            "order by raw.usage_date, raw.line_id"
        )


def open_days(site):
    with site.project.warehouse() as warehouse:
        loads = warehouse.query(current_loads_sql(warehouse, "proves_day"))
    return {load["usage_date"].day for load in loads if not load["is_final"]}


def stored_layouts(site):
    return {row["table_id"]: row for row in stored(site, LAYOUTS)}
