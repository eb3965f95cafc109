"""Events from files. Each file's day is a slice of its own, so only new and changed files are read."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING

from billing_assets.connector.delivery import Batch, Delivery
from billing_assets.connector.files.listing import DataFile, find_files, no_files
from billing_assets.connector.files.memory import FileMemory
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window, runs_of
from billing_assets.vendors.events.copies import Export, describe_copy, find_originals, without_lesser_copies
from billing_assets.vendors.events.counts import EVENT_COUNTS, Summary
from billing_assets.vendors.events.event_files import EventFiles
from billing_assets.vendors.events.misread import void_misread
from billing_assets.vendors.events.overlap import SharedDay
from billing_assets.vendors.events.pieces import Arrivals, Facts, Piece, grouped
from billing_assets.vendors.events.readings import HAS_FACTS, Reading, reading_of_stamps
from billing_assets.vendors.events.remapped import Remapped
from billing_assets.vendors.events.status import with_status
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Select

if TYPE_CHECKING:
    from billing_assets.vendors.events import Events

# Days between a file's events had none. A longer gap more likely leads to one stray timestamp.
_LONGEST_QUIET_DAYS = 31


def fetch(source: "Events", window: Window, context: FetchContext) -> Delivery:
    facts = Facts.from_memo(context.memo)
    stored = context.stored[EVENT_COUNTS.name]
    files = _files(source, context, must_exist=not stored)
    settings = source.model_dump(include={"columns", "date_order", "decimal_mark"})
    memory = FileMemory(context.memo, files, window, settings | HAS_FACTS)
    facts.reading = facts.reading or reading_of_stamps(memory.before, settings)
    if facts.reading != (reading := Reading.of(settings)):
        if not reading.keeps_times_of(facts.reading):
            # Events may move across the edge of the days that were asked for.
            memory.window = source.lifetime(context.settings.start_date, context.today)
            stored = context.history[EVENT_COUNTS.name]
        facts.change_reading(reading, context.history[EVENT_COUNTS.name])
    pieces = [facts.piece(part) for part in stored]
    rows: Select | None = None
    notes: list[str] = []
    if memory.unread():
        with FileReader(context, source) as reader:
            events = EventFiles(reader, files, source.columns, context.scratch)
            gave_way = set(facts.overlapping)
            read, exports = _read(events, memory, facts, pieces)
            pieces, heirs = void_misread(exports, pieces, memory, facts)
            facts.record(piece for piece in pieces if piece.is_retimed)
            originals = find_originals(exports, pieces, facts)
            facts.overlapping = sorted({*facts.overlapping, *originals})
            remapped = Remapped(events, exports, gave_way, heirs)
            pieces = _settle(*without_lesser_copies(read, pieces, originals), events, memory, facts, remapped)
            rows = Select(events.rows(), DUCKDB)
            notes = [*starmap(describe_copy, originals.items()), *source.columns.never_filled(events.days)]
            notes += _seams(pieces, heirs.intersection(facts.overlapping))
    _note_arrivals(memory, facts, context.now)
    known_gaps = facts.gaps
    slices = with_status(pieces, memory, facts, source, context, has_news=rows is not None)
    gaps = None if facts.gaps == known_gaps else facts.gaps
    return Delivery([Batch(EVENT_COUNTS, slices, rows or [])], memory.memo() | facts.memo(), notes, gaps)


def probe(source: "Events", context: FetchContext) -> str:
    files = _files(source, context, must_exist=True)
    newest = max(files, key=lambda file: file.modified)
    with FileReader(context, source) as reader:
        events = EventFiles(reader, files, source.columns, context.scratch)
        total = sum(piece.events for piece in events.count([newest]))
    found = f"{len(files)} files; the newest, {newest.name}, holds {total:,} events"
    return "; ".join([found, *source.columns.never_filled(events.days)])


def _files(source: "Events", context: FetchContext, *, must_exist: bool) -> list[DataFile]:
    files = find_files(context, str(source.path))
    if must_exist and not files:
        raise no_files(context.settings, str(source.path))
    return files


def _read(
    events: EventFiles, memory: FileMemory, facts: Facts, stored: Sequence[Piece]
) -> tuple[list[Piece], list[Export]]:
    """The window's pieces of new and changed files, and of those that gave way to others on the same days."""
    unread = memory.unread()
    count = partial(events.count, with_format_1=any(piece.events and not piece.ends for piece in stored))
    counted = count(unread)
    touched = {piece.day for piece in counted}.union(*(memory.now[f.name].days for f in unread if f.name in memory.now))
    again = [file for file in memory.holding(touched) if file.name in facts.overlapping]
    by_file = grouped([*counted, *count(again)], lambda piece: piece.file)
    facts.overlapping = sorted(set(facts.overlapping).intersection(memory.now) - {file.name for file in unread})
    read, exports = [], []
    for file in (*unread, *again):
        found = {piece.day: piece for piece in by_file[file.name]}
        days = [day for run in runs_of(found, _LONGEST_QUIET_DAYS) for day in run]
        memory.record(file, days)
        exports.append(Export(file.name, events.fingerprints[file.name], found))
        wanted = [day for day in days if day in memory.window and (file not in again or day in touched)]
        read += [found.get(day) or Piece(day, file.name, file.name, Summary(), is_fresh=True) for day in wanted]
    return read, exports


def _settle(
    read: Sequence[Piece],
    stored: Sequence[Piece],
    events: EventFiles,
    memory: FileMemory,
    facts: Facts,
    remapped: Remapped,
) -> list[Piece]:
    new, old = grouped(read, lambda piece: piece.day), grouped(stored, lambda piece: piece.day)
    events.watch_for(piece for day in new for piece in (*new[day], *old[day]))
    spans = {name: Window.spanning(seen.days) for name, seen in memory.now.items() if seen.days}
    settled = [piece for piece in stored if piece.day not in new]
    for day, pieces in sorted(new.items()):
        unchanged = {piece.file for piece in old[day] if piece.file in memory.now} - events.counted
        present = {piece.file for piece in pieces} | {name for name in unchanged if day in memory.now[name].days}
        shared = SharedDay(old[day], present, events, remapped)
        for piece in pieces:
            shared.add(piece, starts_file=day == spans[piece.file].start, ends_file=day == spans[piece.file].last)
        settled += (found := shared.settled())
        facts.record(found)
        facts.overlapping = sorted(shared.overlapping.intersection(present).union(facts.overlapping))
    return settled


def _seams(pieces: Sequence[Piece], files: Collection[str]) -> list[str]:
    """Where a file read by new times gives way to events stored by the old ones, the two do not meet exactly."""
    days = {p.day for p in pieces if p.is_retimed} & {p.day for p in pieces if p.is_fresh and p.file in files}
    return [
        f"{day} keeps its earlier times, so events around its end may be missing or count twice" for day in sorted(days)
    ]


def _note_arrivals(memory: FileMemory, facts: Facts, now: datetime) -> None:
    for file in memory.files:
        written, known = min(now, file.modified).date(), facts.arrivals.get(file.name)
        seen = memory.now[file.name]
        if seen.days and (not known or known.written != written or seen is not memory.before.get(file.name)):
            facts.note_arrival(file.name, written, max(seen.days))
        elif not seen.days and (not known or (known.reached and seen is not memory.before.get(file.name))):
            facts.arrivals[file.name] = Arrivals(written, known.reached if known else {}, is_empty=True)
