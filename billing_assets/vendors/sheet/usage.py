"""A vendor's own usage files as slices. A file speaks for the days from its first row to its last, and no others."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date

from billing_assets.config.settings import Settings
from billing_assets.connector.delivery import Batch, Record, Slice, Stated, json_batch
from billing_assets.connector.source import Source
from billing_assets.core.days import DAY, Window
from billing_assets.vendors.sheet.columns import DIMENSIONS, ROWS
from billing_assets.vendors.sheet.entries import Entry
from billing_assets.vendors.sheet.rows import payload_of, rate_of

_SETTLED_AFTER = 2 * DAY


def usage_slices(
    entries: Sequence[Entry],
    lifetime: Window,
    stored: Sequence[Slice],
    new_starts: Collection[date],
    settings: Settings,
    source: Source,
    vendor: str,
) -> Batch:
    tables: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        tables[entry.table.name].append(entry)
    spans = {name: Window.spanning(entry.bill.billed_on for entry in found) for name, found in tables.items()}
    days: dict[date, list[Entry]] = {}
    final = set()
    reach = max((span.last for span in spans.values()), default=date.min)
    for name in sorted(tables, key=lambda name: (spans[name].last, tables[name][0].table.file.modified), reverse=True):
        by_day, saved = defaultdict(list), tables[name][0].table.file.modified
        for entry in tables[name]:
            by_day[entry.bill.billed_on].append(entry)
        for day in spans[name] & lifetime:
            days[day] = _merged(days.get(day, []), by_day[day])
            final |= {day} if day + _SETTLED_AFTER <= reach or source.is_final(day, saved) else set()
    # A download of the last 30 days begins in the middle of a day, and an older download ends in one.
    held = [part for part in stored if part.row_count and part.scope == vendor]
    first, last = min(days, default=date.min), max(days, default=date.max)
    edges = {day for day in {first, *new_starts} & days.keys() if any(part.usage_date < day for part in held)}
    edges |= {last} if any(part.usage_date > last for part in held) else set()
    for part in held:
        if part.usage_date in edges and len(days[part.usage_date]) < part.row_count:
            del days[part.usage_date]
    records = [_record(entry, settings) for found in days.values() for entry in found]
    batch = json_batch(ROWS, vendor, sorted(days), records, final.__contains__, scope=vendor)
    # What was stored under an earlier `vendor` is cleared, or it would count twice.
    renamed = [part for part in stored if part.scope != vendor]
    cleared = [Slice(part.usage_date, part.vendor, "renamed", 0, True, part.scope) for part in renamed]
    cleared += [
        Slice(day, name, "renamed", 0, True, name)
        for name in {part.scope for part in renamed}
        for day in days.keys() - {part.usage_date for part in renamed if part.scope == name}
    ]
    return Batch(ROWS, [*batch.slices, *cleared], batch.rows)


def _merged(newer: list[Entry], older: list[Entry]) -> list[Entry]:
    """Two files with a charge in common are two downloads of one day. Others add up, as a file for each project."""
    if _charges(newer).isdisjoint(_charges(older)):
        return newer + older
    if len(older) > len(newer) and _first_day(older[0]) < _first_day(newer[0]) == newer[0].bill.billed_on:
        return older  # the newer download began in the middle of this day
    return newer


def _first_day(entry: Entry) -> date:
    first: date = min(row["date"] for row in entry.table.rows).date()
    return first


def _charges(entries: Sequence[Entry]) -> set[tuple[object, ...]]:
    return {tuple(map(entry.details.get, DIMENSIONS)) for entry in entries}


def _record(entry: Entry, settings: Settings) -> Record:
    rate_of(entry, settings)
    return Record(entry.bill.billed_on, payload_of(entry), Stated(entry.bill.currency, entry.bill.amount))
