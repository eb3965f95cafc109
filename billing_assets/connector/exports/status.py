"""Which days are missing and which are final. The files decide that: a stale export never finishes by waiting."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime

from billing_assets.connector.delivery import Gap, Slice
from billing_assets.connector.exports.layout import ExportSource
from billing_assets.connector.exports.memo import Export, Memo
from billing_assets.connector.exports.summary import content_hash, grouped
from billing_assets.core.days import DAY, Window, midnight


def with_status(
    slices: Sequence[Slice],
    memo: Memo,
    source: ExportSource,
    window: Window,
    now: datetime,
    scope_of: Callable[[str], str],
) -> tuple[list[Slice], list[Gap]]:
    """The slices as they now stand, with an empty one for each day that cost nothing, and the exports that ended."""
    closed_accounts = {account.lstrip("0") for account in source.closed_accounts}
    closed = [
        each
        for each in memo.exports
        if any(name in source.closed_exports for name in each.names)
        or (each.accounts and closed_accounts.issuperset(each.accounts))
    ]
    living = [
        each
        for each in memo.exports
        if each.is_expected and not each.is_included and each not in closed
        if each.overlaps(midnight(window.start), midnight(window.end))
    ]
    held = {(day, gap.vendor) for gap in memo.gaps for day in gap.days & window}
    by_day = grouped(slices, lambda part: (part.usage_date, part.vendor))
    result: list[Slice] = []
    waits: list[tuple[Export, str, date]] = []
    vendors = {name for each in memo.exports for name in each.vendors} | {name for _, name in (*by_day, *held)}
    for vendor in sorted(vendors):
        for day in window:
            own = [each for each in memo.exports if each.vendors.get(vendor, date.max) <= day]
            expected = [each for each in living if each.vendors.get(vendor, date.max) <= day]
            # Once a vendor's exports are all closed, its days are free for as long as the others go on.
            asked = memo.exports if not expected and any(each in closed for each in own) else own
            present = [each for each in asked if each.has_begun(day)]
            awaited = list(_awaited(expected, present, day))
            waits += [(each, vendor, day) for each in awaited]
            proves = bool(present) and not awaited and (day, vendor) not in held
            begun = [each for each in expected if each.has_begun(day)]
            finals = [_has_finished(each, source, day, now) and each.is_sure(day, now) for each in begun or present]
            is_final = proves and (all(finals) if begun else any(finals))
            empty = Slice(day, vendor, content_hash([]), 0, False, scope_of(vendor))
            for part in by_day.get((day, vendor), [empty] if proves or (day, vendor) in held else []):
                result.append(replace(part, proves_day=proves, is_final=is_final))
    stopped = [_stopped(found) for found in grouped(waits, lambda wait: wait[:2]).values()]
    return result, [*stopped, *(gap for each in closed for gap in _closed(each, memo))]


def _has_finished(export: Export, source: ExportSource, day: date, now: datetime) -> bool:
    if (last := source.ended_on(now)) and export.has_begun(last):
        return day == last or export.has_passed(day)
    return export.has_passed(day) and source.is_final(day, export.written)


def _awaited(expected: Sequence[Export], present: Collection[Export], day: date) -> Iterator[Export]:
    """The day that an export stops in the middle of is missing too, once another is past it."""
    if present and all(each.names for each in present):
        for each in expected:
            stops = each.covered[-1][1].date() == day and any(other.has_passed(day) for other in present)
            if stops or not each.has_begun(day):
                yield each


def _stopped(waits: Sequence[tuple[Export, str, date]]) -> Gap:
    export, vendor, _ = waits[0]
    return Gap(
        kind="stopped",
        id=export.names[0],
        cause=f"nothing came from {export.names[0]}, of billing account {', '.join(export.accounts)}. "
        f'Restore that export or, if it has ended, add "{export.names[0]}" to closed_exports',
        vendor=vendor,
        days=Window.spanning(day for _, _, day in waits),
    )


def _closed(export: Export, memo: Memo) -> Iterator[Gap]:
    """Once another export has gone further. If it stopped in the middle of a day, its cost falls in two steps."""
    if export.is_expected and not export.is_included and export.covered:
        stop = export.covered[-1][1]
        if any(end > stop for each in memo.exports for _, end in each.covered):
            days = Window.inclusive(stop.date(), stop.date() + DAY * export.has_begun(stop.date()))
            for vendor in sorted(export.vendors):
                yield Gap("closed", export.names[0], f"{export.names[0]} has ended", vendor, days)
