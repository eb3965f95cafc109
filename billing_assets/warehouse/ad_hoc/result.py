"""What a query may take, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from billing_assets.core.errors import SettingsError

MOST_CHARACTERS = 20_000
MOST_ROWS = 100_000
MOST_BYTES = 64 * 2**20
SECONDS = 30


class QueryError(SettingsError):
    """The query was refused, or failed through a fault of its own."""


class TooSlowError(QueryError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The query was stopped after {seconds:g} seconds. Read fewer days, or a smaller table.")


class TooLargeError(QueryError):
    def __init__(self) -> None:
        super().__init__(f"The result is larger than {MOST_BYTES // 2**20} MiB. Select fewer rows or columns.")


@dataclass(frozen=True)
class Result:
    names: Sequence[str]
    rows: Sequence[Sequence[Any]]
