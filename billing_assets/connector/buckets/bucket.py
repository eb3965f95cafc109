"""Listing a bucket and downloading from it, with a deadline on every exchange."""

import re
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from pyarrow import fs

from billing_assets.connector.buckets.address import Address, StoredObject
from billing_assets.connector.buckets.clouds import CLOUDS, Client
from billing_assets.connector.buckets.errors import ObjectReplacedError
from billing_assets.core.atomic import draft_in
from billing_assets.core.errors import SourceError

T = TypeVar("T")

_DENIED = re.compile(
    r"ACCESS_DENIED|PERMISSION_DENIED|UNAUTHENTICATED|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT|(Expired|Invalid)Token"
    r"|(status|code:|\]) 40[13]\b|\[\w*Auth\w+\]|credential|GetToken",
    re.IGNORECASE,
)
# S3 answers an expired token with 400, and the answer to a HEAD request has no body that could say so.
_UNEXPLAINED = "(HTTP status 400) during HeadObject"
_NO_BUCKET = re.compile(r"NO_SUCH_BUCKET|Bucket '[^']*' not found")
# Azure's errors quote the request's address, whose query is the SAS token.
_NOISE = re.compile(r"\?[^\s']+|\s*error_info=\{.*", re.DOTALL)


class Bucket:
    def __init__(self, address: Address, environ: Mapping[str, str], folder: Path, seconds: int, chunk: int) -> None:
        self.address, self._seconds, self._chunk_bytes = address, seconds, chunk
        self._cloud = CLOUDS[address.scheme]
        self._connect = partial(self._cloud.connect, address, environ, folder)

    def below(self, folder: str, recursive: bool) -> list[StoredObject]:
        """Empty both for a folder that is not there and for a bucket that is not: see `require`."""
        selector = fs.FileSelector(self._path(folder), recursive=recursive, allow_not_found=True)
        with self._explained("list", folder, self._cloud.to_list):
            found = self._ask(lambda filesystem: filesystem.get_file_info(selector))
        return [_stored(each) for each in found if each.is_file]

    def require(self) -> None:
        """Fail if the bucket is gone. This lists its top level, since asking for it takes a further permission."""
        with self._explained("list", "", self._cloud.to_list):
            try:
                self._ask(lambda filesystem: filesystem.get_file_info(fs.FileSelector(self.address.bucket)))
            except OSError as error:
                if not _DENIED.search(str(error)):  # whoever may list only one folder has been told that it exists
                    raise

    def describe(self, key: str) -> StoredObject | None:
        def look(filesystem: fs.FileSystem) -> StoredObject | None:
            if self.address.scheme != "az":
                found = filesystem.get_file_info(self._path(key))
                return _stored(found) if found.is_file else None
            # There `get_file_info` first asks for the container's access list, which a token for one blob may not see.
            with filesystem.open_input_file(self._path(key)) as file:
                return StoredObject(key, file.size(), datetime.fromisoformat(file.metadata()["Last-Modified"].decode()))

        with self._explained("read", key, self._cloud.to_read), suppress(FileNotFoundError):
            return self._ask(look)
        return None

    def download(self, listed: StoredObject, target: Path) -> None:
        """Exactly the object that was listed, or nothing. A mix of two versions would be a wrong total."""
        with draft_in(target.parent) as draft:
            try:
                with draft.open("wb") as file:
                    file.writelines(self._chunks(listed.key))
            except OSError as error:
                raise SourceError(
                    f"cannot keep {listed.size / 2**20:,.1f} MiB of {self.address}/{listed.key} in {target.parent}: "
                    f"{error.strerror}. Free some space, or set TMPDIR to a folder that has it."
                ) from None
            except SourceError:
                # A read past the end of a shorter successor fails too, and is no fault of the bucket's.
                if draft.stat().st_size:
                    self._refuse_replaced(listed)
                raise
            self._refuse_replaced(listed)
            # It can be longer: Cloud Storage unpacks an object that was stored with Content-Encoding: gzip.
            if draft.stat().st_size < listed.size:
                raise SourceError(f"the download of {self.address}/{listed.key} stopped short. Run again.")
            draft.replace(target)

    def _chunks(self, key: str) -> Iterator[bytes]:
        with self._explained("read", key, self._cloud.to_read), suppress(FileNotFoundError):
            stream = self._ask(lambda filesystem: filesystem.open_input_stream(self._path(key), compression=None))
            while chunk := self._ask(lambda _: stream.read(self._chunk_bytes)):
                yield chunk

    def _refuse_replaced(self, listed: StoredObject) -> None:
        now = self.describe(listed.key)
        # Some servers list a time more exactly than they state it in a header.
        times = (listed.modified, listed.modified.replace(microsecond=0))
        if not now or now.size != listed.size or now.modified not in times:
            raise ObjectReplacedError(f"{self.address}/{listed.key} was replaced or deleted while it was being read")

    def _path(self, key: str) -> str:
        return f"{self.address.bucket}/{key}".removesuffix("/")

    @cached_property
    def _client(self) -> Client:
        return self._connect()

    def _ask(self, call: Callable[[Any], T]) -> T:
        """Past the deadline, the signal ends this process, whatever a library is waiting for."""
        signal.alarm(self._seconds)
        try:
            return call(self._client())
        finally:
            signal.alarm(0)

    @contextmanager
    def _explained(self, verb: str, key: str, permission: str) -> Iterator[None]:
        try:
            yield
        except SourceError:
            raise
        except Exception as error:
            said = " ".join(_NOISE.sub("", str(error)).split())[:400].rstrip(".")
            if isinstance(error, FileNotFoundError) or _NO_BUCKET.search(said):
                missing = f"the {self._cloud.noun} {self.address} does not exist"
                raise SourceError(f"{missing}. Correct `path`, or restore it.") from None
            failure = f"cannot {verb} {self.address}/{key}"
            if isinstance(error, PermissionError) or _DENIED.search(str(error)):
                raise SourceError(
                    f"{failure}: access is denied. It takes {permission}. "
                    f"Credentials come from {self._cloud.credentials}. The answer was: {said}."
                ) from None
            if _UNEXPLAINED in said:
                said = "S3 answered 400, as it does once a session token has expired. Renew it, and run again"
            raise SourceError(f"{failure}: {said}.") from None


def _stored(file: fs.FileInfo) -> StoredObject:
    return StoredObject(file.path.partition("/")[2], file.size, file.mtime.astimezone(UTC))
