"""Telling a repeat from late events where the stored ones were read under other settings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from billing_assets.vendors.events.copies import Export
from billing_assets.vendors.events.event_files import EventFiles
from billing_assets.vendors.events.misread import cannot_tell
from billing_assets.vendors.events.pieces import Piece
from billing_assets.vendors.events.readings import UNKNOWN

_ENOUGH_TIMES = 3
_MOST_GROWTH = 1.25
"""Of a day that is exported again with its late events."""


@dataclass(frozen=True)
class Remapped:
    files: EventFiles
    exports: Sequence[Export]
    gave_way: Collection[str]
    """The files that did not count in full before this run."""
    heirs: Collection[str]
    """Those that give anew what was misread."""

    def is_repeat(self, old: Piece, piece: Piece, *, counted_beside: bool) -> bool:
        """`counted_beside` says that the piece's file had this day before, so the two have been compared."""
        if not _shared(old, piece):
            return False
        if piece.file in self.gave_way and old.first <= piece.first and 2 * old.events >= piece.events:
            return True
        if counted_beside or piece.file in self.heirs:
            return False
        if self._is_alike_in_time(old, piece):
            return True
        if (old.is_retimed or not old.ends or self.has_marked_times(old, piece)) and self._is_too_many_to_be_late(
            old, piece
        ):
            raise cannot_tell(piece.file, piece.day)
        return False

    def _is_alike_in_time(self, old: Piece, piece: Piece) -> bool:
        """Whether the piece has events at the times of the old one's marks, and about as many between them."""
        shared = _shared(old, piece)
        if len(shared) < 2 or (old.is_retimed and old.read_as != UNKNOWN) or not self.has_marked_times(old, piece):
            return False
        is_inside = (shared[0], shared[-1]) == (piece.first, piece.last)
        events = piece.events if is_inside else self.files.events_at(piece, shared)
        share = len(shared) / (old.last - old.first + 1)
        if share == 1:
            return old.events <= events <= _MOST_GROWTH * old.events
        # Quiet hours have less than their share, so three times that agree are enough.
        return len(_marked_times(old, piece)) >= _ENOUGH_TIMES or 2 * events >= share * old.events

    def has_marked_times(self, old: Piece, piece: Piece) -> bool:
        times = _marked_times(old, piece)
        return bool(times) and (times <= {piece.first, piece.last} or times <= self.files.times_in(piece))

    def _is_too_many_to_be_late(self, old: Piece, piece: Piece) -> bool:
        """An export may come in many parts, or have only its first hours on this day."""
        parts = sum(each.days[old.day].events for each in self.exports if old.day in each.days)
        busiest = max(day.events for each in self.exports if each.name == piece.file for day in each.days.values())
        return 2 * max(parts, busiest) >= old.events


def _marked_times(old: Piece, piece: Piece) -> set[int]:
    return {mark.time for mark in old.marks if mark.time in _shared(old, piece)}


def _shared(one: Piece, other: Piece) -> range:
    return range(max(one.first, other.first), min(one.last, other.last) + 1)
