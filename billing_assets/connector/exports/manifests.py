"""AWS's and Azure's manifests, which say what files make up a delivery and which delivery is current."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import PurePath
from typing import Any

from billing_assets.connector.exports.summary import grouped
from billing_assets.connector.files.listing import DataFile, find_manifests
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window

_MONTH_FOLDER = re.compile(r"(?i)billing_period=(\d{4})-(\d\d)|(\d{4})(\d\d)\d\d-\d{8}")
_RUN_TIME = re.compile(r"/(\d{4}-?\d\d-?\d\dT\d\d:?\d\d:?\d\d)[^/]*/[^/]+$")
ALL_DAYS = Window(date.min, date.max)


@dataclass(frozen=True)
class Manifest:
    file: DataFile
    folder: PurePath
    export: str
    run: str = ""
    period: str | None = None
    parts: Mapping[str, int] | None = field(default_factory=dict)
    """Each file's name, and its size or 0. None while the manifest itself is half copied."""
    rows: int = 0
    days: Window = ALL_DAYS
    submitted: datetime | None = None

    @property
    def time(self) -> datetime:
        return self.submitted or self.file.modified

    def supersedes(self, other: "Manifest") -> bool:
        is_rival = (self.export, self.period) == (other.export, other.period)
        if other.parts is None:
            return self.folder == other.folder and self.parts is not None and self.file.modified > other.file.modified
        covers = is_rival and self.days & other.days == other.days
        return covers and (self.time, self.file.name) > (other.time, other.file.name)


def month_folder(name: str) -> PurePath | None:
    """Where AWS and Azure keep a month's deliveries."""
    return next((folder for folder in PurePath(name).parents if _MONTH_FOLDER.fullmatch(folder.name)), None)


def read_manifests(context: FetchContext, files: Sequence[DataFile]) -> tuple[list[Manifest], list[DataFile]]:
    """The current manifests, found whether or not `path` matches them, and the files that no manifest speaks for."""
    found: dict[str, Manifest] = {}
    for folder, inside in grouped(files, lambda file: PurePath(file.folder)).items():
        month = month_folder(inside[0].name) or folder
        # AWS also keeps a manifest for each run, a level deeper. Only the month's own is current.
        of_month = month.parent.name == "data" and find_manifests(
            context, month.parent.parent / "metadata" / month.name
        )
        for file in of_month or find_manifests(context, folder):
            if file.name not in found and (manifest := _read(file, month, month if of_month else folder)):
                found[file.name] = manifest
    rivals = grouped(found.values(), lambda manifest: manifest.period).values()
    current = [one for same in rivals for one in same if not any(other.supersedes(one) for other in same)]
    # A month's folder also holds earlier runs and spare parts, which its manifest overrules.
    months, named = {each.folder for each in found.values()}, {n for each in found.values() for n in each.parts or ()}
    return current, [file for file in files if file.name not in named and month_folder(file.name) not in months]


def _read(file: DataFile, month: PurePath, beside: PurePath) -> Manifest | None:
    """None for a file that only has the name of one."""
    try:
        given = json.loads(file.path.read_bytes())
        if "blobs" in given:
            return _azure(file, given, month, beside)
        return _aws(file, given, month, beside) if "dataFiles" in given else None
    except (ValueError, KeyError, TypeError):
        return Manifest(file, month, str(month), period=period, parts=None) if (period := _period(month.name)) else None


def _azure(file: DataFile, given: Mapping[str, Any], month: PurePath, beside: PurePath) -> Manifest:
    run = given["runInfo"]
    days = Window.inclusive(date.fromisoformat(run["startDate"][:10]), date.fromisoformat(run["endDate"][:10]))
    parts = {str(beside / PurePath(blob["blobName"]).name): int(blob.get("byteCount", 0)) for blob in given["blobs"]}
    export, rows = given["exportConfig"]["resourceId"].lower(), int(given.get("dataRowCount") or 0)
    submitted = _moment(run["submittedTime"])
    return Manifest(file, month, export, str(run.get("runId")), f"{days.start:%Y-%m}", parts, rows, days, submitted)


def _aws(file: DataFile, given: Mapping[str, Any], month: PurePath, beside: PurePath) -> Manifest:
    uris = [str(uri) for uri in given["dataFiles"]]
    below = [re.split(r"(?i)/billing_period=[^/]*/", uri)[-1] if beside == month else uri for uri in uris]
    parts = {str(beside / (PurePath(name).name if "://" in name else name)): 0 for name in below}
    period, time = _period("/".join([month.name, *uris])), _RUN_TIME.search("".join(uris[:1]))
    export = str(month.parent.parent if _MONTH_FOLDER.fullmatch(month.name) else month)
    submitted = _moment(time[1]) if time else None
    return Manifest(file, month, export, str(given.get("executionId")), period, parts, 0, ALL_DAYS, submitted)


def _period(path: str) -> str | None:
    found = _MONTH_FOLDER.search(path)
    return found and "-".join(filter(None, found.groups()))


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
