"""What each built table holds, day by day."""

from datetime import date

from billing_assets.core.days import Window
from billing_assets.pipeline.build.models import Node, table_name
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row


def table_totals(reader: Reader, model: Node, window: Window) -> dict[date, Row]:
    day, names = model["config"]["meta"]["day"], ("unattributed_cost_usd", "forecast_usd", "cost_usd")
    money = next((f"sum({name})" for name in names if name in model["columns"]), "null")
    select = f"select {day} as day, count(*) as row_count, {money} as cost_usd from {reader.table(table_name(model))}"
    parts = under_byte_cap(window, lambda part: reader.query(f"{select} where {within(day, part)} group by 1"))
    return {row["day"]: row for rows in parts for row in rows}
