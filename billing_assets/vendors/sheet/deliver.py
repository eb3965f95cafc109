"""Reading a sheet's files, and delivering what they hold."""

from collections.abc import Sequence
from dataclasses import replace

from billing_assets.connector.delivery import Delivery
from billing_assets.connector.files.listing import SHEET_SUFFIXES, DataFile, find_files, no_files
from billing_assets.connector.files.memory import FileMemory, as_runs, days_from
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.files.sheets import SheetLayout, SheetTable, read_tables
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.errors import SourceError
from billing_assets.core.text import counted
from billing_assets.vendors.sheet.bills import bill_slices, refuse_copies, repeated_rows
from billing_assets.vendors.sheet.changes import changes_in
from billing_assets.vendors.sheet.columns import ROWS, columns_of
from billing_assets.vendors.sheet.entries import Entry, entries_of
from billing_assets.vendors.sheet.losses import lost_bills, lost_usage, outline
from billing_assets.vendors.sheet.options import SheetOptions
from billing_assets.vendors.sheet.recurrence import with_recurrence
from billing_assets.vendors.sheet.rows import fingerprint, rate_of
from billing_assets.vendors.sheet.usage import usage_slices

_MOST_NOTES = 5
_READING_KEYS = {"columns", "tabs", "currency", "only_vendor", "skip_vendors", "date_order", "decimal_mark"}


def deliver(source: Source, options: SheetOptions, context: FetchContext) -> Delivery:
    settings, stored = context.settings, context.history[ROWS.name]
    lifetime = source.lifetime(settings.start_date, context.today)
    files = find_files(context, options.path, SHEET_SUFFIXES)
    # Usage files may be tidied away: the days that then fail to arrive are missed. A sheet of bills has no such days.
    is_up_to_date = any(part.usage_date == lifetime.last for part in stored)
    if not files and stored and (options.kind == "usage" or (is_up_to_date and lifetime.last < context.today)):
        return Delivery()
    rates = [rate.model_dump() for rate in settings.currency_rates]
    seen = fingerprint([[(file.name, file.stamp) for file in files], options.model_dump(), lifetime.start, rates])
    is_settled = is_up_to_date or context.memo.get("is_all_past")
    if context.is_ordinary and context.memo.get("seen") == seen and is_settled:
        return Delivery()

    tables, every_entry = read_entries(files, options, context)
    entries = [entry for entry in every_entry if entry.bill.vendor not in options.skip_vendors]
    is_new = context.memo.get("seen") != seen
    notes = _left_out(tables) if is_new else []
    if options.kind == "usage":
        assert options.only_vendor
        memory = FileMemory(context.memo, files, lifetime, options.model_dump(include=_READING_KEYS))
        changes = changes_in(memory, entries, stored, days_from(context.memo.get("cut", ())))
        standing = [part for part in stored if part.usage_date not in changes.void or part.scope != options.only_vendor]
        batch = usage_slices(entries, lifetime, standing, changes.new_starts, settings, source, options.only_vendor)
        cut = as_runs(changes.new_starts - {part.usage_date for part in batch.slices})
        batch = changes.applied_to(batch, stored)
        _refuse_loss(lost_usage(standing, batch, options.only_vendor), len(every_entry), options)
        is_all_past = all(entry.bill.billed_on < lifetime.end for entry in entries)
        memo = {"seen": seen, "is_all_past": is_all_past, "cut": cut, **memory.memo()}
        return Delivery([batch], memo, notes, bills=[])

    refuse_copies(entries)
    before, after = context.memo.get("tables", {}), outline(tables, every_entry)
    _refuse_loss(lost_bills(before, after), len(every_entry), options)
    if (fewer := sum(len(table["bills"]) for table in before.values()) - len(every_entry)) > 0:
        notes.append(f"it has {counted(fewer, 'fewer bill')} than before")
    notes += list(repeated_rows(entries))[:_MOST_NOTES] if is_new else []
    if is_new and (ahead := [entry for entry in entries if entry.bill.billed_on > context.today]):
        notes.append(f"bills dated after today, such as {ahead[0].place}, are forecast and count from their day")
    bills = with_recurrence(entries, options.ended, context.today)
    entries = [replace(entry, bill=bill) for entry, bill in zip(entries, bills, strict=True)]
    batch = bill_slices(entries, lifetime, stored, settings, source.name)
    return Delivery([batch], {"seen": seen, "tables": after}, notes, bills=bills)


def probe(options: SheetOptions, context: FetchContext) -> str:
    tables, entries = read_entries(find_files(context, options.path, SHEET_SUFFIXES), options, context)
    entries = [entry for entry in entries if entry.bill.vendor not in options.skip_vendors]
    for entry in entries:
        if entry.bill.counts_through >= context.settings.start_date:
            rate_of(entry, context.settings)
    if options.kind == "bills":
        refuse_copies(entries)
    what = "bills" if options.kind == "bills" else "rows of usage"
    return "; ".join([f"{len(entries):,} {what} in {_some([table.name for table in tables])}", *_left_out(tables)])


def read_entries(
    files: Sequence[DataFile], options: SheetOptions, context: FetchContext
) -> tuple[list[SheetTable], list[Entry]]:
    if not files:
        raise no_files(context.settings, options.path)
    columns = columns_of(options.kind, options.columns, bool(options.only_vendor))
    layout = SheetLayout(columns, "service" if options.only_vendor else "vendor", options.tabs)
    with FileReader(context, options) as reader:
        tables = [table for file in files for table in read_tables(reader, context, file, layout, options)]
    return tables, list(entries_of(tables, options, context.today))


def _refuse_loss(loss: str | None, rows: int, options: SheetOptions) -> None:
    if loss and options.shrunk_to != rows:
        raise SourceError(
            f"{loss}. What is stored stays. Restore it, or if that was meant, set shrunk_to = {rows} for one run."
        )


def _left_out(tables: Sequence[SheetTable]) -> list[str]:
    return [
        f"{table.name}: left out as totals: {'rows' if table.totals[1:] else 'row'} {_some(table.totals)}"
        for table in tables
        if table.totals
    ][:_MOST_NOTES]


def _some(items: Sequence[object]) -> str:
    more = f" and {len(items) - _MOST_NOTES} more" if items[_MOST_NOTES:] else ""
    return ", ".join(map(str, items[:_MOST_NOTES])) + more
