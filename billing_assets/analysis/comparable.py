"""Which days of two periods can be held against each other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import zip_longest

from billing_assets.completeness import SourceDay
from billing_assets.vendors.cloudflare.fee_history import fees_known_from
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.window import DAY, Window

_INVOICED_WITHIN = 10 * DAY


@dataclass(frozen=True)
class LeftOut:
    """One feed's days that are taken out of the comparison."""

    source: str
    vendor: str
    before: tuple[date, ...]
    after: tuple[date, ...]
    reasons: tuple[str, ...]


def days_left_out(days: Iterable[SourceDay], history: Window, baseline: Window, window: Window) -> list[LeftOut]:
    """The periods are paired day by day. A day that a feed has not finished leaves, and takes its partner along."""
    feeds: dict[tuple[str, str], dict[date | None, str]] = {}
    for day in days:
        feeds.setdefault((day.source, day.vendor), {})[day.usage_date] = day.status
    unknown = {day: "outside the history" for day in (*baseline, *window) if day not in history}
    pairs = list(zip_longest(baseline, window))
    found = []
    for (source, vendor), statuses in sorted(feeds.items()):
        # A day with no status lies before the source's `since` or after its `until`, where it costs nothing.
        gaps = {day: status for day, status in statuses.items() if status != "final"} | unknown
        reasons = {gaps[day] for pair in pairs for day in pair if day in gaps}
        if reasons:
            # The longer period's extra days go too: kept alone, they would pass for a whole period's change.
            dropped = [pair for pair in pairs if any(day is None or day in gaps for day in pair)]
            before, after = (tuple(filter(None, side)) for side in zip(*dropped, strict=True))
            found.append(LeftOut(source, vendor, before, after, tuple(sorted(reasons))))
    return found


def days_without_fees(reader: Reader, baseline: Window, window: Window) -> tuple[list[date], list[date]]:
    """The days of each period on which Cloudflare's fees cannot be compared, as one of the pair has none on record."""
    known_from = max(fees_known_from(reader).values(), default=date.min)
    if min(baseline.start, window.start) >= known_from:
        return [], []
    dropped = [pair for pair in zip_longest(baseline, window) if any(day is None or day < known_from for day in pair)]
    return [before for before, _ in dropped if before], [after for _, after in dropped if after]


def without_awaited_tax(items: Sequence[Row], window: Window, today: date) -> tuple[list[Row], list[Row]]:
    """The items to compare, and the tax of feeds that have yet to add this month's: some add it with the invoice."""
    is_invoiced = today >= Window.month_of(window.last).end + _INVOICED_WITHIN
    taxed = {(item["source"], item["vendor"]) for item in items if _is_tax(item) and item["after_seen"]}
    compared: list[Row] = []
    awaited: list[Row] = []
    for item in items:
        is_awaited = not is_invoiced and _is_tax(item) and (item["source"], item["vendor"]) not in taxed
        (awaited if is_awaited else compared).append(item)
    return compared, awaited


def _is_tax(item: Row) -> bool:
    return bool(item["charge_category"] == "tax")
