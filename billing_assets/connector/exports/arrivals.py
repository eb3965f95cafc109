"""Reading the files that changed, and putting them together into deliveries."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath

from billing_assets.connector.exports.layout import Layout
from billing_assets.connector.exports.manifests import Manifest, month_folder
from billing_assets.connector.exports.memo import FileFacts, Memo
from billing_assets.connector.exports.overlap import Overlap
from billing_assets.connector.exports.reading import Summary, batches_of, read_batch
from billing_assets.connector.exports.summary import PART_NUMBER, Group, content_hash, grouped, span_of
from billing_assets.connector.files.ahead import read_ahead
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.memory import FileMemory
from billing_assets.connector.files.reader import FileReader
from billing_assets.core.days import Window
from billing_assets.core.text import short_id

log = logging.getLogger(__name__)

_WORTH_ANNOUNCING_BYTES, _WORTH_ANNOUNCING_FILES = 20 * 2**20, 200
_SHOW_A_CUT = (".gz", ".zip", ".parquet")


@dataclass(frozen=True, eq=False)
class Contents:
    """A file that this run has read."""

    file: DataFile
    groups: list[Group]
    facts: FileFacts
    is_new: bool
    before: FileFacts
    is_whole: bool
    """It was rewritten, and is evidently not cut off."""
    misread_days: frozenset[date]
    """The days that it gave when other settings read it differently."""
    notes: list[str]

    @property
    def is_part(self) -> bool:
        return bool(PART_NUMBER.search(self.file.base_name))


@dataclass(frozen=True, eq=False)
class Arrival:
    """A delivery: what a manifest lists, or else one account's billing period in a file or in numbered parts."""

    files: Sequence[Contents]
    groups: Sequence[Group]
    manifest: Manifest | None = None
    flaw: str = ""
    """Why its files are not what the manifest describes."""

    @cached_property
    def names(self) -> list[str]:
        return sorted(each.file.name for each in self.files)

    @property
    def name(self) -> str:
        return self.manifest.file.name if self.manifest else listed(self.names)

    @cached_property
    def id(self) -> str:
        run = self.manifest.run if self.manifest else ""
        return short_id(run, content_hash(self.groups))

    @property
    def period(self) -> str | None:
        return (self.manifest and self.manifest.period) or max((group.period for group in self.groups), default=None)

    @property
    def written(self) -> datetime:
        return self.manifest.time if self.manifest else max(each.facts.written for each in self.files)

    @property
    def age(self) -> datetime:
        """Copying resets file dates, so without a manifest the one that reaches further is the newer."""
        return self.written if self.manifest else span_of(self.groups)[1]

    @property
    def may_be_arriving(self) -> bool:
        """AWS and Azure write their manifest last."""
        return bool(self.flaw) if self.manifest else month_folder(self.names[0]) is not None


def listed(names: Iterable[str | None]) -> str:
    first, *rest = sorted({name or "the table" for name in names})
    return f"{first} and {len(rest)} more" if rest else first


