"""How a figure looks in a table, so that an estimate or a gap is never taken for a bill."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from billing_assets.reports.measures import TOTALS, is_partly_estimated, key_in
from billing_assets.reports.report import Column

_TONES = {
    "good": ("matched", "fresh", "success", "sent", "ok", "closed", "active", "earns", "pays"),
    "open": ("unfinished", "pending", "started", "has estimates"),
    "warn": ("not_comparable", "forecast_over", "has_gaps", "overdue", "accepted"),
    "bad": (
        "gap",
        "no_source",
        "incomplete",
        "missing",
        "failed",
        "failing",
        "stale",
        "never_loaded",
        "over",
        "open",
        "loses money",
        "does not pay",
        "never read",
    ),
}
_FITS_A_LINE = 30


@dataclass(frozen=True)
class Cell:
    text: str
    classes: str


def tone(status: str) -> str:
    """The colour class of a status. Of several, as in `cost missing, events unfinished`, the worst decides."""
    words = {status, *status.replace(",", " ").split()}
    return next((name for name in reversed(_TONES) if words.intersection(_TONES[name])), "plain")


def in_order(columns: Iterable[Column], keys: Sequence[str]) -> list[Column]:
    """Those with these keys, in whichever measure. With no keys, all of them."""
    if not keys:
        return list(columns)
    wanted = [column for column in columns if (column.billed_key or column.key) in keys]
    return sorted(wanted, key=lambda column: keys.index(column.billed_key or column.key))


def cell(column: Column, row: Mapping[str, Any], is_estimated: bool = False) -> Cell:
    value, key = column.value_in(row), column.billed_key or column.key
    text = column.show(value)
    classes: list[str] = [column.kind if column.kind in ("text", "time") else "figure"]
    if len(text) > _FITS_A_LINE:
        classes.append("long")
    if value is None or (column.kind in ("money", "change") and not value and key not in TOTALS):
        classes.append("faint")
    elif key == "change_usd":
        classes.append("up" if value > 0 else "down")
    elif key == "whole_before_usd" and column.measure and row[key_in(column.measure, "estimated_before_usd")]:
        text = f"≈ {text}"
    elif key in TOTALS:
        classes.append(f"total {tone(row.get('status') or '')}")
        if is_estimated or is_partly_estimated(column, row):
            text = f"≈ {text}"
    return Cell(text, " ".join(classes))
