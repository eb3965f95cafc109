"""From a `path` to a delivery."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.files.exports import AWAITED, increments
from billing_assets.files.exports.accounts import Accounts
from billing_assets.files.exports.changes import Part, gone_files, read_parts, remember
from billing_assets.files.exports.continuations import refuse_over_stored
from billing_assets.files.exports.layout import ExportSource, Layout
from billing_assets.files.exports.progress import Progress
from billing_assets.files.exports.rows import picked_rows, refuse_repeats
from billing_assets.files.exports.snapshots import newest_exports
from billing_assets.files.exports.summary import Contents, Key, Tally, read_contents, summarize, tally, total
from billing_assets.files.listing import DataFile, find_files, no_files
from billing_assets.files.memory import FileMemory
from billing_assets.files.reader import FileReader
from billing_assets.vendors.delivery import Batch, Delivery, Slice
from billing_assets.vendors.source import FetchContext
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Select
from billing_assets.window import Window

log = logging.getLogger(__name__)

_WORTH_ANNOUNCING_BYTES = 20 * 2**20


def deliver(
    source: ExportSource, layout: Layout, pattern: str, window: Window, context: FetchContext, append_only: bool
) -> Delivery:
    stored = {(part.usage_date, part.scope): part for part in context.stored[layout.table.name]}
    stored = {key: part for key, part in stored.items() if not part.scope.startswith(AWAITED)}
    files = find_files(context.settings, pattern)
    if not files:
        if not stored and not context.memo.get("files"):
            raise no_files(context.settings, pattern)
        return Delivery(notes=[f"no file matches `{pattern}` any more; the days already loaded keep their cost"])
    memory = FileMemory(context.memo, files, window, [source.date_order, source.decimal_mark])
    if not memory.unread():
        return Delivery(memo={**context.memo, **memory.memo()})

    with FileReader(context, source) as reader:
        parts = read_parts(memory, lambda file: _read(reader, layout, file, context), newest_wins=not append_only)
        holders = increments.all_exports(parts, stored) if append_only else newest_exports(parts, stored, window)
        tallies, origins = _add_up(holders, parts, stored)
        if not source.allow_repeated_rows:
            refuse_repeats(reader, layout, origins)
        if append_only:
            increments.adopt_predecessors(holders, stored, gone_files(memory))
            if keys := increments.unexplained(holders, stored):
                survivors = increments.surviving_rows(reader, layout, context, source.name, parts, keys)
                for key, found in tally(summarize(reader, layout, survivors)).items():
                    tallies[key].add(found)
                    origins[key].append(survivors)
        else:
            replaced = {key: holders[key] for key in holders if _differs(key, tallies, stored)}
            refuse_over_stored(replaced, stored, layout, source.name, context)
        changed = {key: queries for key, queries in origins.items() if queries and _differs(key, tallies, stored)}
        rows = Select(picked_rows(reader, changed), DUCKDB) if changed else ()

    progress, accounts = Progress(source, context.memo.get("progress", {})), Accounts(context.memo)
    for part in parts:
        remember(memory, part)
        for coverage in part.contents.coverages:
            progress.advance(coverage, coverage.spanned(append_only))
            accounts.advance(coverage, coverage.spanned(append_only))
    tallies |= _days_without_cost(parts, tallies, stored, source.vendor is None, append_only)
    return Delivery(
        [Batch(layout.table, _slices(tallies, stored, progress), rows)],
        {**memory.memo(), "progress": progress.memo(), "accounts": accounts.memo},
        [*_notes(parts, window, context.settings.start_date), *_passed_over(parts, holders)],
    )


def probe(source: ExportSource, layout: Layout, pattern: str, context: FetchContext) -> str:
    files = find_files(context.settings, pattern)
    if not files:
        raise no_files(context.settings, pattern)
    newest = max(files, key=lambda file: file.modified)
    with FileReader(context, source) as reader:
        days = _read(reader, layout, newest, context).days
    count = "1 file" if len(files) == 1 else f"{len(files):,} files"
    return f"{count}; the newest, {newest.name}, holds {Window.spanning(days) if days else 'no rows'}"


def _read(reader: FileReader, layout: Layout, file: DataFile, context: FetchContext) -> Contents:
    log.log(logging.INFO if file.size > _WORTH_ANNOUNCING_BYTES else logging.DEBUG, "Reading %s", file.name)
    return read_contents(reader, layout, file, context.now)


def _add_up(
    holders: Mapping[Key, Sequence[Part]], parts: Sequence[Part], stored: Mapping[Key, Slice]
) -> tuple[dict[Key, Tally], dict[Key, list[str]]]:
    vendors = {key: part.vendor for key, part in stored.items()}
    vendors |= {key: found.vendor for part in parts for key, found in part.contents.tallies.items()}
    tallies, origins = {}, {}
    for key, found in holders.items():
        with_rows = [part.contents for part in found if key in part.contents.tallies]
        tallies[key] = total((contents.tallies[key] for contents in with_rows), vendors[key])
        origins[key] = [contents.sql for contents in with_rows]
    return tallies, origins


def _differs(key: Key, tallies: Mapping[Key, Tally], stored: Mapping[Key, Slice]) -> bool:
    return key not in stored or stored[key].content_hash != tallies[key].content_hash


def _days_without_cost(
    parts: Sequence[Part], tallies: Mapping[Key, Tally], stored: Mapping[Key, Slice], scoped: bool, append_only: bool
) -> dict[Key, Tally]:
    """A day between a file's first and last that has no rows cost $0. Without a slice it would be unknown."""
    known = {(day, each.vendor) for slices in (tallies, stored) for (day, _), each in slices.items()}
    return {
        (day, vendor if scoped else ""): Tally(vendor)
        for part in parts
        for coverage in part.contents.coverages
        for vendor in set(coverage.scopes.values())
        for day in coverage.spanned(append_only)
        if day in part.fresh and (day, vendor) not in known
    }


