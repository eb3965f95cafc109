"""Starting dbt's process. That takes seconds, so it can be done before its command is known."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from billing_assets.core.errors import BuildError


class _Process:
    def __init__(self, rehearsal: Sequence[str], environment: Mapping[str, str]) -> None:
        # dbt stops when this pipe closes, so that killing a run leaves no orphan writing to the warehouse.
        alive, self._keep_alive = os.pipe()
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "billing_assets.pipeline.build.dbt_process", str(alive), *rehearsal],
            env={name: value for name, value in os.environ.items() if not name.startswith("DBT_")} | dict(environment),
            pass_fds=[alive],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        os.close(alive)

    def run(self, arguments: Sequence[str], environment: Mapping[str, str], seconds: float | None) -> str:
        try:
            return self._child.communicate(json.dumps([arguments, environment]), seconds)[0]
        except subprocess.TimeoutExpired:
            raise BuildError(f"dbt was stopped, since the warehouse kept it waiting for {seconds:g} seconds.") from None
        finally:
            self.end()

    def end(self) -> None:
        with self._child:
            self._child.kill()
            os.close(self._keep_alive)


_waiting: list[_Process] = []


def launch(arguments: Sequence[str], environment: Mapping[str, str], seconds: float | None = None) -> str:
    return (_waiting.pop() if _waiting else _Process((), {})).run(arguments, environment, seconds)


@contextmanager
def started_early(rehearsal: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
    """The next `launch` takes a process that is started now, and has run the rehearsal."""
    _waiting.append(_Process(rehearsal, environment))
    try:
        yield
    finally:
        while _waiting:
            _waiting.pop().end()
