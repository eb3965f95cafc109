"""Which days of two periods can be held against each other. The deliveries passed in are of those days alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import zip_longest

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.core.days import DAY, Window
from billing_assets.warehouse.interface import Row

_INVOICED_WITHIN = 10 * DAY


@dataclass(frozen=True)
class LeftOut:
    """One feed's days that are taken out of the comparison."""

    source: str
    vendor: str
    before: tuple[date, ...]
    after: tuple[date, ...]
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class FeesLeftOut:
    """By vendor, since fixed fees may stand in for the earlier period's, and would otherwise seem to vanish."""

    vendor: str
    before: tuple[date, ...]
    after: tuple[date, ...]

    def __str__(self) -> str:
        return f"The plan fees of {self.vendor} are not compared on days from before it reported them."


def days_left_out(days: Iterable[SourceDay], history: Window, baseline: Window, window: Window) -> list[LeftOut]:
    """The periods are paired day by day. A day that a feed has not finished leaves, and takes its partner along."""
    feeds: dict[tuple[str, str], dict[date | None, str]] = defaultdict(dict)
    for day in days:
        # A day with no status lies before the source's `since` or after its `until`, where it costs nothing.
        gaps = feeds[day.source, day.vendor]
        if day.status != "final":
            gaps[day.usage_date] = day.status
    pairs = list(zip_longest(baseline, window))
    unknown = {day: "outside the history" for pair in pairs for day in pair if day and day not in history}
    found = []
    for (source, vendor), own in sorted(feeds.items()):
        if gaps := own | unknown:
            # The longer period's extra days go too: kept alone, they would pass for a whole period's change.
            dropped = [pair for pair in pairs if None in pair or pair[0] in gaps or pair[1] in gaps]
            found.append(LeftOut(source, vendor, *_sides(dropped), tuple(sorted(set(gaps.values())))))
    return found


def fees_left_out(days: Iterable[SourceDay], baseline: Window, window: Window) -> list[FeesLeftOut]:
    """The days on which a vendor's fees cannot be compared, because it reported none for one of the pair."""
    unreported: dict[str, set[date | None]] = {}
    for day in days:
        if day.fees != "reported":
            unreported.setdefault(day.vendor, {None}).add(day.usage_date)
    found = []
    for vendor, gaps in sorted(unreported.items()):
        dropped = [pair for pair in zip_longest(baseline, window) if gaps.intersection(pair)]
        found.append(FeesLeftOut(vendor, *_sides(dropped)))
    return found


def _sides(pairs: Sequence[tuple[date | None, date | None]]) -> tuple[tuple[date, ...], tuple[date, ...]]:
    return tuple(before for before, _ in pairs if before), tuple(after for _, after in pairs if after)


def awaited_tax(drivers: Sequence[Row], window: Window, today: date) -> Callable[[Row], bool]:
    """Tells the tax of feeds that have yet to add this month's: some add it with the invoice."""
    is_invoiced = today >= Window.month_of(window.last).end + _INVOICED_WITHIN
    taxed = {(item["source"], item["vendor"]) for item in drivers if _is_tax(item) and item["after_seen"]}
    return lambda item: not is_invoiced and _is_tax(item) and (item["source"], item["vendor"]) not in taxed


def _is_tax(item: Row) -> bool:
    return bool(item["charge_category"] == "tax")
