"""A sheet's rows, checked and turned into bills or usage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.connector.bills import Bill
from billing_assets.connector.files.currencies import currency_code
from billing_assets.connector.files.sheets import SheetTable
from billing_assets.core.days import DAY, Window, months_after
from billing_assets.core.errors import SourceError
from billing_assets.vendors.sheet.columns import DIMENSIONS, vendor_name
from billing_assets.vendors.sheet.options import SheetOptions
from billing_assets.warehouse.interface import Row

_MOST_MONTHS = 120
_LARGEST = 10**12
_NO = ("no", "n", "false", "0", "never", "once", "ended", "cancelled", "canceled")
# A 30-day cycle, or one anchored on the 31st, wanders against the calendar.
_SLACK = 3 * DAY


@dataclass(frozen=True)
class Entry:
    table: SheetTable
    line: int
    bill: Bill
    """A row of usage is a bill of one day."""
    details: Mapping[str, str | Decimal]
    is_last: bool
    """The sheet says that it does not renew."""

    @property
    def place(self) -> str:
        return f"{self.table.name}: row {self.line}"


def entries_of(tables: Sequence[SheetTable], options: SheetOptions, today: date) -> Iterator[Entry]:
    for table in tables:
        _refuse_unread_currencies(table, options)
        for row in table.rows:
            # A line that is kept ready for a bill to come.
            if row["amount"] is None and row["date"] and row["date"].date() > today:
                continue
            try:
                bill = _bill(row, options)
            except SourceError as error:
                raise SourceError(f"{table.name}: row {row['line']}: {error}") from None
            details = {key: row[key] for key in (*DIMENSIONS, "quantity") if row.get(key) is not None}
            yield Entry(table, row["line"], bill, details, (row.get("renews") or "").lower().rstrip(".") in _NO)


def _refuse_unread_currencies(table: SheetTable, options: SheetOptions) -> None:
    """Under a header that we do not know, they would pass euros off as dollars."""
    if "currency" in options.model_fields_set or all(row.get("currency") or row["sign"] for row in table.rows):
        return
    for header, currencies in table.unread_currencies.items():
        if others := sorted(currencies - {"USD", "$", "US$"}):
            raise SourceError(
                f"{table.name}: its column {header[:40] or 'without a header'} holds {others[0]}. "
                "If that is the amount's currency, name the column as `columns.currency`. "
                'If the amounts are all in dollars, set currency = "USD".'
            )


def _bill(row: Row, options: SheetOptions) -> Bill:
    for key in ("date", "amount", *([] if options.only_vendor else ["vendor"])):
        if row.get(key) is None:
            raise SourceError(f"{options.columns.get(key, key)} is empty. Fill it in, or delete the row.")
    if abs(row["amount"]) >= _LARGEST:
        raise SourceError(f"{row['amount']:,.0f} is too large for an amount.")
    day = row["date"].date()
    period = _period(row, day)
    return Bill(
        vendor=options.only_vendor or vendor_name(row["vendor"]),
        service=row.get("service") or ("Bill" if options.kind == "bills" else "Usage"),
        billed_on=day,
        first_day=period.start,
        last_day=period.last,
        amount=row["amount"],
        currency=currency_code(row.get("currency") or row["sign"], options.currency),
        every_months=_whole_months(period),
    )


def _period(row: Row, day: date) -> Window:
    first, last = (row.get(key) and row[key].date() for key in ("period_start", "period_end"))
    start, months = first or day, row.get("months")
    if months and not (months == int(months) and 0 < months <= _MOST_MONTHS):
        raise SourceError(
            f"{months.normalize():f} is not a whole number of months up to {_MOST_MONTHS}. Use period_end."
        )
    if not last:
        if first and not months:
            raise SourceError("its period has a start and no end. Give its last day, or its months.")
        return Window(start, months_after(start, int(months)) if months else start + DAY)
    if not start <= last <= months_after(start, _MOST_MONTHS):
        raise SourceError(f"its period, {start} to {last}, ends before it starts or is over ten years long.")
    # People write a year as 1 March to 28 February, and invoices as 1 March to 1 March.
    is_next_start = last > start and last == months_after(start, _whole_months(Window(start, last)))
    period = Window(start, last if is_next_start else last + DAY)
    if months and months != _whole_months(period):
        raise SourceError(f"its period, {period}, is not {months:.0f} months long. Correct one, or clear it.")
    return period


def _whole_months(period: Window) -> int:
    """0 for a period of any other length."""
    months = round(len(period) * 12 / 365.25)
    return months if abs(months_after(period.start, months) - period.end) <= _SLACK else 0
