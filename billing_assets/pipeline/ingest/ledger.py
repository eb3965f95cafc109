"""Reading what a source has committed."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from billing_assets.connector.delivery import Gap, Slice
from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.stored_format import current_loads_sql
from billing_assets.warehouse.tables.loads import LOAD_LEDGER, SOURCE_GAPS, SOURCE_MEMOS, STATED_TOTALS

_SLICE_COLUMNS = ("vendor", "content_hash", "row_count", "is_final", "scope", "proves_day", "prepaid_until")


@dataclass(frozen=True)
class SourceState:
    loads: dict[tuple[str, date, str], Row]
    """The ledger's newest row for each raw table, day and scope."""
    memo: dict[str, Any]
    memo_sequence: int

    @property
    def sequence(self) -> int:
        """Rises with each commit of the source."""
        return max((load["sequence"] for load in self.loads.values()), default=0)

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
    loads = reader.query(current_loads_sql(reader, "source = @source"), source=source)
    memos = reader.query(
        f"select sequence, memo from {reader.table(SOURCE_MEMOS)} where source = @source "
        "order by sequence desc limit 1",
        source=source,
    )
    return SourceState(
        loads={(load["raw_table"], load["usage_date"], load["scope"]): load for load in loads},
        memo=json.loads(memos[0]["memo"]) if memos else {},
        memo_sequence=memos[0]["sequence"] if memos else 0,
    )


def read_gaps(reader: Reader, source: str) -> list[Gap]:
    rows = [row for row in reader.read_whole(SOURCE_GAPS) if row["source"] == source]
    current = max((row["sequence"] for row in rows), default=0)
    gaps = {
        Gap(row["kind"], row["id"], row["cause"], row["vendor"], Window.inclusive(row["first_day"], row["last_day"]))
        for row in rows
        if row["sequence"] == current and row["kind"]
    }
    return sorted(gaps, key=lambda gap: (gap.days, gap.id))


def latest_sequence(reader: Reader, source: str) -> int:
    sql = f"select max(sequence) as sequence from {reader.table(LOAD_LEDGER)} where source = @source"
    return reader.query(sql, source=source)[0]["sequence"] or 0


def day_totals(reader: Reader, kind: type[Source], window: Window) -> list[Row]:
    """The committed rows and stated dollars of each day, for each raw table of a type of source."""
    tables = ", ".join(reader.dialect.text(table.short_name) for table in kind.raw_tables)
    loads = current_loads_sql(reader, f"raw_table in ({tables}) and {within('usage_date', window)}")
    counts = "select raw_table, usage_date as day, sum(loads.row_count) as row_count"
    if kind.role != "cost":
        return reader.query(f"{counts}, null as cost_usd from ({loads}) as loads group by 1, 2")
    return reader.query(
        f"""
        {counts}, sum(totals.cost_usd) as cost_usd
        from ({loads}) as loads
        left join (
            select source, raw_table, usage_date, scope, load_id, sum(cost_usd) as cost_usd
            from {reader.table(STATED_TOTALS)} where {within("usage_date", window)} group by 1, 2, 3, 4, 5
        ) as totals using (source, raw_table, usage_date, scope, load_id)
        group by 1, 2
        """
    )
