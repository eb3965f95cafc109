"""Starting dbt's process. That takes seconds, so it can be done before its command is known."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from subprocess import PIPE, STDOUT, Popen
from threading import Timer
from typing import IO

from billing_assets.core.errors import BuildError


class DbtProcess(Popen[bytes]):
    """Use it in a `with`: leaving ends the process, and raises if its deadline did so first."""

    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(self, rehearsal: Sequence[str], environment: Mapping[str, str], *, is_captured: bool = True) -> None:
        self._deadline: Timer | None = None
        self._is_overdue = False
        # dbt stops when this pipe closes, so that killing a run leaves no orphan writing to the warehouse.
        alive, self._keep_alive = os.pipe()
        super().__init__(
            [sys.executable, "-P", "-m", "billing_assets.pipeline.build.dbt_process", str(alive), *rehearsal],
            env={name: value for name, value in os.environ.items() if not name.startswith("DBT_")} | dict(environment),
            pass_fds=[alive],
            stdin=PIPE,
            stdout=PIPE if is_captured else None,
            stderr=STDOUT if is_captured else None,
        )
        os.close(alive)

    def begin(self, arguments: Sequence[str], environment: Mapping[str, str], seconds: float | None) -> None:
        self.args = ["dbt", *arguments]
        if seconds:
            self._deadline = Timer(seconds, self._give_up)
            self._deadline.daemon = True
            self._deadline.start()
        # If it has died already, its output says why.
        with suppress(BrokenPipeError), self.stdin:
            self.stdin.write(json.dumps([arguments, environment]).encode())

    def _give_up(self) -> None:
        self._is_overdue = True
        self.kill()

    def __exit__(self, *_: object) -> None:
        if self._deadline:
            self._deadline.cancel()
        self.kill()
        os.close(self._keep_alive)
        super().__exit__(None, None, None)
        if self._deadline and self._is_overdue:
            seconds = self._deadline.interval
            raise BuildError(f"dbt was stopped, since the warehouse kept it waiting for {seconds:g} seconds.")


_waiting: list[DbtProcess] = []


def start(arguments: Sequence[str], environment: Mapping[str, str], seconds: float | None = None) -> DbtProcess:
    process = _waiting.pop() if _waiting else DbtProcess((), {})
    process.begin(arguments, environment, seconds)
    return process


def launch(arguments: Sequence[str], environment: Mapping[str, str], seconds: float | None = None) -> str:
    """Run dbt to its end, and return what it printed."""
    with start(arguments, environment, seconds) as process:
        printed = process.stdout.read()
        process.wait()
    return printed.decode(errors="replace")


@contextmanager
def started_early(rehearsal: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
    """The next `start` takes a process that is started now, unless one waits already, and has run the rehearsal."""
    if not _waiting:
        _waiting.append(DbtProcess(rehearsal, environment))
    try:
        yield
    finally:
        while _waiting:
            _waiting.pop().__exit__()
