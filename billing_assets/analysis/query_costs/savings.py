"""What a change would save a month. Every figure here is an estimate."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum

from billing_assets.core.money import ZERO

MINIMUM_BYTES = 10 * 2**20
"""BigQuery bills this for each table of a query, however little it reads."""


class Lever(IntEnum):
    """The kinds of saving, in the order to try them. Price comes after all three: discounted waste is still waste."""

    PRE_AGGREGATE = 1
    FEWER_BYTES = 2
    FEWER_RUNS = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ").replace("pre ", "pre-")


@dataclass(frozen=True)
class Finding:
    kind: str
    lever: Lever
    table_id: str | None
    evidence: str
    change: str
    saving_usd: Decimal
    assumption: str
    is_about_table: bool = False
    """It holds whichever query reads the table."""


def best_of(findings: Iterable[Finding]) -> Finding | None:
    """A query's savings overlap, so the largest is the one figure to give for it."""
    return max((each for each in findings if not each.is_about_table), key=lambda each: each.saving_usd, default=None)


@dataclass(frozen=True)
class Spend:
    """A query shape's runs and bytes for a month, at its recent pace."""

    runs: Decimal
    bytes_per_run: int
    usd_per_byte: Decimal
    table_count: int = 1

    @property
    def monthly_usd(self) -> Decimal:
        return self.runs * self.bytes_per_run * self.usd_per_byte

    def saving_if_bytes_fall(self, by_share: Decimal) -> Decimal:
        left = max(self.bytes_per_run * (1 - by_share), Decimal(MINIMUM_BYTES * self.table_count))
        return max(self.bytes_per_run - left, ZERO) * self.runs * self.usd_per_byte

    def saving_if_runs_fall(self, to_runs: int) -> Decimal:
        return max(self.runs - to_runs, ZERO) * self.bytes_per_run * self.usd_per_byte

    def saving_if_stored(self, refreshes: int) -> Decimal:
        return max(self.saving_if_runs_fall(refreshes) - self.runs * MINIMUM_BYTES * self.usd_per_byte, ZERO)
