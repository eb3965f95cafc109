"""Which export a delivery belongs to, and what time it shows that export to have covered."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from difflib import SequenceMatcher
from functools import cache
from pathlib import PurePath

from billing_assets.connector.delivery import Slice
from billing_assets.connector.exports.arrivals import Arrival
from billing_assets.connector.exports.charges import NEARLY_ALL, Verdict
from billing_assets.connector.exports.layout import BOTH_MEASURES, QUIET_DAYS
from billing_assets.connector.exports.memo import Export, Memo, Stretch
from billing_assets.connector.exports.summary import Group, grouped, size_of, span_of
from billing_assets.core.days import DAY, Window, midnight, runs_of

_NAMES = 10
_HOUR = timedelta(hours=1)


def adopt(memo: Memo, stored: Sequence[Slice], written: datetime) -> None:
    """Days that came from a table or an earlier release stay delivered, though no export here covers them."""
    for vendor, slices in grouped((part for part in stored if part.proves_day), lambda part: part.vendor).items():
        exports = [each for each in memo.exports if vendor in each.vendors]
        days = grouped(slices, lambda part: part.usage_date)
        if unknown := [day for day in days if not any(each.has_begun(day) for each in exports)]:
            if not (export := next((each for each in exports if not each.names), None)):
                memo.exports.append(export := Export(vendors={vendor: date.min}))
            lengths = {day: DAY if any(part.is_final for part in days[day]) else _HOUR for day in unknown}
            export.cover((midnight(day), midnight(day) + length) for day, length in lengths.items())
            export.written = written


def advance(memo: Memo, verdict: Verdict, lag: timedelta, lifetime: Window, now: datetime, is_increment: bool) -> None:
    """Credit a delivery to its export. A file speaks for every account in it, so an idle one is not missed."""
    new, wins = verdict.arrival, verdict.outcome in ("replaces", "includes")
    groups = [group for each in new.files for group in each.groups]
    usage = [group for group in groups if group.is_usage and not group.is_late]
    written = min([new.written, now, *sorted(group.last_export for group in groups if group.last_export)[-1:]])
    stretches = _stretches(new, written, lag, is_increment)
    export = _export_of(memo, verdict, usage, is_increment)
    if wins and stretches and not is_increment and export.is_migrated:
        export.withdraw(stretches[0][0], now + DAY)
    export.unsure = _unsure(export, verdict, stretches, now) if new.may_be_arriving else {}
    for each in memo.exports:
        if not each.names and each is not export:
            each.withdraw_days(group.day for group in verdict.old.groups if group.day in verdict.days)
        if verdict.outcome == "includes" and any(old.export in each.names for old in verdict.old.statements):
            each.is_included = each is not export
    if new.manifest and not new.manifest.submitted and stretches:
        # It may be an older run under a new date, so the days that it lacks are unknown rather than free.
        export.withdraw(stretches[-1][1], midnight(Window.month_of(stretches[0][0].date()).end))
    if usage or new.manifest or not export.is_expected:
        for days in [lifetime] if wins else [run & lifetime for run in runs_of(verdict.days)]:
            export.cover((max(a, midnight(days.start)), min(b, midnight(days.end))) for a, b in stretches)
    for vendor in {group.vendor for group in groups}:
        first = min((start.date() for start, _ in stretches), default=date.max)
        export.vendors[vendor] = min(first, export.vendors.get(vendor, first))
    export.names = list(dict.fromkeys([new.manifest.export if new.manifest else new.names[0], *export.names]))[:_NAMES]
    export.is_expected |= bool(usage)
    export.is_included |= verdict.outcome == "included"
    export.accounts = sorted({*export.accounts, *(group.account for group in groups)})
    export.sub_accounts = sorted({*export.sub_accounts, *(group.sub_account for group in usage)})
    export.written = max(export.written, written)
    if any(group.report == BOTH_MEASURES for group in usage):
        for each in memo.exports:
            each.is_included |= each.is_amortized and _is_within(each, export)


def _unsure(export: Export, verdict: Verdict, stretches: Sequence[Stretch], now: datetime) -> dict[date, datetime]:
    """A day that comes again with the cost that it had lacks no part. Runs may never fall between two deliveries."""
    new, old = (grouped(groups, lambda group: group.day) for groups in (verdict.arrival.groups, verdict.old.groups))
    days = {*new, *verdict.days}.union(*(Window.inclusive(start.date(), end.date()) for start, end in stretches))
    if old:
        known = (day for day in days if export.has_passed(day) and export.is_sure(day, now))
        days -= {day for day in known if size_of(new.get(day, ())) >= size_of(old.get(day, ())) * NEARLY_ALL}
    return {day: until for day, until in export.unsure.items() if until > now} | dict.fromkeys(
        sorted(days), now + _HOUR
    )


def _is_within(one: Export, other: Export) -> bool:
    """A sub-account that is empty holds what belongs to none, such as an unused commitment."""
    return {*one.accounts} <= {*other.accounts} and {*one.sub_accounts} <= {"", *other.sub_accounts}


def _stretches(new: Arrival, written: datetime, lag: timedelta, is_increment: bool) -> list[Stretch]:
    """Only usage up to the file's own time proves anything. Fees can be dated ahead, and corrections far back."""
    groups = [group for each in new.files for group in each.groups if not group.is_late]
    manifest = new.manifest
    if manifest and new.period:
        span = manifest.days & Window.month_of(date.fromisoformat(f"{new.period}-01"))
        reaches = [group.reach for group in groups if group.is_usage and group.reach]
        reaches += [min(written - lag, midnight(span.end))] if manifest.submitted else []
        reaches += [midnight(span.end)] if groups and all(group.is_invoiced for group in groups) else []
        return [(midnight(span.start), min(max(reaches), written))] if reaches else []
    if not groups:
        return []
    first, reach = span_of(groups)
    usage = [group for group in groups if group.is_usage]
    if any(group.first == group.end == reach == midnight(group.day) for group in usage):
        # Usage with no end reaches only as far as its start. If all of it starts at midnight, it is by the day.
        reach += DAY if all(group.end == midnight(group.day) for group in usage) else _HOUR
    reach = min(max(reach, first + _HOUR), max(written, first + _HOUR))
    exported = min((group.first_export for group in groups if group.first_export), default=None)
    if not is_increment or not groups[0].is_increment:
        return [(midnight(first.date()), reach)]
    # An increment says nothing of an empty day before it was exported: the rows before that came late.
    charged = {group.day for group in groups}
    unbroken = [group for group in groups if group.day + DAY in charged or group.day == max(charged)]
    spans = map(span_of, grouped(unbroken, lambda group: (group.file, group.day)).values())
    runs = runs_of(charged, QUIET_DAYS) if exported else []
    since = [(max(first, midnight(max(run.start, (exported or first).date()))), midnight(run.end)) for run in runs]
    return [(start, min(end, reach)) for start, end in (*spans, *since)]


