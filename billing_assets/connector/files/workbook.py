"""Turning the tabs of an `.xlsx` workbook into CSV files, so that one reader types the cells of both."""

import csv
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import uuid4

from billing_assets.connector.files.currencies import sign_in_format
from billing_assets.core.errors import SourceError

UNSAVED = "#UNSAVED!"
"""Stands for a formula whose result is not in the file, as when a script wrote it."""
_FRACTION = re.compile(r"-?\d+E-\d+")


def tabs_as_csv(path: Path, folder: Path) -> dict[str, Path]:
    """The visible tabs by name. Each row keeps its number, and each formula has the result that was last saved."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as one, path.open("rb") as two:
            results = openpyxl.load_workbook(one, read_only=True, data_only=True)
            formulas = openpyxl.load_workbook(two, read_only=True)
            visible = [tab for tab in results.worksheets if tab.sheet_state == "visible"]
            tabs = {tab.title: list(_rows(tab, formulas[tab.title])) for tab in visible}
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise SourceError(
            f"it is half saved, locked with a password or not an .xlsx workbook ({error}). Save it again."
        ) from error
    return {name: _written(rows, folder / f"{uuid4().hex}.csv") for name, rows in tabs.items()}


def as_shown(cell: str) -> str:
    """A cell of a workbook that is wanted as text, with a number in its ordinary spelling."""
    return f"{Decimal(cell):f}" if _FRACTION.fullmatch(cell) else cell


def _rows(results: Any, formulas: Any) -> Iterator[list[str]]:
    # Some programs state a size that is too small, and openpyxl would stop there.
    results.reset_dimensions()
    formulas.reset_dimensions()
    for row, written in zip(results.iter_rows(), formulas.iter_rows(), strict=True):
        yield [_text(cell, each.data_type == "f") for cell, each in zip(row, written, strict=True)]


def _text(cell: Any, is_formula: bool) -> str:
    if cell.value is None:
        return UNSAVED if is_formula and cell.data_type == "n" else ""
    if cell.data_type != "n":
        return " ".join(str(cell.value).split())
    # Excel keeps 15 digits of what was typed, and the rest of the float is noise.
    number = Decimal(f"{cell.value:.15g}")
    places = len(f"{number:f}".partition(".")[2])
    # With no decimal mark, it reads the same whichever one the cells that hold text use.
    digits = f"{number.scaleb(places):f}" + (f"E-{places}" if places else "")
    return f"{digits} {sign_in_format(cell.number_format)}".rstrip()


def _written(rows: list[list[str]], path: Path) -> Path:
    width = max([2, *map(len, rows)])
    with path.open("w", encoding="utf-8", newline="") as file:
        # Among commas, the text 1.234 would be taken for a little over one.
        csv.writer(file, delimiter=";").writerows(row + [""] * (width - len(row)) for row in rows)
    return path
