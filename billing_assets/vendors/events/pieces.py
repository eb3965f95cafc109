"""What is known about each file and each of its days. Events have no ids, so overlaps are told from these facts."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple, Self, TypeVar

from pydantic import TypeAdapter

from billing_assets.connector.delivery import Gap, Slice
from billing_assets.connector.files.archives import ZIP_START
from billing_assets.connector.files.columns import Column
from billing_assets.connector.files.head import find_header, read_head
from billing_assets.connector.files.listing import DataFile
from billing_assets.vendors.events.counts import Summary
from billing_assets.vendors.events.readings import Reading

Key = TypeVar("Key")

MINUTE = 60 * 10**6
WHOLE_DAY = range(24 * 60 * MINUTE)
"""Times of day are in microseconds."""
_FIRST_ROWS = (2, 16, 128)
_LAST_BYTES = 8192
_ARRIVALS_KEPT = 14


class Mark(NamedTuple):
    """Stands for one event."""

    time: int
    key: int
    """A hash of its type, app, merchant and user."""


@dataclass(frozen=True)
class Ends:
    """Up to three of a day's first events, and of its last. The outermost comes first in each."""

    opening: tuple[Mark, ...]
    closing: tuple[Mark, ...]


@dataclass(frozen=True)
class Piece:
    """The events that one file gave for one day."""

    day: date
    scope: str
    file: str
    """Empty once the file has been overwritten by a later export that leaves these events out."""
    summary: Summary
    row_count: int = 0
    ends: Ends | None = None
    """None without events, and for what an earlier release stored."""
    is_fresh: bool = False
    """Read in this run."""
    is_final: bool = False
    in_format_1: Summary | None = None
    """A fresh piece's summary as format 1 would have it, for comparing with what was stored then."""
    read_as: Reading | None = None
    """Set where its events were read under other settings than today's."""
    is_retimed: bool = False
    """Those settings may have given them other times."""
    proves_day: bool = True
    """False once it is known to have been misread."""

    @property
    def events(self) -> int:
        return self.summary.events

    @property
    def first(self) -> int:
        return self.ends.opening[0].time if self.ends else WHOLE_DAY[0]

    @property
    def last(self) -> int:
        return self.ends.closing[0].time if self.ends else WHOLE_DAY[-1]

    @property
    def signs(self) -> set[str | Mark]:
        """Two pieces that open or close alike share one of these."""
        summaries = filter(None, (self.summary, self.in_format_1))
        hashes = (sign for each in summaries for sign in (each.opening, each.closing))
        return {*hashes, *(self.ends.opening[:1] if self.ends else ())}

    @property
    def marks(self) -> set[Mark]:
        return {*self.ends.opening, *self.ends.closing} if self.ends else set()

    def emptied(self) -> Self:
        return replace(
            self, summary=Summary(), row_count=0, ends=None, in_format_1=None, read_as=None, is_retimed=False
        )

    def slice(self, *, is_final: bool, is_missing: bool) -> Slice:
        """On a slice that does not prove its day, `is_final` says that it is sound rather than misread."""
        if not self.proves_day:
            return replace(self.summary.slice(self.day, self.scope), proves_day=False)
        part = self.summary.slice(self.day, self.scope, self.row_count, is_final=is_final or is_missing)
        return replace(part, proves_day=False) if is_missing else part

    def opens_like(self, other: "Piece") -> bool:
        return any(ours.opening == theirs.opening for ours, theirs in self._comparable(other))

    def closes_like(self, other: "Piece") -> bool:
        return any(ours.closing == theirs.closing for ours, theirs in self._comparable(other))

    def _comparable(self, other: "Piece") -> list[tuple[Summary, Summary]]:
        """Two fresh pieces are never compared in format 1, whose hash takes some names for one."""
        pairs = (self.summary, other.summary), (self.in_format_1, other.summary), (self.summary, other.in_format_1)
        return [(ours, theirs) for ours, theirs in pairs if ours and theirs]

    def could_be_start_of(self, other: "Piece") -> bool:
        """Like `opens_like`, but also for a piece with too few events to have three marks."""
        if not self.ends or not other.ends or other.first == other.last:
            return self.opens_like(other)
        return self.ends.opening == other.ends.opening[: len(self.ends.opening)]


def grouped(pieces: Iterable[Piece], key: Callable[[Piece], Key]) -> Mapping[Key, list[Piece]]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[key(piece)].append(piece)
    return groups


