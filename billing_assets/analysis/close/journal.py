"""The stored history of a closed month: its close, and each later comparison with the marts.

An entry's lines are written first, under a random id, and its own row then commits them. A crash between the two
leaves lines that nobody reads.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from uuid import uuid4

from pydantic import TypeAdapter

from billing_assets.analysis.close.basis import Basis, rates_of, read_basis
from billing_assets.analysis.close.causes import Change, changed_currencies, find_changes
from billing_assets.analysis.close.lines import CHARGE_FIELDS, MEASURES, BuiltLine, Key, Line, days_behind, read_lines
from billing_assets.analysis.invoices import Match, days_of
from billing_assets.core.days import DAY
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.schema import Table
from billing_assets.warehouse.tables.statements import STATEMENT_ENTRIES, STATEMENT_LINES


@dataclass(frozen=True)
class TieOut:
    """How the month stood when it was closed."""

    dimensions: tuple[str, ...]
    cost_usd: Decimal
    estimated_usd: Decimal
    tolerance: str
    invoices: tuple[Match, ...]
    uncompared: Mapping[str, Decimal]
    """By vendor, the cost that was held to no invoice and no figure of the vendor's."""
    problems: tuple[str, ...]
    """In a stored close, these were overridden."""


@dataclass(frozen=True)
class Entry:
    month: str
    sequence: int
    recorded_at: datetime
    basis: Basis
    tie_out: TieOut | None = None
    """Only a close has one."""
    is_alerted: bool = False
    entry_id: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True)
class Statement:
    month: str
    entries: Sequence[Entry]
    """The latest close, and the comparisons since."""
    tie_out: TieOut
    lines: Sequence[Line]
    changes: Sequence[tuple[Entry, Change]]

    @property
    def closed_at(self) -> datetime:
        return self.entries[0].recorded_at


_BASIS, _TIE_OUT = TypeAdapter(Basis), TypeAdapter(TieOut)


def read_entries(reader: Reader) -> dict[str, list[Entry]]:
    """By month, both in order. On BigQuery this is free."""
    months: dict[str, list[Entry]] = defaultdict(list)
    for row in sorted(reader.read_whole(STATEMENT_ENTRIES), key=lambda row: (row["month"], row["sequence"])):
        basis, tie_out = _BASIS.validate_json(row["basis"]), row["tie_out"] and _TIE_OUT.validate_json(row["tie_out"])
        months[row["month"]].append(
            Entry(row["month"], row["sequence"], row["recorded_at"], basis, tie_out, row["is_alerted"], row["entry_id"])
        )
    return dict(months)


def read_statement(reader: Reader, entries: Sequence[Entry]) -> Statement:
    """`entries` are all of one month's."""
    close, tie_out = [(each, each.tie_out) for each in entries if each.tie_out][-1]
    since = {each.entry_id: each for each in entries if each.sequence >= close.sequence}
    lines, changes = [], []
    for row in reader.query(
        f"select {', '.join(STATEMENT_LINES.columns)} from {reader.table(STATEMENT_LINES)} where month = @month",
        month=close.month,
    ):
        if entry := since.get(row["entry_id"]):
            key = Key._make([*(row[name] for name in CHARGE_FIELDS), tuple(json.loads(row["targets"]).items())])
            amounts = {name: row[name] for name in MEASURES}
            if entry is close:
                lines.append(Line(key, amounts))
            else:
                changes.append((entry, Change(key, amounts, row["cause"], row["detail"])))
    return Statement(close.month, list(since.values()), tie_out, lines, changes)


def rows_to_store(entry: Entry, lines: Sequence[Line]) -> dict[Table, list[Row]]:
    """To be appended in this order."""
    names = {"month": entry.month, "entry_id": entry.entry_id}
    stored = [names | _line_row(line) for line in lines]
    row = {
        **names,
        "sequence": entry.sequence,
        "kind": "close" if entry.tie_out else "comparison",
        "recorded_at": entry.recorded_at,
        "basis": _BASIS.dump_json(entry.basis).decode(),
        "tie_out": entry.tie_out and _TIE_OUT.dump_json(entry.tie_out).decode(),
        "is_alerted": entry.is_alerted,
    }
    return {STATEMENT_LINES: stored, STATEMENT_ENTRIES: [row]}


def _line_row(line: Line) -> Row:
    cause, detail = (line.cause, line.detail) if isinstance(line, Change) else (None, None)
    targets = json.dumps(dict(line.key.targets))
    return {**line.key._asdict(), **line.amounts, "targets": targets, "cause": cause, "detail": detail}


def basis_of(
    reader: Reader, project: Project, month: str, dimensions: Sequence[str], now: Sequence[BuiltLine]
) -> Basis:
    # An invoice that is cut at midnight west of Greenwich holds some hours of the next month's first day.
    until = max(days_behind(month, now).end, days_of(month).end + DAY)
    return read_basis(reader, project, month, dimensions, until)


def compare(reader: Reader, project: Project, statement: Statement) -> tuple[Basis, list[Change]]:
    """What the marts rest on now, and how they differ from the statement with its recorded changes."""
    month, dimensions, old = statement.month, statement.tie_out.dimensions, statement.entries[-1].basis
    now = read_lines(reader, project, month, dimensions, by_day=changed_currencies(old, rates_of(project)))
    new = basis_of(reader, project, month, dimensions, now)
    before = [*statement.lines, *(change for _, change in statement.changes)]
    return new, find_changes(month, before, now, old, new)
