"""AWS's and Azure's manifests, which say what files make up a delivery and which delivery is current."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import PurePath
from typing import Any

from billing_assets.connector.buckets.address import as_name
from billing_assets.connector.files.listing import DataFile
from billing_assets.core.days import ALL_DAYS, Window

_MONTH = r"billing_period=(\d{4})-(\d\d)|(\d{4})(\d\d)\d\d-\d{8}|year=(2\d{3})/month=(1[0-2]|0?[1-9])"
_MONTH_FOLDER = re.compile(rf"(?i)(?:^|/)(?:{_MONTH})(?=/|$)")
_RUN_TIME = re.compile(r"/(\d{4}-?\d\d-?\d\dT\d\d:?\d\d:?\d\d)[^/]*/[^/]+$")
_KEYS = ("blobs", "runInfo", "exportConfig", "dataRowCount", "dataFiles", "executionId")
_LEGACY_KEYS = ("reportKeys", "assemblyId", "billingPeriod")

Said = Mapping[str, Any] | None
"""What we use of a manifest's JSON. None while it is half copied, and empty for a file that only has the name."""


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
    dataset: str = ""
    """Azure's word for what the export holds, in lower case."""

    @property
    def time(self) -> datetime:
        return self.submitted or self.file.modified

    @property
    def holds_cost(self) -> bool:
        """Azure's templates put prices and reservations' details beside the cost."""
        return not self.dataset.startswith(("price", "reservation"))

    def supersedes(self, other: "Manifest") -> bool:
        is_rival = (self.export, self.period) == (other.export, other.period)
        if other.parts is None:
            return self.folder == other.folder and self.parts is not None and self.file.modified > other.file.modified
        covers = is_rival and self.days & other.days == other.days
        return covers and (self.time, self.file.name) > (other.time, other.file.name)


def month_folder(name: str) -> PurePath | None:
    """Where AWS and Azure keep a month's deliveries."""
    path = str(PurePath(name).parent)
    return next((PurePath(path[: found.end()]) for found in reversed([*_MONTH_FOLDER.finditer(path)])), None)


def period_of(path: str) -> str | None:
    """The last month that a path names, as YYYY-MM."""
    for found in reversed(_MONTH_FOLDER.findall(path)):
        year, month = filter(None, found)
        return f"{year}-{month:0>2}"
    return None


def what_it_says(file: DataFile) -> Said:
    try:
        given = json.loads(file.path.read_bytes())
        return {key: given[key] for key in (*_KEYS, *_LEGACY_KEYS) if key in given}
    except (ValueError, TypeError):
        return None


def parse(file: DataFile, said: Said, month: PurePath, beside: PurePath) -> Manifest | None:
    """`beside` is the folder that its files are named from. None for a file that only has the name of a manifest."""
    try:
        if said is not None and "blobs" in said:
            return _azure(file, said, month, beside)
        if said is not None:
            return _aws(file, said, month, beside) if said.keys() & {"dataFiles", "reportKeys"} else None
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    period = period_of(str(month)) if month_folder(f"{month}/part") == month else None
    return Manifest(file, month, as_name(month), period=period, parts=None) if period else None


def _azure(file: DataFile, given: Mapping[str, Any], month: PurePath, beside: PurePath) -> Manifest:
    run, config = given["runInfo"], given["exportConfig"]
    days = Window.inclusive(date.fromisoformat(run["startDate"][:10]), date.fromisoformat(run["endDate"][:10]))
    parts = {
        as_name(beside / PurePath(blob["blobName"]).name): int(blob.get("byteCount", 0)) for blob in given["blobs"]
    }
    return Manifest(
        file,
        month,
        export=config["resourceId"].lower(),
        run=str(run.get("runId")),
        period=f"{days.start:%Y-%m}",
        parts=parts,
        rows=int(given.get("dataRowCount") or 0),
        days=days,
        submitted=_moment(run["submittedTime"]),
        dataset=str(config.get("type", "")).lower(),
    )


def _aws(file: DataFile, given: Mapping[str, Any], month: PurePath, beside: PurePath) -> Manifest:
    """Data Exports lists its files as URIs, and the legacy report as keys of the bucket."""
    keys: Sequence[str] = [str(key) for key in given.get("dataFiles", given.get("reportKeys"))]
    is_laid_out = month_folder(f"{month}/part") == month

    def local(key: str) -> str:
        above = month_folder(key) if is_laid_out and beside == month else None
        return as_name(beside / (PurePath(key).relative_to(above) if above else PurePath(key).name))

    start = re.match(r"(\d{4})-?(\d\d)", given.get("billingPeriod", {}).get("start", ""))
    period = period_of(str(month) if is_laid_out else "".join(keys[:1])) or (start and f"{start[1]}-{start[2]}")
    # Above a legacy month is the report's own folder. The others have `data` or a year between.
    export = month if not is_laid_out else month.parent.parent if "=" in month.name else month.parent
    run, time = given.get("executionId", given.get("assemblyId")), _RUN_TIME.search("".join(keys[:1]))
    submitted = _moment(time[1]) if time else None
    return Manifest(
        file, month, as_name(export), str(run), period, dict.fromkeys(map(local, keys), 0), submitted=submitted
    )


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
