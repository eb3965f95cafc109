"""Reading a table of amounts that a person keeps, as CSV or a workbook, without its headings, notes and totals."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

from billing_assets.connector.files.columns import Column, FileFormat, folded
from billing_assets.connector.files.csv_rows import cell_batches, cell_schema, refuse_cut_last_cell
from billing_assets.connector.files.currencies import currencies_in, sign_in_name, split_sign
from billing_assets.connector.files.head import Header, read_head
from billing_assets.connector.files.integrity import check_text
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.files.scans import scan_csv
from billing_assets.connector.files.selects import typed_rows
from billing_assets.connector.files.workbook import UNSAVED, as_shown, tabs_as_csv
from billing_assets.connector.source import FetchContext
from billing_assets.core.errors import SourceError
from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Row

_TOTAL = r"(grand |sub[ -]?|running |monthly |annual )?(totals?|sum)|(gesamt|zwischen)?summe|gesamt|totaal|totale"
_PERIOD = r"for|to date|ytd|year|month|cost|spend|usd|eur|gbp|(fy|q|h)?[\d/-]+|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"  # noqa: E501
_HAS_TOTAL = re.compile(rf"(?i)\b({_TOTAL}|average)\b")
# Total Security and Sum Up are companies.
_IS_TOTAL = re.compile(rf"(?i)(({_PERIOD})\W+)*({_TOTAL})(\W+({_PERIOD}))*\W*")
_MAY_BE_TOTAL = re.compile(rf"(?i)\b({_TOTAL})\b|^(overall|all( vendors| bills| services)?)$")
_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
# Those who put these signs first write thousands with a comma.
_THOUSANDS = re.compile(r"[-(]?(US)?[$£¥] ?[-(]?[1-9]\d{0,2},\d{3}\)?")
_NOTHING = ("-", "–", "—")


@dataclass(frozen=True)
class SheetLayout:
    columns: Mapping[str, Column]
    """By key, among them `date` and `amount`. A required one must be in the header, but a row may leave it empty."""
    label: str
    """The key of the column that says what a row is for."""
    tabs: Collection[str] = ()
    """By default, every visible tab that has the required columns."""


@dataclass(frozen=True)
class SheetTable:
    name: str
    """Its file, and its tab if it has one."""
    file: DataFile
    rows: list[Row]
    """The layout's columns, `line`, and the `sign` of the amount's currency where it has one."""
    totals: list[int]
    """The rows that have an amount and were left out."""
    has_line_end: bool
    unread_currencies: Mapping[str, set[str]]
    """By header, those in each column that is not in the layout."""


class _OtherTableError(SourceError):
    """It lacks a required column."""


def read_tables(
    reader: FileReader, context: FetchContext, file: DataFile, layout: SheetLayout, given: FileFormat
) -> list[SheetTable]:
    if not file.name.lower().endswith((".xlsx", ".xlsm")):
        return [_read(reader, file, file.path, None, layout, given)]
    with _named(file.name):
        tabs = tabs_as_csv(file.path, context.scratch)
        if absent := [name for name in layout.tabs if name not in tabs]:
            raise SourceError(f"it has no tab {absent[0]}. Its visible tabs are {', '.join(tabs)}.")
    tables, others = [], []
    for tab in layout.tabs or tabs:
        try:
            tables.append(_read(reader, file, tabs[tab], tab, layout, given))
        except _OtherTableError as error:
            others.append(str(error))
    if others and (layout.tabs or not tables):
        raise SourceError(" ".join(others[:5]))
    return tables


def _read(
    reader: FileReader, file: DataFile, path: Path, tab: str | None, layout: SheetLayout, given: FileFormat
) -> SheetTable:
    name = f"{file.name}, tab {tab}" if tab else file.name
    with _named(name):
        head = read_head(path)
        if not head.text.strip() and not tab:
            raise SourceError("it is empty. If it is being saved, run again.")
        scan = scan_csv(path, head, [*layout.columns.values()], given)
        header = scan.header
        assert header
        _check_columns(header, layout)
        refuse_cut_last_cell(text := check_text(path, head), header)
        keys = {folded(each): key for key, column in layout.columns.items() for each in column.names}
        places = {f"c{place}": keys.get(folded(header.names[place]), "") for place in header.used}
        kept, totals, signs = [], [], {}
        for batch in cell_batches(path, head, header):
            for row in batch.to_pylist():
                for place, key in places.items():
                    row[place] = _tidy(row[place], key, layout, is_workbook=bool(tab))
                cells = {key: row[place] for place, key in places.items() if row[place]}
                if _is_entry(cells, layout.label):
                    _refuse_errors(cells, row["line"], layout)
                    amount = next(place for place, key in places.items() if key == "amount")
                    if not scan.spelling.decimal_mark and _THOUSANDS.fullmatch(row[amount]):
                        row[amount] = row[amount].replace(",", "")
                    row[amount], signs[row["line"]] = split_sign(row[amount])
                    kept.append(row)
                elif re.search(r"\d", cells.get("amount", "")):
                    totals.append(row["line"])
        schema = cell_schema(header)
        numbered = scan.numbered(reader.keep_batches(iter([pa.RecordBatch.from_pylist(kept, schema)]), schema), "line")
        columns = {key: replace(column, required=False) for key, column in layout.columns.items()}
        rows = reader.query(f"{typed_rows(numbered, columns, ['line'])} order by line")
    usual = sign_in_name(next(each for each in header.names if keys.get(folded(each)) == "amount"))
    sums = _dated_totals(rows, layout.label)
    rows = [row | {"sign": signs[row["line"]] or usual} for row in rows if row["line"] not in sums]
    unread = ((place, title.strip()) for place, title in enumerate(header.names) if place not in header.used)
    currencies = {title: currencies_in(row[n] for row in header.sample if row[n:]) for n, title in unread}
    return SheetTable(name, file, rows, sorted({*totals, *sums}), text.tail.endswith((b"\n", b"\r")), currencies)


def _check_columns(header: Header, layout: SheetLayout) -> None:
    names = set(map(folded, header.names))
    missing = [c.name for c in layout.columns.values() if c.required and names.isdisjoint(map(folded, c.names))]
    if missing:
        found = ", ".join([name.strip()[:40] for name in header.names if name.strip()][:20]) or "none"
        # A tab with dates and amounts under the right names is meant to be read.
        is_ours = all(folded(layout.columns[key].name) in names for key in ("date", "amount"))
        raise (SourceError if is_ours else _OtherTableError)(
            f"it has no column {', '.join(missing)}. Its columns are {found}. Name them in `columns`"
            + (", or choose `tabs`." if is_ours else ".")
        )


def _tidy(cell: str, key: str, layout: SheetLayout, is_workbook: bool) -> str:
    is_name = key and key != "currency" and layout.columns[key].kind == "string"
    text = " ".join(unicodedata.normalize("NFC" if is_name else "NFKC", cell).split())
    if key and layout.columns[key].kind == "numeric":
        return "" if text in _NOTHING and key != "amount" else text
    return "" if text in _NOTHING else as_shown(text) if is_workbook else text


def _is_entry(cells: Mapping[str, str], label: str) -> bool:
    """False for a heading, a note or a total. A row that may be an entry with its date forgotten is kept."""
    day = cells.get("date", "")
    if _IS_TOTAL.fullmatch(cells.get(label, "")) or _HAS_TOTAL.search(day):
        return False
    if day:
        return len(cells) > 1
    words = [text for key, text in cells.items() if key not in ("amount", "currency") and re.search(r"[^\W\dE]", text)]
    is_total = _HAS_TOTAL.search(cells.get(label) or " ".join(words))
    return bool(re.search(r"\d", cells.get("amount", "")) and words and not is_total)


def _dated_totals(rows: Sequence[Row], label: str) -> set[int]:
    """Only its amount tells `Total software` from a company: it is the sum of the rows above it, or of all others."""
    lines: set[int] = set()
    earlier: set[Decimal | None] = set()
    before_last, running = None, ZERO
    whole = sum((row["amount"] or ZERO for row in rows), ZERO)
    for row in rows:
        amount = row["amount"] or ZERO
        # One row is no sum, or a company's second bill would be the total of its first.
        is_sum = running - amount in earlier or (2 * amount == whole and len(rows) > 2)
        if amount and is_sum and _MAY_BE_TOTAL.search(row.get(label) or ""):
            lines.add(row["line"])
        else:
            earlier.add(before_last)
            before_last, running = running, running + amount
    return lines


def _refuse_errors(cells: Mapping[str, str], line: int, layout: SheetLayout) -> None:
    for key, text in cells.items():
        if key and _ERROR.fullmatch(text):
            unsaved = "is a formula with no saved result. Open the file in a spreadsheet, and save it."
            cause = unsaved if text == UNSAVED else f"is the error {text}. Mend its formula."
            raise SourceError(f"row {line}: {layout.columns[key].name} {cause}")


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        raise type(error)(f"{name}: {error}") from None
