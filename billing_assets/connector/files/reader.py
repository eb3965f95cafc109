"""Reading one file as typed columns, whatever its format and however it was saved."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from uuid import uuid4

import duckdb

from billing_assets.connector.files.archives import ZIP_START, unzip
from billing_assets.connector.files.columns import Column, FileFormat, identifier
from billing_assets.connector.files.csv_rows import cell_batches, cell_schema, refuse_cut_last_cell
from billing_assets.connector.files.head import MAX_ROW_BYTES, Head, Header, explained, read_head
from billing_assets.connector.files.integrity import check_parquet, check_text, too_long, zero_free_chunks
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.queries import (
    FILE_INDEX,
    SCAN,
    FileQuery,
    by_member,
    path_literal,
    read_parquet,
)
from billing_assets.connector.files.scans import (
    Scan,
    longest_json_object,
    parquet_schema,
    scan_csv,
    scan_json,
    scan_parquet,
    without_clashes,
)
from billing_assets.connector.files.scratch_database import ScratchDatabase
from billing_assets.connector.files.selects import (
    copied_cells,
    daily_counts,
    distinct_labels,
    rows_to_copy,
    typed_in_place,
)
from billing_assets.connector.files.shortcuts import Shortcuts
from billing_assets.connector.files.values import NOT_LABELS
from billing_assets.connector.source import FetchContext
from billing_assets.core.errors import SourceError

Recognizer = Callable[[Sequence[str]], str | None]
_Copier = Callable[[Scan], tuple[Path, int]]
"""Writes a scan's result to a file, and says how many rows it scanned."""

_WORTH_PROBING_BYTES = 2 * 2**20
_MOST_LOOKED_UP = 500_000
_POSITION = ("scanned.file_row_number as file_row", FILE_INDEX, "0 as member")
_QUICK_TO_WRITE = "compression uncompressed, parquet_version v2, dictionary_size_limit 1000"


@dataclass(frozen=True)
class OpenFile:
    """A file whose first lines have the columns that were asked for."""

    file: DataFile
    head: Head
    scan: Scan

    @property
    def path(self) -> Path:
        return self.scan.paths[0]