class Inbox:
    def __init__(
        self, reader: FileReader, layout: Layout, memory: FileMemory, memo: Memo, now: datetime, charges_by: str | None
    ) -> None:
        """`charges_by` is None where a file's next version holds only new rows."""
        self._charges_by = charges_by
        self._reader, self._layout, self._memory, self._memo, self._now = reader, layout, memory, memo, now
        self._unread = {file.name for file in memory.unread()}
        self.read: dict[str, Contents] = {}

    def listed_in(self, manifest: Manifest) -> Iterator[Arrival]:
        present, parts = {file.name: file for file in self._memory.files}, manifest.parts
        lacking = [name for name, size in (parts or {}).items() if name not in present or present[name].size < size]
        if parts is None or lacking:
            loaded = self._memo.statement_of(manifest.export, manifest.period)  # its files may have been deleted since
            if not (loaded and any(run.id == manifest.run or run.time >= manifest.time for run in loaded.runs)):
                yield Arrival([], [], manifest, f"{listed(lacking or [manifest.file.name])} is missing or cut off")
            return
        before = {name: self._facts(name).manifest for name in parts}
        if parts and all(name not in self._unread and before[name] for name in parts):
            return
        files = self._read([present[name] for name in parts], manifest)
        groups = [group for each in files for group in each.groups]
        # AWS overwrites parts in place and gives no sizes, so only their dates can show a mix of two runs.
        is_mixed = not any(parts.values()) and any(
            each.is_new and each.file.modified >= manifest.file.modified
            if before[each.file.name] == manifest.file.stamp
            else each.file.name not in self._unread and before[each.file.name]
            for each in files
        )
        is_short = sum(group.row_count for group in groups) < manifest.rows
        flaw = "its files lack some rows" if is_short else "its files are of two runs" if is_mixed else ""
        yield Arrival(files, groups, manifest, flaw)

    def unlisted(self, files: Sequence[DataFile], allow_repeats: bool) -> Iterator[Arrival]:
        """A changed file brings along its other parts, and the files that were loaded together with it."""

        def family(file: DataFile) -> str:
            return file.folder if allow_repeats else str(PurePath(file.folder, PART_NUMBER.sub("", file.base_name)))

        new = [each for each in self._read([file for file in files if file.name in self._unread]) if each.is_new]
        names = {each.file.name for each in new}
        names.update(*(each.files for each in self._memo.statements if names.intersection(each.files)))
        for name, changed in grouped(new, lambda each: family(each.file)).items():
            starts = {(group.day, group.is_increment) for each in changed for group in each.groups}
            days = {day for start, alone in starts for day in ([start] if alone else Window.month_of(start))}
            if allow_repeats or changed[0].is_part:
                known = {file.name: self._memory.before.get(file.name) for file in files if family(file) == name}
                names.update(each for each, seen in known.items() if seen and seen.days & days)
        chosen = self._read([file for file in files if file.name in names])
        for parts in grouped(chosen, lambda each: family(each.file)).values():
            for together in [parts] if allow_repeats or not self._repeat(parts) else [[each] for each in parts]:
                owners = {each.file.name: each for each in together}
                rows = (group for each in together for group in each.groups)
                for groups in grouped(rows, lambda group: (group.account, group.period, group.is_increment)).values():
                    yield Arrival([owners[str(name)] for name in sorted({str(g.file) for g in groups})], groups)

    def _repeat(self, parts: Sequence[Contents]) -> bool:
        """Real parts share a few equal charges at most. More means an old file among them."""
        overlap = Overlap(self._reader, self._layout, (group for each in parts for group in each.groups), "cost")
        for each in parts if len(parts) > 1 else ():
            intersections = overlap.intersections(each.groups)
            shared = sum(part.size for part in intersections if len({group.file for group in part.groups}) > 1)
            if shared * 10 > sum(part.size for part in intersections):
                return True
        return False

    def _facts(self, name: str) -> FileFacts:
        seen = self._memory.before.get(name)
        return FileFacts.model_validate(seen.facts if seen else {})

    def _read(self, files: Sequence[DataFile], manifest: Manifest | None = None) -> list[Contents]:
        unread = [file for file in files if file.name not in self.read]
        is_long = len(unread) > _WORTH_ANNOUNCING_FILES or sum(file.size for file in unread) > _WORTH_ANNOUNCING_BYTES
        numbers = {file.name: number for number, file in enumerate(unread, 1)}

        def read(batch: Sequence[DataFile]) -> list[Contents]:
            name, level = batch[0].name, logging.INFO if is_long else logging.DEBUG
            log.log(level, "Reading %s (file %s of %s)", name, f"{numbers[name]:,}", f"{len(unread):,}")
            # AWS empties the parts that a shrunken month no longer needs.
            filled = (file for file in batch if file.size or not manifest)
            found = read_batch(self._reader, self._layout, filled, manifest.dataset if manifest else "")
            return [self._contents(manifest, file, found.get(file.name) or Summary([], [])) for file in batch]

        for batch in read_ahead(self._reader, batches_of(unread), read):
            self.read |= {each.file.name: each for each in batch}
        return [self.read[file.name] for file in files]

    def _contents(self, manifest: Manifest | None, file: DataFile, summary: Summary) -> Contents:
        before, seen, (groups, notes) = self._facts(file.name), self._memory.before.get(file.name), summary
        facts = FileFacts(digest=content_hash(groups), manifest=manifest.file.stamp if manifest else "")
        is_same, is_reread = facts.digest == before.digest, self._memory.is_reinterpreted(file)
        facts.written = before.written if is_same else min(file.modified, self._now)
        if groups:
            (first, facts.reach), last = span_of(groups), max(groups, key=lambda group: group.last_row)
            facts.last_charge, facts.is_by_day = last.last_charge, _is_by_day(groups)
            if facts.written < first:
                facts.written = self._now  # archives and images reset file dates to long ago
        is_whole = is_same or is_reread or file.name.lower().endswith(_SHOW_A_CUT)
        is_whole |= facts.last_charge == before.last_charge
        is_whole |= facts.reach > before.reach and facts.is_by_day and before.is_by_day
        is_new = not seen or not is_same or is_reread or any(day in self._memory.window for day in seen.waiting)
        facts.charges_by = None if any(group.is_increment for group in groups) else self._charges_by
        # A file that has changed as well is compared with what it gave, unless its rows can no longer be recognized.
        is_unlike = None not in (facts.charges_by, before.charges_by) and facts.charges_by != before.charges_by
        is_void = not is_same and (is_reread or is_unlike)
        misread = self._memory.misread_days(file, {group.day for group in groups}) if is_void else frozenset()
        return Contents(file, groups, facts, is_new, before, bool(seen) and is_whole, misread, notes)


def _is_by_day(groups: Sequence[Group]) -> bool:
    """Then a file that reaches a later day has all of the earlier ones."""
    days = grouped((group for group in groups if not group.is_late), lambda group: group.day).values()
    return all(max(g.last_row for g in one) < min(g.first_row for g in later) for one, later in pairwise(days))
