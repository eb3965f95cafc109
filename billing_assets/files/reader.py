"""Reading one file as typed columns, whatever its format and however it was saved."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import duckdb

from billing_assets.errors import SourceError
from billing_assets.files.columns import Column, FileFormat, identifier
from billing_assets.files.head import Head, read_head, with_plain_line_ends
from billing_assets.files.listing import DataFile
from billing_assets.files.scans import Scan, path_literal, scan_csv, scan_json, scan_parquet
from billing_assets.files.selects import daily_counts, typed_rows
from billing_assets.files.values import NOT_LABELS, REFUSAL
from billing_assets.vendors.source import FetchContext
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.duckdb_reader import connect
from billing_assets.warehouse.interface import Row

Recognizer = Callable[[Sequence[str]], str | None]

_WIDEST_UNION = 200
_QUICK_TO_WRITE = "compression uncompressed, parquet_version v2, dictionary_size_limit 1000"


class FileReader:
    """A DuckDB of its own, which spills to the scratch folder instead of passing the memory limit."""

    def __init__(self, context: FetchContext, given: FileFormat) -> None:
        self._scratch = context.scratch
        self._given = given
        self._without_labels: dict[tuple[str, str], int] = {}
        self.connection = connect(
            memory_limit=context.settings.warehouse.memory_limit, temp_directory=str(context.scratch / "spill")
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.connection.close()

    @property
    def notes(self) -> list[str]:
        """What the person running the pipeline should know about the files read so far."""
        if not self._without_labels:
            return []
        (file, column), rows = min(self._without_labels), sum(self._without_labels.values())
        others = " and other files" if any(name != file for name, _ in self._without_labels) else ""
        loaded = "1 row is" if rows == 1 else f"{rows:,} rows are"
        return [f"{file}{others}: {loaded} loaded without labels, because {column} is not a JSON object there"]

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
        with _blaming(file):
            head, scan = self._open(file, columns, what, recognize)
            if scan.is_text:
                copy = self._parse(file, head, scan, columns, lambda scan: self._copy(typed_rows(scan, columns)))
                rows = f"select {', '.join(map(identifier, columns))}, file_row_number as file_row from {_stored(copy)}"
            else:
                rows = typed_rows(scan, columns, ["scanned.file_row_number as file_row"])
            return self._noting_bad_labels(file, scan, columns, rows)

    def count(self, file: DataFile, keys: Mapping[str, Column], moment: Column, what: str, select: str) -> Path:
        """Count rows by day and keys in one pass, into a Parquet file.

        Keys are text, and have no aliases.
        `select` picks from `usage_date`, the keys, `row_count`, `first_at` and `last_at`.
        """
        columns = {**keys, "moment": moment}

        def copy(scan: Scan) -> Path:
            return self._copy(f"select {select} from ({daily_counts(scan, keys, moment)})", _QUICK_TO_WRITE)

        with _blaming(file):
            head, scan = self._open(file, columns, what, lambda names: None)
            return self._parse(file, head, scan, columns, copy)

    def query(self, sql: str, file: DataFile | None = None) -> list[Row]:
        """Timestamps come back without a zone, in UTC. A failure names the file."""
        with _blaming(file):
            result = self.connection.execute(sql)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def keep(self, sql: str, file: DataFile | None = None) -> str:
        """Store a query's result in the scratch folder, and return what to select it from."""
        with _blaming(file):
            return _stored(self._copy(sql))

    def union(self, queries: Sequence[str]) -> str:
        """Each query takes memory to plan, so very many are first gathered into a few files."""
        if len(queries) <= _WIDEST_UNION:
            return _union(queries)
        starts = range(0, len(queries), _WIDEST_UNION)
        return _union([f"select * from {self.keep(_union(queries[at : at + _WIDEST_UNION]))}" for at in starts])

    def keep_batches(self, batches: Iterator[Any], schema: Any) -> str:
        """The same for Arrow batches."""
        import pyarrow.parquet as pq

        path = self._new_path()
        with pq.ParquetWriter(path, schema) as writer:
            for batch in batches:
                writer.write_batch(batch.cast(schema))
        return _stored(path)

    def _open(
        self, file: DataFile, columns: Mapping[str, Column], what: str, recognize: Recognizer
    ) -> tuple[Head, Scan]:
        head = read_head(file.path)
        scan = self._scan(file.path, head, columns, careful=False)
        if instead := recognize(scan.names):
            raise SourceError(f"it is {instead}")
        _check_columns(scan, head, columns, what)
        return head, scan

    def _noting_bad_labels(self, file: DataFile, scan: Scan, columns: Mapping[str, Column], rows: str) -> str:
        for alias, column in columns.items():
            cells = {name: cell for name in column.names if column.kind == "labels" and (cell := scan.find(name))}
            if any(cell.type_id != "list" for cell in cells.values()):
                labels = identifier(alias)
                [bad] = self.query(f"select count_if({labels} = {NOT_LABELS}) as rows from ({rows})")
                if bad["rows"]:
                    self._without_labels[file.name, next(iter(cells))] = bad["rows"]
                    rows = f"select * replace (nullif({labels}, {NOT_LABELS}) as {labels}) from ({rows})"
        return rows

    def _scan(self, path: Path, head: Head, columns: Mapping[str, Column], careful: bool) -> Scan:
        if head.format == "parquet":
            return scan_parquet(self.connection, path, self._given)
        scan = scan_csv if head.format == "csv" else scan_json
        return scan(path, head, list(columns.values()), self._given, careful)

    def _parse(
        self, file: DataFile, head: Head, scan: Scan, columns: Mapping[str, Column], copy: Callable[[Scan], Path]
    ) -> Path:
        try:
            return copy(scan)
        except duckdb.InvalidInputException:
            if not scan.is_text:
                raise
            plain = with_plain_line_ends(file.path, head, self._scratch / "plain")
            return copy(self._scan(plain, replace(head, compression="none"), columns, careful=True))

    def _copy(self, sql: str, options: str = "compression snappy") -> Path:
        path = self._new_path()
        self.connection.execute(f"copy ({sql}) to {DUCKDB.text(str(path))} (format parquet, {options})")
        return path

    def _new_path(self) -> Path:
        return self._scratch / f"{uuid4().hex}.parquet"


