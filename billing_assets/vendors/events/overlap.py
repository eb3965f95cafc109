"""Files add up, but the same events must not count twice."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from billing_assets.core.errors import SourceError
from billing_assets.vendors.events.copies import CLEARLY_APART
from billing_assets.vendors.events.event_files import EventFiles
from billing_assets.vendors.events.pieces import WHOLE_DAY, Mark, Piece
from billing_assets.vendors.events.remapped import Remapped

_NEVER = range(0)


class SharedDay:
    """One day's pieces, from which each event is to count once."""

    def __init__(
        self, stored: Sequence[Piece], present: Collection[str], files: EventFiles, remapped: Remapped
    ) -> None:
        """`present` are the files that hold the day now."""
        self._pieces = {piece.scope: piece for piece in stored}
        self._own = {piece.file: piece for piece in stored if piece.events}
        self._present, self._files, self._remapped = present, files, remapped
        self._replacing: set[str] = set()
        self.overlapping: set[str] = set()
        """The files that do not count in full."""

    def add(self, piece: Piece, *, starts_file: bool, ends_file: bool) -> None:
        """A file replaces its own events, but for those before the start of an export that has moved on."""
        if table := self._pieces.get(""):
            self._pieces[""] = table.emptied()  # counted from a table, before the settings named files
        own = self._own.get(piece.file)
        if own and starts_file and (not ends_file or piece.last > own.last) and self._continues(own, piece):
            self._pieces[own.scope] = replace(own, file="")
            own = None
        if own:
            self._replacing.add(piece.file)
        is_taken = piece.file in self._pieces and self._pieces[piece.file].events
        scope = own.scope if own else f"{piece.file} from {piece.first}" if is_taken else piece.file
        self._pieces[scope] = replace(piece, scope=scope)

    def settled(self) -> list[Piece]:
        counted = dict.fromkeys(self._pieces, WHOLE_DAY)
        for pair in self._pairs():
            if all(counted[piece.scope] for piece in pair) and self._repeat_each_other(*pair):
                piece, times = self._what_is_left(*pair)
                before = counted[piece.scope]
                counted[piece.scope] = range(max(before.start, times.start), min(before.stop, times.stop))
                self.overlapping.add(piece.file)
        return [self._only(piece, counted[scope]) for scope, piece in self._pieces.items()]

    def _continues(self, own: Piece, piece: Piece) -> bool:
        if own.first >= piece.first or piece.opens_like(own):
            return False
        if own.last <= piece.first or own.closes_like(piece) or self._is_witnessed(replace(own, file=""), piece):
            return True
        return bool(own.read_as) and self._remapped.has_marked_times(own, piece)

    def _pairs(self) -> list[tuple[Piece, Piece]]:
        """Those that may repeat each other, the earlier one first. An export can have too many parts to try all."""
        pieces = sorted((piece for piece in self._pieces.values() if piece.events), key=lambda p: (p.first, -p.last))
        stored, fresh = ([at for at, p in enumerate(pieces) if p.is_fresh == is_fresh] for is_fresh in (False, True))
        owners: dict[str | Mark, list[int]] = defaultdict(list)
        for at in fresh:
            for sign in pieces[at].signs | pieces[at].marks:
                owners[sign].append(at)
        new = [pieces[at] for at in fresh]
        may_overlap = any(other.first <= one.last for one, other in pairwise(new)) and _are_apart(new)
        pairs = {(min(at, other), max(at, other)) for at in fresh for other in stored}
        for at in fresh:
            signs = pieces[at].signs | (self._files.marks_in(pieces[at]) if may_overlap else set())
            pairs |= {(min(at, other), max(at, other)) for sign in signs for other in owners[sign] if other != at}
        return [(pieces[one], pieces[other]) for one, other in sorted(pairs)]

    def _repeat_each_other(self, one: Piece, other: Piece) -> bool:
        if not (one.opens_like(other) or one.closes_like(other)):
            if _are_apart([one, other]) and self._is_witnessed(one, other):
                return True
            old, new = (one, other) if one.read_as else (other, one)
            if old.read_as and (own := self._own.get(new.file)) and own.scope == old.scope:
                return self._remapped.has_marked_times(old, new)  # the file has moved on from it
            counted_beside = new.file in self._replacing
            return bool(old.read_as) and self._remapped.is_repeat(old, new, counted_beside=counted_beside)
        if one.file in self._present and other.file in self._present:
            larger, smaller = sorted((one, other), key=lambda piece: (-piece.events, piece.file))
            raise SourceError(
                f"{larger.file} and {smaller.file} repeat each other's events of {one.day}, which would "
                "count twice. Remove one of them, or export days that do not overlap."
            )
        return True

    def _is_witnessed(self, one: Piece, other: Piece) -> bool:
        """Whether each file that can be asked has the other's first or last events, in the time that they share."""
        if not (one.ends and other.ends):
            return False
        shared = range(other.first, min(one.last, other.last) + 1)
        questions = [
            (piece, asked)
            for piece, marks in ((one, other.marks), (other, one.marks))
            if piece.file in self._present and (asked := {mark for mark in marks if mark.time in shared})
        ]
        questions.sort(key=lambda question: not question[0].is_fresh)  # a no from a new file spares reading an old one
        if not questions or not all(asked <= self._files.marks_in(piece) for piece, asked in questions):
            return False
        # Without ids, a few late events look like some of a busy file's. A repeat has about as many as the original.
        events = [self._files.events_at(piece, shared) for piece in (one, other) if piece.file in self._present]
        if len(shared) == 1:
            return max(events) <= len(questions[0][1])  # a busy second is more likely split between two files
        return 2 * min(events) >= max(events)

    def _what_is_left(self, one: Piece, other: Piece) -> tuple[Piece, range]:
        """Which of two repeating pieces gives way, and the times at which it still counts."""
        if not (one.ends and other.ends) or (one.first, one.last) == (other.first, other.last):
            return min(one, other, key=lambda piece: (piece.events, piece.file in self._present)), _NEVER
        if other.last <= one.last:
            return other, _NEVER
        # The later export is the one that has the late events.
        if one.file in self._present:
            return one, range(other.first)
        return other, range(one.last + 1, WHOLE_DAY.stop)

    def _only(self, piece: Piece, times: range) -> Piece:
        if not times or not piece.events:
            return piece.emptied()
        is_moved = piece.is_fresh and piece.scope != piece.file
        return self._files.recount(piece, times) if times != WHOLE_DAY or is_moved else piece


def _are_apart(pieces: Sequence[Piece]) -> bool:
    ends = [piece.first for piece in pieces], [piece.last for piece in pieces]
    return any(max(times) - min(times) > CLEARLY_APART for times in ends)