@dataclass(frozen=True)
class Fingerprint:
    """Enough of a file's bytes to know it again, or a copy of it that was cut at a line end."""

    size: int
    beginnings: tuple[int, ...]
    """Checksums of its first few rows, and of more and more of them."""
    last_line: int

    @classmethod
    def of(cls, file: DataFile, columns: Sequence[Column]) -> Self:
        with file.path.open("rb") as content:
            is_zip = content.read(len(ZIP_START)) == ZIP_START
            content.seek(max(file.size - _LAST_BYTES, 0))
            last_line = content.read(_LAST_BYTES).rstrip().rpartition(b"\n")[2]
        if is_zip:  # as with gzip, a cut copy cannot be read at all
            return cls(file.size, (), zlib.crc32(last_line))
        head = read_head(file.path)
        above = find_header(head.text, columns).rows_above + 1 if head.format == "csv" else 0
        rows = head.text.split("\n")[above:-1] if head.compression == "none" else []
        beginnings = tuple(zlib.crc32("".join(rows[:count]).encode()) for count in _FIRST_ROWS if count <= len(rows))
        return cls(file.size, beginnings, zlib.crc32(last_line))

    def is_cut_from(self, whole: "Fingerprint") -> bool:
        begins_alike = bool(self.beginnings) and self.beginnings == whole.beginnings[: len(self.beginnings)]
        return begins_alike and self.size < whole.size and self.last_line != whole.last_line


class _Stored(NamedTuple):
    events: int
    """The memo can be a run behind the ledger, and then describes other events."""
    ends: Ends | None
    is_overwritten: bool
    reading: Reading | None = None
    """None while it is that of the last run."""


class Arrivals(NamedTuple):
    """When one file was written."""

    written: date
    reached: dict[date, date]
    """The latest days on which it has ended, each with its date when it first did."""
    is_empty: bool = False
    """It had no events when it was last written."""


@dataclass
class Facts:
    """The part of the source's memo that outlasts the files."""

    fingerprints: dict[str, Fingerprint]
    stored: dict[str, dict[date, _Stored]]
    """By scope."""
    files_of: dict[str, str]
    """For the scopes that are not a file's name."""
    overlapping: list[str]
    """Files that count only in part, and so are read again when another file changes one of their days."""
    reading: Reading | None = None
    """That of the last run."""
    arrivals: dict[str, Arrivals] = field(default_factory=dict)
    """By file."""
    is_waiting: bool = True
    """Some day may wait for a stream, or is expected to be quiet, so its status can change with no new file."""
    gaps: list[Gap] = field(default_factory=list)

    @classmethod
    def from_memo(cls, memo: Mapping[str, Any]) -> "Facts":
        return _FACTS.validate_python(memo["facts"]) if "facts" in memo else cls({}, {}, {}, [])

    def memo(self) -> dict[str, Any]:
        return {"facts": _FACTS.dump_python(self, mode="json")}

    def change_reading(self, reading: Reading, stored: Iterable[Slice]) -> None:
        """Note on all that is stored how it was read, since its file may never be read again."""
        self.record([self.piece(part) for part in stored])
        for days in self.stored.values():
            days.update({day: known._replace(reading=known.reading or self.reading) for day, known in days.items()})
        self.reading = reading

    def note_arrival(self, file: str, written: date, last: date) -> None:
        last = min(last, written)
        before = self.arrivals[file].reached if file in self.arrivals else {}
        reached = [(day, on) for day, on in sorted(({last: written} | before).items()) if day <= last]
        self.arrivals[file] = Arrivals(written, dict(reached[-_ARRIVALS_KEPT:]))

    def piece(self, part: Slice) -> Piece:
        summary, known = Summary.of(part), self.stored.get(part.scope, {}).get(part.usage_date)
        if known is None or known.events != summary.events:
            known = _Stored(summary.events, None, False)
        file = "" if known.is_overwritten else self.files_of.get(part.scope, part.scope)
        is_final = part.is_final and part.proves_day
        piece = Piece(part.usage_date, part.scope, file, summary, part.row_count, known.ends, is_final=is_final)
        if known.reading and self.reading and known.reading != self.reading:
            return replace(piece, read_as=known.reading, is_retimed=not known.reading.keeps_times_of(self.reading))
        return piece if part.proves_day or part.is_final else replace(piece, proves_day=False)

    def record(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if piece.events:
                known = _Stored(piece.events, piece.ends, not piece.file, piece.read_as)
                self.stored.setdefault(piece.scope, {})[piece.day] = known
            if piece.file not in ("", piece.scope):
                self.files_of[piece.scope] = piece.file


_FACTS = TypeAdapter(Facts)
