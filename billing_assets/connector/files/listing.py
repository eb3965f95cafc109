"""Finding the files that a `path` setting names, on a disk or in a bucket."""

import glob
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath

from billing_assets.config.settings import Settings
from billing_assets.connector.buckets.address import StoredObject, as_name, is_url, split_name, split_url
from billing_assets.connector.buckets.visit import Visit, visit_to
from billing_assets.connector.source import FetchContext
from billing_assets.core.errors import SourceError

MAX_FILES = 50_000
DATA_SUFFIXES = tuple(
    suffix + packing
    for suffix in (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet")
    for packing in ("", ".gz", ".zip")
)
"""What `FileReader` reads. A bare `.zip` in a folder is more likely a backup than an export."""
SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class DataFile:
    name: str
    """Relative to the settings where it can be, so that moving the whole folder renames nothing."""
    modified: datetime
    size: int
    stamp: str
    """Changes whenever the file is written, even by a copy that keeps its date."""
    fetch: Callable[[], Path] = field(compare=False, repr=False)
    release: Callable[[], None] = field(default=lambda: None, compare=False, repr=False)
    """Deletes a download that has been read, since on Cloud Run the disk is memory. `path` would fetch it again."""

    @property
    def path(self) -> Path:
        """Only for reading the content: an object in a bucket is downloaded on first use."""
        return self.fetch()

    @property
    def folder(self) -> str:
        return as_name(PurePath(self.name).parent)

    @property
    def base_name(self) -> str:
        return PurePath(self.name).name


def find_files(context: FetchContext, pattern: str, suffixes: Collection[str] = DATA_SUFFIXES) -> list[DataFile]:
    """The files that a glob matches, by name. A folder stands for every file below it with one of the suffixes."""
    if not is_url(pattern):
        return find_local_files(context.settings, pattern, suffixes)
    address, within = split_url(pattern)
    visit = visit_to(context, address)
    objects, is_folder = visit.matching(within)
    found = [each for each in objects if _is_data(each.key.rpartition("/")[2], suffixes if is_folder else None)]
    _refuse_too_many(len(found))
    return [_describe_object(visit, each) for each in sorted(found, key=lambda each: each.key)]


def find_local_files(settings: Settings, pattern: str, suffixes: Collection[str] = DATA_SUFFIXES) -> list[DataFile]:
    if is_url(pattern):
        return []
    root, pattern = settings.file.parent, str(Path(pattern).expanduser())
    is_folder = (root / pattern).is_dir()
    if is_folder or (root / pattern).is_file():
        pattern = glob.escape(pattern) + ("/**/*" if is_folder else "")
    found: dict[Path, DataFile] = {}
    for name in sorted(glob.iglob(pattern, root_dir=root, recursive=True)):  # noqa: PTH207 (it may be absolute)
        path = root / name
        if path.is_file() and _is_data(path.name, suffixes if is_folder else None):
            found.setdefault(path.resolve(), _describe(path, name))
        _refuse_too_many(len(found))
    return list(found.values())


def find_manifests(context: FetchContext, folder: PurePath) -> list[DataFile]:
    """`folder` is made from the names of files, and may lie outside what `path` matches."""
    if in_bucket := split_name(as_name(folder)):
        visit = visit_to(context, in_bucket[0])
        files = [_describe_object(visit, each) for each in visit.inside(in_bucket[1]) if "manifest" in each.key.lower()]
        return sorted((file for file in files if _is_manifest(file.base_name)), key=lambda file: file.name)
    paths = sorted((context.settings.file.parent / folder).glob("*"))
    return [_describe(path, str(folder / path.name)) for path in paths if _is_manifest(path.name)]


def no_files(settings: Settings, pattern: str) -> SourceError:
    place = "" if is_url(pattern) else f" in {settings.file.parent}"
    return SourceError(f"no file matches `{pattern}`{place}. Correct `path`, or put files there.")


def _refuse_too_many(count: int) -> None:
    if count > MAX_FILES:
        raise SourceError(f"`path` matches more than {MAX_FILES:,} files. Narrow it, or move loaded files away.")


def _is_data(name: str, suffixes: Collection[str] | None) -> bool:
    # Excel keeps a lock file named ~$… beside each file that it has open.
    is_wanted = suffixes is None or name.lower().endswith(tuple(suffixes))
    return is_wanted and not name.startswith("~$") and not _is_manifest(name)


def _is_manifest(name: str) -> bool:
    return "manifest" in name.lower() and name.lower().endswith(".json")


def _describe(path: Path, name: str) -> DataFile:
    status = path.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return DataFile(name, datetime.fromtimestamp(status.st_mtime, UTC), status.st_size, stamp, lambda: path)


def _describe_object(visit: Visit, listed: StoredObject) -> DataFile:
    """The server sets an object's date on every write, so no copy can keep it."""
    name, stamp = visit.address.name_of(listed.key), f"{listed.size}:{listed.modified.timestamp():.6f}"
    return DataFile(
        name, listed.modified, listed.size, stamp, partial(visit.fetch, listed), partial(visit.release, listed)
    )
