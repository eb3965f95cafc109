"""What each built table holds, day by day."""

from collections.abc import Collection
from datetime import date

from billing_assets.core.days import Window
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_MONEY_COLUMNS = ("unattributed_cost_usd", "forecast_usd", "cost_usd")


def table_totals(reader: Reader, table: str, columns: Collection[str], window: Window) -> dict[date, Row]:
    day = "as_of_date" if "as_of_date" in columns else "usage_date"
    money = next((f"sum({name})" for name in _MONEY_COLUMNS if name in columns), "null")
    select = f"select {day} as day, count(*) as row_count, {money} as cost_usd from {reader.table(table)}"
    parts = under_byte_cap(window, lambda part: reader.query(f"{select} where {within(day, part)} group by 1"))
    return {row["day"]: row for rows in parts for row in rows}
