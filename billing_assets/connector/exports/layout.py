"""What differs between one kind of billing export and another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from billing_assets.config.section import Text
from billing_assets.connector.files.columns import Column, FileFormat
from billing_assets.connector.source import Source
from billing_assets.warehouse.duckdb.hashing import hash_of_columns
from billing_assets.warehouse.tables.schema import Table

QUIET_DAYS = 2
"""An export that only adds rows is never filled in later, so a longer silence may mean that it was switched off."""

_ADDED_ON_LOADING = ("source", "load_id", "usage_date", "scope", "line_id", "file")

AMORTIZED = "amortized"
"""The kind of report that gives only amortized cost. It neither replaces one of billed cost nor adds to it."""
BOTH_MEASURES = "focus"
"""The kind that gives amortized cost beside billed cost, so that no day need wait for the other."""


class ExportSource(Source, FileFormat):
    allow_repeated_rows: bool = False
    """For files that really do hold identical charges."""
    accept: tuple[Text, ...] = ()
    """Held deliveries that should replace what is stored, by the id in their alert."""
    closed_accounts: tuple[Text, ...] = ()
    closed_exports: tuple[Text, ...] = ()
    """No day waits for these."""

    @property
    def charges_by(self) -> str:
        """The settings under which a row would be taken for another charge."""
        return self.date_order or ""

    @property
    def reading_settings(self) -> list[Any]:
        """When one of these changes, every file is read again."""
        return [self.date_order, self.decimal_mark, *(["repeats"] if self.allow_repeated_rows else [])]


@dataclass(frozen=True)
class Origin:
    """What is known of a file before its rows are read."""

    name: str
    columns: Sequence[str]
    is_part: bool
    dataset: str
    """What its manifest says that it holds, if anything."""


@dataclass(frozen=True)
class Layout:
    """The table needs `account`, `service`, `sku`, `region`, `labels`, `usage_start`, `usage_end`, `export_time`,
    `cost`, `currency`, `units_per_usd` and `file`. The SQL is DuckDB's, over those and its other columns.
    """

    table: Table
    what: str
    columns: Mapping[str, Column]
    derived: Mapping[str, str]
    """The stored columns that are not simply read, as SQL over `columns`."""
    vendor: str
    sub_account: str
    resource: str
    category: str
    net_cost: str
    is_usage: str
    """False for a fee, which can be dated ahead and so does not show that a day has arrived."""
    is_late: str
    """True for a correction, or usage billed in a later period. It says nothing about the days around it."""
    is_increment: str
    """True where the provider delivers each row once, instead of the whole period again."""
    recognize: Callable[[Sequence[str]], str | None] = field(compare=False)
    is_invoiced: str = "false"
    net_cost_usd: str = "null"
    prepaid_until: str = "null"
    """For a prepayment, the day after the last that it buys, as the staging model has it."""
    incidental: tuple[str, ...] = ()
    """Columns that tell no two rows apart, and that rows stored by an earlier release lack."""
    shared: str = "null as nothing"
    """A named value that several of `derived` use, so that it is worked out once."""
    notes_if_absent: Mapping[str, str] = field(default_factory=dict)
    """What to say of a file in which no row has one of `columns`, or a value for SQL over them."""
    by_month: Mapping[str, str] = field(default_factory=dict)
    """Aggregates over a file's rows of one month, each true, false or a whole number. `derived` has them by name."""
    amount: str = "cost"
    """What a row states, by which deliveries are weighed against each other."""
    report: str | None = None
    """The kind of report that a row came from, where a source reads several."""
    exports_whole_accounts: bool = False
    """No export is narrower than a sub-account, so two whose totals for one agree are the same bill."""
    adapt: "Callable[[Origin], Layout] | None" = None
    """How to read one file, where that depends on its columns. `columns` then only serve to find the header."""

    @property
    def content(self) -> list[str]:
        """The columns that the vendor filled."""
        return [name for name in self.table.columns if name not in _ADDED_ON_LOADING]

    @property
    def row_hash(self) -> str:
        """May change with DuckDB's version, which costs one needless reload and no more."""
        return hash_of_columns(self.table, self.content)
