"""Saying why a total is not complete."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date

from billing_assets.analysis.completeness.days import SourceDay, feed_name, list_days
from billing_assets.analysis.completeness.past_fees import unknown_note
from billing_assets.core.days import Window
from billing_assets.core.notes import Incomplete, Unfinished

_MOST_NAMED = 3


def describe_gaps(days: Iterable[SourceDay]) -> list[str]:
    """A sentence for each source that makes a total over these days incomplete, or awaits a bill."""
    missing: dict[tuple[str, str], list[date]] = defaultdict(list)
    awaited: dict[str, set[str]] = defaultdict(set)
    without_fees: dict[tuple[str, str], list[date]] = defaultdict(list)
    twice: dict[tuple[str, str], set[str]] = defaultdict(set)
    stopped: dict[tuple[str, str], Window] = {}
    dropped: dict[str, list[date]] = defaultdict(list)
    held: dict[str, list[date]] = defaultdict(list)
    untested = []
    days = list(days)
    for day in days:
        if day.also_in:
            twice[day.source, day.also_in].add(day.vendor)
        if day.is_untested:
            untested.append(day.usage_date)
        elif day.is_dropped:
            dropped[day.source].append(day.usage_date)
        elif day.is_held and day.has_gap:
            held[day.source].append(day.usage_date)
        elif day.overdue:
            stopped[day.source, day.vendor] = day.overdue
        elif day.status == "missing":
            missing[day.source, day.vendor].append(day.usage_date)
        elif day.lacks_fees:
            without_fees[feed_name(day.source, day.vendor), day.vendor].append(day.usage_date)
        elif day.awaits_bill:
            awaited[day.source].add(day.vendor)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (source, vendor), found in missing.items():
        alike[source, list_days(found)].append(feed_name(source, vendor))
    for (source, vendor), overdue in stopped.items():
        if overdue.last not in (*missing[source, vendor], *held.get(source, ())):
            alike[source, f"{overdue}, or since"].append(feed_name(source, vendor))
    notes = describe_untested(untested)
    notes += [
        Incomplete.saying(
            f"the tables count {name} for {list_days(on)}, but the settings do not. "
            "Run `billing run`. If you have just added it, restart `billing serve`."
        )
        for name, on in dropped.items()
    ]
    notes += [
        Incomplete.saying(
            f"a delivery of {source} is held, so {list_days(on)} may lack cost or be out of date. "
            "`billing report freshness` says how to settle it."
        )
        for source, on in held.items()
    ]
    notes += [
        Incomplete.saying(f"{name} has no data for {when}.")
        for (source, when), names in alike.items()
        for name in (names if len(names) <= _MOST_NAMED else [f"{source} ({len(names)} vendors)"])
    ]
    notes += [Incomplete.saying(unknown_note(*feed, list_days(on))) for feed, on in without_fees.items()]
    notes += [
        Incomplete.saying(
            f"{', '.join(sorted(vendors))} may count twice, in {sheet} and in {other}. "
            f"Settle it with skip_vendors or separate_vendors in [sources.{sheet}]."
        )
        for (sheet, other), vendors in twice.items()
    ]
    notes += [
        Unfinished.saying(f"{source} awaits the next bill of {', '.join(sorted(vendors))}.")
        for source, vendors in awaited.items()
    ]
    return notes + _describe_events(days)


def _describe_events(days: Collection[SourceDay]) -> list[str]:
    notes: list[str] = []
    if lacking := {day.usage_date for day in days if day.lacks_events and not day.is_untested}:
        text = f"events are missing for {list_days(lacking)}, so cost that is split by them is in no app's total."
        notes.append(Incomplete.saying(text))
    # A day whose cost is still arriving too needs no explaining.
    arriving = {day.usage_date for day in days if day.is_arriving}
    if late := {day.usage_date for day in days if day.events == "unfinished"} - arriving:
        text = f"events are still arriving for {list_days(late)}, so cost that is split by them may change its app."
        notes.append(Unfinished.saying(text))
    return notes


def describe_untested(days: Collection[date]) -> list[str]:
    text = f"the build of {list_days(days)} has not finished, so those days' figures may be wrong."
    return [Incomplete.saying(f"{text} Unless a run is under way, run `billing run`.")] if days else []
