"""Tokens and their price over any rows of LLM cost. Cost without tokens is kept apart, and enters no price."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from billing_assets.analysis.llm.caching import PROMPT_KINDS, Tokens, hit_rate, total
from billing_assets.core.cost_model import Counting
from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Row

TOKEN_KINDS = (*PROMPT_KINDS, "output")


@dataclass(frozen=True)
class Usage:
    by_kind: dict[str | None, Tokens]
    """The tokens that are known and charged for, with their cost. Under None, those of no usual kind."""
    tokenless_usd: Decimal
    """The cost whose tokens are unknown, or that is not for tokens."""
    unbilled_tokens: Decimal
    has_unknown: bool

    @classmethod
    def of(cls, rows: Iterable[Row], measure: Counting) -> "Usage":
        counted: dict[str | None, list[Tokens]] = defaultdict(list)
        cost, tokenless, unbilled, has_unknown = measure.column, ZERO, ZERO, False
        for row in rows:
            if row["token_status"] == "counted":
                counted[row["token_kind"]].append(Tokens(row["tokens"], row[cost]))
            elif row["token_status"] == "unbilled":
                unbilled += row["tokens"] or ZERO
            else:
                tokenless += row[cost]
                has_unknown |= row["token_status"] == "unknown"
        return cls({kind: total(parts) for kind, parts in counted.items()}, tokenless, unbilled, has_unknown)

    def tokens(self, kind: str | None = None) -> Decimal | None:
        """Of one kind, or of all. None if all that is known is that there were some."""
        return None if self.has_unknown and not self.by_kind else self._of(kind).number

    def per_million(self, kind: str | None = None) -> Decimal | None:
        number, usd = self._of(kind)
        return usd * 10**6 / number if number > 0 else None

    @property
    def hit_rate(self) -> Decimal | None:
        return hit_rate(*(self._of(kind).number for kind in PROMPT_KINDS))

    def _of(self, kind: str | None) -> Tokens:
        return self.by_kind.get(kind, Tokens()) if kind else total(self.by_kind.values())
