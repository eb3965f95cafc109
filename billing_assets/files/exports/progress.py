"""Which days the exports have delivered, and which are final. The files decide: a stale one never finishes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from billing_assets.files.exports.arrivals import Arrival
from billing_assets.files.exports.layout import ExportSource
from billing_assets.files.exports.memo import Export, Memo, Stretch
from billing_assets.files.exports.summary import content_hash, grouped, span_of
from billing_assets.vendors.delivery import Gap, Slice
from billing_assets.window import DAY, Window, midnight

_SERIES_KEPT = 32
_HOUR = timedelta(hours=1)


def adopt(memo: Memo, stored: Sequence[Slice], written: datetime) -> None:
    """Days that came from a table or an earlier release stay delivered, though no export here covers them."""
    for vendor, slices in grouped((part for part in stored if part.proves_day), lambda part: part.vendor).items():
        exports = [each for each in memo.exports if vendor in each.vendors]
        days = grouped(slices, lambda part: part.usage_date)
        if unknown := [day for day in days if not any(each.has_begun(day) for each in exports)]:
            if not (export := next((each for each in exports if not each.name), None)):
                memo.exports.append(export := Export(vendors={vendor: date.min}))
            lengths = {day: DAY if any(part.is_final for part in days[day]) else _HOUR for day in unknown}
            export.cover((midnight(day), midnight(day) + length) for day, length in lengths.items())
            export.written = written


def advance(memo: Memo, new: Arrival, source: ExportSource, window: Window, now: datetime, is_increment: bool) -> None:
    """Credit a delivery to its export. A file speaks for every account in it, so an idle one is not missed."""
    groups = [group for each in new.files for group in each.groups]
    series = list(dict.fromkeys(one for group in reversed(groups) if group.is_usage for one in group.series))
    written = min([new.written, now, *sorted(group.last_export for group in groups if group.last_export)[-1:]])
    stretches = _stretches(new, written, source.lag, is_increment)
    export = _export_of(memo, new, set(series), stretches)
    if new.manifest and not new.manifest.submitted and stretches:
        # It may be an older run under a new date, so the days that it lacks are unknown rather than free.
        export.withdraw(stretches[-1][1], midnight(Window.month_of(stretches[0][0].date()).end))
    if series or new.manifest or not export.is_expected:
        export.cover((max(a, midnight(window.start)), min(b, midnight(window.end))) for a, b in stretches)
    for vendor in {group.vendor for group in groups}:
        first = min((start.date() for start, _ in stretches), default=date.max)
        export.vendors[vendor] = min(first, export.vendors.get(vendor, first))
    export.name = new.manifest.export if new.manifest else new.names[0]
    export.is_expected |= bool(series and stretches)
    export.accounts = sorted({*export.accounts, *(group.account for group in groups)})
    export.series = list(dict.fromkeys([*series, *export.series]))[:_SERIES_KEPT]
    export.written = max(export.written, written)
    export.unsure_until = now + _HOUR if new.may_be_arriving else min(now, export.unsure_until)


def _stretches(new: Arrival, written: datetime, lag: timedelta, is_increment: bool) -> list[Stretch]:
    """Only usage up to the file's own time proves anything. Fees can be dated ahead, and corrections far back."""
    groups = [group for each in new.files for group in each.groups if not group.is_late]
    manifest = new.manifest
    if manifest and new.period:
        span = manifest.days or Window.month_of(date.fromisoformat(f"{new.period}-01"))
        reaches = [group.reach for group in groups if group.is_usage and group.reach]
        reaches += [min(written - lag, midnight(span.end))] if manifest.submitted else []
        return [(midnight(span.start), min(max(reaches), written))] if reaches else []
    if not groups:
        return []
    first, reach = span_of(groups)
    reach = min(max(reach, first + _HOUR), max(written, first + _HOUR))
    exported = min((group.first_export for group in groups if group.first_export), default=None)
    if not is_increment or not groups[0].is_increment:
        return [(midnight(first.date()), reach)]
    # An increment says nothing of an empty day before it was exported: the rows before that came late.
    charged = {group.day for group in groups}
    unbroken = [group for group in groups if group.day + DAY in charged or group.day == max(charged)]
    spans = map(span_of, grouped(unbroken, lambda group: (group.file, group.day)).values())
    since = [(max(first, midnight(exported.date())), reach)] if exported else []
    return [(start, min(end, reach)) for start, end in spans] + since


