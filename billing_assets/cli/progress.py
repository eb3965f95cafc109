"""Showing long work on stderr: a line that updates itself at a terminal, and sparse plain lines elsewhere."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from billing_assets.cli.output import progress
from billing_assets.cli.wrapping import printable
from billing_assets.core.progress import log as progress_log

QUIET_SECONDS = 30.0
"""How long a log goes without a line before it is told that the work goes on."""


class Position(logging.Handler):
    """Follows the steps, the lines that are printed and the notes. As a filter, it numbers those lines."""

    def __init__(self) -> None:
        super().__init__()
        self._began = self.last_line_at = time.monotonic()
        self._step, self._doing, self._note = "", "Starting", ""

    def emit(self, record: logging.LogRecord) -> None:
        if step := getattr(record, "step", None):
            self._step, self._doing, self._note = f"[{step}] ", record.getMessage(), ""
        else:
            self._note = record.getMessage()

    def number(self, record: logging.LogRecord) -> bool:
        self.last_line_at = time.monotonic()
        if record.levelno == logging.INFO:
            self._doing, self._note = record.getMessage(), ""
            record.prefix = self._step
        return True

    def __str__(self) -> str:
        doing = ": ".join(filter(None, [self._doing, self._note]))
        return " ".join(printable(f"{self._step}{doing} ({time.monotonic() - self._began:.0f} s)").split())


@contextmanager
def showing_progress() -> Iterator[None]:
    position = Position()
    printers = list(logging.getLogger("billing_assets").handlers)
    progress_log.setLevel(logging.DEBUG)
    progress_log.addHandler(position)
    for printer in printers:
        printer.addFilter(position.number)
    try:
        with (_live_line if progress.is_interactive else _lines_when_quiet)(position):
            yield
    finally:
        progress_log.removeHandler(position)
        for printer in printers:
            printer.removeFilter(position.number)


@contextmanager
def _live_line(position: Position) -> Iterator[None]:
    spinner = Spinner("dots")

    def render() -> Text:
        line = Text.assemble(str(spinner.render(time.monotonic())), " ", str(position))
        line.truncate(progress.width - 1, overflow="crop")
        return line

    terminal = progress.file
    live = Live(
        get_renderable=render,
        console=progress,
        refresh_per_second=5,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    # During a step Dagster points stderr at a file of its own, so the line is drawn through a copy.
    with os.fdopen(os.dup(terminal.fileno()), "w", encoding=progress.encoding, errors="replace") as progress.file:
        try:
            with live:
                yield
        finally:
            progress.file = terminal


@contextmanager
def _lines_when_quiet(position: Position) -> Iterator[None]:
    ended = Event()

    def watch() -> None:
        while not ended.wait(position.last_line_at + QUIET_SECONDS - time.monotonic()):
            if time.monotonic() - position.last_line_at >= QUIET_SECONDS:
                position.last_line_at = time.monotonic()
                progress.print(str(position))

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