def _stored(path: Path) -> str:
    return f"read_parquet({path_literal(path)}, hive_partitioning = false)"


def _union(queries: Sequence[str]) -> str:
    return " union all by name ".join(f"({sql})" for sql in queries)


def _check_columns(scan: Scan, head: Head, columns: Mapping[str, Column], what: str) -> None:
    missing = [c.name for c in columns.values() if c.required and not any(map(scan.find, c.names))]
    if missing:
        found = ", ".join(name.strip()[:40] for name in scan.names[:6]) + (", …" if len(scan.names) > 6 else "")
        if "\x00" in head.text:
            raise SourceError("it is not UTF-8 text. Save it as CSV UTF-8.")
        raise SourceError(f"it is not {what}: it has no column {', '.join(missing)}. Its columns are {found}.")


@contextmanager
def _blaming(file: DataFile | None) -> Iterator[None]:
    prefix = f"{file.name}: " if file else ""
    try:
        yield
    except SourceError as error:
        raise SourceError(f"{prefix}{error}") from None
    except duckdb.Error as error:
        raise SourceError(f"{prefix}{_cause(error)}") from error


def _cause(error: duckdb.Error) -> str:
    message = str(error)
    if REFUSAL in message:
        return message.partition(REFUSAL)[2].split("\n\nLINE")[0].replace(":  ", ": ").replace("\n", " ")
    if isinstance(error, duckdb.OutOfMemoryException):
        return "reading ran out of memory. Raise `warehouse.memory_limit`."
    line = re.search(r"(?i)\bline:? (\d+)", message)
    place = f" at line {line[1]}" if line else ""
    causes = {
        "unicode|utf-?8": f"it is not UTF-8 text{place}. Save it as CSV UTF-8.",
        "gzip|magic bytes|too small to be": "it is cut off or damaged. Fetch it again.",
        "unterminated quote": f"it is cut off, or a quote is never closed{place}.",
        "malformed json": f"it is cut off, or is not valid JSON{place.replace('at', 'near')}.",
        "maximum.(line|object).size": f"a row is too long{place}.",
    }
    for pattern, cause in causes.items():
        if re.search(pattern, message.partition("Possible")[0], re.IGNORECASE):
            return cause
    return f"it cannot be read: {message.splitlines()[0][:300]}"
