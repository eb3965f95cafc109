"""Reading what a source has committed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from billing_assets.connector.delivery import Slice
from billing_assets.core.days import Window
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row, Size
from billing_assets.warehouse.newest import newest_rows
from billing_assets.warehouse.stored_format import current_loads_sql
from billing_assets.warehouse.tables.loads import LOAD_LEDGER, SOURCE_MEMOS, STATED_TOTALS

READING_KEY = "_reading"
"""Of what ingestion keeps in a source's memo."""
_SLICE_COLUMNS = ("vendor", "content_hash", "row_count", "is_final", "scope", "proves_day", "prepaid_until")


@dataclass(frozen=True)
class SourceState:
    loads: dict[tuple[str, date, str], Row]
    """The ledger's newest row for each raw table, day and scope."""
    memo: dict[str, Any]
    memo_sequence: int
    ledger_size: Size | None

    @property
    def sequence(self) -> int:
        """Rises with each commit of the source."""
        return max((load["sequence"] for load in self.loads.values()), default=0)

    @property
    def own_memo(self) -> dict[str, Any]:
        """As the source gave it."""
        return {key: value for key, value in self.memo.items() if key != READING_KEY}

    def slices(self, raw_table: str, window: Window, *, with_prepayments: bool = False) -> list[Slice]:
        """Those of the window, and perhaps the earlier ones that hold a prepayment."""
        return [
            Slice(day, **{name: load[name] for name in _SLICE_COLUMNS})
            for (table, day, _), load in self.loads.items()
            if table == raw_table
            if day in window or (with_prepayments and load["prepaid_until"] and day < window.start)
        ]

    def final_days(self) -> set[date]:
        return {day for (_, day, _), load in self.loads.items() if load["proves_day"] and load["is_final"]}


def read_state(reader: Reader, source: str) -> SourceState:
    ledger_size = reader.size_of(LOAD_LEDGER)
    loads = reader.query(current_loads_sql(reader, "source = @source"), source=source)
    memo, memo_sequence = read_memo(reader, source)
    return SourceState(
        loads={(load["raw_table"], load["usage_date"], load["scope"]): load for load in loads},
        memo=memo,
        memo_sequence=memo_sequence,
        ledger_size=ledger_size,
    )


def read_memo(reader: Reader, source: str) -> tuple[dict[str, Any], int]:
    """With its sequence."""
    memos = newest_rows(reader, SOURCE_MEMOS, ("source",), ("sequence", "memo"), source=source)
    return (json.loads(memos[0]["memo"]), memos[0]["sequence"]) if memos else ({}, 0)


def was_loaded_since(reader: Reader, source: str, state: SourceState) -> bool:
    """The ledger only grows, so while it has its old size there is no need to pay for a query."""
    if state.ledger_size and reader.size_of(LOAD_LEDGER) == state.ledger_size:
        return False
    sql = f"select max(sequence) as sequence from {reader.table(LOAD_LEDGER)} where source = @source"
    return bool((reader.query(sql, source=source)[0]["sequence"] or 0) != state.sequence)


def day_totals(reader: Reader, loads: Iterable[Row], window: Window, *, is_cost: bool) -> dict[tuple[str, date], Row]:
    """The rows and stated dollars of these current loads, by raw table and day. Dollars are None if none is stated."""
    keys = ("source", "raw_table", "usage_date", "scope", "load_id")
    inside = {tuple(load[key] for key in keys): load for load in loads if load["usage_date"] in window}
    totals: dict[tuple[str, date], Row] = defaultdict(lambda: {"row_count": 0, "cost_usd": None})
    for load in inside.values():
        totals[load["raw_table"], load["usage_date"]]["row_count"] += load["row_count"]
    if is_cost and (sources := sorted({reader.dialect.text(load["source"]) for load in inside.values()})):
        for row in reader.query(
            f"select {', '.join(keys)}, cost_usd from {reader.table(STATED_TOTALS)} "
            f"where {within('usage_date', window)} and source in ({', '.join(sources)})"
        ):
            if tuple(row[key] for key in keys) in inside:
                total = totals[row["raw_table"], row["usage_date"]]
                total["cost_usd"] = (total["cost_usd"] or 0) + row["cost_usd"]
    return totals
