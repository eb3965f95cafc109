"""Starting dbt's process. That takes seconds, so it can be done before its command is known."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from subprocess import PIPE, STDOUT, Popen
from threading import Timer
from typing import IO

from billing_assets.core import progress
from billing_assets.core.errors import BuildError
from billing_assets.pipeline.build import dbt_process

_NODE = re.compile(r"[\d:]+ +(\d+ of \d+) .*?(\w+) \.* ?\[")
"""As in `09:30:00  3 of 36 START sql view model billing_norm.stg_gcp ..... [RUN]`."""


class DbtProcess(Popen[bytes]):
    """Use it in a `with`: leaving ends the process, and raises if its deadline did so first."""

    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(self, first: Sequence[str], environment: Mapping[str, str], *, is_captured: bool = True) -> None:
        """`first` is a dbt command to run at once, before the one that `begin` gives."""
        self.environment = environment
        self._deadline: Timer | None = None
        self._is_overdue = self._has_parsed = False
        # dbt stops when this pipe closes, so that killing a run leaves no orphan writing to the warehouse.
        alive, self._keep_alive = os.pipe()
        super().__init__(
            [sys.executable, "-P", "-m", dbt_process.__name__, str(alive), *first],
            env={name: value for name, value in os.environ.items() if not name.startswith("DBT_")} | dict(environment),
            pass_fds=[alive],
            stdin=PIPE,
            stdout=PIPE if is_captured else None,
            stderr=STDOUT if is_captured else None,
        )
        os.close(alive)

    def wait_for_parse(self) -> bool:
        """Whether the process has lived to the end of the `parse` that it was given first."""
        self._has_parsed = self._has_parsed or any(line.strip() == dbt_process.PARSED.encode() for line in self.stdout)
        return self._has_parsed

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


class EarlyStart:
    """The one process that parses ahead of its command. The next build with its environment takes it over."""

    def __init__(self) -> None:
        self._process: DbtProcess | None = None
        self._keep_parse: Callable[[], object] = lambda: None

    @property
    def is_waiting(self) -> bool:
        return self._process is not None

    @contextmanager
    def parsing(
        self, parse: Sequence[str], environment: Mapping[str, str], keep_parse: Callable[[], object]
    ) -> Iterator[None]:
        self._process, self._keep_parse = DbtProcess(parse, environment), keep_parse
        try:
            yield
        finally:
            unused, self._process = self._process, None
            if unused:
                unused.__exit__()

    def finish_parse(self, environment: Mapping[str, str]) -> None:
        if self._parsed(environment):
            self._keep_parse()

    def take(self, environment: Mapping[str, str]) -> DbtProcess | None:
        if process := self._parsed(environment):
            self._process = None
        return process

    def _parsed(self, environment: Mapping[str, str]) -> DbtProcess | None:
        process = self._process
        is_fit = process and process.environment.items() <= environment.items() and process.wait_for_parse()
        return process if is_fit else None


early_start = EarlyStart()


def start(arguments: Sequence[str], environment: Mapping[str, str], seconds: float | None = None) -> DbtProcess:
    process = (arguments[0] == "build" and early_start.take(environment)) or DbtProcess((), {})
    process.begin(arguments, environment, seconds)
    return process


def launch(
    arguments: Sequence[str], environment: Mapping[str, str], seconds: float | None = None, *, is_quiet: bool = True
) -> str:
    """Run dbt to its end, and return what it printed besides its progress."""
    printed = []
    with start(arguments if is_quiet else [*arguments, "--no-quiet"], environment, seconds) as process:
        for line in process.stdout:
            if node := _NODE.match(text := line.decode(errors="replace")):
                progress.note(", ".join(node.groups()))
            else:
                printed.append(text)
        process.wait()
    return "".join(printed)
