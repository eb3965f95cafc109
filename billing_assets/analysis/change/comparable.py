"""What to leave out when two periods are compared day by day, so that missing data never reads as a change."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import zip_longest
from typing import Literal

from billing_assets.analysis.completeness import past_fees
from billing_assets.analysis.completeness.days import SourceDay, feed_name
from billing_assets.analysis.late_tax import invoiced_by
from billing_assets.core.days import Window
from billing_assets.warehouse.interface import Row

Extent = Literal["feed", "charges"]
"""All that a source delivers for a vendor, or one kind of charge."""


@dataclass(frozen=True)
class Exclusion:
    """Cost that is left out of a comparison, on the same days of both periods."""

    name: str
    extent: Extent
    where: Mapping[str, str]
    """The rows that it covers, by the values of their dimensions."""
    before: tuple[date, ...]
    after: tuple[date, ...]
    reasons: tuple[str, ...]
    note: str | None = None

    def covers(self, row: Row) -> bool:
        return all(row[name] == value for name, value in self.where.items())


def exclusions(days: Sequence[SourceDay], history: Window, baseline: Window, window: Window) -> list[Exclusion]:
    """`days` must hold the days of the two periods, and no others. Where exclusions overlap, the first applies."""
    return [*_unfinished_days(days, history, baseline, window), *_unreported_fees(days, baseline, window)]


def days_lost(excluded: Iterable[Exclusion]) -> dict[tuple[str, str], int]:
    """For each source and vendor, how many days of the later period are not compared at all."""
    return {(each.where["source"], each.where["vendor"]): len(each.after) for each in excluded if each.extent == "feed"}


def _unfinished_days(
    days: Iterable[SourceDay], history: Window, baseline: Window, window: Window
) -> Iterator[Exclusion]:
    """A day that a source has not finished is left out, and so is the matching day of the other period."""
    feeds: dict[tuple[str, str], dict[date | None, str]] = defaultdict(dict)
    for day in days:
        # A day with no status lies before the source's `since` or after its `until`, where it costs nothing.
        gaps = feeds[day.source, day.vendor]
        if day.status != "final":
            gaps[day.usage_date] = day.status
        elif day.events != "complete":
            gaps[day.usage_date] = "missing events" if day.is_unsplit else "unfinished"
    pairs = list(zip_longest(baseline, window))
    unknown = {day: "outside the history" for pair in pairs for day in pair if day and day not in history}
    for (source, vendor), own in sorted(feeds.items()):
        if gaps := own | unknown:
            # The longer period's extra days go too: kept alone, they would pass for a whole period's change.
            dropped = [pair for pair in pairs if None in pair or pair[0] in gaps or pair[1] in gaps]
            where, reasons = {"source": source, "vendor": vendor}, tuple(sorted(set(gaps.values())))
            yield Exclusion(feed_name(source, vendor), "feed", where, *_sides(dropped), reasons)


def _unreported_fees(days: Iterable[SourceDay], baseline: Window, window: Window) -> Iterator[Exclusion]:
    """Covers the vendor's fees from every source: a fixed fee that stood in for its own would seem to vanish."""
    unreported: dict[str, set[date | None]] = {}
    for day in days:
        if not day.has_reported_fees:
            unreported.setdefault(day.vendor, {None}).add(day.usage_date)
    for vendor, gaps in sorted(unreported.items()):
        dropped = [pair for pair in zip_longest(baseline, window) if gaps.intersection(pair)]
        where, note = {"charge_category": "fee", "vendor": vendor}, past_fees.NOT_COMPARED_NOTE.format(vendor=vendor)
        yield Exclusion(vendor, "charges", where, *_sides(dropped), (past_fees.NOT_REPORTED,), note)


def _sides(pairs: Sequence[tuple[date | None, date | None]]) -> tuple[tuple[date, ...], tuple[date, ...]]:
    return tuple(before for before, _ in pairs if before), tuple(after for _, after in pairs if after)


def awaited_tax(drivers: Sequence[Row], window: Window, today: date) -> Callable[[Row], bool]:
    """A test for tax rows whose vendor has not yet charged this month's tax. Some add it only with the invoice."""
    is_invoiced = today >= invoiced_by(window.last)
    taxed = {(item["source"], item["vendor"]) for item in drivers if _is_tax(item) and item["after_seen"]}
    return lambda item: not is_invoiced and _is_tax(item) and (item["source"], item["vendor"]) not in taxed


def _is_tax(item: Row) -> bool:
    return bool(item["charge_category"] == "tax")
