"""Results go to stdout; progress and errors go to stderr. Outside text is never read as markup."""

import io
import json
import logging
import shutil
import sys
from enum import StrEnum
from typing import TYPE_CHECKING

from rich.console import Console

from billing_assets.cli.wrapping import printable, wrap

if TYPE_CHECKING:
    from billing_assets.reports.report import Report

_PIPE_WIDTH = 100
_NARROWEST_CELL = 20

progress = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


class ProgressHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line = getattr(record, "prefix", "") + self.format(record)
        progress.print(printable(line), style="dim" if record.levelno <= logging.INFO else "yellow")


def write_utf8() -> None:
    """Names come from vendors and may hold any letter, which the locale's encoding may lack."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def complain(message: str) -> None:
    progress.print(f"Error: {printable(message)}", style="red")


def say(text: str = "") -> None:
    print(printable(text))


def say_beside(heading: str, text: str) -> None:
    """A row whose last cell wraps within its column."""
    heading = printable(heading)
    first, *rest = wrap(printable(text), max(_width() - len(heading), _NARROWEST_CELL))
    print("\n".join([heading + first, *(" " * len(heading) + line for line in rest)]))


def _width() -> int:
    return shutil.get_terminal_size((_PIPE_WIDTH, 24)).columns


def show(report: "Report", output: Format = Format.TABLE) -> None:
    if output is Format.JSON:
        period = {"from": str(report.window.start), "to": str(report.window.last)}
        headline = {"headline": list(report.headline)} if report.headline else {}
        sections = {name: section.json_rows() for name, section in report.tables.items()}
        print(json.dumps({**period, **headline, **sections, "notes": list(report.notes)}, indent=2))
    elif output is Format.CSV:
        sys.stdout.write(report.sections[0].csv())
        for note in (*report.headline, *report.notes):
            progress.print(printable(note))
    else:
        _show_tables(report)


def _show_tables(report: "Report") -> None:
    from billing_assets.cli.table import lay_out, legend
    from billing_assets.reports.measures import caption

    width = _width()
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

    def paragraph(text: str, style: str | None = None) -> None:
        # Text of several lines is laid out already, and may be rules to paste.
        lines = [printable(text)] if "\n" in text else wrap(printable(text), width, "  ")
        console.print("\n".join(lines), style=style)

    for sentence in report.headline:
        paragraph(sentence, "bold" if sentence is report.headline[0] else None)
    if report.headline:
        print()
    tables = []
    for section in (each for each in report.sections if each.in_table):
        paragraph(section.title, "bold")
        if section.rows:
            tables.append(lay_out(section, width))
            print("\n".join(tables[-1].lines()))
        else:
            paragraph(section.empty)
        print()
    for note in (caption(report), *legend(tables), *report.notes):
        paragraph(note)
