"""Judging a delivery by its charges, where no manifest says what it replaces."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.files.exports.arrivals import Arrival, listed
from billing_assets.files.exports.memo import Statement
from billing_assets.files.exports.overlap import Overlap
from billing_assets.files.exports.summary import Group, grouped, size_of, span_of

_MOST = 0.5


@dataclass(frozen=True)
class Stored:
    """The rows that a delivery may be another version of."""

    groups: Sequence[Group] = ()
    statements: Sequence[Statement] = ()
    is_from_same_files: bool = False

    def __str__(self) -> str:
        return listed([name for each in self.statements for name in each.files] or [g.file for g in self.groups])


@dataclass(frozen=True)
class Verdict:
    arrival: Arrival
    old: Stored = Stored()
    days: Collection[date] = ()
    """The days that it replaces."""
    doubt: str = ""
    """Why it is held."""
    hold_id: str = ""
    """Stands for what is stored, so that later deliveries with the same fault raise no further alert."""
    is_older: bool = False
    """It can only fill days from before what is stored."""

    @property
    def is_used(self) -> bool:
        return not self.doubt and (bool(self.days) or not self.is_older)


def compare(new: Arrival, old: Stored, days: set[date], overlaps: Sequence[Overlap]) -> Verdict:
    """`days` are those that it replaces if it is the whole period again."""
    (first, reach), (old_first, old_reach) = span_of(new.groups), span_of(old.groups)
    new_days, old_days = grouped(new.groups, lambda g: g.day), grouped(old.groups, lambda g: g.day)
    shared = new_days.keys() & old_days.keys()
    repeated = max(each.share((g for day in shared for g in old_days[day]), new.groups) for each in overlaps)
    is_within = any(each.share((g for day in shared for g in new_days[day]), old.groups) > _MOST for each in overlaps)

    was_replaced = not old.is_from_same_files and any(new.id in each.versions[1:] for each in old.statements)
    stops_sooner = reach < old_reach and first.date() <= old_first.date()
    is_earlier = reach == old_reach and any(new.written < each.written for each in old.statements)
    if was_replaced or ((stops_sooner or is_earlier) and (old.is_from_same_files or is_within)):
        if not was_replaced and any(size_of(new_days[day]) > 10 * size_of(old_days[day]) for day in shared):
            return Verdict(new, old, days, f"it seems older than {old}, yet holds far more on a day that they share")
        return Verdict(new, old, [day for day in new_days if day < old_first.date()], is_older=True)

    is_vouched = old.is_from_same_files and all(each.is_rewritten_whole for each in new.files)
    stays_put = is_vouched and reach == old_reach and not any(each.rolls for each in old.statements)
    if first > old_first and not stays_put and not new.manifest:
        # An extract of some days. Where it starts or stops in the middle of one, the stored day is the better.
        days = {day for day in days if first.date() <= day < reach.date() or day in new_days}
        days -= {day for day in shared & {first.date(), reach.date()} if _is_remnant(new_days[day], old_days[day])}

    doubt = ""
    if repeated < _MOST and not old.is_from_same_files:
        doubt = f"it repeats only {repeated:.0%} of the charges of {old} on the days that they share"
    elif not is_vouched and (lost := _days_lost(new_days, {day: old_days[day] for day in days & old_days.keys()})):
        doubt = f"it would take much of {min(lost)} away from {old}"
    if doubt and new.manifest and is_within:
        return Verdict(new, old, is_older=True)  # a member's export, which its payer's includes
    return Verdict(new, old, days, doubt)


def _is_remnant(new: Sequence[Group], old: Sequence[Group]) -> bool:
    (first, reach), (old_first, old_reach) = span_of(new), span_of(old)
    return (first > old_first or reach < old_reach) and size_of(new) < size_of(old)


def _days_lost(new: Mapping[date, list[Group]], old: Mapping[date, list[Group]]) -> list[date]:
    """The days that lose half their cost, or a fiftieth along with some rows. None if the cost has only moved."""

    def least(day: date) -> Decimal:
        has_fewer_rows = sum(g.row_count for g in new.get(day, ())) < sum(g.row_count for g in old[day])
        return size_of(old[day]) * Decimal("0.98" if has_fewer_rows else "0.5")

    has_only_moved = sum(size_of(new.get(day, ())) - size_of(old[day]) for day in old) >= 0
    return [] if has_only_moved else [day for day in old if size_of(new.get(day, ())) < least(day)]
