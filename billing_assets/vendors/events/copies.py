"""Telling an older or cut copy of an export from a new one. A file's date says only when it was copied."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from billing_assets.vendors.events.pieces import MINUTE, Facts, Fingerprint, Piece, grouped

CLEARLY_APART = 5 * MINUTE
"""The parts of one busy export start and stop closer together than this."""


@dataclass(frozen=True)
class Export:
    name: str
    fingerprint: Fingerprint | None
    days: Mapping[date, Piece]
    """Those with events."""

    @property
    def signs(self) -> set[object]:
        """A copy shares one of these with its original."""
        beginning = self.fingerprint.beginnings[:1] if self.fingerprint else ()
        return {*beginning, *((day, sign) for day, piece in self.days.items() for sign in piece.signs)}


def find_originals(exports: Sequence[Export], stored: Sequence[Piece], facts: Facts) -> dict[str, Export]:
    """For each file that is an older or cut copy, the export that it came from."""
    known = {
        name: Export(name, facts.fingerprints.get(name), {piece.day: piece for piece in pieces})
        for name, pieces in grouped((piece for piece in stored if piece.events), lambda piece: piece.file).items()
    }
    originals = {new.name: old for new in exports if (old := known.get(new.name)) and _is_lesser_copy(new, old)}
    replacing = [new for new in exports if new.name not in originals]
    facts.fingerprints |= {new.name: new.fingerprint for new in replacing if new.fingerprint}
    known |= {new.name: new for new in replacing}
    names = defaultdict(set)
    for export in known.values():
        for sign in export.signs:
            names[sign].add(export.name)
    for new in replacing:
        others = sorted({name for sign in new.signs for name in names[sign]} - {"", new.name})
        if original := next((known[name] for name in others if _is_lesser_copy(new, known[name])), None):
            originals[new.name] = original
    return originals


def without_lesser_copies(
    read: Sequence[Piece], stored: Sequence[Piece], originals: Mapping[str, Export]
) -> tuple[list[Piece], list[Piece]]:
    """Such a copy counts only where it has events that its original lacks, and takes none away."""
    kept, overwritten = [], set()
    counted = {(piece.file, piece.day) for piece in stored}
    for piece in read:
        old = originals[piece.file].days.get(piece.day) if piece.file in originals else None
        if old is None:
            kept.append(piece)
        elif piece.events > old.events or (piece.events and piece.first < old.first):
            kept.append(piece)
            overwritten |= {old} if old.file == piece.file and old.last > piece.last else set()
        elif old.file != piece.file and (piece.file, piece.day) in counted:
            kept.append(piece.emptied())
    return kept, [replace(piece, file="") if piece in overwritten else piece for piece in stored]


def describe_copy(name: str, original: Export) -> str:
    whole = "what it held before" if original.name == name else original.name
    return f"{name} is an older or cut copy of {whole}, whose counts stay"


def _is_lesser_copy(new: Export, known: Export) -> bool:
    """Whether `new` holds the same export as `known`, but from an earlier time or only in part."""
    shared = [(piece, known.days[day]) for day, piece in new.days.items() if day in known.days]
    if not shared or new.fingerprint == known.fingerprint:
        return False
    gains = any(piece.events > old.events and piece.first >= old.first for piece, old in shared)
    if new.fingerprint and known.fingerprint and new.fingerprint.is_cut_from(known.fingerprint) and not gains:
        return True
    if new.name != known.name:
        is_alike = all(piece.could_be_start_of(old) or piece.closes_like(old) for piece, old in shared)
        return is_alike and _stops_sooner(new, known, CLEARLY_APART)
    # An older export only lacks events, and a newer one that was cut only gains some before its end. An edit does both.
    before_its_end = (old for day, old in known.days.items() if min(new.days) <= day < max(new.days))
    loses = any(old.day not in new.days or new.days[old.day].events < old.events for old in before_its_end)
    # A newer export in another order than time reaches further although it is cut, and lacks much of most days.
    thinned = sum(5 * piece.events < 4 * old.events for piece, old in shared if piece.day != min(new.days))
    if not gains and max(new.days) > max(known.days) and 2 * thinned >= len(shared):
        return True
    return _stops_sooner(new, known, 0) and not (gains and loses)


def _stops_sooner(new: Export, known: Export, margin: int) -> bool:
    piece, old = new.days[max(new.days)], known.days[max(known.days)]
    if piece.day != old.day:
        return piece.day < old.day
    if old.ends is None:
        return piece.events < old.events and not piece.closes_like(old)
    return piece.last + margin < old.last
