"""A bucket's client, in a process of its own.

The clouds' libraries read credentials from their process's environment, which must not become ours. They cannot be
interrupted, and Azure's aborts on a reply that it does not expect. Any of this must fail one source, not the run.
"""

import os
import pickle
import signal
import subprocess
import sys
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from billing_assets.connector.buckets.address import Address
from billing_assets.core.deadline import DeadlineError
from billing_assets.core.errors import BillingError, SourceError

DEADLINE_SECONDS = 300
"""For a whole listing, or for one chunk of an object."""
CHUNK_BYTES = 16 * 2**20


class BucketProcess:
    def __init__(self, address: Address, environ: Mapping[str, str], folder: Path) -> None:
        self._address = address
        self._bucket = (address, dict(environ), folder, DEADLINE_SECONDS, CHUNK_BYTES)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env={**os.environ, **environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a library's last words may quote a token
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        weakref.finalize(self, _end, self._process)

    def call(self, method: str, *arguments: object) -> Any:
        """What this method of `Bucket` returns or raises."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((self._bucket, method, arguments), self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            status = self._process.wait()
            crash = f"its client ended with status {status}. A proxy may be answering in its place"
            cause = DeadlineError(DEADLINE_SECONDS) if status == -signal.SIGALRM else crash
            raise SourceError(f"cannot read {self._address}: {cause}.") from None
        if isinstance(answer, BillingError):
            raise answer
        return answer


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()


def _serve() -> None:
    from billing_assets.connector.buckets.bucket import Bucket

    bucket = None
    while True:  # until the pipe closes
        settings, method, arguments = pickle.load(sys.stdin.buffer)
        bucket = bucket or Bucket(*settings)
        try:
            answer = getattr(bucket, method)(*arguments)
        except BillingError as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
