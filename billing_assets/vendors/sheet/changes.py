"""The days of usage that a run may change: those of the files that are new, changed or gone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import date

from billing_assets.connector.delivery import Batch, Slice
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.memory import FileMemory, Seen, days_spanned, void_days
from billing_assets.vendors.sheet.entries import Entry


@dataclass(frozen=True)
class Changes:
    restated: set[date]
    void: set[date]
    """What is stored for these was read under other settings."""
    new_starts: set[date]
    """Days on which a file begins and none did before, or only one that had just their last hours."""

    def applied_to(self, batch: Batch, stored: Sequence[Slice]) -> Batch:
        """An old download must not take back a day that a later one corrected, and has since left behind."""
        before = {(part.usage_date, part.scope): part for part in stored}
        slices = []
        for part in batch.slices:
            old = before.pop((part.usage_date, part.scope), None)
            slices.append(
                replace(old, is_final=part.is_final) if old and part.usage_date not in self.restated else part
            )
        slices += [
            replace(part, content_hash="misread", row_count=0, is_final=False, proves_day=False)
            for part in before.values()
            if part.usage_date in self.void
        ]
        return replace(batch, slices=slices)


def changes_in(memory: FileMemory, entries: Sequence[Entry], stored: Sequence[Slice], cut: Set[date]) -> Changes:
    """Also notes in `memory` what each file now holds. `cut` has the days that a file was last found to begin amid."""
    charged: dict[str, set[date]] = defaultdict(set)
    for entry in entries:
        charged[entry.table.file.name].add(entry.bill.billed_on)
    restated = {
        day for name, seen in memory.before.items() if name not in memory.now for day in days_spanned(seen.days)
    }
    void: set[date] = set()
    with_rows = {part.usage_date for part in stored if part.row_count}
    for file in memory.unread():
        days = charged[file.name]
        restated |= days_spanned(days) | _given_up(memory, file, charged)
        void |= void_days(memory.misread_days(file, days), with_rows) - days_spanned(days)
        memory.record(file, days, {"saved": file.modified.timestamp()})
    return Changes(restated | void, void, _starts(memory.now) - (_starts(memory.before) - cut))


def _starts(files: Mapping[str, Seen]) -> set[date]:
    return {min(seen.days) for seen in files.values() if seen.days}


def _given_up(memory: FileMemory, file: DataFile, charged: Mapping[str, set[date]]) -> set[date]:
    """The days that the file's last version spanned. If it has rolled on, only those that a later download has."""
    if not (seen := memory.before.get(file.name)):
        return set()
    if max(charged[file.name], default=date.min) <= max(seen.days, default=date.min):
        return days_spanned(seen.days)
    later = [each for each in memory.files if each.modified.timestamp() > seen.facts["saved"]]
    return days_spanned(seen.days) & {day for each in later for day in days_spanned(charged[each.name])}