def _slices(tallies: Mapping[Key, Tally], stored: Mapping[Key, Slice], progress: Progress) -> list[Slice]:
    """Later files can finish a day that they hold no rows of."""
    finished = [
        replace(part, is_final=True)
        for key, part in stored.items()
        if key not in tallies and not part.is_final and progress.is_final(part.vendor, part.usage_date)
    ]
    return finished + [
        Slice(day, each.vendor, each.content_hash, each.rows, progress.is_final(each.vendor, day), scope, each.stated)
        for (day, scope), each in sorted(tallies.items())
    ]


def _passed_over(parts: Sequence[Part], holders: Mapping[Key, Sequence[Part]]) -> Iterator[str]:
    used = {part for found in holders.values() for part in found}
    if names := [part.name for part in parts if part.fresh and part.contents.tallies and part not in used]:
        more = f" or {len(names) - 1} more files" if names[1:] else ""
        yield f"did not use {names[0]}{more}: an export in another folder is newer or reaches further"


def _notes(parts: Sequence[Part], window: Window, start_date: date) -> Iterator[str]:
    if empty := [part.name for part in parts if not part.contents.tallies]:
        yield f"{empty[0]} holds no rows" + (f", and nor do {len(empty) - 1} more files" if empty[1:] else "")
    rows = [(day, found.rows) for part in parts for (day, _), found in part.contents.tallies.items()]
    early = [(day, count) for day, count in rows if day < start_date]
    other = [(day, count) for day, count in rows if day >= start_date and day not in window]
    for left_out, reason in (
        (early, f"before start_date, {start_date}"),
        (other, f"outside this run's days, {window}"),
    ):
        if left_out:
            days, count = Window.spanning(day for day, _ in left_out), sum(count for _, count in left_out)
            yield f"left out {count:,} {'row' if count == 1 else 'rows'} of {days}: {reason}"
