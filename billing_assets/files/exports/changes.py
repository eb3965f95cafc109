"""Reading the files that changed and those that share their days, and telling what is new in them."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date

from billing_assets.files.exports.rewrites import version_facts
from billing_assets.files.exports.summary import Contents
from billing_assets.files.listing import DataFile
from billing_assets.files.memory import FileMemory, Seen

_NAMES_KEPT = 40


@dataclass(eq=False)
class Part:
    """A file that this run has read."""

    contents: Contents
    fresh: frozenset[date] = frozenset()
    """The days of the window for which it brings something not delivered before."""
    earlier: dict[str, Seen] = field(default_factory=dict)
    """The files, by name, that it is a new version of."""
    was_misread: bool = False
    """What it delivered under other settings is void."""

    @property
    def name(self) -> str:
        return self.contents.file.name

    @property
    def earlier_days(self) -> frozenset[date]:
        return frozenset().union(*(seen.days for seen in self.earlier.values()))

    @property
    def names(self) -> list[str]:
        """Stored rows that came from this file may carry any of these."""
        former = [name for seen in self.earlier.values() for name in seen.facts["names"]]
        return list(dict.fromkeys([*former, self.name]))[-_NAMES_KEPT:]


def scope_tag(scope: str) -> str:
    """Short, since the memo holds one for each scope of each file."""
    return hashlib.sha256(scope.encode()).hexdigest()[:8]


def gone_files(memory: FileMemory) -> dict[str, Seen]:
    present = {file.name for file in memory.files}
    return {name: seen for name, seen in memory.before.items() if name not in present}


def read_parts(memory: FileMemory, read: Callable[[DataFile], Contents], newest_wins: bool) -> list[Part]:
    gone = gone_files(memory)
    changed = [_compare(read(file), memory, gone) for file in memory.unread()]
    fresh = [part for part in changed if part.fresh]
    beside = [
        Part(read(file), earlier={file.name: memory.before[file.name]})
        for file in memory.holding(day for part in fresh for day in part.fresh)
        if not newest_wins or any(_may_matter(file, memory.before[file.name], part) for part in fresh)
    ]
    return sorted([*changed, *beside], key=lambda part: part.name)


def remember(memory: FileMemory, part: Part) -> None:
    contents = part.contents
    facts = {
        "digest": contents.digest,
        "names": part.names,
        "first": min((each.first.isoformat() for each in contents.coverages), default=None),
        "reach": _reach(contents),
        "scopes": sorted(map(scope_tag, contents.scopes)),
        **version_facts(contents, next(iter(part.earlier.values()), None)),
    }
    same = [seen for seen in part.earlier.values() if seen.facts["digest"] == contents.digest]
    memory.record(contents.file, contents.days, facts, [day for seen in same for day in seen.days - seen.waiting])


def _compare(contents: Contents, memory: FileMemory, gone: Mapping[str, Seen]) -> Part:
    """A file that was only touched or renamed brings nothing new."""
    file = contents.file
    earlier = {name: seen for name, seen in gone.items() if seen.facts["digest"] == contents.digest}
    if file.name in memory.before:
        earlier = {file.name: memory.before[file.name]}
    same = next((seen for seen in earlier.values() if seen.facts["digest"] == contents.digest), None)
    days = same.waiting if same else contents.days.union(*(seen.days for seen in earlier.values()))
    fresh = frozenset(day for day in days if day in memory.window)
    return Part(contents, fresh, earlier, not same and memory.is_reinterpreted(file))


def _may_matter(file: DataFile, seen: Seen, part: Part) -> bool:
    """An export in another folder that is older in every way has nothing to add."""
    other = part.contents.file
    least_reach = min((each.reach.isoformat() for each in part.contents.coverages), default="")
    return bool(seen.days & part.fresh) and (
        file.folder == other.folder or file.modified >= other.modified or seen.facts["reach"] > least_reach
    )


def _reach(contents: Contents) -> str:
    return max((each.reach.isoformat() for each in contents.coverages), default="")
