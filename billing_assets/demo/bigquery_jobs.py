"""The sample company's BigQuery jobs, in which a dashboard tile goes from hourly to every five minutes."""

import json
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from billing_assets.core.days import DAY, midnight
from billing_assets.demo.company import Company

PROJECT = "sample-data-prod"
TILE_BYTES = 96_623_272_675

_MIB = 2**20
_EVENT_DAYS = 1095
_Row = dict[str, Any]

_TILE = """-- Tile 412 of dashboard 17, viewed by merchant-success
SELECT COUNT(DISTINCT merchant_id) AS active_merchants
FROM (SELECT * FROM `sample-data-prod.analytics.events`) AS tile
WHERE event_timestamp >= TIMESTAMP '{since:%Y-%m-%d %H:%M:%S}'"""
_NIGHTLY = """SELECT event_id, event_timestamp, event_type, app, merchant_id, user_id, session_id, country, payload
FROM `sample-data-prod.analytics.events` WHERE _PARTITIONTIME < TIMESTAMP '{day}'"""
_DBT_COMMENT = '/* {"app": "dbt", "target_name": "prod", "node_id": "model.shop.merchant_daily"} */'
_DBT_BUILD = """create or replace table `sample-data-prod.marts.merchant_daily__dbt_tmp` as
select order_date, merchant_id, sum(total) as revenue from `sample-data-prod.analytics.orders`
where order_date >= date '{since}' group by 1, 2"""
_DBT_MERGE = """merge into `sample-data-prod.marts.merchant_daily` as stored
using `sample-data-prod.marts.merchant_daily__dbt_tmp` as fresh on false
when not matched by source and stored.order_date >= date '{since}' then delete when not matched then insert row"""
_LOOKUP = """SELECT order_id, total FROM `sample-data-prod.analytics.orders`
WHERE order_date >= '{since}' AND customer_id = {customer}"""
_OWN = "select usage_date, cost_usd from `sample-data-prod`.`billing_marts`.`daily_query_cost` where usage_date = @day"

_TABLES = {
    "events": "event_id event_timestamp:TIMESTAMP event_type app merchant_id user_id session_id country payload:JSON "
    "_PARTITIONTIME:TIMESTAMP",
    "orders": "order_id order_date:DATE merchant_id customer_id:INT64 total:NUMERIC",
}


def write_files(folder: Path, company: Company) -> None:
    this_hour = company.now.replace(minute=0, second=0, microsecond=0)
    for month, days in groupby(company.days, key=lambda day: f"{day:%Y-%m}"):
        jobs = [job for day in days for job in _jobs(day, company) if job["creation_time"] < this_hour]
        _write(folder / "bigquery" / "jobs" / f"{month}.jsonl", jobs)
    _write(folder / "bigquery" / "layout" / "tables.jsonl", _layout(company.start_date))


def _jobs(day: date, company: Company) -> Iterator[_Row]:
    def times(every_minutes: int, first_minute: int = 0) -> list[datetime]:
        return [midnight(day) + timedelta(minutes=minute) for minute in range(first_minute, 24 * 60, every_minutes)]

    for at in times(5 if day >= company.tile_change_day else 60):
        yield _job("tile", at, "dashboards", _TILE.format(since=at - DAY), TILE_BYTES, "analytics.events")
    [night] = times(24 * 60, 150)
    yield _job("nightly", night, "exports", _NIGHTLY.format(day=day), TILE_BYTES, "analytics.events")
    for at in times(6 * 60, 20):
        yield from _dbt_script(at)
    for at in times(120, 7):
        query = _LOOKUP.format(since=day - 30 * DAY, customer=1000 + at.hour)
        lookup = _job("lookup", at, "support-tool", query, 2_048 * _MIB, "analytics.orders")
        yield lookup | {"labels": [{"key": "team", "value": "support"}]}
        hit = {"cache_hit": True, "total_bytes_billed": 0, "total_bytes_processed": 0, "referenced_tables": []}
        yield lookup | hit | {"job_id": f"{lookup['job_id']}_again", "labels": [{"key": "team", "value": "support"}]}
    for at in times(60, 45):
        own = _job("own", at, "billing-assets", _OWN, 300 * _MIB, "billing_marts.daily_query_cost")
        yield own | {"labels": [{"key": "app", "value": "billing-assets"}]}


def _dbt_script(at: datetime) -> Iterator[_Row]:
    """Only the parent names the model, and it repeats its children's bytes."""
    build, merge = (sql.format(since=at.date() - 365 * DAY) for sql in (_DBT_BUILD, _DBT_MERGE))
    parent = _job("dbt", at, "dbt", f"{_DBT_COMMENT}\n{build};\n{merge};", 38_200 * _MIB, "analytics.orders")
    yield parent | {"statement_type": "SCRIPT", "cache_hit": None}
    child = {"parent_job_id": parent["job_id"]}
    built = _job("dbt_build", at, "dbt", build, 37_000 * _MIB, "analytics.orders")
    yield built | child | {"statement_type": "CREATE_TABLE_AS_SELECT"}
    merged = _job("dbt_merge", at, "dbt", merge, 1_200 * _MIB, "marts.merchant_daily")
    yield merged | child | {"statement_type": "MERGE"}


def _job(name: str, at: datetime, account: str, query: str, size: int, table: str) -> _Row:
    dataset, table_id = table.split(".")
    return {
        "project_id": PROJECT,
        "job_id": f"{name}_{at:%Y%m%d%H%M}",
        "creation_time": at,
        "user_email": f"{account}@{PROJECT}.iam.gserviceaccount.com",
        "state": "DONE",
        "job_type": "QUERY",
        "statement_type": "SELECT",
        "cache_hit": False,
        "total_bytes_billed": size,
        "total_bytes_processed": size,
        "total_slot_ms": size // 200_000,
        "referenced_tables": [{"project_id": PROJECT, "dataset_id": dataset, "table_id": table_id}],
        "labels": [],
        "query": query,
    }


def _layout(last_day: date) -> Iterator[_Row]:
    for name, days, size in (("events", _EVENT_DAYS, TILE_BYTES), ("orders", 730, 90_000 * _MIB)):
        table = {"table_catalog": PROJECT, "table_schema": "analytics", "table_name": name}
        for column, _, kind in (each.partition(":") for each in _TABLES[name].split()):
            yield table | {
                "column_name": column,
                "data_type": kind or "STRING",
                "is_partitioning_column": "YES" if column in ("_PARTITIONTIME", "order_date") else "NO",
                "clustering_ordinal_position": {"merchant_id": 1, "customer_id": 2}.get(column * (name == "orders")),
            }
        if name == "orders":
            yield table | {"option_name": "require_partition_filter", "option_value": "true"}
        for back in range(days):
            yield table | {"partition_id": f"{last_day - back * DAY:%Y%m%d}", "total_logical_bytes": size // days}


def _write(path: Path, rows: Iterable[_Row]) -> None:
    text = "".join(json.dumps(row, default=lambda at: f"{at:%Y-%m-%d %H:%M:%S} UTC") + "\n" for row in rows)
    if text and (not path.exists() or path.read_text() != text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
