"""The measure that a page's headlines and charts are in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from billing_assets.analysis.measures import measures_differ
from billing_assets.core.cost_model import Counting
from billing_assets.core.money import dollars
from billing_assets.reports.measures import key_in, leading

Row = Mapping[str, Any]


@dataclass(frozen=True)
class View:
    chosen: Counting | None = None
    differs: bool = False
    """Whether billed and underlying cost are two figures anywhere on the page."""

    @classmethod
    def of(cls, chosen: Counting | None, *tables: Iterable[Row]) -> "View":
        return cls(chosen, any(map(measures_differ, tables)))

    @property
    def lead(self) -> Counting:
        return leading(self.chosen)

    @property
    def name(self) -> str:
        """Empty where there is only one figure, which needs no name."""
        return self.lead.value if self.chosen or self.differs else ""

    def amount(self, row: Row, key: str = "cost_usd") -> Any:
        """A billed column's counterpart in the leading measure."""
        return row[key_in(self.lead, key)]

    def estimate(self, row: Row) -> Any:
        return self.amount(row, "estimated_cost_usd")

    def adds_billed(self, row: Row, key: str = "cost_usd") -> bool:
        """Whether this row's billed amount goes beside its leading one."""
        return not self.chosen and dollars(row[key]) != dollars(self.amount(row, key))
