"""Exports that repeat their period in full: a folder's files add up, and across folders the newest wins."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from billing_assets.files.exports.changes import Part, scope_tag
from billing_assets.files.exports.continuations import refuse_beside
from billing_assets.files.exports.rewrites import version_facts, withdrawn_days
from billing_assets.files.exports.summary import Key
from billing_assets.vendors.delivery import Slice
from billing_assets.window import Window


def newest_exports(parts: Sequence[Part], stored: Mapping[Key, Slice], window: Window) -> dict[Key, list[Part]]:
    """The files that each replaced slice now consists of. None of them may have a row in it, which is $0."""
    exports: dict[Key, dict[str, list[Part]]] = defaultdict(lambda: defaultdict(list))
    with_rows = {key for part in parts for key in part.contents.tallies}.union(stored)
    for part in parts:
        for key in {*part.contents.tallies, *_covered(part, stored)} & with_rows:
            if key[0] in window:
                exports[key][part.contents.file.folder].append(part)
    ranks = _Ranks(parts)
    winners = {key: folders[ranks.newest(key[1], list(folders))] for key, folders in exports.items()}
    for key, folders in exports.items():
        for others in folders.values():
            if others is not winners[key] and any(key[0] in part.fresh for part in (*others, *winners[key])):
                refuse_beside(key, winners[key], others)
    # An export with nothing new is left alone: some of its parts may have been deleted since.
    return {key: found for key, found in winners.items() if any(key[0] in part.fresh for part in found)}


def _covered(part: Part, stored: Mapping[Key, Slice]) -> Iterator[Key]:
    """The slices that a file speaks for even where it has no row. A scope ends in its billing month."""
    scopes, dropped = part.contents.scopes, _dropped_scopes(part, stored)
    for coverage in part.contents.coverages:
        periods = set(map(_account_period, coverage.scopes))
        covered = [*coverage.scopes, *(scope for scope in dropped if _account_period(scope) in periods)]
        yield from ((day, scope) for day in coverage.days for scope in covered)
    if before := part.earlier.get(part.name):
        # Only where it is the same account and billing period as before.
        same = [scope for scope in scopes if scope_tag(scope) in before.facts["scopes"]]
        periods = set(map(_account_period, same))
        same += [scope for scope in dropped if _account_period(scope) in periods]
        yield from ((day, scope) for day in withdrawn_days(part.contents, before) for scope in same)
    # A correction to an earlier month lies outside those days, and can be withdrawn too, unless the file rolls.
    if not version_facts(part.contents, before)["rolls"]:
        yield from ((day, scope) for day in part.earlier_days for scope in scopes if f"{day:%Y-%m}" < _period(scope))
    if part.was_misread:
        accounts, days = {scope.rpartition("/")[0] for scope in scopes}, part.earlier_days
        yield from (key for key in stored if key[0] in days and key[1].rpartition("/")[0] in accounts)


def _dropped_scopes(part: Part, stored: Mapping[Key, Slice]) -> set[str]:
    """Sub-accounts that a rewritten file has lost. One that kept none is some other export under the same name."""
    before = {tag for seen in part.earlier.values() for tag in seen.facts["scopes"]}
    lost = before - set(map(scope_tag, part.contents.scopes))
    if not lost or lost == before:
        return set()
    return {scope for scope in {scope for _, scope in stored} if scope_tag(scope) in lost}


def _period(scope: str) -> str:
    """Empty when the file names no billing period."""
    return scope.rpartition("/")[2]


def _account_period(scope: str) -> tuple[str, ...]:
    return (*scope.split("/")[:2], _period(scope))


class _Ranks:
    def __init__(self, parts: Sequence[Part]) -> None:
        self._modified: dict[tuple[str, str], datetime] = {}
        self._spans: dict[tuple[str, str], tuple[datetime, datetime]] = {}
        for part in parts:
            file = part.contents.file
            self._modified[file.folder, ""] = max(file.modified, self._modified.get((file.folder, ""), file.modified))
            for each in part.contents.coverages:
                for scope in each.scopes:
                    key = (file.folder, scope)
                    first, reach = self._spans.get(key, (each.first, each.reach))
                    self._spans[key] = (min(first, each.first), max(reach, each.reach))
                    self._modified[key] = max(file.modified, self._modified.get(key, file.modified))

    def newest(self, scope: str, folders: Sequence[str]) -> str:
        """Copying resets file dates, so first an export that starts as another does and stops sooner loses."""
        spans = [span for folder in folders if (span := self._spans.get((folder, scope)))]

        def rank(folder: str) -> tuple[bool, datetime, str]:
            own = self._spans.get((folder, scope))
            is_outgrown = bool(own and any(first.date() == own[0].date() and reach > own[1] for first, reach in spans))
            return not is_outgrown, self._modified.get((folder, scope)) or self._modified[folder, ""], folder

        return max(folders, key=rank)
