"""Recurring bills that a sheet should have by now. Their days are unfinished, so that they never read as a saving."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from billing_assets.connector.bills import Bill
from billing_assets.core.days import DAY
from billing_assets.vendors.sheet import Sheet


@dataclass(frozen=True)
class Overdue:
    last: Bill

    @property
    def due(self) -> date:
        return self.last.renewal().billed_on

    def __str__(self) -> str:
        bill = self.last
        return (
            f"{bill.vendor}: a bill was due about {self.due}. "
            f"The last was {bill.amount:,.2f} {bill.currency} on {bill.billed_on}."
        )


def overdue_bills(sheet: Sheet, bills: Iterable[Bill], today: date) -> dict[str, Overdue]:
    """By vendor, the one that has waited longest."""
    last_due = min(today - (sheet.overdue_after_days + 1) * DAY, sheet.until or today)
    found = [each for bill in bills if bill.is_awaiting_next and (each := Overdue(bill)).due <= last_due]
    return {each.last.vendor: each for each in sorted(found, key=lambda each: each.due, reverse=True)}
