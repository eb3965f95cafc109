"""Saying which file could not be read, and why, in place of DuckDB's own message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from billing_assets.connector.files.integrity import too_long
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.values import REFUSAL
from billing_assets.core.errors import SourceError
from billing_assets.warehouse.duckdb.reader import interruptible


@contextmanager
def blaming(file: DataFile | None, *, is_private: bool) -> Iterator[None]:
    prefix = f"{file.name}: " if file else ""
    try:
        with interruptible():
            yield
    except SourceError as error:
        raise SourceError(f"{prefix}{error}") from None
    except duckdb.Error as error:
        raise SourceError(f"{prefix}{_cause(error, is_private)}") from (None if is_private else error)


def _cause(error: duckdb.Error, is_private: bool) -> str:
    message = str(error)
    if REFUSAL in message:
        return message.partition(REFUSAL)[2].split("\n\nLINE")[0].replace(":  ", ": ").replace("\n", " ")
    if isinstance(error, duckdb.OutOfMemoryException):
        return "reading ran out of memory. Raise `warehouse.memory_limit`."
    line = re.search(r"(?i)\bline:? (\d+)", message.partition("\n\nLINE")[0])  # the rest is our SQL
    place = f" at line {line[1]}" if line else ""
    causes = {
        "unicode|utf-?8": f"it is not UTF-8 text{place}. Save it as CSV UTF-8.",
        "gzip|magic bytes|too small to be|TProtocol|decompress|corrupt": "it is cut off or damaged. Fetch it again.",
        "malformed json": f"it is cut off, or is not valid JSON{place.replace('at', 'near')}.",
        "maximum.object.size": f"a row: {too_long('json')}, or the file is not valid JSON.",
    }
    for pattern, cause in causes.items():
        if re.search(pattern, message.partition("Possible")[0], re.IGNORECASE):
            return cause
    if is_private:  # DuckDB's own words may quote a cell
        return f"it cannot be read{place}: {type(error).__name__}. Check that it holds rows of one table."
    return f"it cannot be read: {message.splitlines()[0][:300]}"