class FileReader(ScratchDatabase):
    def __init__(self, context: FetchContext, given: FileFormat) -> None:
        super().__init__(context, is_private=given.has_private_cells)
        self._given = given
        self._without_labels: dict[tuple[str, str], int] = {}
        self._open_ended: set[str] = set()
        self._unzipped: dict[str, Path] = {}
        self._parquet_scans: dict[str, Scan] = {}

    def fetch(self, file: DataFile) -> None:
        with self._blaming(file):
            file.fetch()

    def release(self, file: DataFile) -> None:
        """Delete what was downloaded or unpacked, once its rows have been copied."""
        self._delete_unzipped(file)
        file.release()

    def _delete_unzipped(self, file: DataFile) -> None:
        if unzipped := self._unzipped.pop(file.name, None):
            unzipped.unlink()

    @property
    def notes(self) -> list[str]:
        """What the person running the pipeline should know about the files read so far."""
        notes = []
        if self._without_labels:
            (_, column), rows = min(self._without_labels), sum(self._without_labels.values())
            files, loaded = _some(name for name, _ in self._without_labels), "row is" if rows == 1 else "rows are"
            notes.append(
                f"{files}: {rows:,} {loaded} loaded without labels, because {column} is not a JSON object there"
            )
        if self._open_ended:
            notes.append(
                f"{_some(self._open_ended)}: no line end follows the last amount; check that it is not cut off"
            )
        return notes

    def names(self, file: DataFile, columns: Mapping[str, Column]) -> Sequence[str]:
        """The file's own column names. `columns` tell its header from a title above it."""
        with self._blaming(file):
            return self._scan(file, columns)[1].names

    def read(
        self,
        file: DataFile,
        columns: Mapping[str, Column],
        what: str,
        recognize: Recognizer = lambda names: None,
    ) -> str:
        """A query for the columns and `file_row`, which any DuckDB can run while the scratch folder lasts.

        Text is parsed and checked once, into Parquet. Parquet is read in place, so its bad values
        surface in the first query that reads them: pass the file to `query`.
        A column that the file lacks is NULL, whereas an empty list in a `json` column is `[]`.
        `what` completes "it is not …". `recognize` may say what a file with these column names is instead.
        """
        rows = self.read_alike([opened := self.open(file, columns, what, recognize)], columns)
        if opened.scan.is_text:
            self.release(file)
        return f"select * exclude (file_index, member) from ({rows.sql})"

    def open(self, file: DataFile, columns: Mapping[str, Column], what: str, recognize: Recognizer) -> OpenFile:
        with self._blaming(file):
            head, scan = self._scan(file, columns)
            [path] = scan.paths
            if head.format == "parquet":
                check_parquet(path, lambda: self.connection.execute(zero_free_chunks(path_literal(path))).fetchall())
                if renamed := without_clashes(scan):
                    scan = self._scan_parquet(self._copy(renamed)[0])
            if instead := recognize(scan.names) or (scan.header and recognize(scan.header.top_row)):
                raise SourceError(f"it is {instead}")
            _check_columns(scan, columns, what)
            return OpenFile(file, head, scan)

    def read_alike(self, alike: Sequence[OpenFile], columns: Mapping[str, Column]) -> FileQuery:
        """As `read`, for files with equal scans. `member` is the place of a row's file among them.

        Several fail together without naming a file, and also where one only needs to be read row by row.
        """
        first, scan, shortcuts = alike[0], alike[0].scan, Shortcuts()
        is_large = first.file.size >= _WORTH_PROBING_BYTES
        with self._blaming(None if alike[1:] else first.file):
            if alike[1:]:
                copy, starts = self._copy_together(alike, columns)
                position = f"file_row_number - {by_member([*map(str, starts)])} as file_row, {FILE_INDEX}, member"
                cells = copied_cells(scan, columns, shortcuts)
                rows = FileQuery(f"select {cells}, {position} from {SCAN} as scanned", copy)
            elif scan.is_text:
                copy = self._parse(first, lambda scan: self._copy(rows_to_copy(scan, columns)))
                cells = copied_cells(scan, columns, shortcuts)
                rows = FileQuery(f"select {', '.join([cells, *_POSITION])} from {SCAN} as scanned", copy)
            else:
                lookup = self._lookup(scan, columns) if is_large else None
                in_place = replace(scan, source=SCAN)
                typed = typed_in_place(in_place, columns, _POSITION, shortcuts, has_lookup=bool(lookup))
                rows = FileQuery(typed, first.path, scan.schema, lookup=lookup)
            probe = shortcuts.probe(rows) if is_large else ""
            rows = shortcuts.taking({row["name"] for row in (self.query(probe) if probe else ())}, rows)
            return self._noting_bad_labels(alike, columns, rows)

    def count(self, file: DataFile, keys: Mapping[str, Column], moment: Column, what: str, select: str) -> Path:
        """Count rows by day and keys in one pass, into a Parquet file.

        Keys are text, and have no aliases.
        `select` picks from `usage_date`, the keys, `row_count`, `first_at` and `last_at`.
        """
        columns = {**keys, "moment": moment}

        def copy(scan: Scan) -> tuple[Path, int]:
            counts = f"select {select}, row_count as scanned_rows from ({daily_counts(scan, keys, moment)})"
            path, _ = self._copy(counts, _QUICK_TO_WRITE)
            [scanned] = self.query(f"select coalesce(sum(scanned_rows), 0) as rows from {read_parquet(path)}")
            return path, scanned["rows"]

        opened = self.open(file, columns, what, lambda names: None)
        with self._blaming(file):
            counts = self._parse(opened, copy) if opened.scan.is_text else copy(opened.scan)[0]
        self._delete_unzipped(file)  # a download stays, since some of its rows may be wanted
        return counts

    def _scan(self, file: DataFile, columns: Mapping[str, Column]) -> tuple[Head, Scan]:
        head = read_head(path := self._content(file))
        if head.format == "parquet":
            return head, self._scan_parquet(path)
        return head, (scan_csv if head.format == "csv" else scan_json)(path, head, [*columns.values()], self._given)

    def _scan_parquet(self, path: Path) -> Scan:
        """Asking DuckDB for a file's columns takes longer than reading a small one, so it is asked once a schema."""
        schema = parquet_schema(path)
        if not (schema and (scan := self._parquet_scans.get(schema))):
            scan = self._parquet_scans[schema] = scan_parquet(self.connection, path, self._given)
        return replace(scan, paths=[path])

    def _content(self, file: DataFile) -> Path:
        """The file itself, or what it holds if it is a zip archive."""
        if file.name not in self._unzipped:
            with explained():
                with file.path.open("rb") as stream:
                    if stream.read(len(ZIP_START)) != ZIP_START:
                        return file.path
                unzip(file.path, target := self._scratch / uuid4().hex)
            self._unzipped[file.name] = target
        return self._unzipped[file.name]

    def _lookup(self, scan: Scan, columns: Mapping[str, Column]) -> Path | None:
        if not (distinct := distinct_labels(scan, columns)):
            return None
        path, rows = self._copy(f"{distinct} limit {_MOST_LOOKED_UP + 1}")
        [keys] = self.query(f"select count(distinct lookup_key) as count from {read_parquet(path)}")
        # A key is DuckDB's plain hash, which is quick, but which two lists can share.
        return path if rows == keys["count"] <= _MOST_LOOKED_UP else None

    def _noting_bad_labels(
        self, alike: Sequence[OpenFile], columns: Mapping[str, Column], rows: FileQuery
    ) -> FileQuery:
        find = alike[0].scan.find
        for alias, column in columns.items():
            cells = {name: cell for name in column.names if column.kind == "labels" and (cell := find(name))}
            if any(cell.type_id != "list" for cell in cells.values()):
                labels = identifier(alias)
                counts = f"select member, count(*) as rows from ({rows.sql}) where {labels} = {NOT_LABELS} group by 1"
                if bad := self.query(counts):
                    for each in bad:
                        self._without_labels[alike[each["member"]].file.name, next(iter(cells))] = each["rows"]
                    emptied = f"select * replace (nullif({labels}, {NOT_LABELS}) as {labels}) from ({rows.template})"
                    rows = replace(rows, template=emptied)
        return rows

    def _copy_together(self, alike: Sequence[OpenFile], columns: Mapping[str, Column]) -> tuple[Path, list[int]]:
        """The typed rows, file after file, and where each file's begin."""
        expected = [self._check(each) if each.scan.is_text else None for each in alike]
        scan = alike[0].scan.over([each.path for each in alike])
        copy, _ = self._copy(rows_to_copy(scan, columns, ["file_index as member"]))
        found = self.query(f"select member, count(*) as rows from {read_parquet(copy)} group by 1")
        by_file = {row["member"]: row["rows"] for row in found}
        counts = [by_file.get(member, 0) for member in range(len(alike))]
        if any(lines not in (None, rows) for lines, rows in zip(expected, counts, strict=True)):
            raise SourceError("a file has lines that are not rows.")
        return copy, [0, *accumulate(counts[:-1])]

    def _check(self, opened: OpenFile) -> int | None:
        """Refuse damaged text. For CSV, return how many lines follow the header."""
        text, header = check_text(opened.path, opened.head), opened.scan.header
        if header:
            refuse_cut_last_cell(text, header)
            if header.ends_in_amount and text.tail[-1:] not in b'"\r\n':
                self._open_ended.add(opened.file.name)
            return text.lines - header.rows_above - 1
        limit = MAX_ROW_BYTES["json"]
        may_hold_too_much = text.size > limit and opened.head.json_shape != "newline_delimited"
        if may_hold_too_much and self.query(longest_json_object(opened.path, opened.head))[0]["size"] > limit:
            raise SourceError(f"a row: {too_long('json')}.")
        return None

    def _parse(self, opened: OpenFile, copy: _Copier) -> Path:
        header = opened.scan.header
        return self._parse_csv(opened, header, copy) if header else self._parse_json(opened, copy)

    def _parse_csv(self, opened: OpenFile, header: Header, copy: _Copier) -> Path:
        """DuckDB's result stands only if it has a row for every line. Anything else is read again, row by row."""
        # Neither keeps every core busy on a gzip file, so they run together. Damage is reported first.
        with ThreadPoolExecutor(1) as pool:
            copying = pool.submit(copy, opened.scan)
            lines = self._check(opened)
        with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
            result, rows = copying.result()
            if rows == lines:
                return result
            result.unlink()
        cells = self.keep_batches(cell_batches(opened.path, opened.head, header), cell_schema(header))
        return copy(opened.scan.numbered(cells, "line"))[0]

    def _parse_json(self, opened: OpenFile, copy: _Copier) -> Path:
        self._check(opened)
        with suppress(duckdb.InvalidInputException):
            return copy(opened.scan)[0]
        # Numbering the rows is slow, and only an error needs it.
        return copy(opened.scan.numbered(f"{opened.scan.sql} with ordinality", "ordinality"))[0]


def _some(files: Iterable[str]) -> str:
    first, *others = sorted(set(files))
    return f"{first} and {len(others):,} more" if others else first


def _check_columns(scan: Scan, columns: Mapping[str, Column], what: str) -> None:
    required = [column for column in columns.values() if column.required]
    if missing := [column.name for column in required if not any(map(scan.find, column.names))]:
        found = ", ".join(name.strip()[:40] for name in scan.names[:6]) + (", …" if len(scan.names) > 6 else "")
        may_be_cells = scan.spelling.is_private and scan.is_text and len(missing) == len(required)
        hint = "Its header has other names, or is missing." if may_be_cells else f"Its columns are {found}."
        raise SourceError(f"it is not {what}: it has no column {', '.join(missing)}. {hint}")
