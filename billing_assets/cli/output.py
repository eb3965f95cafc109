"""Results go to stdout; progress and errors go to stderr. Outside text is never read as markup."""

import json
import logging
import re
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from billing_assets.reports.report import Column, Report, Section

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
    from billing_assets.reports.measures import DIFFERENCE, for_people

    # A pipe has no width, and wrapping there would split names that people search for.
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 400)
    console.print(printable(section.title), style="bold")
    if not section.rows:
        console.print(f"{section.empty}\n")
        return
    section = for_people(section)
    cells = {
        column: [printable(column.show(column.value_in(row))) for row in section.rows] for column in section.columns
    }
    widths = {column: _narrowest(column, texts) for column, texts in cells.items()}

    def fits() -> bool:
        return sum(widths[column] + 2 for column in cells) - 2 <= console.width

    if not fits():
        cells.pop(DIFFERENCE, None)  # The notes name it too.
    rows = zip(*cells.values(), strict=True)
    if fits():
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        is_tight = sum(max(map(len, (column.label, *texts))) + 2 for column, texts in cells.items()) - 2 > console.width
        for column, texts in cells.items():
            # Left to itself, Rich wraps a figure's heading only in part, and then cuts off the last column.
            most = max(widths[column], *map(len, texts)) if is_tight else None
            side: Literal["left", "right"] = "left" if column.kind in ("text", "time") else "right"
            table.add_column(column.label, justify=side, overflow="fold", min_width=widths[column], max_width=most)
        for row in rows:
            table.add_row(*row)
        console.print(table)
    else:
        # Squeezing the table further would cut digits off its amounts.
        for row in rows:
            pairs = zip(cells, row, strict=True)
            console.print("- " + "; ".join(f"{column.label}: {cell}" for column, cell in pairs if cell))
    console.print()


def _narrowest(column: "Column", cells: list[str]) -> int:
    return max(min(max(map(len, cells)), _NARROWEST_TEXT), *map(len, column.label.split() or [""]))
