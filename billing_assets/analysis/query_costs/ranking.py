"""Query cost over a window: by shape and owner, by owner, and by table."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.query_costs.savings import Spend
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.core.tracks import QUERY_COST
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

COUNTS = ("runs", "billed_runs", "cached_runs", "failed_runs", "reserved_runs", "unknown_runs")
RECENT_DAYS = 7
DIAGNOSED_SHAPES = 10

_REGULAR_DAYS = 5


def read_shapes(reader: Reader, window: Window, paced: Sequence[date]) -> list[Row]:
    """A row for each shape and owner, the costliest first. Its pace is measured on the `paced` days."""
    spans = {"paced": paced, "recent": paced[-RECENT_DAYS:]}
    totals = {name: name for name in (*COUNTS, "bytes_billed", "reserved_bytes")}
    for name, days in spans.items():
        inside = f"usage_date between {day_literal(days[0])} and {day_literal(days[-1])}" if days else "false"
        totals |= {f"{name}_{column}": f"if({inside}, {column}, 0)" for column in ("billed_runs", "bytes_billed")}
    # DuckDB's sums are 128 bits wide, which are slow to bring into Python.
    sums = ", ".join(f"cast(sum({value}) as int64) as {name}" for name, value in totals.items())
    rows = reader.query(
        f"""
        select
            query_id, owner, min(owner_kind) as owner_kind, min(project) as project,
            min(statement_type) as statement_type, max(table_ids) as table_ids, min(query_text) as query_text,
            {sums}, sum(cost_usd) as cost_usd, count(if({inside} and billed_runs > 0, 1, null)) as recent_days
        from {reader.table(QUERY_COST, window)}
        where {within("usage_date", window)}
        group by query_id, owner
        """
    )
    for row in rows:
        if not row["billed_runs"] and row["reserved_runs"] + row["unknown_runs"]:
            row["cost_usd"] = row["bytes_billed"] = None  # a day of cache hits does not make the rest free
    return ranked(rows)


def paced_row(days: Sequence[Row], paced: Sequence[date]) -> Row:
    """What `monthly_spend` needs of a row of `read_shapes`, from one shape's days."""
    billed = [day for day in days if day["billed_runs"]]
    row = dict.fromkeys(COUNTS, 0) | {"table_ids": days[-1]["table_ids"]}
    row |= {column: sum(day[column] for day in billed) for column in ("billed_runs", "bytes_billed", "cost_usd")}
    for name, span in {"paced": paced, "recent": paced[-RECENT_DAYS:]}.items():
        inside = [day for day in billed if day["usage_date"] in span]
        row |= {f"{name}_{column}": sum(day[column] for day in inside) for column in ("billed_runs", "bytes_billed")}
    return row | {"recent_days": len(inside)}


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


def monthly_spend(rows: Sequence[Row], paced_days: int) -> Spend | None:
    """A query shape's cost for a month: at its last week's pace if it runs most days, else at its average."""
    is_regular = max(row["recent_days"] for row in rows) >= _REGULAR_DAYS
    span, days = ("recent", min(paced_days, RECENT_DAYS)) if is_regular else ("paced", paced_days)
    runs, size = (sum(row[f"{span}_{name}"] or 0 for row in rows) for name in ("billed_runs", "bytes_billed"))
    if not size:
        return None
    total = _sums([(row, 1) for row in rows])
    price = total["cost_usd"] / total["bytes_billed"]
    return Spend(Decimal(runs * DAYS_A_MONTH) / days, size // runs, price, len(tables_of(rows[0])) or 1)


def _sums(parts: Sequence[tuple[Row, int]]) -> Row:
    """Total runs, bytes and cost. Each row is paired with the number that its bytes and cost are divided by."""
    priced = [(row, ways) for row, ways in parts if row["cost_usd"] is not None]
    is_known = len(priced) == len(parts) or any(row["billed_runs"] for row, _ in priced)
    return {name: sum(row[name] for row, _ in parts) for name in COUNTS} | {
        "bytes_billed": sum(row["bytes_billed"] // ways for row, ways in priced) if is_known else None,
        "cost_usd": sum((row["cost_usd"] / ways for row, ways in priced), ZERO) if is_known else None,
    }
