"""Empty slices with which a source that stores a guess at its plan fee says from which day it is no guess."""

from datetime import date

from billing_assets.connector.delivery import Batch, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.warehouse.tables.schema import Table

KNOWN, UNKNOWN = "plan known", "plan unknown"


def plan_marks(table: Table, vendor: str, known_from: date, days: Window, context: FetchContext) -> list[Batch]:
    stored = context.history.get(table.name, ())
    marks = {KNOWN: max(known_from, days.start)} | ({UNKNOWN: days.start} if known_from > days.start else {})
    return [
        json_batch(table, vendor, [day], (), lambda day: True, scope)
        for scope, day in marks.items()
        # Only the earliest counts, and another each day would rebuild old days.
        if day in days and not any(part.scope == scope and part.usage_date <= day for part in stored)
    ]
