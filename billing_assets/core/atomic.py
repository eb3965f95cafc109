"""Files that are written whole or not at all, and checksums to tell whether they still are whole."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A path to write and then rename. If it is not renamed, it is removed."""
    draft = folder / f".draft-{uuid4().hex}"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_whole(file: Path, text: str) -> None:
    with draft_in(file.parent) as draft:
        draft.write_text(text, encoding="utf-8")
        draft.replace(file)


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:32]
