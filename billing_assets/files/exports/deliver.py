"""From a `path` to what ingestion commits."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import PurePath

from billing_assets.files.exports import progress
from billing_assets.files.exports.arrivals import Contents, Inbox, listed
from billing_assets.files.exports.charges import Verdict
from billing_assets.files.exports.draft import Draft
from billing_assets.files.exports.increments import add_increments
from billing_assets.files.exports.layout import ExportSource, Layout
from billing_assets.files.exports.manifests import read_manifests
from billing_assets.files.exports.memo import Memo
from billing_assets.files.exports.restating import Restating
from billing_assets.files.exports.summary import grouped, read_rows, summarize
from billing_assets.files.listing import find_files, no_files
from billing_assets.files.memory import FileMemory
from billing_assets.files.reader import FileReader
from billing_assets.vendors.delivery import Batch, Delivery, Gap
from billing_assets.vendors.source import FetchContext
from billing_assets.window import Window, midnight, runs_of

_TIME_TO_ARRIVE = timedelta(hours=12)


def deliver(
    source: ExportSource, layout: Layout, pattern: str, window: Window, context: FetchContext, append_only: bool = False
) -> Delivery:
    settings, now, stored = context.settings, context.now, context.stored[layout.table.name]
    files = find_files(settings, pattern)
    if not files and not stored and not context.memo:
        raise no_files(settings, pattern)
    memory = FileMemory(context.memo, files, window, [source.date_order, source.decimal_mark])
    memo = Memo.model_validate(context.memo)
    progress.adopt(memo, stored, now + source.lag)
    manifests, ruled = read_manifests(settings.file.parent, files)

    def scope_of(vendor: str) -> str:
        return "" if source.vendor else vendor

    with FileReader(context, source) as reader:
        inbox, draft = Inbox(reader, layout, memory, memo, now), Draft(reader, layout, source.name, context)
        unlisted = [file for file in files if ruled.isdisjoint(PurePath(file.name).parents)]
        arrivals = [each for manifest in manifests for each in inbox.listed_in(manifest)]
        arrivals += inbox.unlisted(unlisted, source.allow_repeated_rows)
        _void_misread(inbox.read.values(), draft, memo)
        kinds = grouped(arrivals, lambda each: not each.manifest and (append_only or each.groups[0].is_increment))
        increments, restatements = kinds.get(True, []), kinds.get(False, [])
        add_increments(draft, increments, {file.name for file in files}, scope_of)
        for each in increments:
            progress.advance(memo, each, source, window, now, is_increment=True)
        verdicts = list(Restating(draft, memo, restatements, source.accept).run())
        rows = draft.rows(window)
    for verdict in verdicts:
        if verdict.is_used:
            _withdraw(memo, (g.day for g in verdict.old.groups if g.day in verdict.days), adopted_only=True)
            progress.advance(memo, verdict.arrival, source, window, now, is_increment=False)

    held = [verdict for verdict in verdicts if verdict.doubt]
    doubts = {gap: each.arrival for each in held for gap in _gaps(each, source.name, memo, now.date())}
    memo.held_from = {
        gap.id: memo.held_from.get(gap.id, now + _TIME_TO_ARRIVE * arrival.may_be_arriving)
        for gap, arrival in doubts.items()
    }
    known, memo.gaps = memo.gaps, [gap for gap in doubts if memo.held_from[gap.id] <= now]
    slices, stopped = progress.with_status(draft.slices(window), memo, source, window, now, scope_of)
    memo.gaps += stopped
    notes = list(dict.fromkeys(gap.cause for gap in doubts))
    # A held file is read again by each run, and so is one that a run took only some days from.
    if window == source.lifetime(settings.start_date, context.today):
        for name in inbox.read.keys() - {name for verdict in held for name in verdict.arrival.names}:
            read = inbox.read[name]
            memory.record(read.file, {group.day for group in read.groups}, read.facts.model_dump(mode="json"))
    if older := [verdict.arrival.name for verdict in verdicts if verdict.is_older and not verdict.days]:
        notes.append(f"did not use {listed(older)}: what is stored is newer, or includes it")
    if not files:
        notes.append(f"no file matches `{pattern}` any more; the days already loaded keep their cost")
    notes += [*_notes(list(inbox.read.values()), window, settings.start_date), *reader.notes]
    gaps = None if memo.gaps == known else memo.gaps
    return Delivery([Batch(layout.table, slices, rows)], memory.memo() | memo.model_dump(mode="json"), notes, gaps)


def probe(source: ExportSource, layout: Layout, pattern: str, context: FetchContext) -> str:
    files = find_files(context.settings, pattern)
    if not files:
        raise no_files(context.settings, pattern)
    newest = max(files, key=lambda file: (file.size > 0, file.modified))
    with FileReader(context, source) as reader:
        days = [group.day for group in summarize(reader, layout, read_rows(reader, layout, newest)[0], newest)]
    count = "1 file" if len(files) == 1 else f"{len(files):,} files"
    return f"{count}; the newest, {newest.name}, holds {Window.spanning(days) if days else 'no rows'}"


def _void_misread(files: Iterable[Contents], draft: Draft, memo: Memo) -> None:
    days = {each.file.name: each.misread_days for each in files if each.misread_days}
    draft.recall(key for key in draft.stored if any(key[0] in found for found in days.values()))
    draft.remove([group for group in draft.scopes if group.day in days.get(group.file or "", ())])
    _withdraw(memo, (day for found in days.values() for day in found), adopted_only=False)


def _withdraw(memo: Memo, days: Iterable[date], adopted_only: bool) -> None:
    for run in runs_of(days):
        for export in memo.exports:
            if not (adopted_only and export.name):
                export.withdraw(midnight(run.start), midnight(run.end))


def _gaps(verdict: Verdict, source: str, memo: Memo, today: date) -> list[Gap]:
    new, groups = verdict.arrival, [*verdict.arrival.groups, *verdict.old.groups]
    accept = f'add accept = ["{verdict.hold_id}"] under [sources.{source}]'
    if new.flaw:
        fix = "Copy that delivery again, whole" + (f". If it is whole, {accept}" if new.files else "")
    else:
        fix = f"If it should replace that, {accept}. If each file holds only new rows, set append_only = true. "
        fix += "Otherwise remove it"
    month = Window.month_of(date.fromisoformat(f"{new.period}-01") if new.period else today)
    days = Window.spanning(group.day for group in groups) if groups else month
    vendors = {group.vendor for group in groups} or {name for each in memo.exports for name in each.vendors}
    cause = f"did not use {new.name}: {verdict.doubt}. {fix}"
    return [Gap("held", verdict.hold_id, cause, vendor, days) for vendor in sorted(vendors)]


def _notes(files: Sequence[Contents], window: Window, start_date: date) -> Iterator[str]:
    remarks = [(note, each.file.name) for each in files if each.groups for note in each.notes]
    remarks += [("no rows", each.file.name) for each in files if not each.groups and not each.facts.manifest]
    for note in dict(remarks):
        yield f"{listed(name for said, name in remarks if said == note)}: {note}"
    outside = [group for each in files for group in each.groups if group.day not in window]
    for is_early, reason in ((True, f"before start_date, {start_date}"), (False, f"outside this run's days, {window}")):
        if groups := [group for group in outside if (group.day < start_date) == is_early]:
            days, count = Window.spanning(group.day for group in groups), sum(group.row_count for group in groups)
            yield f"left out {count:,} {'row' if count == 1 else 'rows'} of {days}: {reason}"
