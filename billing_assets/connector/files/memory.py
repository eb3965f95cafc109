"""Remembering which files were read, and for which days, so that an unchanged file is not read again."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from billing_assets.connector.delivery import to_json
from billing_assets.connector.files.listing import DataFile
from billing_assets.core.days import Window, runs_of

_MONTHS = 12


@dataclass(frozen=True)
class Seen:
    stamp: str
    days: frozenset[date]
    """Every day that the file says something about."""
    waiting: frozenset[date]
    """Those of its days that lay outside every window so far."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """JSON of the source's own choosing."""

    @property
    def settings(self) -> str:
        """The digest of those that it was read under. Empty if they are not known."""
        return self.stamp.rpartition(":")[2]


class FileMemory:
    def __init__(self, memo: Mapping[str, Any], files: Sequence[DataFile], window: Window, settings: Any) -> None:
        """`settings` is JSON of whatever changes how a file is read. When it changes, all are read again."""
        self.files = files
        self.window = window
        self._settings = settings_digest(settings)
        self.before = {
            name: Seen(seen["stamp"], days_from(seen["days"]), days_from(seen["waiting"]), seen["facts"])
            for name, seen in memo.get("files", {}).items()
        }
        """What the last run knew, including files that are gone by now."""
        self.now = {file.name: self.before[file.name] for file in files if file.name in self.before}

    def unread(self) -> list[DataFile]:
        """The files that are new, changed, or hold days of this window that they were never read for."""
        return [
            file
            for file in self.files
            if (seen := self.before.get(file.name)) is None
            or seen.stamp != self._stamp(file)
            or any(day in self.window for day in seen.waiting)
        ]

    def holding(self, days: Iterable[date]) -> list[DataFile]:
        """The unchanged files with rows on these days. A day's snapshot needs them too."""
        wanted, unread = set(days), {file.name for file in self.unread()}
        return [file for file in self.files if file.name not in unread and self.before[file.name].days & wanted]

    def is_reinterpreted(self, file: DataFile) -> bool:
        """Whether only the settings have changed since the file was read."""
        stamp = seen.stamp if (seen := self.before.get(file.name)) else ""
        return stamp.startswith(f"{file.stamp}:") and stamp != self._stamp(file)

    def misread_days(self, file: DataFile, days: Collection[date]) -> frozenset[date]:
        """The days on which what the file gave under other settings is void, given the days that it holds now.

        A file that has changed as well may have moved on, and the days that it left behind cannot be read again.
        """
        seen = self.before.get(file.name)
        if not seen or seen.settings in ("", self._settings):
            return frozenset()
        return seen.days if self.is_reinterpreted(file) else seen.days & {*days, *swapped(days, seen.days)}

    def record(
        self,
        file: DataFile,
        days: Iterable[date],
        facts: Mapping[str, Any] | None = None,
        delivered: Iterable[date] = (),
    ) -> None:
        """Note all the days of a file that was read, inside the window or not."""
        held, done = frozenset(days), set(delivered)
        if (seen := self.before.get(file.name)) and seen.stamp == self._stamp(file):
            done |= seen.days - seen.waiting
        waiting = frozenset(day for day in held - done if day not in self.window)
        self.now[file.name] = Seen(self._stamp(file), held, waiting, facts or {})

    def memo(self) -> dict[str, Any]:
        """For `Delivery.memo`. Files that are gone are forgotten."""
        files = {
            name: {"stamp": seen.stamp, "days": as_runs(seen.days), "waiting": as_runs(seen.waiting)}
            | {"facts": seen.facts}
            for name, seen in self.now.items()
        }
        return {"files": files}

    def _stamp(self, file: DataFile) -> str:
        return f"{file.stamp}:{self._settings}"


def settings_digest(settings: Any) -> str:
    return hashlib.sha256(to_json(settings).encode()).hexdigest()[:8]


def void_days(misread: Collection[date], charged: Collection[date]) -> set[date]:
    """The misread days, and those between them that seemed to be free."""
    return {day for day in days_spanned(misread) if day in misread or day not in charged}


def days_spanned(days: Collection[date]) -> set[date]:
    return set(Window.spanning(days)) if days else set()


def swapped(days: Iterable[date], before: Iterable[date]) -> set[date]:
    """The days with their day and month changed round, if the days `before` could all have been read that way."""
    if any(day.day > _MONTHS for day in before):
        return set()
    return {day.replace(month=day.day, day=day.month) for day in days if day.day <= _MONTHS}


def as_runs(days: Iterable[date]) -> list[str]:
    return [f"{run.start}/{run.last}" for run in runs_of(days)]


def days_from(runs: Iterable[str]) -> frozenset[date]:
    return frozenset(day for run in runs for day in Window.inclusive(*map(date.fromisoformat, run.split("/"))))
