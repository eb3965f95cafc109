"""Reading a CSV file row by row. It is slower than DuckDB, but no row can go missing, and a fault has a place."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from billing_assets.connector.files.columns import folded
from billing_assets.connector.files.head import MAX_ROW_BYTES, Head, Header, explained, unpacked
from billing_assets.connector.files.integrity import Text, too_long
from billing_assets.core.errors import SourceError

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_ROWS = 10_000
_ENOUGH_EXAMPLES = 50
# A cut between the two quotes that stand for one leaves valid CSV.
_OPEN_JSON = re.compile(r'[,;|\t]"\[?\{(""(?:[^"]|"")*)?(?<![}\]])"$')
_PADDED = re.compile(r"-?\d+[.,]\d+0")
_LIKE_A_TIME = re.compile(r"\s*(\d{1,4}[-/. ]+\w{1,9}[-/. ]+\d|\d{5}|[A-Za-z]{3,9} \d)")


def cell_schema(header: Header) -> "pa.Schema":
    import pyarrow as pa

    return pa.schema([("line", pa.int64()), *((f"c{place}", pa.string()) for place in header.used)])


def cell_batches(path: Path, head: Head, header: Header) -> Iterator["pa.RecordBatch"]:
    """The cells that the source uses, without blank rows and repeats of the header."""
    import pyarrow as pa

    rows, schema = _used_cells(path, head, header), cell_schema(header)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield pa.record_batch(list(zip(*batch, strict=True)), schema=schema)


def refuse_cut_last_cell(text: Text, header: Header) -> None:
    """Many programs write no line end after the last row, so that shows a cut only with a cell that stops early."""
    place, tail = len(header.names) - 1, text.tail.decode(errors="replace")
    if place not in header.used or tail.endswith(("\n", "\r")):
        return
    last = tail.rpartition(header.delimiter)[2]
    examples = [row[place] for row in header.sample[:-1] if len(row) > place]
    shapes = set(map(_shape, examples))
    # Only a fixed format writes a zero at the end of a fraction.
    is_fixed = len(examples) >= _ENOUGH_EXAMPLES or (examples[1:] and any(map(_PADDED.fullmatch, examples)))
    is_short = is_fixed and len(shapes) == 1 and _shape(last) not in shapes and shapes.pop().startswith(_shape(last))
    if _OPEN_JSON.search(tail) if tail.endswith('"') else is_short:
        raise SourceError(
            f"it is cut off: its last {header.names[place].strip()} stops early. "
            "Fetch it again, or if it is whole, add a line end."
        )


def _shape(cell: str) -> str:
    """`-12.50` and `3.75` have one shape, and so have two times or two currency codes."""
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d", "9", re.sub(r"^-?\d+", "9", cell.strip())))


def _used_cells(path: Path, head: Head, header: Header) -> Iterator[tuple[int | str, ...]]:
    titles = [folded(header.names[place]) for place in header.used]
    width, needed = len(header.names), header.needed
    for line, row in islice(_rows(path, head, header), 1, None):
        if len(row) != width:
            if not "".join(row).strip():
                continue
            if len(row) < needed:
                raise _fault(line, "it has fewer cells than the header. If it is the last row, the file is cut off.")
            if "".join(row[width:]).strip():
                raise _fault(line, "it has more cells than the header. Put quotes around a value with the delimiter.")
        cells = [row[place] for place in header.used]
        is_header = header.names[header.used[-1]].strip() in cells[-1] and list(map(folded, cells)) == titles
        if not is_header and any(map(str.strip, cells)):
            yield line, *cells


def _rows(path: Path, head: Head, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row from the header on, with the line that it starts on."""
    with explained(), io.TextIOWrapper(unpacked(path, head), encoding="utf-8-sig") as lines:
        above = csv.reader(lines, delimiter=header.delimiter)
        list(islice(above, header.rows_above))
        rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        line = above.line_num + 1
        try:
            for row in rows:
                following = above.line_num + rows.line_num + 1
                if following > line + 1:
                    if len(header.delimiter.join(row).encode()) > MAX_ROW_BYTES["csv"]:
                        raise _fault(line, f"{too_long('csv')}, or a quote in it is not closed.")
                    if _holds_other_rows(row, header, is_header=line == above.line_num + 1):
                        raise _fault(line, f"a stray quote in it is closed only in row {following - 1}. Remove both.")
                yield line, row
                line = following
        except csv.Error as error:
            cause = f"{too_long('csv')}, or " if "limit" in str(error) else ""
            raise _fault(
                line, f"{cause}a quote in it is not closed. Remove a stray one, or the file is cut off."
            ) from None


def _holds_other_rows(row: Sequence[str], header: Header, is_header: bool) -> bool:
    """Two stray quotes make valid CSV, in which the rows from one to the other are a single cell."""

    def is_row(cells: Sequence[str]) -> bool:
        fits = len(cells) >= header.needed and not any(cells[len(header.names) :])
        return fits and all(_LIKE_A_TIME.match(cells[place]) for place in header.times)

    for place, cell in enumerate(row):
        if "\n" in cell:
            first, *between, last = (line.split(header.delimiter) for line in cell.split("\n"))
            if is_header + sum(map(is_row, ([*row[:place], *first], *between, [*last, *row[place + 1 :]]))) > 1:
                return True
    return False


def _fault(line: int, cause: str) -> SourceError:
    return SourceError(f"row {line}: {cause}")
