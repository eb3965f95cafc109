"""Outside text inside a sentence of ours."""

import hashlib
from collections.abc import Iterable, Sequence

from billing_assets.core.cost_model import LABEL_PREFIX


def one_line(text: str, limit: int | None = None) -> str:
    """A text that is too long loses its middle, since names that begin alike differ at the end."""
    line = " ".join(text.split())
    if limit is None or len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def counted(count: int, noun: str) -> str:
    """As in `1 file` and `2,000 files`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[str], most: int, separator: str = ", ", before_rest: str = " ") -> str:
    """As in `a, b and 3 more`."""
    rest = f"{before_rest}and {len(items) - most} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def short_id(*parts: str | None) -> str:
    """Short enough for a person to copy from a message into the settings."""
    return hashlib.sha256(str(parts).encode()).hexdigest()[:8]


def split_names(given: Iterable[str]) -> list[str]:
    """Of an option that may be repeated, and may hold several names with commas between."""
    names = (name.lstrip() for each in given for name in each.split(","))
    # A label's key can end in a space, and is then another key.
    return list(dict.fromkeys(name if name.startswith(LABEL_PREFIX) else name.rstrip() for name in names if name))
