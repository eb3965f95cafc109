"""A sheet's bills as slices: one for each vendor and day, which is $0 unless a bill is dated then."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.config.settings import Settings
from billing_assets.connector.bills import Bill
from billing_assets.connector.delivery import Batch, Record, Slice, Stated, joined, json_batch
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.sheet.columns import ROWS
from billing_assets.vendors.sheet.entries import Entry
from billing_assets.vendors.sheet.rows import fingerprint, payload_of, rate_of


def refuse_copies(entries: Sequence[Entry]) -> None:
    """A copy of the file, or a tab that gathers the others, would count each bill twice."""
    first: dict[object, Entry] = {}
    for entry in entries:
        key = entry.bill.vendor, entry.bill.billed_on, *entry.details.items()
        if (other := first.setdefault(key, entry)).table is not entry.table:
            raise SourceError(
                f"{entry.place} and {other.place} are both {entry.bill.vendor}'s bill of {entry.bill.billed_on}. "
                "Narrow `path` or `tabs` to one of them, or if they are two bills, give each its own service."
            )


def repeated_rows(entries: Sequence[Entry]) -> Iterator[str]:
    first: dict[object, Entry] = {}
    for entry in entries:
        if (other := first.setdefault((entry.bill, *entry.details.items()), entry)) is not entry:
            yield f"{entry.place} is the same as row {other.line}, and both count"


def bill_slices(
    entries: Sequence[Entry], lifetime: Window, stored: Sequence[Slice], settings: Settings, source: str
) -> Batch:
    """Always the whole lifetime, since an edit can move a bill to any day. Recurrence must be settled."""
    vendors: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.bill.counts_through >= lifetime.start or entry.bill.is_awaiting_next:
            vendors[entry.bill.vendor].append(entry)
    earlier: dict[str, set[date]] = defaultdict(set)
    for part in stored:
        earlier[part.vendor] |= {part.usage_date} if part.usage_date < lifetime.start else set()
    # A vendor whose last row was deleted gets empty days, which clears its cost.
    names = sorted({*vendors, *earlier}) or [source]
    return joined(ROWS, (_vendor_slices(name, vendors[name], lifetime, earlier[name], settings) for name in names))


def _vendor_slices(
    vendor: str, entries: Sequence[Entry], lifetime: Window, earlier: set[date], settings: Settings
) -> Batch:
    records = [
        record
        for entry in entries
        if entry.bill.counts_through >= lifetime.start
        for record in _records(entry, settings)
    ]
    prepaid = {each.usage_date for each in records if each.prepaid_until and each.usage_date < lifetime.start}
    bills = [entry.bill for entry in entries]
    awaited_from = min((bill.renewal().counts_from for bill in bills if bill.is_awaiting_next), default=date.max)
    days = sorted({*lifetime, *prepaid, *earlier})
    batch = json_batch(ROWS, vendor, days, records, lambda day: day < awaited_from, scope=vendor)
    return replace(
        batch, slices=[_marked(part, bills if part.usage_date == lifetime.last else ()) for part in batch.slices]
    )


def _marked(part: Slice, bills: Sequence[Bill]) -> Slice:
    """The ledger reopens a final day only for new content, and a bill dated ahead must rebuild today's forecast."""
    ahead = [bill for bill in bills if bill.billed_on > part.usage_date]
    mark = fingerprint(sorted(map(repr, ahead))) if ahead else ""
    return replace(part, content_hash=f"{part.content_hash}{mark}{'' if part.is_final else ' awaited'}")


def _records(entry: Entry, settings: Settings) -> Iterator[Record]:
    """A bill is billed on its date. Where its period starts on another day, a second row spreads it from there."""
    bill, rate = entry.bill, rate_of(entry, settings)
    payload = payload_of(entry) | {"frequency": "Recurring" if bill.every_months else "One-Time"}
    # It changes no amount, but the forecast is rebuilt only from days whose rows changed.
    payload |= {"is_last": True} if bill.closed_on == bill.counts_from else {}
    stated = Stated(bill.currency, bill.amount)
    if not bill.is_spread:
        yield Record(bill.billed_on, payload, stated)
        return
    spread = payload | {"prepaid_until": bill.period.end}
    if bill.first_day == bill.billed_on:
        yield Record(bill.billed_on, spread, stated, bill.period.end)
    else:
        yield Record(bill.billed_on, payload | {"amortized": 0}, stated)
        yield Record(bill.first_day, spread | {"billed": 0, "per_usd": rate}, None, bill.period.end)
