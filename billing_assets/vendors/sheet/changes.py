"""The days of usage that a run may change: those of the files that are new, changed or gone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from billing_assets.connector.delivery import Batch, Slice
from billing_assets.connector.files.memory import FileMemory
from billing_assets.core.days import Window
from billing_assets.vendors.sheet.entries import Entry


@dataclass(frozen=True)
class Changes:
    restated: set[date]
    void: set[date]
    """What is stored for these was read under other settings."""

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


def changes_in(memory: FileMemory, entries: Sequence[Entry]) -> Changes:
    """Also notes in `memory` what each file now holds."""
    charged: dict[str, set[date]] = defaultdict(set)
    for entry in entries:
        charged[entry.table.file.name].add(entry.bill.billed_on)
    gone = [seen.days for name, seen in memory.before.items() if name not in memory.now]
    read = [charged[file.name] for file in memory.unread()]
    misread = [memory.misread_days(file, charged[file.name]) for file in memory.unread()]
    for file in memory.unread():
        memory.record(file, charged[file.name])
    void = {day for days in misread if days for day in Window.spanning(days)}
    return Changes(void | {day for days in (*gone, *read) if days for day in Window.spanning(days)}, void)
