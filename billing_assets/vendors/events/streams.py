"""Streams of event files, and where one breaks off. A false alarm blanks unit costs, so any doubt counts against it."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median

from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.vendors.events.counts import Summary
from billing_assets.vendors.events.pieces import Arrivals, Facts, Piece
from billing_assets.vendors.events.quiet import QUIET_DAYS, empty_files, quiet_days
from billing_assets.vendors.events.stream_names import stream_names

_MANY_DAYS = 7
_WEEK = 7 * DAY
_HABIT_DAYS = 28
_BUSY_EVENTS = 5
"""With fewer a day, a quiet day is no surprise."""
_LEAST_SHARE = 0.05
"""Of the others' events. With a folder for each type, small ones are retired all the time."""
_ONE_OFF = re.compile(r"(?i)back[-_ ]?(fill|up)|histor|archive|import|restore|replay|migrat|initial|one[-_ ]?off")


@dataclass(eq=False)
class Stream:
    name: str
    pieces: list[Piece] = field(default_factory=list)
    files: dict[str, Arrivals] = field(default_factory=dict)

    @cached_property
    def arrivals(self) -> list[tuple[date, date]]:
        """The date on which a file was written, and the day that it reached."""
        return [(on, day) for each in self.files.values() for day, on in each.reached.items()]

    @cached_property
    def events(self) -> Counter[date]:
        counts: Counter[date] = Counter()
        for piece in self.pieces:
            counts[piece.day] += piece.events
        return +counts

    @cached_property
    def empty(self) -> dict[date, str]:
        return empty_files(self.files)

    @cached_property
    def quiet(self) -> set[date]:
        """It can reach past today, where a weekend is still to come."""
        return set(quiet_days(self.events, {piece.day for piece in self.pieces}, self.empty))

    @cached_property
    def covered(self) -> set[date]:
        return {piece.day for piece in self.pieces} | self.quiet.intersection(self.empty)

    @cached_property
    def first(self) -> date:
        """A few late or misdated events do not move it."""
        usual = median(self.events.values())
        return min(day for day, events in self.events.items() if 10 * events >= usual)

    @cached_property
    def reach(self) -> date:
        return max(self.covered.union(day for _, day in self.arrivals))

    @property
    def patience(self) -> timedelta:
        """How far behind it may be: a day more than its files' length and two quiet days, or than it has twice been."""
        ends = sorted({day for _, day in self.arrivals})[-4:]
        step = min((later - earlier for earlier, later in pairwise(ends)), default=DAY)
        by_date = dict(sorted(self.arrivals))
        lags = [on - day for on, day in zip(list(by_date)[1:], accumulate(by_date.values(), max), strict=False)]
        return max([step + QUIET_DAYS * DAY, *sorted(lags[-12:])[-2:-1]]) + DAY

    def is_recurring(self, first_written: date) -> bool:
        """A backfill comes all at once. So do files that were copied here together, which leaves only their names."""
        timely = {(on, day) for on, day in self.arrivals if on - day <= _WEEK}
        if len({on for on, _ in timely}) > 1 and len({day for _, day in timely}) > 1:
            return True
        came_first = {day for on, day in self.arrivals if on == first_written}
        return len(came_first) >= _MANY_DAYS and not _ONE_OFF.search(self.name)

    def was_daily_beside(self, others: Sequence["Stream"], last: date) -> bool:
        """Whether, up to `last`, it had events so regularly that silence is a fault."""
        habit = Window.ending(last, _HABIT_DAYS) & Window.inclusive(self.first, last)
        days = [day for day in habit if day in self.events]
        if sum(any(day in other.events for other in others) for day in days) < _MANY_DAYS:
            return False
        own, theirs = (sum(each.events[day] for each in side for day in days) for side in ([self], others))
        if own < _LEAST_SHARE * theirs:
            return False
        is_busy = median(self.events[day] for day in days) >= _BUSY_EVENTS
        return len(days) >= (0.9 * len(habit) if is_busy else _HABIT_DAYS)


def find_streams(pieces: Sequence[Piece], facts: Facts) -> list[Stream]:
    """From what is stored, so that a deleted file still counts, and a renamed one only under its new name."""
    names = stream_names({file: arrivals.reached for file, arrivals in facts.arrivals.items()})
    streams: dict[str, Stream] = {name: Stream(name) for name in sorted(set(names.values()))}
    by_file: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        by_file[facts.files_of.get(piece.scope, piece.scope)].append(piece)
    for file, arrivals in facts.arrivals.items():
        stream = streams[names[file]]
        stream.pieces += [piece for piece in by_file[file] if piece.day <= arrivals.written]
        stream.files[file] = arrivals
    return [stream for stream in streams.values() if stream.events]


def quiet_pieces(streams: Sequence[Stream], taken: Collection[date]) -> Iterator[Piece]:
    """For the days not `taken` that had no events. A small stream's silence says nothing of a large, dead one."""
    busy = sorted({day for stream in streams for day in stream.events})
    for day in sorted({day for stream in streams for day in stream.quiet}.difference(taken)):
        recent = busy[: bisect_left(busy, day)][-_MANY_DAYS:]
        main = max(streams, key=lambda stream: sum(stream.events[each] for each in recent))
        if day in main.quiet:
            file = main.empty.get(day) or max(main.files, key=lambda name: main.files[name].written)
            yield Piece(day, file, file, Summary())


def breaks(streams: Sequence[Stream]) -> Iterator[tuple[Stream, Window]]:
    """Each stream that should go on, with the days that it lacks. These end at `date.max` unless it came back."""
    first_written = min((on for stream in streams for on, _ in stream.arrivals), default=date.min)
    recurring = [each for each in streams if len(each.events) >= _MANY_DAYS and each.is_recurring(first_written)]
    for stream in recurring:
        others, is_daily = [other for other in recurring if other is not stream], False
        runs = runs_of(stream.covered | {stream.reach}, QUIET_DAYS)
        for run, back in zip(runs, [*(run.start for run in runs[1:]), date.max], strict=True):
            last = max((day for day in run if day in stream.events), default=run.last)
            if is_daily := is_daily or stream.was_daily_beside(others, last):
                heirs = [o for o in streams if max(stream.first, last - 2 * _WEEK) < o.first <= run.last + _WEEK]
                yield from ((stream, days) for days in _left_open(Window(run.end, back), heirs))


def _left_open(lacking: Window, heirs: Sequence[Stream]) -> Iterator[Window]:
    """A stream that begins as another ends is taken for its new name. Once it has lasted, it answers for itself."""
    lasting = [heir.first for heir in heirs if len(heir.events) >= _MANY_DAYS and heir.reach >= lacking.start]
    end = min([lacking.end, *lasting])
    filled = {day for heir in heirs for day in heir.covered if lacking.start <= day < end}
    runs = runs_of({lacking.start - DAY, *filled})
    for run, back in zip(runs, [*(run.start for run in runs[1:]), end], strict=True):
        if len(days := Window(run.end, back)) > QUIET_DAYS:
            yield days
