"""Rows of COLUMNS, TABLE_OPTIONS and PARTITIONS, summed up as one row for each table."""

import hashlib
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from billing_assets.connector.delivery import Batch, Slice, to_json
from billing_assets.core.days import DAY
from billing_assets.vendors.bigquery_jobs.tables import LAYOUTS, VENDOR
from billing_assets.warehouse.interface import Row

RECENT_DAYS = 30
INGESTION_TIME = "_PARTITIONTIME"

_TIME_PARTITION = re.compile(r"(19|20)\d\d(\d\d){0,3}")


def layout_batch(rows: Iterable[Row], today: date) -> Batch:
    tables = summarize(rows, today)
    content = hashlib.sha256(to_json(tables).encode()).hexdigest()[:32]
    keyed = [table | {"usage_date": today, "scope": "", "line_id": line} for line, table in enumerate(tables)]
    return Batch(LAYOUTS, [Slice(today, VENDOR, content, len(tables), is_final=True)], keyed)


def summarize(rows: Iterable[Row], today: date) -> list[Row]:
    """Each row's view is told from the columns that it fills."""
    by_table: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_table[f"{row['table_catalog']}.{row['table_schema']}.{row['table_name']}"].append(row)
    return [
        {"table_id": table} | _columns(found) | _options(found) | _sizes(found, today)
        for table, found in sorted(by_table.items())
    ]


def _columns(rows: Sequence[Row]) -> Row:
    columns = {row["column_name"]: row for row in rows if row.get("column_name")}
    partitioning = [name for name, row in columns.items() if _is_true(row["is_partitioning_column"])]
    positions = {name: row["clustering_ordinal_position"] for name, row in columns.items()}
    clustering = sorted((name for name in columns if positions[name]), key=positions.__getitem__)
    # A struct's type spells out all its fields, and only the kind is needed.
    types = {name: re.split(r"[<(]", row["data_type"] or "")[0].upper() for name, row in sorted(columns.items())}
    return {
        "column_types": json.dumps(types),
        "partition_column": INGESTION_TIME if INGESTION_TIME in columns else next(iter(partitioning), None),
        "clustering_columns": ",".join(clustering),
    }


def _options(rows: Sequence[Row]) -> Row:
    """TABLE_OPTIONS has no row for an option that is not set."""
    options = {row["option_name"]: row["option_value"] for row in rows if row.get("option_name")}
    expiration = options.get("partition_expiration_days") or ""
    is_number = re.fullmatch(r"\d{1,9}(\.\d+)?", expiration)
    return {
        "requires_partition_filter": _is_true(options.get("require_partition_filter")),
        "partition_expiration_days": math.ceil(float(expiration)) if is_number else None,
    }


def _sizes(rows: Sequence[Row], today: date) -> Row:
    sized = (row for row in rows if row.get("total_logical_bytes") is not None)
    sizes = {row["partition_id"] or "": row["total_logical_bytes"] for row in sized}
    return {
        "partition_count": sum(key[:1] not in ("", "_") for key in sizes) if sizes else None,
        "total_bytes": sum(sizes.values()) if sizes else None,
        "recent_bytes": _recent_bytes(sizes, today),
    }


def _recent_bytes(sizes: Mapping[str, int], today: date) -> int | None:
    """Ids are a year, month, day or hour in digits, so they compare as text with a day cut to their length."""
    timed = {key: size for key, size in sizes.items() if key[:1] not in ("", "_")}
    if not timed or not all(map(_TIME_PARTITION.fullmatch, timed)):
        return None
    try:
        newest = min(date.fromisoformat((max(timed) + "0101")[:8]), today)
    except ValueError:
        return None  # integer ranges that only look like dates
    since = f"{newest - (RECENT_DAYS - 1) * DAY:%Y%m%d}00"
    return sum(size for key, size in timed.items() if key >= since[: len(key)])


def _is_true(value: str | None) -> bool:
    return (value or "").strip().lower() in ("yes", "true")
