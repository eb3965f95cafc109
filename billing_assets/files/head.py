"""What a file's first lines say: its format, its header, and how it writes dates and numbers."""

import codecs
import csv
import gzip
import io
import re
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from billing_assets.errors import SourceError
from billing_assets.files.columns import folded

HEAD_BYTES = 2**19
MAX_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Head:
    format: Literal["csv", "json", "parquet"]
    text: str = ""
    compression: Literal["gzip", "none"] = "none"


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    rows_above: int
    sample: list[list[str]]


def read_head(path: Path) -> Head:
    """The content decides the format, since exports are often named without a suffix."""
    with _explained():
        with path.open("rb") as file:
            start = file.read(HEAD_BYTES)
        if start.startswith(b"PAR1"):
            return Head("parquet")
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise SourceError("it is a workbook or a zip archive. Save it as CSV, or unpack it.")
        if is_gzip := start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as unpacked:
                start = unpacked.read(HEAD_BYTES)
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
    is_json = re.match(r'\s*(\[\s*)?(\{\s*["}]|\]|\{?\s*$)', text)
    return Head("json" if is_json else "csv", text, "gzip" if is_gzip else "none")


def with_plain_line_ends(path: Path, head: Head, copy: Path) -> Path:
    """DuckDB takes mixed line ends only in a mode that also lets an unclosed quote swallow rows."""
    opener = gzip.open if head.compression == "gzip" else open
    with _explained(), opener(path, "rt", encoding="utf-8-sig") as text, copy.open("w", encoding="utf-8") as plain:
        shutil.copyfileobj(text, plain)
    return copy


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise SourceError("it is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise SourceError("it is cut off or damaged: its gzip stream does not end. Fetch it again.") from None
    except OSError as error:
        raise SourceError(f"it cannot be read: {error.strerror}") from None


def find_header(text: str, expected: Collection[str]) -> Header:
    """The row and delimiter that give the most expected names. Rows above it are a title."""
    wanted = {folded(name) for name in expected}
    best = (-1, False, 0, 0, ",")
    for delimiter in _DELIMITERS:
        for position, row in enumerate(_rows(text, delimiter, MAX_TITLE_ROWS + 1)):
            known = len(wanted.intersection(map(folded, row)))
            best = max(best, (known, len(row) > 1, -position, len(row), delimiter))
    _, _, above, _, delimiter = best
    rows = _rows(text, delimiter, 2000)[-above:] or [[]]
    is_cut = len(text) > HEAD_BYTES / 4
    return Header(rows[0], delimiter, -above, rows[1 : -1 if is_cut else None])


def _rows(text: str, delimiter: str, most: int) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), most))
    except csv.Error:
        return rows  # an unclosed quote, which DuckDB reports with its line
    return rows


def evident_date_order(values: Iterable[str]) -> Literal["dmy", "mdy"] | None:
    """A 13 or more can only be a day."""
    pairs = [found for value in values if (found := re.match(r"\s*(\d\d?)[/.-](\d\d?)[/.-]\d\d", value))]
    day_first, month_first = (any(int(pair[place]) > 12 for pair in pairs) for place in (1, 2))
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def evident_decimal_mark(values: Iterable[str]) -> Literal[".", ","] | None:
    """A mark is decimal when it follows the other mark, or cannot be separating thousands."""
    marks = set()
    for value in values:
        number = re.sub(r"[^\d.,]", "", value.upper().partition("E-")[0])
        last = re.search(r"([.,])\d*$", number)
        if last and not re.fullmatch(rf"[1-9]\d{{0,2}}([{last[1]}]\d{{3}})+", number):
            marks.add(last[1])
    return "." if marks == {"."} else "," if marks == {","} else None
