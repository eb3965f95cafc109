"""S3, Cloud Storage and Azure Blob Storage on loopback: moto, gcp-storage-emulator and Azurite, all in memory.

`make buckets FOLDER=…` copies a folder into each, and prints the `.env` that reaches them.
"""

import argparse
import base64
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from pyarrow import fs

TOOLS = Path(__file__).absolute().parents[1] / ".tools"
SCHEMES = ("s3", "gs", "az")
ACCOUNT = "localaccount"
KEY = base64.b64encode(b"opens only the servers on this machine").decode()

# Each server's command without its port, and what it prints once it listens.
_SERVERS = {
    "s3": ("buckets/bin/moto_server --host 127.0.0.1 --port", "Running on"),
    "gs": ("buckets/bin/gcp-storage-emulator start --in-memory --host 127.0.0.1 --port", "All services started"),
    "az": (
        "azurite/node_modules/.bin/azurite-blob --inMemoryPersistence --disableTelemetry --skipApiVersionCheck "
        "--silent --blobHost 127.0.0.1 --blobPort",
        "successfully listens",
    ),
}


@dataclass(frozen=True)
class Server:
    scheme: str
    address: str

    @property
    def environ(self) -> dict[str, str]:
        """Names both the endpoint and the credentials, so that no client looks for either."""
        url = f"http://{self.address}"
        connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={url}/{ACCOUNT}"
        return {
            "s3": {"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": ACCOUNT, "AWS_SECRET_ACCESS_KEY": KEY},
            "gs": {"STORAGE_EMULATOR_HOST": url},
            "az": {"AZURE_STORAGE_CONNECTION_STRING": connection},
        }[self.scheme]

    @cached_property
    def files(self) -> fs.FileSystem:
        """A client that may write."""
        at = {"endpoint_override": self.address, "scheme": "http"}
        if self.scheme == "s3":
            rights = {"allow_bucket_creation": True, "allow_bucket_deletion": True}
            return fs.S3FileSystem(access_key=ACCOUNT, secret_key=KEY, region="us-east-1", **at, **rights)
        if self.scheme == "gs":
            return fs.GcsFileSystem(anonymous=True, project_id=ACCOUNT, retry_time_limit=timedelta(seconds=5), **at)
        at = {"blob_storage_authority": self.address, "dfs_storage_authority": self.address}
        return fs.AzureFileSystem(ACCOUNT, account_key=KEY, blob_storage_scheme="http", dfs_storage_scheme="http", **at)

    def put(self, path: str, content: bytes) -> None:
        with self.files.open_output_stream(path, compression=None) as stream:
            stream.write(content)


@contextmanager
def running(scheme: str) -> Iterator[Server]:
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    command, greeting = _SERVERS[scheme]
    program, *arguments = command.split()
    assert (TOOLS / program).exists(), f"Run `make .tools/{program.partition('/')[0]}/.installed` first."
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder:
        process = subprocess.Popen(
            [TOOLS / program, *arguments, str(port)],
            cwd=folder,
            env=os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        try:
            assert any(greeting in line for line in process.stdout), f"{program} did not start."
            Thread(target=process.stdout.read, daemon=True).start()  # a full pipe would stop it
            yield Server(scheme, f"127.0.0.1:{port}")
        finally:
            process.kill()
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description="Serves a copy of a folder as the bucket `billing` of three clouds.")
    parser.add_argument("folder")
    given = parser.parse_args().folder
    if not given or not (folder := Path(given).expanduser()).is_dir():
        parser.error("name a folder, as in `make buckets FOLDER=exports`")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for scheme in SCHEMES:
            server = stack.enter_context(running(scheme))
            server.files.create_dir("billing")
            for file in filter(Path.is_file, folder.rglob("*")):
                server.put(f"billing/{file.relative_to(folder)}", file.read_bytes())
            print(f'# For path = "{scheme}://billing/"', *map("=".join, server.environ.items()), sep="\n")
        print("# Put these lines in the .env beside billing.toml. Ctrl-C stops the servers.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
