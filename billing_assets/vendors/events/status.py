"""Which days of event files are final, and which wait for a stream that is behind or has stopped."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING

from billing_assets.connector.delivery import Gap, Slice
from billing_assets.connector.files.memory import FileMemory
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window
from billing_assets.vendors.events.counts import EVENT_COUNTS
from billing_assets.vendors.events.pieces import MINUTE, WHOLE_DAY, Facts, Piece
from billing_assets.vendors.events.streams import Stream, breaks, find_streams, quiet_pieces

if TYPE_CHECKING:
    from billing_assets.vendors.events import Events


def with_status(
    pieces: Sequence[Piece],
    memory: FileMemory,
    facts: Facts,
    source: "Events",
    context: FetchContext,
    *,
    has_news: bool,
) -> list[Slice]:
    """A day is over once a file has later events or has ended it, unless it waits for a stream. Sets `facts.gaps`."""
    waits: list[tuple[set[date], Gap | None]] = []
    if has_news or facts.is_waiting:
        window, history = memory.window, context.history[EVENT_COUNTS.name]
        known = [*pieces, *(facts.piece(part) for part in history if part.usage_date not in window)]
        streams = find_streams([piece for piece in known if piece.proves_day], facts)
        quiet = list(quiet_pieces(streams, {piece.day for piece in known}))
        past = [piece for piece in quiet if piece.day in window and piece.day < context.today]
        pieces = [*pieces, *past]
        waits = list(_waits([*known, *past], streams, facts, source, context))
        facts.is_waiting = bool(waits) or any(piece.day >= context.today for piece in quiet)
    facts.gaps = [gap for _, gap in waits if gap]
    waiting = {day for days, _ in waits for day in days}
    missing = {day for days, gap in waits if gap for day in days}
    files = {name for name, seen in memory.now.items() if seen.days} | {p.file for p in pieces if p.events}
    reach = max(
        (day for name in files & facts.arrivals.keys() for day in facts.arrivals[name].reached), default=date.min
    )
    ended = _ended(pieces, facts)
    return [
        p.slice(
            is_final=p.day not in waiting and (p.is_final or p.day < reach or p.day in ended),
            is_missing=p.day in missing,
        )
        for p in pieces
    ]


def _waits(
    pieces: Sequence[Piece], streams: Sequence[Stream], facts: Facts, source: "Events", context: FetchContext
) -> Iterator[tuple[set[date], Gap | None]]:
    """The days that lack a stream, with a gap once it is overdue. A day that has been final stays so."""
    history = context.history[EVENT_COUNTS.name]
    settled = {part.usage_date for part in history if part.is_final and part.proves_day}
    unsettled = {piece.day for piece in pieces if piece.proves_day} - settled
    for stream, lacking in breaks(streams):
        if stream.name in source.closed_exports:
            continue
        last = lacking.start - DAY
        days = {day for day in unsettled if day in lacking}
        is_overdue = bool(days) and (lacking.end < date.max or context.today > last + stream.patience)
        # It may have stopped in the middle of its last day.
        if last == stream.reach and last not in (source.ended_on(context.now), *_ended(stream.pieces, facts)):
            days |= unsettled & {last}
        if days:
            yield days, _stopped(stream.name, last, Window.spanning(days)) if is_overdue else None


def _stopped(name: str, last: date, days: Window) -> Gap:
    cause = (
        f"the files {name} stopped at {last}, while others went on. "
        f'Restore them for the days since or, if that export has ended, add "{name}" to closed_exports in [events]. '
        "To do without only these days, add it for one run"
    )
    return Gap("stopped", name, cause, "events", days)


def _ended(pieces: Sequence[Piece], facts: Facts) -> set[date]:
    """The days for which a file was written afterwards, with events up to the end."""
    latest = WHOLE_DAY.stop - _ordinary_silence(pieces)
    late = (p for p in pieces if p.ends and p.last >= latest and p.file in facts.arrivals)
    return {p.day for p in late if p.day < facts.arrivals[p.file].written}


def _ordinary_silence(pieces: Sequence[Piece]) -> float:
    """How long the product can go without an event: its average gap, or ten of them where those are short."""
    events = sum(piece.events for piece in pieces)
    if not events:
        return 0
    times = [p.day.toordinal() * len(WHOLE_DAY) + time for p in pieces if p.events for time in (p.first, p.last)]
    gap = (max(times) - min(times)) / events
    return max(gap, min(10 * gap, 60 * MINUTE))
