"""For each format, the DuckDB table function that scans a file and the SQL that reaches a cell in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb

from billing_assets.connector.files.columns import Column, FileFormat, folded, identifier
from billing_assets.connector.files.credits import ITEM
from billing_assets.connector.files.head import (
    MAX_ROW_BYTES,
    Head,
    Header,
    evident_date_order,
    evident_decimal_mark,
    find_header,
)
from billing_assets.connector.files.queries import PARQUET_SCAN, PATHS, path_list, path_literal, read_parquet
from billing_assets.connector.files.values import Spelling, without_placeholder
from billing_assets.core.errors import SourceError
from billing_assets.warehouse.dialect import DUCKDB


@dataclass(frozen=True)
class Cell:
    sql: str
    type_id: str = "varchar"
    fields: Mapping[str, "Cell"] = field(default_factory=dict)
    """Of a record. For a list of records, those of its `ITEM`."""
    narrowed: str | None = None
    """The same number in a cheaper type, or NULL where it does not fit."""


@dataclass(frozen=True)
class Scan:
    """Equal for files that one query can read."""

    source: str
    """A table function over `PATHS`, or whatever else has the cells."""
    paths: Sequence[Path] = field(compare=False)
    cells: Mapping[str, Cell]
    """By folded name. A CSV file's also by their own, since two tags can differ only in case."""
    spelling: Spelling
    names: Sequence[str] = field(compare=False)
    """The file's own column names, as far as its first lines show them."""
    is_text: bool = True
    header: Header | None = field(default=None, compare=False)
    """Of a CSV file."""
    schema: str = ""
    """Of a Parquet file: the same for those that one scan can read together."""
    where: str = ""

    @property
    def sql(self) -> str:
        source = self.source.replace(PATHS, path_list(self.paths))
        return f"(from {source} where {self.where})" if self.where else source

    def numbered(self, rows: str, position: str | None) -> "Scan":
        """The same cells from other rows, whose `position` column lets an error say which row is at fault."""
        return replace(self, source=rows, where="", spelling=replace(self.spelling, position=position))

    def over(self, paths: Sequence[Path]) -> "Scan":
        """The same cells from several files, which `file_index` tells apart."""
        rows = f"(select *, file_index from {self.source} where {self.where or 'true'})"
        return replace(self.numbered(rows, None), paths=paths)

    def find(self, name: str) -> Cell | None:
        cell = self.cells.get(name) or self.cells.get(folded(name))
        if cell is None:
            top, *keys = name.split(".")
            cell = self.cells.get(folded(top)) if keys else None
            while cell and keys and cell.type_id == "struct":
                cell = cell.fields.get(folded(keys.pop(0)))
            if cell and cell.type_id == "map" and len(keys) == 1:
                cell = Cell(f"cast({cell.sql}[{DUCKDB.text(keys[0])}] as varchar)")
            elif cell and keys:
                cell = Cell(self._inside_json(cell, top, keys))
        return cell

    def _inside_json(self, cell: Cell, name: str, keys: Sequence[str]) -> str:
        pointer = DUCKDB.text("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))
        text = without_placeholder(cell.sql) if cell.type_id == "varchar" else f"to_json({cell.sql})"
        return f"json_extract_string({text}, {pointer})"


def parquet_schema(path: Path) -> str:
    """Equal for files that differ only in their rows. Empty where that cannot be said."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        _, _, fields = str(pq.read_metadata(path).schema).partition("\n")  # the first line has an address in memory
    except (pa.ArrowException, OSError, ValueError):
        return ""
    return fields


def scan_parquet(connection: duckdb.DuckDBPyConnection, path: Path, given: FileFormat) -> Scan:
    described = connection.execute(f"select * from {read_parquet(path)} limit 0").description
    cells = {folded(name): _cell(f"scanned.{identifier(name)}", kind) for name, kind, *_ in described}
    spelling = Spelling(
        given.date_order,
        given.decimal_mark,
        True,
        "file_row_number",
        1,
        given.writes_month_first,
        given.has_private_cells,
    )
    schema = str([column[:2] for column in described])
    names = [column[0] for column in described]
    return Scan(PARQUET_SCAN, [path], cells, spelling, names, is_text=False, schema=schema)


def without_clashes(scan: Scan) -> str | None:
    """A query for a Parquet file's rows, if a column of its own hides DuckDB's number of the row or the file."""
    clashes = [name for name in scan.names if name.lower() in ("file_row_number", "file_index")]
    renamed = ", ".join(f"{identifier(name)} as {identifier(name.replace('_', ' '))}" for name in clashes)
    return f"select * rename ({renamed}) from {scan.sql}" if clashes else None


def _cell(sql: str, kind: Any) -> Cell:
    if kind.id == "decimal" and 9 < (scale := dict(kind.children)["scale"]) < 16:
        # Rounding a wide decimal is ten times slower than narrowing it first.
        return Cell(sql, kind.id, narrowed=f"try_cast({sql} as decimal(18, {scale}))")
    if kind.id == "list":
        return Cell(sql, kind.id, _cell(ITEM, kind.children[0][1]).fields)
    children = kind.children if kind.id == "struct" else []
    return Cell(sql, kind.id, {folded(name): _cell(f"{sql}.{identifier(name)}", child) for name, child in children})


def scan_json(path: Path, head: Head, columns: Sequence[Column], given: FileFormat) -> Scan:
    """A row may leave any key out, so every key that is asked for counts as a column."""
    seen = list(dict.fromkeys(re.findall(r'"([^"\\]{1,100})"\s*:', head.text[:50_000])))
    keys = {folded(top): top for column in columns for name in column.names for top in [name.split(".")[0]]}
    whole = {folded(name) for column in columns for name in column.names}
    keys |= {
        folded(key): key for key in reversed(seen) if folded(key) in whole.union(keys) and key not in keys.values()
    }
    keys |= {folded(key): key for key in seen if key in {name for column in columns for name in column.names}}
    types = ", ".join(f"{DUCKDB.text(key)}: 'varchar'" for key in keys.values())
    sql = f"read_json({PATHS}, {_json_options(head)}, records = true, columns = {{{types}}})"
    cells = {name: Cell(f"scanned.{identifier(key)}") for name, key in keys.items()}
    return Scan(sql, [path], cells, Spelling(given.date_order, None, True, is_private=given.has_private_cells), seen)


def longest_json_object(path: Path, head: Head) -> str:
    """A query for its size in bytes. DuckDB's own limit lets objects of twice the size through."""
    objects = f"read_json_objects({path_literal(path)}, {_json_options(head)})"
    return f"select coalesce(max(strlen(json)), 0) as size from {objects}"


def _json_options(head: Head) -> str:
    return f"format = '{head.json_shape}', {_options(head)}"


def scan_csv(path: Path, head: Head, columns: Sequence[Column], given: FileFormat) -> Scan:
    """It may drop rows of a damaged file without an error, so count what it returns."""
    header = find_header(head.text, columns)
    places = {folded(name): place for place, name in enumerate(header.names)}
    fits = all(places.keys() & map(folded, column.names) for column in columns if column.required)
    exact = {column.name for column in columns}
    for place, name in enumerate(header.names):
        twin = header.names[places[folded(name)]]
        are_told_apart = name != twin and exact.issuperset((name, twin)) and header.names.count(name) == 1
        if fits and places[folded(name)] != place and place in header.used and not are_told_apart:
            raise SourceError(f"it has two columns named {name.strip()}. Remove one.")

    def sample(*kinds: str) -> list[str]:
        wanted = [places.get(folded(name)) for column in columns if column.kind in kinds for name in column.names]
        return [row[place] for row in header.sample for place in wanted if place is not None and place < len(row)]

    spelling = Spelling(
        given.date_order or evident_date_order(sample("timestamp")),
        given.decimal_mark or evident_decimal_mark(sample("numeric", "int64")),
        header.delimiter == ",",
        is_usually_month_first=given.writes_month_first,
        is_private=given.has_private_cells,
    )
    every = {f"c{place}": "varchar" for place in range(len(header.names))}
    # Dropping a repeated header makes the count differ, even where every column takes text.
    not_header = [f"c{place} is distinct from {DUCKDB.text(header.names[place])}" for place in header.used[-1:]]
    sql = f"""read_csv(
        {PATHS}, auto_detect = false, header = false, skip = {header.rows_above + 1},
        columns = {every}, delim = '{header.delimiter}', quote = '"', escape = '"',
        max_line_size = {MAX_ROW_BYTES["csv"]}, {_options(head)}
    )"""
    cells = {name: Cell(f"scanned.c{place}") for name, place in places.items()}
    cells |= {name: Cell(f"scanned.c{place}") for place, name in enumerate(header.names) if name in exact}
    return Scan(sql, [path], cells, spelling, header.names, header=header, where="".join(not_header))


def _options(head: Head) -> str:
    return f"compression = '{'gzip' if head.compression == 'gzip' else 'uncompressed'}', hive_partitioning = false"
