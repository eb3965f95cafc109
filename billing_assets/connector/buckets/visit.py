"""What one fetch knows of a bucket: the folders that it has listed, and the objects that it has downloaded."""

import re
import weakref
from collections import defaultdict
from datetime import timedelta
from fnmatch import fnmatchcase
from hashlib import sha256
from itertools import takewhile
from pathlib import Path, PurePath

from billing_assets.connector.buckets.address import Address, StoredObject
from billing_assets.connector.buckets.process import BucketProcess
from billing_assets.connector.source import FetchContext

_WILDCARD = re.compile(r"[*?[]")
_SUFFIXES = re.compile(r"(\.\w{1,8}){0,2}$", re.ASCII)
_CLOCK_SKEW = timedelta(minutes=15)

_visits: dict[int, dict[Address, "Visit"]] = {}


def visit_to(context: FetchContext, address: Address) -> "Visit":
    """The same one for as long as the context lives."""
    if id(context) not in _visits:
        weakref.finalize(context, _visits.pop, id(context))
    known = _visits.setdefault(id(context), {})
    if address not in known:
        known[address] = Visit(context, address)
    return known[address]


class Visit:
    def __init__(self, context: FetchContext, address: Address) -> None:
        self.address = address
        self._bucket = BucketProcess(address, context.environ, context.settings.file.parent)
        self._scratch, self._now, self._sleep = context.scratch, context.now, context.sleep
        self._folders: dict[str, list[StoredObject]] = {}
        self._has_waited = False

    def matching(self, pattern: str) -> tuple[list[StoredObject], bool]:
        """The objects that a glob, a key or a folder stands for, and whether it is a folder."""
        self._has_waited = False
        parts = [part for part in pattern.split("/") if part]
        fixed = list(takewhile(lambda part: not _WILDCARD.search(part), parts))
        found, is_folder = self._globbed("/".join(fixed), parts[len(fixed) :]) if fixed != parts else [], False
        # Brackets can also be part of a name.
        if not found and not re.search(r"[*?]", pattern):
            key = "/".join(parts)
            # Asked only where it is likely, since S3 calls a missing key forbidden when listing is limited to a folder.
            one = self._bucket.call("describe", key) if PurePath(key).suffix and not pattern.endswith("/") else None
            # A folder can have an empty object of its name.
            found, is_folder = ([one], False) if one and one.size else (self._globbed(key, ["**"]), True)
        if not found:
            self._bucket.call("require")
        return found, is_folder

    def inside(self, folder: str) -> list[StoredObject]:
        """Without a request where `matching` has seen the folder, so that manifests and data are of one moment."""
        if folder not in self._folders:
            self._folders[folder], self._has_waited = self._bucket.call("below", folder, False), False
        return self._folders[folder]

    def fetch(self, listed: StoredObject) -> Path:
        if not (copy := self._copy_of(listed)).exists():
            # S3 and Azure date an object to the second. Once that second is over, any rewrite shows in the date.
            if not self._has_waited and listed.modified > self._now - _CLOCK_SKEW:
                self._sleep(1)
                self._has_waited = True
            self._bucket.call("download", listed, copy)
        return copy

    def release(self, listed: StoredObject) -> None:
        self._copy_of(listed).unlink(missing_ok=True)

    def _copy_of(self, listed: StoredObject) -> Path:
        """A key is outside text, so only its suffixes reach the disk."""
        digest, suffixes = sha256(f"{self.address} {listed}".encode()).hexdigest()[:32], _SUFFIXES.search(listed.key)
        return self._scratch / f"object-{digest}{suffixes[0] if suffixes else ''}"

    def _globbed(self, folder: str, glob: list[str]) -> list[StoredObject]:
        is_deep = len(glob) > 1 or glob[0] == "**"
        listed: list[StoredObject] = self._bucket.call("below", folder, is_deep)
        by_folder = defaultdict(list)
        for each in listed:
            by_folder[each.key.rpartition("/")[0]].append(each)
        self._folders |= by_folder
        return [each for each in listed if _matches(each.key[len(folder) :].removeprefix("/").split("/"), glob)]


def _matches(names: list[str], glob: list[str]) -> bool:
    """As `glob.glob` does on a disk, where no wildcard matches a leading dot."""
    if not names or not glob:
        return not names and not glob
    is_hidden = names[0].startswith(".") and not glob[0].startswith(".")
    if glob[0] == "**":
        return _matches(names, glob[1:]) or (not is_hidden and (_matches(names[1:], glob) or not names[1:] + glob[1:]))
    return not is_hidden and fnmatchcase(names[0], glob[0]) and _matches(names[1:], glob[1:])
