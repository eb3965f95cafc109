"""The one layout of a table in a terminal. It gives up room step by step until it fits, and never cuts an amount."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, takewhile, zip_longest
from operator import add
from typing import Any

from rich.cells import cell_len

from billing_assets.cli.wrapping import printable, wrap
from billing_assets.core.text import one_line
from billing_assets.reports.measures import DIFFERENCE, for_people, is_estimate, is_partly_estimated
from billing_assets.reports.report import Column, Section

_GAP, _INDENT = "  ", "    "
_NOTHING = "$0.00"
_PROSE = 56
_FEW_COLUMNS = 3
_NEVER_WRAPPED = 24
_LONGEST_WORD = 28
_NARROWEST_NAME = 30
_MOST_FOLDED_NAMES = 6
_ESTIMATE_MARK = "~"

Row = Mapping[str, Any]


@dataclass(eq=False)
class _Cells:
    """A column, and what it shows in each row."""

    column: Column
    label: str
    texts: list[str]

    @property
    def is_text(self) -> bool:
        return self.column.kind == "text"

    @cached_property
    def longest(self) -> int:
        return max(cell_len(line) for text in self.texts for line in text.split("\n"))

    @cached_property
    def widest(self) -> int:
        """With no cell wrapped, though the heading may be."""
        return max([self.longest, *map(cell_len, self.label.split())])

    @cached_property
    def narrowest(self) -> int:
        """Text still reads well on two lines, with its words whole."""
        if not self.is_text or self.longest <= _NEVER_WRAPPED:
            return self.widest
        words = max(cell_len(word) for text in {self.label, *self.texts} for word in text.split() or [""])
        return min(self.widest, max(min(words, _LONGEST_WORD), min(self.longest // 2 + 4, _NARROWEST_NAME)))


@dataclass
class Table:
    rows: Sequence[Row]
    columns: list[_Cells]
    width: int
    under: list[_Cells] = field(default_factory=list)
    """Columns that go on a line under each row."""
    closing: list[str] = field(default_factory=list)
    """Lines after the last row."""
    dropped: list[str] = field(default_factory=list)
    """The headings of columns that had no room."""
    has_marks: bool = False

    def fits(self, *, wrapped: bool) -> bool:
        widths = [each.narrowest if wrapped else each.widest for each in self.columns]
        return sum(widths) + len(_GAP) * (len(widths) - 1) <= self.width

    def lines(self) -> Iterator[str]:
        if self.rows:
            widths = self._widths()
            headings = [wrap(each.label, width)[::-1] for each, width in zip(self.columns, widths, strict=True)]
            yield from reversed(self._side_by_side(headings, widths))
            yield "─" * (sum(widths) + len(_GAP) * (len(widths) - 1))
            for n in range(len(self.rows)):
                cells = [wrap(each.texts[n], width, " ") for each, width in zip(self.columns, widths, strict=True)]
                yield from self._side_by_side(cells, widths)
                yield from self._under(n)
        for line in self.closing:
            yield from wrap(line, self.width, _GAP)

    def _widths(self) -> list[int]:
        """Spare room goes to the text that is wrapped most, and then to headings."""
        widths = [each.narrowest for each in self.columns]
        spare = self.width - sum(widths) - len(_GAP) * (len(widths) - 1)
        for _ in range(spare):
            lack, n = max((each.widest / max(widths[n], 1), n) for n, each in enumerate(self.columns))
            if lack <= 1:
                break
            widths[n] += 1
            spare -= 1
        for label in sorted({each.label for each in self.columns}, key=lambda label: (cell_len(label), label)):
            lacks = [
                max(cell_len(label) - w, 0) * (each.label == label)
                for each, w in zip(self.columns, widths, strict=True)
            ]
            if sum(lacks) <= spare:
                spare -= sum(lacks)
                widths = list(map(add, widths, lacks))
        return widths

    def _side_by_side(self, cells: Sequence[Sequence[str]], widths: Sequence[int]) -> list[str]:
        return [
            _GAP.join(map(_padded, texts, self.columns, widths)).rstrip() for texts in zip_longest(*cells, fillvalue="")
        ]

    def _under(self, n: int) -> Iterator[str]:
        lines: list[str] = []
        room = self.width - len(_INDENT)
        for pair in (f"{each.label}: {each.texts[n]}" for each in self.under if each.texts[n]):
            if lines and cell_len(joined := f"{lines[-1]}; {pair}") <= room:
                lines[-1] = joined
            else:
                lines += wrap(pair, room, _GAP)
        return (_INDENT + line for line in lines)


def lay_out(section: Section, width: int) -> Table:
    section = for_people(section)
    rows, folded = _fold_nothings(section)
    columns = [
        _Cells(each, one_line(printable(each.label)), [_text(each, row) for row in rows]) for each in section.columns
    ]
    table = Table(rows, [each for each in columns if any(each.texts)] or columns, width, closing=folded)
    for step, is_wrapping_better in _STEPS if rows else ():
        if table.fits(wrapped=is_wrapping_better):
            break
        step(table)
    return table


def legend(tables: Sequence[Table]) -> Iterator[str]:
    """What to say once, after all tables."""
    if any(table.has_marks for table in tables):
        yield f"{_ESTIMATE_MARK} marks an amount that is partly our estimate, not a bill."
    if dropped := dict.fromkeys(label for table in tables for label in table.dropped):
        yield f"A wider terminal, or --format json, also has: {', '.join(dropped)}."


def _fold_nothings(section: Section) -> tuple[list[Row], list[str]]:
    """One line for the rows of $0.00. A row that lacks data is not known to be nothing, and stays."""
    amounts = [each for each in section.columns if each.kind in ("money", "change")]
    counts = [each for each in section.columns if each.kind in ("number", "bytes")]
    names = list(takewhile(lambda each: each.kind == "text", section.columns))
    kept: list[Row] = []
    nothings: list[Row] = []
    for row in section.rows:
        is_nothing = (
            row.get("status", "complete") in ("complete", "unfinished")
            and all(_text(each, row) == _NOTHING for each in amounts)
            and not any(row[each.key] for each in counts)
        )
        (nothings if is_nothing else kept).append(row)
    if not amounts or len(nothings) < 2:
        return list(section.rows), []
    if names and len({row[names[0].key] for row in section.rows}) == len(section.rows):
        names = names[:1]
    listed = [one_line(_joined([_text(each, row) for each in names]), _PROSE) for row in nothings[:_MOST_FOLDED_NAMES]]
    more = f" and {rest:,} more" if (rest := len(nothings) - len(listed)) else ""
    so_far = " so far" if any(row.get("status") == "unfinished" for row in nothings) else ""
    return kept, [f"{len(nothings):,} rows of {_NOTHING}{so_far}" + (f": {', '.join(listed)}{more}" if names else "")]


def _drop_difference(table: Table) -> None:
    """The notes name it too."""
    table.columns = [each for each in table.columns if each.column is not DIFFERENCE]


def _move_prose(table: Table) -> None:
    """Sentences read best across the whole width."""
    if len(table.columns) > _FEW_COLUMNS:
        table.under = [each for each in table.columns[1:] if _is_prose(each)]
        table.columns = [each for each in table.columns if each not in table.under]


def _lift_constants(table: Table) -> None:
    """What is the same in every row is said once."""
    amounts = [each for each in table.columns if each.column.kind in ("money", "change")]
    same = [
        each
        for each in table.columns[1:]
        if len(table.rows) > 1
        and len(set(each.texts)) == 1
        and (each.is_text or (each.texts[0] == _NOTHING and each is not amounts[0]))
        and [other.label for other in table.columns].count(each.label) == 1
    ]
    if same:
        table.columns = [each for each in table.columns if each not in same]
        table.closing.insert(0, "In every row: " + "; ".join(f"{each.label} {each.texts[0]}" for each in same))


def _mark_estimates(table: Table) -> None:
    """A mark on an amount takes the place of the column that says how much of it is an estimate."""
    estimates = [each for each in table.columns if is_estimate(each.column) or each.column.key == "basis"]
    marks = [[is_partly_estimated(each.column, row) for row in table.rows] for each in table.columns]
    if not estimates or not any(map(any, marks)):
        return
    table.columns = [
        _Cells(each.column, each.label, [_ESTIMATE_MARK * on + text for on, text in zip(own, each.texts, strict=True)])
        for each, own in zip(table.columns, marks, strict=True)
        if each not in estimates
    ]
    table.has_marks = True


def _drop_spares(table: Table) -> None:
    table.dropped = [each.label for each in table.columns if each.column.is_spare]
    table.columns = [each for each in table.columns if not each.column.is_spare]


def _join_names(table: Table) -> None:
    """One wide column wraps far better than several narrow ones."""
    runs = [list(run) for _, run in groupby(table.columns, key=lambda each: each.is_text)]
    names = next((run for run in runs if run[0].is_text), [])
    if len(names) > 1:
        texts = [_joined(parts) for parts in zip(*(each.texts for each in names), strict=True)]
        joined = _Cells(names[0].column, _joined([each.label for each in names]), texts)
        if joined.narrowest < sum(each.narrowest + len(_GAP) for each in names) - len(_GAP):
            table.columns = [joined if each is names[0] else each for each in table.columns if each not in names[1:]]


def _move_the_last(table: Table) -> None:
    while len(table.columns) > 1 and not table.fits(wrapped=True):
        # A status qualifies the amounts beside it, so it goes last.
        last = next((each for each in table.columns[:1:-1] if each.column.key != "status"), table.columns[-1])
        table.columns.remove(last)
        table.under.insert(0, last)


# In order, each with whether to wrap the table's text instead, if that would do.
_STEPS: Sequence[tuple[Callable[[Table], None], bool]] = (
    (_drop_difference, False),
    (_move_prose, False),
    (_lift_constants, False),
    (_mark_estimates, False),
    (_drop_spares, True),
    (_join_names, True),
    (_move_the_last, True),
)


def _is_prose(cells: _Cells) -> bool:
    return any(len(text) > _PROSE and text.count(" ") > 4 for text in cells.texts)


def _text(column: Column, row: Row) -> str:
    return printable(column.show(column.value_in(row)))


def _joined(parts: Sequence[str]) -> str:
    return " / ".join(filter(None, parts))


def _padded(text: str, cells: _Cells, width: int) -> str:
    padding = " " * (width - cell_len(text))
    return text + padding if cells.column.kind in ("text", "time") else padding + text
