"""Files add up, but the same events must not count twice.

Two files hold the same events of a day when they open or close that day with the same ones.
"""

from collections.abc import Collection, Sequence

from billing_assets.errors import SourceError
from billing_assets.vendors.delivery import Slice
from billing_assets.vendors.events.counts import Summary, emptied


def settle_day(
    read: Sequence[Slice], stored: Sequence[Slice], holders: Collection[str], starting: Collection[str]
) -> list[Slice]:
    """Every slice of one day, once those just read are taken in.

    `holders` are the files that hold the day now, and `starting` those that begin on it and go on to later days.
    """
    day = {part.scope: part for part in stored}
    fresh = [part for part in read if not (part.scope in starting and _is_remnant(part, day.get(part.scope)))]
    day |= {part.scope: part for part in fresh}
    if fresh and "" in day:
        day[""] = emptied(day[""])  # counted from a table, before the settings named files

    seen: dict[tuple[str, str], str] = {}
    for part in sorted(day.values(), key=lambda part: (-Summary.of(part).events, part.scope not in holders)):
        summary = Summary.of(part)
        marks = [("opening", summary.opening), ("closing", summary.closing)] if summary.opening else []
        twins = [seen[mark] for mark in marks if mark in seen]
        if twins and part.scope in holders and twins[0] in holders:
            raise SourceError(
                f"{twins[0]} and {part.scope} repeat each other's events of {part.usage_date}, which would "
                "count twice. Remove one of them, or export days that do not overlap."
            )
        if twins:
            day[part.scope] = emptied(part)  # renamed, or exported again under another name
        else:
            seen |= dict.fromkeys(marks, part.scope)
    return list(day.values())


def _is_remnant(part: Slice, stored: Slice | None) -> bool:
    """An export of "the last 30 days" starts in the middle of a day that was stored whole."""
    new, old = Summary.of(part), Summary.of(stored) if stored else Summary()
    return new.closing == old.closing and new.opening != old.opening and new.events < old.events
