"""Finding the manifests that speak for some files, and which of them are current."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, partial
from pathlib import PurePath

from billing_assets.connector.buckets.address import as_name
from billing_assets.connector.exports.manifests import Manifest, Said, month_folder, parse, period_of, what_it_says
from billing_assets.connector.exports.memo import Memo
from billing_assets.connector.exports.summary import grouped
from billing_assets.connector.files.listing import DataFile, find_manifests
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window

# The legacy report keeps this among its Parquet files, for Athena.
_STATUS_TABLE = "cost_and_usage_data_status"


def read_manifests(
    context: FetchContext, files: Sequence[DataFile], memo: Memo
) -> tuple[list[Manifest], list[DataFile]]:
    """The current manifests, found whether or not `path` matches them, and the files that no manifest speaks for.

    The memo keeps what each said, so that none is fetched twice. Of a superseded one it keeps only its successor.
    """
    files = [file for file in files if not file.base_name.startswith(_STATUS_TABLE)]
    folders = grouped(files, lambda file: PurePath(file.folder))
    manifests_in = cache(partial(find_manifests, context))
    places = {folder: list(_places(folder, month_folder(inside[0].name))) for folder, inside in folders.items()}
    present = {_key(file) for each in places.values() for place, _, _ in each for file in manifests_in(place)}
    known, memo.manifests = memo.manifests, {}

    @cache
    def said(file: DataFile) -> Said | str:
        key = _key(file)
        is_known = key in known and (not isinstance(known[key], str) or known[key] in present)
        saying: Said | str = known[key] if is_known else what_it_says(file)
        memo.manifests[key] = saying
        return saying

    found: dict[str, Manifest] = {}
    months: set[PurePath] = set()
    for candidates in places.values():
        for place, month, beside in candidates:
            sayings = {file: said(file) for file in manifests_in(place)}
            here = [
                manifest
                for file, saying in sayings.items()
                if not isinstance(saying, str) and (manifest := parse(file, saying, month, beside))
            ]
            if here or any(isinstance(saying, str) for saying in sayings.values()):
                found = {each.file.name: each for each in here} | found
                months.add(month)
                if not any(each.dataset for each in here):  # Azure has one for each run, wherever else one lies
                    break

    current, names = [], {as_name(PurePath(file.name)): file.name for file in files}
    for same in grouped(found.values(), lambda manifest: manifest.period).values():
        for one in same:
            if not (later := [other for other in same if other.supersedes(one)]):
                current.append(one)
            elif month_folder(one.file.name) == one.folder:
                memo.manifests[_key(one.file)] = _key(max(later, key=lambda each: each.time).file)
    # As a path, a name such as `./a.csv` has changed.
    current = [
        replace(each, parts=each.parts and {names.get(name, name): size for name, size in each.parts.items()})
        for each in current
        if each.holds_cost
    ]
    # A month's folder also holds earlier runs and spare parts, which its manifest overrules.
    named = {names.get(name) for each in found.values() for name in each.parts or ()}
    unlisted = [file for file in files if file.name not in named and month_folder(file.name) not in months]
    # Only its manifest, which comes last, says what a run of these exports holds.
    awaited = {each.folder.parent for each in found.values() if each.dataset not in ("", "focuscost")}
    return current, [file for file in unlisted if not _is_in_a_run_of(file, awaited)]


def _is_in_a_run_of(file: DataFile, exports: Collection[PurePath]) -> bool:
    month = month_folder(file.name)
    return month is not None and month.parent in exports and month != PurePath(file.folder)


def _places(folder: PurePath, month: PurePath | None) -> Iterator[tuple[PurePath, PurePath, PurePath]]:
    """Where a folder's manifest may lie, the month's folder, and where that manifest's files are named from.

    AWS also keeps a manifest for each run, a level deeper. The month's own comes first, since only it is current.
    """
    if month and month.parent.name == "data":
        yield month.parent.parent / "metadata" / month.name, month, month
    if month and month.parent.name.lower().startswith("year="):
        days = Window.month_of(date.fromisoformat(f"{period_of(str(month))}-01"))
        yield month.parent.parent.parent / f"{days.start:%Y%m%d}-{days.end:%Y%m%d}", month, month
    if month and month != folder:
        yield month, month, month
    yield folder, month or folder, folder


def _key(file: DataFile) -> str:
    return hashlib.sha256(f"{file.name} {file.stamp}".encode()).hexdigest()[:12]
