"""Usage that was stored earlier. Cloudflare may have forgotten it by the time that a meter first shows its price."""

import json
from collections.abc import Collection
from datetime import date
from decimal import Decimal

from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.cloudflare.usage import Row
from billing_assets.warehouse.stored_format import current_rows_sql
from billing_assets.warehouse.tables.schema import Table


def stored_rows(context: FetchContext, table: Table, source: str, days: Collection[date]) -> list[Row]:
    """As Cloudflare gave them."""
    if not days:
        return []
    with context.warehouse() as warehouse:
        found = warehouse.query(
            current_rows_sql(warehouse, table, source, Window.spanning(days), "usage_date, payload")
        )
    payloads = (json.loads(row["payload"], parse_float=Decimal) for row in found if row["usage_date"] in days)
    return [Row.model_validate({key: value for key, value in each.items() if key != "_allowance"}) for each in payloads]
