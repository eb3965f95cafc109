"""Telling people why billed and underlying cost differ."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from billing_assets.core.money import HALF_A_CENT, ZERO, dollars

PARTS = ("cost_usd", "amortized_cost_usd", "underlying_cost_usd", "unexplained_usd")
"""The measures that tell why, in the order that `billed_beside_underlying` takes them."""
AMORTIZED_GROSS = "(gross_cost_usd + amortized_cost_usd - cost_usd)"
"""SQL for cost before every credit, with prepayments on the days that they buy."""


def measures_differ(rows: Iterable[Mapping[str, Any]]) -> bool:
    """Whether any row's billed and underlying cost would read as two figures."""
    return any(abs((row["cost_usd"] or ZERO) - (row["underlying_cost_usd"] or ZERO)) >= HALF_A_CENT for row in rows)


def name_difference(billed: Decimal, amortized: Decimal, underlying: Decimal) -> list[str]:
    """What leads from underlying to billed cost, such as "$300.00 paid by promotional credits"."""
    parts = (
        (underlying - amortized, "paid by promotional credits", "of promotional credits taken back"),
        (amortized - billed, "paid on other days", "paid for other days"),
    )
    return [
        f"{dollars(abs(amount))} {less if amount > 0 else more}"
        for amount, less, more in parts
        if abs(amount) >= HALF_A_CENT
    ]


def billed_beside_underlying(
    billed: Decimal, amortized: Decimal, underlying: Decimal, unexplained: Decimal
) -> str | None:
    """Both amounts and what leads from one to the other, as a clause. None when nothing does."""
    causes = name_difference(billed + unexplained, amortized, underlying)
    if abs(unexplained) >= HALF_A_CENT:
        causes.append(f"{dollars(abs(unexplained))} that the provider does not explain")
    amounts = f"{dollars(billed)} was billed for an underlying {dollars(underlying)}"
    return f"{amounts}: {' and '.join(causes)}" if causes else None
