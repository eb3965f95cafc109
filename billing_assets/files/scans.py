"""For each format, the DuckDB table function that scans a file and the SQL that reaches a cell in it."""

import glob
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from billing_assets.errors import SourceError
from billing_assets.files.columns import Column, FileFormat, folded, identifier
from billing_assets.files.head import Head, evident_date_order, evident_decimal_mark, find_header
from billing_assets.files.values import Spelling, trimmed, without_placeholder
from billing_assets.warehouse.dialect import DUCKDB

MAX_LINE_BYTES = 2_000_000
_SPARE_COLUMNS = 3


@dataclass(frozen=True)
class Cell:
    sql: str
    type_id: str = "varchar"
    fields: Mapping[str, "Cell"] = field(default_factory=dict)
    narrowed: str | None = None
    """The same number in a cheaper type, or NULL where it does not fit."""


@dataclass(frozen=True)
class Scan:
    sql: str
    cells: Mapping[str, Cell]
    """By folded name."""
    spelling: Spelling
    names: Sequence[str]
    """The file's own column names, as far as its first lines show them."""
    keep: str = "true"
    is_text: bool = True

    def find(self, name: str) -> Cell | None:
        cell = self.cells.get(folded(name))
        if cell is None:
            top, *keys = name.split(".")
            cell = self.cells.get(folded(top)) if keys else None
            while cell and keys and cell.type_id == "struct":
                cell = cell.fields.get(folded(keys.pop(0)))
            if cell and keys:
                cell = Cell(self._inside_json(cell, top, keys))
        return cell

    def _inside_json(self, cell: Cell, name: str, keys: Sequence[str]) -> str:
        pointer = DUCKDB.text("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))
        text = without_placeholder(cell.sql) if cell.type_id == "varchar" else f"to_json({cell.sql})"
        return f"json_extract_string({text}, {pointer})"


def path_literal(path: Path) -> str:
    """DuckDB would take brackets and stars in a name for a pattern."""
    return DUCKDB.text(glob.escape(str(path)))


def scan_parquet(connection: duckdb.DuckDBPyConnection, path: Path, given: FileFormat) -> Scan:
    sql = f"read_parquet({path_literal(path)}, hive_partitioning = false, binary_as_string = true)"
    described = connection.execute(f"select * from {sql} limit 0").description
    cells = {folded(name): _cell(f"scanned.{identifier(name)}", kind) for name, kind, *_ in described}
    spelling = Spelling(given.date_order, given.decimal_mark, True, "file_row_number", 1)
    return Scan(f"{sql} as scanned", cells, spelling, [column[0] for column in described], is_text=False)


def _cell(sql: str, kind: Any) -> Cell:
    if kind.id == "decimal" and 9 < (scale := dict(kind.children)["scale"]) < 16:
        # Rounding a wide decimal is ten times slower than narrowing it first.
        return Cell(sql, kind.id, narrowed=f"try_cast({sql} as decimal(18, {scale}))")
    children = kind.children if kind.id == "struct" else []
    return Cell(sql, kind.id, {folded(name): _cell(f"{sql}.{identifier(name)}", child) for name, child in children})


def scan_json(path: Path, head: Head, columns: Sequence[Column], given: FileFormat, careful: bool) -> Scan:
    """A row may leave any key out, so every key that is asked for counts as a column."""
    seen = list(dict.fromkeys(re.findall(r'"([^"\\]{1,100})"\s*:', head.text[:50_000])))
    keys = {folded(top): top for column in columns for name in column.names for top in [name.split(".")[0]]}
    whole = {folded(name) for column in columns for name in column.names}
    keys |= {
        folded(key): key for key in reversed(seen) if folded(key) in whole.union(keys) and key not in keys.values()
    }
    keys |= {folded(key): key for key in seen if key in {name for column in columns for name in column.names}}
    types = ", ".join(f"{DUCKDB.text(key)}: 'varchar'" for key in keys.values())
    shape = "array" if head.text.lstrip().startswith("[") else "newline_delimited"
    if shape != "array" and not head.text.lstrip().partition("\n")[0].rstrip().endswith("}"):
        shape = "unstructured"
    sql = (
        f"read_json({path_literal(path)}, format = '{shape}', records = true, columns = {{{types}}}, "
        f"compression = '{_compression(head)}', hive_partitioning = false)"
    )
    cells = {name: Cell(f"scanned.{identifier(key)}") for name, key in keys.items()}
    spelling = Spelling(given.date_order, None, True, _position(careful))
    return Scan(_numbered(sql, careful), cells, spelling, seen)


def scan_csv(path: Path, head: Head, columns: Sequence[Column], given: FileFormat, careful: bool) -> Scan:
    """A careful scan is slower. It passes over stray blanks, and knows each row's number."""
    expected = {part for column in columns for name in column.names for part in (name, name.split(".")[0])}
    header = find_header(head.text, expected)
    places = {folded(name): place for place, name in enumerate(header.names)}
    fits = all(places.keys() & map(folded, column.names) for column in columns if column.required)
    for place, name in enumerate(header.names):
        if fits and places[folded(name)] != place and folded(name) in map(folded, expected):
            raise SourceError(f"it has two columns named {name.strip()}. Remove one.")

    def sample(*kinds: str) -> list[str]:
        wanted = [places.get(folded(name)) for column in columns if column.kind in kinds for name in column.names]
        return [row[place] for row in header.sample for place in wanted if place is not None and place < len(row)]

    spelling = Spelling(
        given.date_order or evident_date_order(sample("timestamp")),
        given.decimal_mark or evident_decimal_mark(sample("numeric", "int64")),
        header.delimiter == ",",
        _position(careful),
        header.rows_above + 1,
    )
    width = len(header.names)
    every = [f"c{place}" for place in range(width + (_SPARE_COLUMNS if careful else 0))]
    # With a null marker that no file uses, only a cell that a row lacks is NULL.
    sql = f"""read_csv(
        {path_literal(path)}, auto_detect = false, header = false, skip = {header.rows_above + 1},
        columns = {dict.fromkeys(every, "varchar")}, delim = '{header.delimiter}', quote = '"', escape = '"',
        nullstr = '\x01', compression = '{_compression(head)}', max_line_size = {MAX_LINE_BYTES},
        hive_partitioning = false {", null_padding = true, parallel = false" if careful else ""}
    )"""
    cells = {name: Cell(f"scanned.c{place}") for name, place in places.items()}
    keep = _csv_filter(
        header.names, every, [places[name] for name in places if name in map(folded, expected)], spelling
    )
    return Scan(_numbered(sql, careful), cells, spelling, header.names, keep)


def _csv_filter(names: Sequence[str], every: Sequence[str], used: Sequence[int], spelling: Spelling) -> str:
    """Leave out blank rows and repeats of the header. Refuse a row whose cells do not line up with it."""
    cells = [f"c{place}" for place in used] or every
    filled = " or ".join(f"{trimmed(cell)} != ''" for cell in cells)
    # The first cell of a repeated header may follow a byte-order mark.
    titles = (f"ends_with(c{place}, {DUCKDB.text(names[place])})" for place in used)
    is_header = " and ".join(titles) or "false"
    checks = ""
    if spare := every[len(names) :]:
        last = max((place for place, name in enumerate(names) if name.strip()), default=0)
        short = spelling.refuse("it has fewer cells than the header. If it is the last row, the file is cut off.")
        long = spelling.refuse("it has more cells than the header. Put quotes around a value that holds the delimiter.")
        checks = f"when c{last} is null then {short} when trim(concat({', '.join(spare)})) != '' then {long}"
    return f"case when {is_header} then false when {filled} then case {checks} when true then true end end"


def _compression(head: Head) -> str:
    return "gzip" if head.compression == "gzip" else "uncompressed"


def _numbered(sql: str, careful: bool) -> str:
    return f"{sql} {'with ordinality' if careful else ''} as scanned"


def _position(careful: bool) -> str | None:
    return "ordinality" if careful else None
