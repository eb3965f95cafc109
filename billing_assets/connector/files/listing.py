"""Finding the files that a `path` setting names."""

import glob
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path, PurePath

from billing_assets.config.settings import Settings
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

    @cached_property
    def path(self) -> Path:
        """Only for reading the content: an object in a bucket is downloaded on first use."""
        return self.fetch()

    @property
    def folder(self) -> str:
        return str(PurePath(self.name).parent)

    @property
    def base_name(self) -> str:
        return PurePath(self.name).name


def find_files(context: FetchContext, pattern: str, suffixes: Collection[str] = DATA_SUFFIXES) -> list[DataFile]:
    """The files that a glob matches, by name. A folder stands for every file below it with one of the suffixes."""
    return find_local_files(context.settings, pattern, suffixes)


def find_local_files(settings: Settings, pattern: str, suffixes: Collection[str] = DATA_SUFFIXES) -> list[DataFile]:
    root, pattern = settings.file.parent, str(Path(pattern).expanduser())
    if "://" in pattern or ":/" in pattern[2:]:
        raise SourceError("`path` must name local files. Copy or mount the bucket, and name that folder.")
    is_folder = (root / pattern).is_dir()
    if is_folder or (root / pattern).is_file():
        pattern = glob.escape(pattern) + ("/**/*" if is_folder else "")
    found: dict[Path, DataFile] = {}
    for name in sorted(glob.iglob(pattern, root_dir=root, recursive=True)):  # noqa: PTH207 (it may be absolute)
        path = root / name
        # Excel keeps a lock file named ~$… beside each file that it has open.
        if (
            path.is_file()
            and not (path.name.startswith("~$") or _is_manifest(path))
            and (not is_folder or path.name.lower().endswith(tuple(suffixes)))
        ):
            found.setdefault(path.resolve(), _describe(path, name))
        if len(found) > MAX_FILES:
            raise SourceError(f"`path` matches more than {MAX_FILES:,} files. Narrow it, or move loaded files away.")
    return list(found.values())


def find_manifests(context: FetchContext, folder: PurePath) -> list[DataFile]:
    root = context.settings.file.parent
    return [
        _describe(path, str(folder / path.name)) for path in sorted((root / folder).glob("*")) if _is_manifest(path)
    ]


def no_files(settings: Settings, pattern: str) -> SourceError:
    return SourceError(f"no file matches `{pattern}` in {settings.file.parent}. Correct `path`, or put files there.")


def _is_manifest(path: Path) -> bool:
    return "manifest" in path.name.lower() and path.suffix.lower() == ".json"


def _describe(path: Path, name: str) -> DataFile:
    status = path.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return DataFile(name, datetime.fromtimestamp(status.st_mtime, UTC), status.st_size, stamp, lambda: path)
