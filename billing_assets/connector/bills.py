"""A bill from a sheet, and the bills that are expected to follow it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from decimal import Decimal

from billing_assets.core.days import DAY, Window, months_after
from billing_assets.core.errors import NothingBuiltError
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.tables.bills import BILLS


@dataclass(frozen=True)
class Bill:
    """A row of `ops.bills`, which describes the fields."""

    vendor: str
    service: str
    billed_on: date
    first_day: date
    last_day: date
    amount: Decimal
    currency: str
    every_months: int = 0
    closed_on: date | None = None

    @property
    def period(self) -> Window:
        return Window.inclusive(self.first_day, self.last_day)

    @property
    def is_spread(self) -> bool:
        return not self.first_day == self.last_day == self.billed_on

    @property
    def counts_from(self) -> date:
        """The first day that it costs anything, in any measure."""
        return min(self.billed_on, self.first_day)

    @property
    def counts_through(self) -> date:
        return max(self.billed_on, self.last_day)

    @property
    def is_awaiting_next(self) -> bool:
        """Until the next bill is in the sheet, the vendor's cost is too low from that bill's `counts_from`."""
        return bool(self.every_months) and not self.closed_on and self.amount > 0

    def renewal(self, count: int = 1) -> "Bill":
        """The next bill, or a later one, at the same price."""
        months = count * self.every_months
        billed_on = months_after(self.billed_on, months)
        if not self.is_spread:
            return replace(self, billed_on=billed_on, first_day=billed_on, last_day=billed_on)
        first, end = (months_after(self.period.end, each) for each in (months - self.every_months, months))
        return replace(self, billed_on=billed_on, first_day=first, last_day=end - DAY)


def read_bills(reader: Reader) -> dict[str, list[Bill]]:
    """By source, in order of date. BigQuery bills nothing for it."""
    try:
        rows = reader.read_whole(BILLS)
    except NothingBuiltError:
        rows = []  # an earlier release wrote the warehouse, and no run has added the table yet
    bills: dict[str, list[Bill]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["billed_on"], row["vendor"], row["service"], row["amount"])):
        bills[row.pop("source")].append(Bill(**row))
    return bills


def store_bills(warehouse: Warehouse, source: str, bills: Sequence[Bill]) -> None:
    stored = read_bills(warehouse)
    before, after = Counter(stored[source]), Counter(bills)
    if before != after:
        days = Window.spanning(bill.billed_on for bill in (before - after) + (after - before))
        rows = [
            asdict(bill) | {"source": name}
            for name, found in {**stored, source: bills}.items()
            for bill in found
            if bill.billed_on in days
        ]
        warehouse.replace(BILLS, "billed_on", days, rows)
