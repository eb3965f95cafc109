"""A `path` that names a bucket, its objects, and the names that they go by."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath

from billing_assets.core.errors import SourceError

_ADDRESS = re.compile(
    r"(?P<scheme>s3|gs|az)://(?:(?P<account>[a-z0-9]+)\.blob\.core\.windows\.net/)?"
    r"(?P<bucket>\w[\w.-]*)(?:/(?P<key>.*))?",
    re.DOTALL | re.ASCII,
)
# Azure's connection string is no path either, and must be refused without being repeated.
_URL = re.compile(r"\s*\w\w+:/|.*\b(?:AccountKey|SharedAccessSignature|sig)=")
_CREDENTIALS = re.compile(r"[?&][\w-]+=|://[^/]*[@:]")


@dataclass(frozen=True)
class Address:
    scheme: str
    bucket: str
    account: str | None = None
    """Azure's storage account, where the path names it."""

    def __str__(self) -> str:
        host = f"{self.account}.blob.core.windows.net/" if self.account else ""
        return f"{self.scheme}://{host}{self.bucket}"

    def name_of(self, key: str) -> str:
        return as_name(PurePath(f"{self}/{key}"))


@dataclass(frozen=True)
class StoredObject:
    key: str
    size: int
    modified: datetime


def as_name(path: PurePath) -> str:
    """Names are taken apart as paths, in which `s3://` loses a slash. This puts it back."""
    return re.sub(r"^(s3|gs|az):/", r"\1://", str(path))


def is_url(path: str) -> bool:
    return bool(_URL.match(path))


def split_url(path: str) -> tuple[Address, str]:
    """The bucket, and the key or glob within it. An error never repeats the path, which may hold a secret."""
    if _CREDENTIALS.search(path):
        raise SourceError(
            "`path` must be only s3://BUCKET/…, gs://BUCKET/… or az://CONTAINER/…. "
            "Keys, tokens and endpoints belong in the environment or .env."
        )
    if not (found := split_name(path)):
        raise SourceError("`path` must name local files, or start with s3://BUCKET, gs://BUCKET or az://CONTAINER.")
    return found


def split_name(name: str) -> tuple[Address, str] | None:
    """None for a local name."""
    found = _ADDRESS.fullmatch(name)
    return found and (Address(found["scheme"], found["bucket"], found["account"]), found["key"] or "")
