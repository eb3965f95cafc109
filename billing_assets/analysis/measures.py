"""Telling people why billed and underlying cost differ."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from billing_assets.core.money import HALF_A_CENT, ZERO, dollars


def measures_differ(rows: Iterable[Mapping[str, Any]]) -> bool:
    """Whether any row's billed and underlying cost would read as two figures."""
    return any(abs((row["cost_usd"] or ZERO) - (row["underlying_cost_usd"] or ZERO)) >= HALF_A_CENT for row in rows)


def name_difference(billed: Decimal, amortized: Decimal, underlying: Decimal) -> list[str]:
    """What leads from underlying to billed cost, such as "$300.00 paid by promotional credits"."""
    parts = (
        (underlying - amortized, "paid by promotional credits", "of promotional credits taken back"),
        (amortized - billed, "paid ahead on other days", "paid ahead for other days"),
    )
    return [
        f"{dollars(abs(amount))} {less if amount > 0 else more}"
        for amount, less, more in parts
        if abs(amount) >= HALF_A_CENT
    ]
