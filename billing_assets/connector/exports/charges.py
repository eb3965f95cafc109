"""Judging a delivery against stored rows that it shares charges with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from billing_assets.connector.exports.arrivals import Arrival, listed
from billing_assets.connector.exports.bills import SameBill
from billing_assets.connector.exports.memo import NEVER, Statement
from billing_assets.connector.exports.overlap import Overlap
from billing_assets.connector.exports.summary import Group, grouped, size_of, span_of
from billing_assets.core.days import DAY, Window

_MOST = 0.5
NEARLY_ALL = Decimal("0.98")

ByDay = Mapping[date, list[Group]]
Overlaps = tuple[Overlap, SameBill, Overlap]
"""What two sets of rows have in common: charges, a bill, or amounts under other tags."""


@dataclass(frozen=True)
class Stored:
    """The rows that a delivery may be another version of."""

    groups: Sequence[Group] = ()
    scopes: Sequence[str] = ()
    statements: Sequence[Statement] = ()
    is_from_same_files: bool = False
    files: Sequence[str | None] = ()

    def __str__(self) -> str:
        return listed(self.files)


@dataclass(frozen=True)
class Verdict:
    arrival: Arrival
    outcome: Literal["replaces", "includes", "older", "included", "held"]
    """It includes, or is included in, another export. Older and included, it only fills days that are not stored."""
    old: Stored = Stored()
    days: Collection[date] = ()
    """The days that it loads."""
    doubt: str = ""

    @property
    def subject(self) -> str:
        """What a hold is about. Later deliveries with the same fault then raise no further alert."""
        manifest = self.arrival.manifest
        return f"{manifest.export} {self.arrival.period}" if manifest else min(self.old.scopes)


def weigh(new: Arrival, old: Stored, days: set[date], overlaps: Overlaps) -> Verdict:
    """A delivery with a manifest beside another export's rows. Each is whole, so the larger or the newer counts."""
    new_days, old_days = grouped(new.groups, lambda g: g.day), grouped(old.groups, lambda g: g.day)
    shared = new_days.keys() & old_days.keys()

    def is_inside(one: ByDay, other: ByDay) -> bool:
        return 2 * sum(any(by.share(one[day], other[day]) == 1 for by in overlaps[:2]) for day in shared) > len(shared)

    is_included, includes = is_inside(new_days, old_days), is_inside(old_days, new_days)
    # A day that it has not reached, or that came before it was set up, is still the other export's.
    reached = {day for day in days if min(new_days) <= day <= max(new_days)}
    if includes and not is_included:
        return Verdict(new, "includes", old, reached)
    if is_included and not includes:
        return Verdict(new, "included", old, days & _beyond(new, old))
    if not includes and _repeated(new_days, old_days, overlaps) < _MOST:
        return Verdict(new, "replaces", Stored(), days)
    if any(each.export and each.written > new.written for each in old.statements):
        return Verdict(new, "older", old, days & _beyond(new, old))
    return Verdict(new, "replaces", old, reached)


def compare(new: Arrival, old: Stored, days: set[date], overlaps: Overlaps) -> Verdict:
    """A delivery without a manifest. `days` are those that it replaces if it is the whole period again."""
    (first, reach), (old_first, old_reach) = span_of(new.groups), span_of(old.groups)
    new_days, old_days = grouped(new.groups, lambda g: g.day), grouped(old.groups, lambda g: g.day)
    shared, is_rewrite = new_days.keys() & old_days.keys(), old.is_from_same_files
    repeated = _repeated(new_days, old_days, overlaps)
    is_within = _repeated(old_days, new_days, overlaps) > _MOST
    written = max((each.written for each in old.statements), default=NEVER)

    was_replaced = not is_rewrite and any(new.id in each.versions[1:] for each in old.statements)
    if was_replaced or (is_within and any(each.export for each in old.statements)):
        return Verdict(new, "older", old, _beyond(new, old))
    stops_sooner = reach < old_reach and first.date() <= old_first.date()
    if (stops_sooner or (reach == old_reach and new.written < written)) and (is_rewrite or is_within):
        if any(size_of(new_days[day]) > 10 * size_of(old_days[day]) for day in shared):
            return Verdict(new, "held", old, days, f"it seems older than {old}, yet holds far more on a shared day")
        return Verdict(new, "older", old, _beyond(new, old))

    is_vouched = is_rewrite and all(each.is_whole for each in new.files)
    has_moved_on = any(each.facts.reach != each.before.reach for each in new.files) or first > old_first + DAY
    if first > old_first and (has_moved_on or not is_vouched or any(each.rolls for each in old.statements)):
        # An extract of some days. Where it starts or stops in the middle of one, the stored day is the better.
        days = {day for day in days if first.date() <= day < reach.date() or day in new_days}
        days -= {day for day in shared & {first.date(), reach.date()} if _is_remnant(new_days[day], old_days[day])}

    doubt = ""
    if repeated < _MOST and not is_rewrite:
        doubt = f"it repeats only {repeated:.0%} of the charges of {old} on the days that they share"
    elif not is_vouched and (lost := _days_lost(new_days, {day: old_days[day] for day in days & old_days.keys()})):
        doubt = f"it would take much of {min(lost)} away from {old}"
    elif (reach, new.written) == (old_reach, written) and not is_rewrite and size_of(new.groups) != size_of(old.groups):
        doubt = f"it differs from {old}, and nothing shows which of them is the newer"
    return Verdict(new, "held" if doubt else "replaces", old, days, doubt)


def _repeated(new: ByDay, old: ByDay, overlaps: Overlaps) -> float:
    """The share of the old charges, on days that both have, that come again."""
    before, after = ([group for day in new.keys() & old.keys() for group in side[day]] for side in (old, new))
    return max(each.share(before, after) for each in overlaps)


def _beyond(new: Arrival, old: Stored) -> set[date]:
    first, reach = span_of(old.groups)
    stored = {group.day for group in old.groups}.union(Window(first.date(), reach.date()))
    return {group.day for group in new.groups if not group.is_late} - stored


def _is_remnant(new: Sequence[Group], old: Sequence[Group]) -> bool:
    (first, reach), (old_first, old_reach) = span_of(new), span_of(old)
    return (first > old_first or reach < old_reach) and size_of(new) < size_of(old)


def _days_lost(new: ByDay, old: ByDay) -> list[date]:
    """The days that lose half their cost, or a fiftieth along with some rows. None if the cost has only moved."""

    def least(day: date) -> Decimal:
        has_fewer_rows = sum(g.row_count for g in new.get(day, ())) < sum(g.row_count for g in old[day])
        return size_of(old[day]) * (NEARLY_ALL if has_fewer_rows else Decimal("0.5"))

    has_only_moved = sum(size_of(new.get(day, ())) - size_of(old[day]) for day in old) >= 0
    return [] if has_only_moved else [day for day in old if size_of(new.get(day, ())) < least(day)]
