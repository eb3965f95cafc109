"""Results go to stdout; progress and errors go to stderr. Outside text is never read as markup."""

import json
import logging
import re
import sys
from enum import StrEnum
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from billing_assets.reports.report import Report, Section

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NARROWEST_TEXT = 16

progress = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def printable(text: str) -> str:
    """The text without control characters, so that a resource's name cannot send the terminal commands."""
    return _CONTROL_CHARACTERS.sub(" ", text)


class ProgressHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress.print(printable(self.format(record)), style="dim" if record.levelno <= logging.INFO else "yellow")


def complain(message: str) -> None:
    progress.print(f"Error: {printable(message)}", style="red")


def say(text: str = "") -> None:
    print(printable(text))


def show(report: "Report", output: Format = Format.TABLE) -> None:
    main, *others = report.sections
    if output is Format.JSON:
        period = {"from": str(report.window.start), "to": str(report.window.last)}
        sections = {section.key: section.json_rows() for section in others}
        print(json.dumps({**period, "rows": main.json_rows(), **sections, "notes": list(report.notes)}, indent=2))
    elif output is Format.CSV:
        sys.stdout.write(main.csv())
        for note in report.notes:
            progress.print(printable(note))
    else:
        for section in report.sections:
            if section.in_table:
                _show_section(section)
        for note in report.notes:
            say(note)


def _show_section(section: "Section") -> None:
    # A pipe has no width, and wrapping there would split names that people search for.
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 400)
    console.print(printable(section.title), style="bold")
    if not section.rows:
        console.print(f"{section.empty}\n")
        return
    columns = [column for column in section.columns if column.in_table]
    rows = [[printable(column.show(row[column.key])) for column in columns] for row in section.rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    needed = 0
    for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
        is_text = column.kind in ("text", "time")
        narrowest = max(min(max(map(len, cells)), _NARROWEST_TEXT), *map(len, column.label.split() or [""]))
        needed += narrowest + 2
        table.add_column(column.label, justify="left" if is_text else "right", overflow="fold", min_width=narrowest)
    if needed <= console.width:
        for cells_of_row in rows:
            table.add_row(*cells_of_row)
        console.print(table)
    else:
        # Squeezing the table further would cut digits off its amounts.
        for cells_of_row in rows:
            pairs = zip(columns, cells_of_row, strict=True)
            console.print("- " + "; ".join(f"{column.label}: {cell}" for column, cell in pairs if cell))
    console.print()
