"""Each cloud's client, from the variables that its own tools read, and what to say when it refuses."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, timedelta
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from pyarrow import fs

from billing_assets.connector.buckets.address import Address
from billing_assets.core.errors import SourceError
from billing_assets.core.loopback import is_loopback

Environ = Mapping[str, str]
Client = Callable[[], fs.FileSystem]
"""Called for each request, so that a token can be renewed."""

_PATIENCE_SECONDS = 30
_READ_ONLY = "https://www.googleapis.com/auth/devstorage.read_only"


@dataclass(frozen=True)
class Cloud:
    connect: Callable[[Address, Environ, Path], Client]
    """The path is the folder of the settings."""
    noun: str
    to_list: str
    to_read: str
    credentials: str


def _s3(address: Address, environ: Environ, folder: Path) -> Client:
    options: dict[str, Any] = {"connect_timeout": _PATIENCE_SECONDS, "request_timeout": _PATIENCE_SECONDS}
    if keys := _together(environ, access_key="AWS_ACCESS_KEY_ID", secret_key="AWS_SECRET_ACCESS_KEY"):
        options |= keys | {"session_token": environ.get("AWS_SESSION_TOKEN")}
    region = _first(environ, "AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1"
    if url := _first(environ, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"):
        endpoint = _endpoint(url, "AWS_ENDPOINT_URL")
        options |= {"scheme": endpoint.scheme, "endpoint_override": endpoint.netloc + endpoint.path.rstrip("/")}
    elif not region.startswith(("us-gov-", "cn-")):  # the public endpoint does not know these partitions
        region = fs.resolve_s3_region(address.bucket)
    filesystem = fs.S3FileSystem(region=region, **options)
    return lambda: filesystem


def _cloud_storage(address: Address, environ: Environ, folder: Path) -> Client:
    """Google's Python library finds the credentials, as it does for BigQuery. Arrow's own knows fewer kinds."""
    options: dict[str, Any] = {"retry_time_limit": timedelta(seconds=_PATIENCE_SECONDS)}
    key_file = _key_file(environ, folder)
    if url := environ.get("STORAGE_EMULATOR_HOST"):
        endpoint = _endpoint(url if "://" in url else f"http://{url}", "STORAGE_EMULATOR_HOST")
        options |= {"scheme": endpoint.scheme, "endpoint_override": endpoint.netloc}
        if not key_file:
            filesystem = fs.GcsFileSystem(anonymous=True, **options)
            return lambda: filesystem

    import google.auth
    from google.auth.exceptions import GoogleAuthError
    from google.auth.transport.requests import Request

    @cache
    def credentials() -> Any:
        if key_file:
            load: Any = google.auth.load_credentials_from_file
            return load(str(key_file), scopes=[_READ_ONLY])[0]
        return google.auth.default(scopes=[_READ_ONLY])[0]

    @cache
    def holding(token: str) -> fs.FileSystem:
        expiry = credentials().expiry.replace(tzinfo=UTC)
        return fs.GcsFileSystem(access_token=token, credential_token_expiration=expiry, **options)

    def client() -> fs.FileSystem:
        try:
            if not credentials().valid:
                credentials().refresh(Request())
        except GoogleAuthError as error:
            raise PermissionError(f"Google's credentials cannot be used: {error}") from None
        return holding(credentials().token)

    return client


def _key_file(environ: Environ, folder: Path) -> Path | None:
    """The error does not repeat the value, since people paste the key itself there."""
    if not (name := environ.get("GOOGLE_APPLICATION_CREDENTIALS")):
        return None
    file = folder / Path(name).expanduser()
    with suppress(OSError):  # too long for a name
        if file.exists():
            return file
    raise SourceError(f"GOOGLE_APPLICATION_CREDENTIALS names no file. Set it to a key file's path, from {folder}.")


def _azure(address: Address, environ: Environ, folder: Path) -> Client:
    parts = (part.partition("=") for part in environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";"))
    given = {name.strip().lower(): value.strip() for name, _, value in parts}
    endpoint = _endpoint(url, "BlobEndpoint") if (url := given.get("blobendpoint")) else None
    usual = given.get("accountname") or _first(environ, "AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME")
    if endpoint:  # an emulator has the account in its path, and Azure in its host
        usual = endpoint.path.strip("/") or endpoint.netloc.partition(".")[0]
    if not (account := address.account or usual):
        raise SourceError(
            f"{address} names no storage account. Set AZURE_STORAGE_ACCOUNT, in the environment or .env, "
            f"or write az://ACCOUNT.blob.core.windows.net/{address.bucket}/."
        )
    options: dict[str, Any] = {}
    key = token = None
    if usual in (None, account):  # keys, tokens and endpoints belong to one account
        key = given.get("accountkey") or _first(environ, "AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY")
        token = given.get("sharedaccesssignature") or _first(environ, "AZURE_STORAGE_SAS_TOKEN")
        host = f".blob.{given.get('endpointsuffix', 'core.windows.net')}"
        if endpoint:
            host = endpoint.netloc if endpoint.path.strip("/") else endpoint.netloc.removeprefix(account)
        for service in ("blob", "dfs"):
            options[f"{service}_storage_authority"] = host.replace(".blob.", f".{service}.")
            options[f"{service}_storage_scheme"] = endpoint.scheme if endpoint else "https"
    if token:
        options["sas_token"] = f"?{token.removeprefix('?')}"
    elif key:
        options["account_key"] = key
    elif "AZURE_CLIENT_SECRET" in environ:
        names = {"tenant_id": "AZURE_TENANT_ID", "client_id": "AZURE_CLIENT_ID", "client_secret": "AZURE_CLIENT_SECRET"}
        options |= _together(environ, **names)
    filesystem = fs.AzureFileSystem(account, **options)
    return lambda: filesystem


def _first(environ: Environ, *names: str) -> str | None:
    return next((environ[name].strip() for name in names if name in environ), None)


def _together(environ: Environ, **names: str) -> dict[str, str]:
    """All or none. Half of a key must not lead to signing in as someone else."""
    found = {option: value for option, name in names.items() if (value := _first(environ, name))}
    if found and (missing := [name for option, name in names.items() if option not in found]):
        every = ", ".join(names.values())
        raise SourceError(f"{missing[0]} is not set. Set all of {every}, in the environment or .env.")
    return found


def _endpoint(url: str, name: str) -> SplitResult:
    found = urlsplit(url)
    if "@" in found.netloc or not (found.scheme == "https" or (found.scheme == "http" and is_loopback(found.hostname))):
        raise SourceError(f"{name} must be https://HOST. Plain http is only for a server on this machine.")
    return found


CLOUDS = {
    "s3": Cloud(
        _s3,
        "bucket",
        "s3:ListBucket",
        "s3:GetObject (and kms:Decrypt, if a KMS key encrypts it)",
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    ),
    "gs": Cloud(
        _cloud_storage,
        "bucket",
        "storage.objects.list (in roles/storage.objectViewer)",
        "storage.objects.get (in roles/storage.objectViewer)",
        "GOOGLE_APPLICATION_CREDENTIALS, or `gcloud auth application-default login`",
    ),
    "az": Cloud(
        _azure,
        "container",
        "the role Storage Blob Data Reader, or a SAS token with List (and Execute, on a Data Lake account)",
        "the role Storage Blob Data Reader, or a SAS token with Read",
        "AZURE_STORAGE_SAS_TOKEN, AZURE_STORAGE_KEY, AZURE_STORAGE_CONNECTION_STRING, "
        "a service principal or `az login`",
    ),
}
