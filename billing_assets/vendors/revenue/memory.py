"""What is remembered of each export, present or gone, and how it was read."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any

from billing_assets.connector.files.columns import folded
from billing_assets.connector.files.memory import as_runs, days_from, days_spanned, swapped
from billing_assets.connector.files.reader import FileReader
from billing_assets.vendors.revenue.exports import REFUNDS
from billing_assets.vendors.revenue.lines import Read
from billing_assets.vendors.revenue.options import RevenueOptions
from billing_assets.warehouse.dialect import DUCKDB

Seen = Mapping[str, Mapping[str, Any]]
"""By export: its `stamp` if it is present, the day that it was `saved`, and the `dates` it has had.

Of its last reading: the days that it `held`, its `recency`, and the settings that it was `keyed_by`.
"""


def forgotten_exports(before: Seen, options: RevenueOptions) -> set[str]:
    """A name stands for a file's refunds too. Without `[revenue.refunds]`, none are taken off."""
    unwanted = [] if options.refunds else [label for label in before if label.endswith(REFUNDS)]
    return {*options.forget, *(name + REFUNDS for name in options.forget), *unwanted}


def last_saved(seen: Seen) -> date:
    """Of any export of invoices."""
    return max((date.fromisoformat(each["saved"]) for each in seen.values() if each["saved"]), default=date.min)


def changed_settings(seen: Mapping[str, Any], read: Read) -> set[str]:
    return {key for key, value in seen.get("keyed_by", {}).items() if folded(value) != folded(read.keyed_by[key])}


def misread_days(before: Seen, read: Read) -> frozenset[date]:
    """Where an export's lines lie only because its dates were read another way.

    A file that has changed as well may have moved on, and the days that it left behind cannot be read again.
    """
    seen = before.get(read.export.label, {})
    changed = changed_settings(seen, read)
    if not changed & {"date", "date_order"} or not read.dates:
        return frozenset()
    held = days_from(seen["held"])
    if seen["stamp"] == read.export.file.stamp:
        return held
    # Moving on leaves only earlier days behind.
    later = [day for day in held if day > read.dates.last and "date_order" not in changed]
    return held & {*read.days, *swapped(read.days, held), *later}


def remembered(
    reader: FileReader, before: Seen, reads: Sequence[Read], gone: set[str], forgotten: Collection[str], today: date
) -> Seen:
    kept = {name: each for name, each in before.items() if name not in forgotten}
    seen = {name: {**each, "stamp": None} if name in gone else each for name, each in kept.items()}
    for each in reads:
        export, earlier = each.export, kept.get(each.export.label, {})
        dates = days_from(earlier.get("dates", ()))
        if misread_days(kept, each):
            dates &= _days_with_lines(reader, export.label)
        # An export of refunds, or one with nothing in it, does not show that invoices are up to date.
        saved = min(export.file.modified.date(), today) if each.dates and not export.holds_refunds else None
        seen[export.label] = {
            "stamp": export.file.stamp,
            "saved": max(filter(None, [saved and str(saved), earlier.get("saved")]), default=None),
            "dates": as_runs(dates.union(each.dates or ())),
            "held": as_runs(each.days),
            "recency": each.recency,
            "keyed_by": each.keyed_by,
        }
    return seen


def _days_with_lines(reader: FileReader, label: str) -> set[date]:
    found = reader.query(f"select distinct invoice_date from lines where export = {DUCKDB.text(label)}")
    return days_spanned([each["invoice_date"] for each in found])