def _export_of(memo: Memo, verdict: Verdict, usage: Sequence[Group], is_increment: bool) -> Export:
    """The export of that name, joined with those of its account that it carries on from."""
    new = verdict.arrival
    name = new.manifest.export if new.manifest else new.names[0]
    billers = {(group.vendor, group.account) for group in new.groups}
    alike = [each for each in memo.exports if any(v in each.vendors and a in each.accounts for v, a in billers)]
    is_amortized = any(group.is_amortized for group in new.groups)
    alike = [each for each in alike if each.is_amortized == is_amortized]
    same = [each for each in memo.exports if not {name, *verdict.old.files}.isdisjoint(each.names)]
    # An account has one stream of increments.
    same += [each for each in alike if is_increment or each.is_migrated]
    is_other = verdict.outcome in ("includes", "included") and any(each.export for each in verdict.old.statements)
    restates = bool(verdict.old.groups) and not is_other

    @cache
    def likeness(export: Export) -> float:
        return SequenceMatcher(None, name, export.names[0]).ratio()

    if restates or not (same and new.manifest):
        sub_accounts = {group.sub_account for group in usage}
        near = [each for each in alike if not sub_accounts.isdisjoint(each.sub_accounts)]
        near = [each for each in near if restates or each in same or not _runs_beside(each, usage)]
        for sub_account in sub_accounts:
            same += _continued(name, sorted((each for each in near if sub_account in each.sub_accounts), key=likeness))
    if not same:
        free = (each for each in alike if not any(each.overlaps(group.first, group.end) for group in new.groups))
        same = sorted(free, key=likeness)[-1:]
    if not same:
        memo.exports.append(Export())
    export, *others = dict.fromkeys(same or memo.exports[-1:])
    for other in others:
        memo.exports.remove(other)
        export.absorb(other)
    export.is_amortized = is_amortized if new.groups else export.is_amortized
    return export


def _continued(name: str, exports: Sequence[Export]) -> list[Export]:
    """The last of these, which is the most alike. A new name in a new folder carries on from all of the old folder."""
    if not exports:
        return []
    new, old = PurePath(name), PurePath(exports[-1].names[0])
    if new.parent == old.parent or new.name == old.name:
        return [exports[-1]]
    return [each for each in exports if PurePath(each.names[0]).parent == old.parent]


def _runs_beside(export: Export, usage: Sequence[Group]) -> bool:
    """It has delivered a day that is a whole and ordinary one here too, and not just a few late rows."""
    days = grouped(usage, lambda group: group.day)
    busiest = max(map(size_of, days.values()))
    return any(
        export.has_passed(day) and span_of(groups)[1].date() > day and 10 * size_of(groups) >= busiest
        for day, groups in days.items()
    )
