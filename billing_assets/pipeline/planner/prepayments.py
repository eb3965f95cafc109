"""Which loads hold a prepayment, and so shape days far beyond their own.

A build stages those loads' days beside its window, so its work grows with the prepayments that are still running and
not with history.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from billing_assets.connector.source import Source
from billing_assets.warehouse.interface import Row

LEDGER_COLUMNS = (
    "max(prepaid_until) as prepaid_until, max(case when prepaid_until is not null then raw_table end) as prepaid_table"
)


@dataclass(frozen=True)
class PrepaidLoad:
    source: str
    raw_table: str
    day: date
    until: date
    """The day after the last that it buys. One that was withdrawn still counts, so that its days are cleared."""
    sequence: int


def prepaid_loads(sources: Sequence[Source], ledger: Sequence[Row]) -> list[PrepaidLoad]:
    """`ledger` is grouped by source and day, or finer. A day before `start_date` counts; one that a source's own
    `from` or `to` leaves out does not.
    """
    lifetimes = {source.name: (source.since or date.min, source.until or date.max) for source in sources}
    days: dict[tuple[str, date], list[Row]] = defaultdict(list)
    for row in ledger:
        days[row["source"], row["usage_date"]].append(row)
    found = []
    for (source, day), rows in days.items():
        prepaid = [(row["prepaid_until"], row["prepaid_table"]) for row in rows if row["prepaid_until"]]
        if prepaid and source in lifetimes and lifetimes[source][0] <= day <= lifetimes[source][1]:
            until, table = max(prepaid)
            found.append(PrepaidLoad(source, table, day, until, max(row["sequence"] for row in rows)))
    return found
