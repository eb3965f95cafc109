"""A report as a tool's reply: small enough for an assistant's context, and never without what qualifies its figures."""

import json
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from billing_assets.core.cost_model import Counting
from billing_assets.core.errors import SettingsError
from billing_assets.core.notes import Caution
from billing_assets.reports.report import Column, Report, Section

MOST_ROWS = 200
MOST_CHARACTERS = 40_000
LONGEST_TEXT = 2000

_MOST_NOTE_CHARACTERS = 10_000
_CAUTIONS = {
    "incomplete": "INCOMPLETE: a source lacks days or is in doubt, so these figures are not whole. Say so, and why.",
    "unfinished": "UNFINISHED: some days are still arriving, so figures that include them will change. Say so.",
}


@dataclass(frozen=True)
class Answer:
    report: Report
    status: str | None
    measure: Counting | str | None
    lists: Sequence[str]
    """The sections that may be cut."""
    totals: Sequence[str] = ()
    """The sections that never are."""
    without: Collection[str] = ()
    """Columns that repeat others."""
    has_more: bool = False
    """The lists were cut before they got here, so nobody knows how long they are."""

    @property
    def has_sums(self) -> bool:
        return bool(self.measure and self.totals)


def reply(answer: Answer, limit: int) -> dict[str, Any]:
    """With up to `limit` rows of each list, and fewer if that is what fits."""
    while len(as_text(found := _reply(answer, limit))) > MOST_CHARACTERS:
        if limit == 1:
            raise SettingsError(f"The reply would be over {MOST_CHARACTERS:,} characters. Ask for less.")
        limit = max(limit * 2 // 3, 1)
    return found


def as_text(found: dict[str, Any]) -> str:
    return json.dumps(found, ensure_ascii=False, separators=(",", ":"))


def _reply(answer: Answer, limit: int) -> dict[str, Any]:
    report = answer.report
    sections = {section.key: section for section in report.sections}
    tables, cut = {}, []
    for key in (*answer.totals, *answer.lists):
        section = sections[key]
        rows = section.rows if key in answer.totals else section.rows[:limit]
        is_open = answer.has_more and key in answer.lists
        if is_open or len(rows) < len(section.rows):
            whole = f" The totals in {' and '.join(answer.totals)} are of all rows." if answer.has_sums else ""
            cut.append(f"{key} has only its first {len(rows):,} rows, so do not add them up.{whole}")
        columns = [each for each in section.columns if _is_wanted(each, answer)]
        shown = Section(key, section.title, columns, rows, section.empty)
        tables[key] = _table(shown, None if is_open else len(section.rows))
    notes = _first_notes(report.notes)
    if more := len(report.notes) - len(notes):
        cut.append(f"{more:,} more notes are left out.")
    return {
        "period": {"from": str(report.window.start), "to": str(report.window.last), "time_zone": "UTC"},
        "measure": answer.measure and str(answer.measure),
        "status": answer.status,
        "caution": _CAUTIONS.get(answer.status or ""),
        "headline": list(map(visible, report.headline)),
        "notes": notes,
        "cut": cut,
        "tables": tables,
    }


def _is_wanted(column: Column, answer: Answer) -> bool:
    """Of the ways to count, the one asked for and the bill."""
    others = set(Counting) - {answer.measure, Counting.BILLED} if isinstance(answer.measure, Counting) else set()
    return column.key not in answer.without and others.isdisjoint(column.key.split("_"))


def _table(section: Section, rows_in_all: int | None) -> dict[str, Any]:
    rows = [
        {visible(key): visible(value) if isinstance(value, str) else value for key, value in row.items()}
        for row in section.json_rows()
    ]
    if not rows:
        return {"title": visible(section.title), "rows": [], "empty": section.empty}
    meanings = {column.key: column.description for column in section.columns if column.description}
    return {"title": visible(section.title), "columns": meanings, "rows_in_all": rows_in_all, "rows": rows}


def _first_notes(notes: Sequence[str]) -> list[str]:
    kept, size = [], 0
    for note in map(visible, sorted(notes, key=lambda note: not isinstance(note, Caution))):
        if (size := size + len(note)) > _MOST_NOTE_CHARACTERS:
            break
        kept.append(note)
    return kept


def visible(text: str) -> str:
    """Without characters that a model reads and a person cannot see."""
    more = f"… [cut: {len(text) - LONGEST_TEXT:,} more characters]" if len(text) > LONGEST_TEXT else ""
    text = text[:LONGEST_TEXT]
    if not text.isprintable():
        text = "".join(
            c if c in "\n\t" or unicodedata.category(c) not in ("Cc", "Cf", "Cs") else "\ufffd" for c in text
        )
    return text + more
