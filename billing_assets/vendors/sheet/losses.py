"""Telling rows that someone deleted from a file that was emptied, cut short or lost."""

from collections.abc import Mapping, Sequence
from typing import Any

from billing_assets.connector.delivery import Batch, Slice
from billing_assets.connector.files.sheets import SheetTable
from billing_assets.vendors.sheet.entries import Entry
from billing_assets.vendors.sheet.rows import fingerprint

Outline = Mapping[str, Mapping[str, Any]]
"""For each table, whether it `has_line_end`, and its `bills` in order: a vendor and a fingerprint each."""

_MANY = 5
_RESTATED_SHARE = 0.1


def outline(tables: Sequence[SheetTable], entries: Sequence[Entry]) -> Outline:
    found: dict[str, dict[str, Any]] = {each.name: {"has_line_end": each.has_line_end, "bills": []} for each in tables}
    for entry in entries:
        bill = entry.bill
        mark = fingerprint([bill.billed_on, bill.amount, bill.currency, bill.last_day, bill.service])
        found[entry.table.name]["bills"].append([bill.vendor, mark])
    return found


def lost_bills(before: Outline, after: Outline) -> str | None:
    """What looks like damage, if anything does. Bills that moved to another file or tab are not lost."""
    old, new = ([tuple(bill) for table in each.values() for bill in table["bills"]] for each in (before, after))
    gone, fewer = set(old) - set(new), len(old) - len(new)
    for name, table in before.items():
        was, now = table["bills"], after[name]["bills"] if name in after else []
        if was and not now and fewer > 0 and gone.issuperset(map(tuple, was)):
            had = f"{len(was)} {'bills' if was[1:] else 'bill'}"
            return f"{name} had {had}, and {'has none' if name in after else 'is gone'}"
        # The last row that is left may itself be cut.
        if now and len(now) <= len(was) and was[: len(now) - 1] == now[:-1]:
            cut = [vendor for vendor, mark in was[len(now) :] if (vendor, mark) in gone]
            is_one_whole_vendor = len(set(cut)) == 1 and all(vendor not in cut for vendor, _ in now)
            stops_midway = table["has_line_end"] and not after[name]["has_line_end"] and now[-1] != was[len(now) - 1]
            if (len(cut) > 1 and not is_one_whole_vendor) or stops_midway:
                return f"{name} looks cut off: it is as it was up to bill {len(now)} of {len(was)}, and stops there"
    if fewer >= _MANY and fewer > len(new):
        return f"the sheet had {len(old)} bills, and has {len(new)}"
    return None if new else f"{next(iter(after))} has no bills"


def lost_usage(stored: Sequence[Slice], batch: Batch, vendor: str) -> str | None:
    """A file that is sorted by anything but the day loses rows from every day when it is cut."""
    counts = {part.usage_date: part.row_count for part in batch.slices if part.scope == vendor}
    known = [part for part in stored if part.scope == vendor and part.usage_date in counts]
    had, has = sum(part.row_count for part in known), sum(counts[part.usage_date] for part in known)
    return f"its days had {had:,} rows, and have {has:,}" if had - has > max(1, had * _RESTATED_SHARE) else None
