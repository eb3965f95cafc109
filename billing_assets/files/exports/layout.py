"""What differs between one kind of billing export and another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from billing_assets.files.columns import Column, FileFormat, folded
from billing_assets.tables.schema import Table
from billing_assets.vendors.source import Source

_ADDED_ON_LOADING = ("source", "load_id", "usage_date", "scope", "line_id", "file")

# A column that only this kind of report has.
_REPORTS = {
    "billedcost": "a FOCUS export",
    "usagestarttime": "Google's own billing export",
    "lineitemunblendedcost": "an AWS Cost and Usage Report",
    "costinbillingcurrency": "an Azure cost export",
    "pretaxcost": "an Azure cost export",
    "costmycost": "an OCI cost report",
}


class ExportSource(Source, FileFormat):
    allow_repeated_rows: bool = False
    """For an export whose parts really do hold identical charges."""


@dataclass(frozen=True)
class Layout:
    """The table needs `account`, `usage_start`, `usage_end`, `export_time`, `cost`, `currency`,
    `units_per_usd` and `file`. The SQL is DuckDB's, over the table's columns unless it says otherwise.
    """

    table: Table
    what: str
    columns: Mapping[str, Column]
    derived: Mapping[str, str]
    """The stored columns that are not simply read, as SQL over `columns`."""
    vendor: str
    scope: str
    net_cost: str
    is_late: str
    """True for a correction, or usage billed in a later period. It says nothing about the days around it."""
    recognize: Callable[[Sequence[str]], str | None]
    shared: str = "null as nothing"
    """A named value that several of `derived` use, so that it is worked out once."""

    @property
    def content(self) -> list[str]:
        """The columns that the vendor filled."""
        return [name for name in self.table.columns if name not in _ADDED_ON_LOADING]

    @property
    def row_hash(self) -> str:
        """May change with DuckDB's version, which costs one needless reload and no more."""
        return f"hash({', '.join(self.content)})"


def kind_of_report(names: Sequence[str]) -> str | None:
    present = set(map(folded, names))
    return next((report for column, report in _REPORTS.items() if column in present), None)
