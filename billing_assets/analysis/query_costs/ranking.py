"""Query cost over a window: by shape and owner, by owner, and by table."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal

from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.core.tracks import QUERY_COST
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

COUNTS = ("runs", "billed_runs", "cached_runs", "failed_runs", "reserved_runs", "unknown_runs")
DIAGNOSED_SHAPES = 10


def read_shapes(reader: Reader, window: Window, only: Collection[str] = ()) -> list[Row]:
    """A row for each shape and owner, the costliest first."""
    # DuckDB's sums are 128 bits wide, which are slow to bring into Python.
    sums = ", ".join(f"cast(sum({name}) as int64) as {name}" for name in (*COUNTS, "bytes_billed", "reserved_bytes"))
    among = f"and query_id in ({', '.join(map(reader.dialect.text, only))})" if only else ""
    rows = reader.query(
        f"""
        select
            query_id, owner, min(owner_kind) as owner_kind, min(project) as project,
            min(statement_type) as statement_type, max(table_ids) as table_ids, min(query_text) as query_text,
            {sums}, sum(cost_usd) as cost_usd
        from {reader.table(QUERY_COST, window)}
        where {within("usage_date", window)} {among}
        group by query_id, owner
        """
    )
    for row in rows:
        if not row["billed_runs"] and row["reserved_runs"] + row["unknown_runs"]:
            row["cost_usd"] = row["bytes_billed"] = None  # a day of cache hits does not make the rest free
    return ranked(rows)


def ranked(rows: Sequence[Row]) -> list[Row]:
    """Adds each row's bytes per run and its share of the known cost."""
    total = sum((row["cost_usd"] or ZERO for row in rows), ZERO)
    for row in rows:
        row["bytes_per_run"] = row["bytes_billed"] // row["billed_runs"] if row["billed_runs"] else None
        row["share"] = row["cost_usd"] / total if total and row["cost_usd"] is not None else None
    return sorted(rows, key=_place)


def _place(row: Row) -> tuple[Decimal, int, list[str]]:
    return -(row["cost_usd"] or ZERO), -row["runs"], [row.get(key) or "" for key in ("query_id", "owner", "table_id")]


def by_owner(shapes: Sequence[Row]) -> list[Row]:
    groups: dict[str, list[tuple[Row, int]]] = defaultdict(list)
    for row in shapes:
        groups[row["owner"]].append((row, 1))
    return ranked(
        [{"owner": key, "owner_kind": rows[0][0]["owner_kind"]} | _sums(rows) for key, rows in groups.items()]
    )


def by_table(shapes: Sequence[Row]) -> list[Row]:
    """BigQuery gives no bytes for each table, so a query's are split evenly. A run counts for each of its tables."""
    groups: dict[str, list[tuple[Row, int]]] = defaultdict(list)
    for row in shapes:
        tables = tables_of(row)
        for table in tables or [""]:
            groups[table].append((row, len(tables) or 1))
    return ranked([{"table_id": key or None} | _sums(rows) for key, rows in groups.items()])


def tables_of(row: Row) -> list[str]:
    return list(dict.fromkeys(filter(None, (row["table_ids"] or "").split(","))))


def _sums(parts: Sequence[tuple[Row, int]]) -> Row:
    """Total runs, bytes and cost. Each row is paired with the number that its bytes and cost are divided by."""
    priced = [(row, ways) for row, ways in parts if row["cost_usd"] is not None]
    is_known = len(priced) == len(parts) or any(row["billed_runs"] for row, _ in priced)
    return {name: sum(row[name] for row, _ in parts) for name in COUNTS} | {
        "bytes_billed": sum(row["bytes_billed"] // ways for row, ways in priced) if is_known else None,
        "cost_usd": sum((row["cost_usd"] / ways for row, ways in priced), ZERO) if is_known else None,
    }
