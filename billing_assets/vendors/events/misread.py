"""Voiding what a file gave before its timestamp column or `date_order` was corrected."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.connector.files.memory import FileMemory, swapped
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.events.copies import Export
from billing_assets.vendors.events.pieces import Facts, Piece, grouped
from billing_assets.vendors.events.readings import UNKNOWN


def void_misread(
    exports: Sequence[Export], stored: Sequence[Piece], memory: FileMemory, facts: Facts
) -> tuple[list[Piece], set[str]]:
    """The stored pieces with the misread ones voided, and the files that give those events anew."""
    void: dict[str, Collection[date]] = {}
    heirs = set()
    unchanged = {file.name for file in memory.files if memory.is_reinterpreted(file)}
    by_name = {export.name: export for export in exports}
    arrivals = [export for export in exports if export.name not in memory.before]
    for name, pieces in grouped((p for p in stored if p.is_retimed and p.file), lambda piece: piece.file).items():
        seen, own = memory.before.get(name), by_name.get(name)
        # Earlier days were left behind by a rolling file, and cannot be read again.
        days = seen.days if seen else set(Window.spanning(piece.day for piece in pieces))
        given = [piece for piece in pieces if piece.day in days]
        if not given or (name in memory.now and not own):
            continue
        for new in [own] if own else arrivals:
            is_same = name in unchanged or (seen is not None and _has_grown_into(name, new, facts))
            if (is_same and _events(given) <= _events(new.days.values())) or _is_swapped(given, new, facts):
                void[name] = days
                heirs.add(new.name)
                break
        else:
            # An unchanged file that holds less than it gave is a cut copy, unless format 1 kept its first day's start.
            if own and not (name in unchanged and name in facts.fingerprints):
                _refuse_unless_alike(given, own)
    return [_voided(piece, void[piece.file]) if piece.file in void else piece for piece in stored], heirs


def cannot_tell(file: str, day: date) -> SourceError:
    return SourceError(
        f"cannot tell which events of {file} are stored already, because those of {day} were read under another "
        "[events.columns] or date_order. Put the earlier settings back, run once with this file in place, and then "
        "change them again. If they cannot read it, export only the days after those that are stored."
    )


def _voided(piece: Piece, days: Collection[date]) -> Piece:
    if piece.day in days:
        return replace(piece.emptied(), proves_day=False, is_final=False)
    # Events that the new times move to this day must not replace it.
    return replace(piece, file="") if piece.events else piece


def _events(pieces: Collection[Piece]) -> int:
    return sum(piece.events for piece in pieces)


def _has_grown_into(name: str, new: Export, facts: Facts) -> bool:
    old = facts.fingerprints.get(name)
    return bool(old and new.fingerprint and (old == new.fingerprint or old.is_cut_from(new.fingerprint)))


def _is_swapped(given: Sequence[Piece], new: Export, facts: Facts) -> bool:
    """Whether `new` has some of these events with day and month changed round."""
    days = [piece.day for piece in given]
    return any(
        _are_alike(piece, new.days[day]) or _has_same_times(piece, new.days[day])
        for piece in given
        if piece.read_as and facts.reading and piece.read_as.date_order != facts.reading.date_order
        for day in swapped([piece.day], days)
        if day != piece.day and day in new.days
    )


def _refuse_unless_alike(given: Sequence[Piece], new: Export) -> None:
    """A file that has changed too may have moved on, and only unmoved times can show how far."""
    shared = [(piece, new.days[piece.day]) for piece in given if piece.day in new.days]
    if shared and not any(
        _are_alike(old, piece) or (old.read_as == UNKNOWN and _has_same_times(old, piece)) for old, piece in shared
    ):
        raise cannot_tell(new.name, min(old.day for old, _ in shared))


def _are_alike(old: Piece, piece: Piece) -> bool:
    return old.opens_like(piece) or old.closes_like(piece)


def _has_same_times(old: Piece, piece: Piece) -> bool:
    return (old.first, old.last, old.events) == (piece.first, piece.last, piece.events)
