"""Days that no file spans, and that had no events: an empty file says so, or their weekday is usually empty."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import date

from billing_assets.core.days import DAY, Window
from billing_assets.vendors.events.pieces import Arrivals

QUIET_DAYS = 2
"""So many days without events are a holiday. More may be a fault."""
_LONG_WEEKEND = 4 * DAY
_HABIT_DAYS = 56
_DATE = re.compile(r"(20\d\d)\D{0,7}(\d\d)\D{0,7}(\d\d)")


def empty_files(files: Mapping[str, Arrivals]) -> dict[date, str]:
    """Of one stream, by the day that each is for. Its other files show how that follows from a name or a date."""
    empty = [name for name, each in files.items() if each.is_empty or not each.reached]
    if not empty:
        return {}
    # Names come first, since a copy changes a file's date.
    for date_of in (lambda name, _: _date_in(name), lambda _, written: written):
        dated = [(date_of(name, on), day) for name, each in files.items() for day, on in each.reached.items()]
        for lag, count in Counter(on - day for on, day in dated if on).most_common(1):
            if 2 * count > len(dated):
                return {on - lag: name for name in empty if (on := date_of(name, files[name].written))}
    return {}


def quiet_days(busy: Collection[date], spanned: Collection[date], empty: Collection[date]) -> Iterator[date]:
    """Of one stream, given the days with events, those that its files span, and those of its empty files."""
    known, last, latest, unusual = set(spanned), max(busy), min(busy), 0
    is_sparse = 2 * len(busy) <= (last - latest).days
    for day in Window.inclusive(latest, last + _LONG_WEEKEND):
        if day in busy:
            latest, unusual = day, 0
            continue
        follows = day - DAY in known and day <= latest + _LONG_WEEKEND
        is_usual = follows and _is_usually_empty(day, busy, known)
        unusual += not is_usual
        # A job that breaks may write empty files until it is mended, so where most days are busy only a few count.
        is_few = unusual <= QUIET_DAYS
        is_told = day in empty and ((is_few or is_sparse) if day < last else (is_few and follows))
        # Where quiet days get a file, a day without one is lost.
        if is_told or (is_usual and not empty):
            known.add(day)
            yield day


def _is_usually_empty(day: date, busy: Collection[date], known: Collection[date]) -> bool:
    """Where most days are empty, the weekday explains nothing."""
    before = {each: each in busy for each in Window.ending(day - DAY, _HABIT_DAYS) if each in known}
    alike = [is_busy for each, is_busy in before.items() if each.weekday() == day.weekday()]
    return len(alike) > 1 and 3 * sum(alike) <= len(alike) and 2 * sum(before.values()) > len(before)


def _date_in(name: str) -> date | None:
    for found in _DATE.findall(name):
        with suppress(ValueError):
            return date(*map(int, found))
    return None
