"""The charges that budgets go by, where a budget matches on a column that only the fact has.

Two months of the fact are far more than a run otherwise reads. So each day's sums are kept in the state folder, until
that day is built again or the budgets change.
"""

import gzip
import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from billing_assets.analysis.forecast.charges import AMOUNTS
from billing_assets.analysis.forecast.reading import read_charges
from billing_assets.config.attribution import AttributedMatch
from billing_assets.core.atomic import draft_in
from billing_assets.core.days import Window, runs_of
from billing_assets.core.tracks import Track
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.marks import Marks

FILE_NAME = "budget-charges.json.gz"
_FROM_TEXT = dict.fromkeys(AMOUNTS, Decimal) | dict.fromkeys(
    ("usage_date", "paid_on", "prepaid_until"), date.fromisoformat
)


def kept_charges(
    folder: Path, marks: Marks, reader: Reader, window: Window, matches: Sequence[AttributedMatch]
) -> list[Row]:
    """As `read_charges`."""
    file, built = folder / FILE_NAME, marks[Track.COSTS]
    asked = [*_FROM_TEXT, *(match.model_dump_json() for match in matches)]
    keys = {day: f"{day} {built[day]['sequence']} {built[day]['built_at']}" for day in window if day in built}
    kept = _load(file, asked)
    # A day without a mark may have rows all the same, and nothing says when they change.
    found = {day: kept[key] for day, key in keys.items() if key in kept}
    if unread := [day for day in window if day not in found]:
        rows = [row for days in runs_of(unread) for row in read_charges(reader, days, matches)]
        found |= {day: [row for row in rows if row["usage_date"] == day] for day in unread}
        _save(file, {"asked": asked, "days": {key: found[day] for day, key in keys.items()}})
    return [row for day in window for row in found[day]]


def _load(file: Path, asked: list[str]) -> dict[str, list[Row]]:
    """Nothing if it is missing or damaged, which gzip's checksum shows."""
    with suppress(OSError, EOFError, zlib.error, ValueError):
        saved = json.loads(gzip.decompress(file.read_bytes()))
        if saved.get("asked") == asked:
            return {key: list(map(_typed, rows)) for key, rows in saved["days"].items()}
    return {}


def _typed(row: Row) -> Row:
    return row | {name: parse(row[name]) for name, parse in _FROM_TEXT.items() if row[name] is not None}


def _save(file: Path, content: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(file.parent) as draft:
        draft.write_bytes(gzip.compress(json.dumps(content, default=str).encode(), compresslevel=1))
        draft.replace(file)
