"""Usage that was stored earlier. Cloudflare may have forgotten it by the time that a meter first shows its price."""

import json
from collections.abc import Collection
from datetime import date
from decimal import Decimal

from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.cloudflare.usage import Row
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.stored_format import current_loads_sql
from billing_assets.warehouse.tables.schema import Table


def stored_rows(context: FetchContext, table: Table, source: str, days: Collection[date]) -> list[Row]:
    """As Cloudflare gave them."""
    if not days:
        return []
    with context.warehouse() as warehouse:
        loads = current_loads_sql(warehouse, f"source = {warehouse.dialect.text(source)}")
        found = warehouse.query(
            f"select stored.usage_date, payload from {warehouse.table(table)} as stored "
            f"inner join ({loads}) as loads using (source, usage_date, scope, load_id) "
            f"where {within('stored.usage_date', Window.spanning(days))}"
        )
    payloads = (json.loads(row["payload"], parse_float=Decimal) for row in found if row["usage_date"] in days)
    return [Row.model_validate({key: value for key, value in each.items() if key != "_allowance"}) for each in payloads]
