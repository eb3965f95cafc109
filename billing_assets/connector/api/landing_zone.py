"""The optional archive of vendor replies, in a Cloud Storage bucket or a local folder."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from billing_assets.connector.source import FetchContext
from billing_assets.core.deadline import DeadlineError, call_within
from billing_assets.core.errors import SourceError

if TYPE_CHECKING:
    import httpx

DEADLINE_SECONDS = 180
"""For one write, with the two minutes for which Google's client tries again."""


_REPLY_NAME = re.compile(r".+-\d{6}-[0-9a-f]{16}\.(json|part)")


def replies_before(folder: Path, day: date) -> Iterator[Path]:
    """The files that `LandingZone.keep` wrote before that day, and nothing else that the folder holds."""
    for dated in folder.glob("*/[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9][0-9]/"):
        if "-".join(dated.parts[-3:]) < str(day):
            yield from (file for file in dated.iterdir() if _REPLY_NAME.fullmatch(file.name))


@dataclass
class LandingZone:
    context: FetchContext
    vendor: str
    source: str

    @property
    def place(self) -> str:
        return self.context.settings.landing_zone or ""

    def keep(self, request: "httpx.Request", reply: str) -> None:
        """Store the reply verbatim beside what was asked, since some replies don't name their day. Never headers."""
        now = self.context.now
        asked = {"method": request.method, "url": str(request.url), "body": json.loads(request.content or "null")}
        content = f'{{"fetched_at": "{now.isoformat()}", "request": {json.dumps(asked)}, "reply": {reply}}}\n'.encode()
        digest = hashlib.sha256(content).hexdigest()[:16]
        name = f"{self.vendor}/{now:%Y/%m/%d}/{self.source}-{now:%H%M%S}-{digest}.json"
        is_bucket = self.place.startswith("gs://")
        if "://" in self.place and not is_bucket:
            raise SourceError(f"landing_zone `{self.place}` must be gs://bucket/prefix or a folder")
        try:
            # A folder can hang too, when it is a mounted bucket or share.
            call_within(DEADLINE_SECONDS, partial(self._upload if is_bucket else self._write, name, content))
        except DeadlineError as error:
            raise SourceError(f"cannot write to landing_zone `{self.place}`: {error}") from None

    def _write(self, name: str, content: bytes) -> None:
        file = self.context.settings.resolve(self.place) / name
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_suffix(".part")
            unfinished.write_bytes(content)
            unfinished.replace(file)
        except OSError as error:
            raise SourceError(f"cannot write to landing_zone `{self.place}`: {error}") from None

    def _upload(self, name: str, content: bytes) -> None:
        from google.api_core.exceptions import GoogleAPIError, PreconditionFailed
        from google.auth.exceptions import GoogleAuthError

        bucket, _, prefix = self.place.removeprefix("gs://").partition("/")
        try:
            blob = self._storage.bucket(bucket).blob(f"{prefix.strip('/')}/{name}".lstrip("/"))
            # Create-only, so that the account needs no right to overwrite or delete.
            blob.upload_from_string(content, "application/json", if_generation_match=0)
        except PreconditionFailed:
            return  # the name holds the content's digest, so this very reply is already there
        except (GoogleAPIError, GoogleAuthError, OSError, ValueError, IndexError) as error:
            raise SourceError(
                f"cannot write to landing_zone `{self.place}`: {error}. "
                "The bucket must exist, and the account needs roles/storage.objectCreator on it."
            ) from None

    @cached_property
    def _storage(self) -> Any:
        from google.cloud.storage import Client

        return Client(project=None)