def _export_of(memo: Memo, new: Arrival, series: set[int], stretches: Sequence[Stretch]) -> Export:
    """The export that charges for the same things, or else one of the account that it can be the sequel of."""
    names, accounts = {*new.names, new.manifest and new.manifest.export}, {group.account for group in new.groups}
    alike = [each for each in memo.exports if accounts.intersection(each.accounts)]
    same = [each for each in memo.exports if each.name in names]
    same += [each for each in alike if each not in same and series.intersection(each.series)]
    same += [each for each in alike if each not in same and each.is_expected and not each.series]
    if not same:
        free = [each for each in alike if not any(each.overlaps(*stretch) for stretch in stretches)]
        same = sorted(free, key=lambda each: each.covered[-1:])[-1:]
    if not same:
        memo.exports.append(Export())
    export, *others = same or memo.exports[-1:]
    for other in others:
        memo.exports.remove(other)
        export.cover(other.covered)
        export.vendors |= {name: min(day, export.vendors.get(name, day)) for name, day in other.vendors.items()}
    return export


def with_status(
    slices: Sequence[Slice],
    memo: Memo,
    source: ExportSource,
    window: Window,
    now: datetime,
    scope_of: Callable[[str], str],
) -> tuple[list[Slice], list[Gap]]:
    """The slices as they now stand, with an empty one for each day that cost nothing, and the stopped exports."""
    closed_accounts = {account.lstrip("0") for account in source.closed_accounts}
    closed = [
        each
        for each in memo.exports
        if each.name in source.closed_exports or (each.accounts and closed_accounts.issuperset(each.accounts))
    ]
    held = {(day, gap.vendor) for gap in memo.gaps for day in gap.days & window}
    by_day = grouped(slices, lambda part: (part.usage_date, part.vendor))
    result: list[Slice] = []
    waits: list[tuple[Export, str, date]] = []
    for vendor in sorted(
        {name for each in memo.exports for name in each.vendors} | {name for _, name in (*by_day, *held)}
    ):
        for day in window:
            own = [each for each in memo.exports if each.vendors.get(vendor, date.max) <= day]
            expected = [each for each in own if each.is_expected and each.covered and each not in closed]
            # Once a vendor's exports are all closed, its days are free for as long as the others go on.
            asked = memo.exports if not expected and any(each in closed for each in own) else own
            present = [each for each in asked if each.has_begun(day)]
            awaited = list(_awaited(expected, present, day))
            waits += [(each, vendor, day) for each in awaited]
            proves = bool(present) and not awaited and (day, vendor) not in held
            finals = [
                each.has_passed(day) and source.is_final(day, each.written) and each.unsure_until <= now
                for each in [each for each in expected if each in present] or present
            ]
            is_final = proves and (all(finals) if expected else any(finals))
            empty = [Slice(day, vendor, content_hash([]), 0, False, scope_of(vendor))] * (
                proves or (day, vendor) in held
            )
            result += [replace(s, proves_day=proves, is_final=is_final) for s in by_day.get((day, vendor), empty)]
    return result, [_stopped(found) for found in grouped(waits, lambda wait: wait[:2]).values()]


def _awaited(expected: Sequence[Export], present: Collection[Export], day: date) -> Iterator[Export]:
    """The day that an export stops in the middle of is missing too, once another is past it."""
    if present and all(each.name for each in present):
        for each in expected:
            stops = each.covered[-1][1].date() == day and any(other.has_passed(day) for other in present)
            if each not in present or stops:
                yield each


def _stopped(waits: Sequence[tuple[Export, str, date]]) -> Gap:
    export, vendor, _ = waits[0]
    return Gap(
        kind="stopped",
        id=export.name,
        cause=f"nothing came from {export.name}, of billing account {', '.join(export.accounts)}. "
        f'Restore that export or, if it has ended, add "{export.name}" to closed_exports',
        vendor=vendor,
        days=Window.spanning(day for _, _, day in waits),
    )
