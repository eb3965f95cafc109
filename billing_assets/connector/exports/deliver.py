"""From a `path` to what ingestion commits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from billing_assets.connector.delivery import Batch, Delivery, Gap
from billing_assets.connector.exports import progress
from billing_assets.connector.exports.arrivals import Contents, Inbox, listed
from billing_assets.connector.exports.charges import Verdict
from billing_assets.connector.exports.current import read_manifests
from billing_assets.connector.exports.draft import Draft, Key
from billing_assets.connector.exports.increments import add_increments
from billing_assets.connector.exports.layout import ExportSource, Layout
from billing_assets.connector.exports.memo import Hold, Memo
from billing_assets.connector.exports.pairs import paired_days
from billing_assets.connector.exports.reading import read_batch
from billing_assets.connector.exports.restating import Restating
from billing_assets.connector.exports.status import with_status
from billing_assets.connector.exports.summary import grouped
from billing_assets.connector.files.listing import find_files, no_files
from billing_assets.connector.files.memory import FileMemory, void_days
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window
from billing_assets.core.text import counted, short_id

_TIME_TO_ARRIVE = timedelta(hours=12)


def deliver(
    source: ExportSource, layout: Layout, pattern: str, window: Window, context: FetchContext, append_only: bool = False
) -> Delivery:
    """Deliveries are judged whole, whatever the window. A run of only some days then remembers nothing of them."""
    settings, now, stored = context.settings, context.now, context.history[layout.table.name]
    files, lifetime = find_files(context, pattern), source.lifetime(settings.start_date, context.today)
    if not files and not stored and not context.memo:
        raise no_files(settings, pattern)
    memory = FileMemory(context.memo, files, lifetime, source.reading_settings)
    memo = Memo.model_validate(context.memo)
    progress.adopt(memo, stored, now + source.lag)
    manifests, unlisted = read_manifests(context, files, memo)

    def scope_of(vendor: str) -> str:
        return "" if source.vendor else vendor

    with FileReader(context, source) as reader:
        inbox = Inbox(reader, layout, memory, memo, now, None if append_only else source.charges_by)
        draft = Draft(reader, layout, source.name, context)
        arrivals = [each for manifest in manifests for each in inbox.listed_in(manifest)]
        arrivals += inbox.unlisted(unlisted, source.allow_repeated_rows)
        _void_misread(inbox.read.values(), draft, memo)
        kinds = grouped(arrivals, lambda each: not each.manifest and (append_only or each.groups[0].is_increment))
        increments, restatements = kinds.get(True, []), kinds.get(False, [])
        add_increments(draft, increments, {file.name for file in files}, scope_of)
        accepted = [subject for subject, hold in memo.holds.items() if hold.id in source.accept]
        verdicts = list(Restating(draft, memo, restatements, accepted).run())
        earlier = _earlier_prepayments(draft, window, lifetime)
        rows = draft.rows({key for key in draft.groups if key[0] in window or key in earlier})
    for each in increments:
        progress.advance(memo, Verdict(each, "replaces"), source.lag, lifetime, now, is_increment=True)
    for verdict in verdicts:
        if verdict.outcome != "held" and (verdict.outcome != "older" or verdict.days):
            progress.advance(memo, verdict, source.lag, lifetime, now, is_increment=False)

    known_gaps, held = memo.gaps, [verdict for verdict in verdicts if verdict.outcome == "held"]
    notes = _hold(held, source, memo, now)
    slices = draft.slices() + paired_days(memo, lifetime, draft.stored)
    slices, ended = with_status(slices, memo, source, lifetime, now, scope_of)
    memo.gaps += ended
    if unused := [each.arrival.name for each in verdicts if each.outcome in ("older", "included") and not each.days]:
        notes.append(f"did not use {listed(unused)}: what is stored is newer, or includes it")
    if not files:
        notes.append(f"no file matches `{pattern}` any more; the days already loaded keep their cost")
    notes += [*_notes(list(inbox.read.values()), window, settings.start_date), *reader.notes]
    slices += [replace(part, proves_day=False) for part in draft.slices() if part.usage_date < lifetime.start]
    wanted = [part for part in slices if part.usage_date in window or (part.usage_date, part.scope) in earlier]
    batch = Batch(layout.table, wanted, rows, selects_only_changes=True)
    if window != lifetime:
        return Delivery([batch], notes=notes)
    for name in inbox.read.keys() - {name for verdict in held for name in verdict.arrival.names}:
        read = inbox.read[name]
        memory.record(read.file, {group.day for group in read.groups}, read.facts.model_dump(mode="json"))
    gaps = None if memo.gaps == known_gaps else memo.gaps
    return Delivery([batch], memory.memo() | memo.model_dump(mode="json"), notes, gaps)


def probe(source: ExportSource, layout: Layout, pattern: str, context: FetchContext) -> str:
    files = find_files(context, pattern)
    if not files:
        raise no_files(context.settings, pattern)
    manifests, unlisted = read_manifests(context, files, Memo())
    datasets = {name: each.dataset for each in manifests for name in each.parts or ()}
    current = [*unlisted, *(file for file in files if file.name in datasets)]
    newest = max(current or files, key=lambda file: (file.size > 0, file.modified))
    memory = FileMemory(context.memo, [newest], Window(context.today, context.today), source.reading_settings)
    with FileReader(context, source) as reader:
        if memory.unread():
            summary = read_batch(reader, layout, [newest], datasets.get(newest.name, ""))[newest.name]
            days = frozenset(group.day for group in summary.groups)
        else:
            reader.names(newest, layout.columns)  # A run has checked its rows, but it may no longer open.
            days = memory.before[newest.name].days
    count = counted(len(files), "file")
    return f"{count}; the newest, {newest.name}, holds {Window.spanning(days) if days else 'no rows'}"


def _earlier_prepayments(draft: Draft, window: Window, lifetime: Window) -> set[Key]:
    """The slices before the window that hold a prepayment, or held one. Its days may lie in the window.

    A day whose other rows count goes whole, since they may have moved to the prepayment's scope from another.
    """
    slices = [part for part in (*draft.slices(), *draft.stored.values()) if part.usage_date < window.start]
    whole = {part.usage_date for part in slices if part.prepaid_until and part.usage_date in lifetime}
    return {(part.usage_date, part.scope) for part in slices if part.prepaid_until or part.usage_date in whole}


def _void_misread(files: Iterable[Contents], draft: Draft, memo: Memo) -> None:
    days = {each.file.name: each.misread_days for each in files if each.misread_days}
    draft.recall(key for key in draft.stored if any(key[0] in found for found in days.values()))
    draft.remove([group for group in draft.scopes if group.day in days.get(group.file or "", ())])
    charged = {day for (day, _), part in draft.stored.items() if part.row_count}
    void = {day for found in days.values() for day in void_days(found, charged)}
    for export in memo.exports:
        export.withdraw_days(void)


def _hold(held: Sequence[Verdict], source: ExportSource, memo: Memo, now: datetime) -> list[str]:
    """Set the memo's holds and their gaps, and say why each is held."""
    known, memo.holds, memo.gaps, causes = memo.holds, {}, [], []
    for verdict in held:
        new, groups, subject = verdict.arrival, [*verdict.arrival.groups, *verdict.old.groups], verdict.subject
        starts = now + _TIME_TO_ARRIVE if new.may_be_arriving else now
        hold = memo.holds[subject] = known.get(subject) or Hold(id=short_id(subject, str(now)), starts=starts)
        accept = f'add accept = ["{hold.id}"] under [sources.{source.name}]'
        if new.flaw:
            fix = "Copy that delivery again, whole" + (f". If it is whole, {accept}" if new.files else "")
        else:
            fix = f"If it should replace that, {accept}. "
            if "append_only" in type(source).model_fields:
                fix += "If each file holds only new rows, set append_only = true. "
            fix += "Otherwise remove it"
        causes.append(f"did not use {new.name}: {verdict.doubt}. {fix}")
        month = Window.month_of(date.fromisoformat(f"{new.period}-01") if new.period else now.date())
        bought = [min(each.prepaid_until - DAY, now.date()) for each in groups if each.prepaid_until]
        days = Window.spanning([*(group.day for group in groups), *bought]) if groups else month
        vendors = {group.vendor for group in groups} or {name for each in memo.exports for name in each.vendors}
        vendors.update(filter(None, [source.vendor]))
        memo.gaps += [Gap("held", hold.id, causes[-1], name, days) for name in sorted(vendors) if hold.starts <= now]
    return causes


def _notes(files: Sequence[Contents], window: Window, start_date: date) -> Iterator[str]:
    remarks = [(note, each.file.name) for each in files if each.groups for note in each.notes]
    remarks += [("no rows", each.file.name) for each in files if not each.groups and not each.facts.manifest]
    for note in dict(remarks):
        yield f"{listed(name for said, name in remarks if said == note)}: {note}"
    outside = [group for each in files for group in each.groups if group.day not in window and not group.prepaid_until]
    for is_early, reason in ((True, f"before start_date, {start_date}"), (False, f"outside this run's days, {window}")):
        if groups := [group for group in outside if (group.day < start_date) == is_early]:
            days, count = Window.spanning(group.day for group in groups), sum(group.row_count for group in groups)
            yield f"left out {counted(count, 'row')} of {days}: {reason}"
