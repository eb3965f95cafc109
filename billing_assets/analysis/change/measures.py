"""A change in the measures that were not asked for, and why they differ from the one that was."""

from collections.abc import Sequence
from decimal import Decimal

from billing_assets.analysis.measures import PARTS, billed_beside_underlying
from billing_assets.core.cost_model import Counting
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.warehouse.interface import Row

BESIDE = (Counting.UNDERLYING, Counting.BILLED)
_SIDES = ("before", "after")


def change_in(drivers: Sequence[Row], measure: Counting) -> Decimal:
    return _total(drivers, "after", measure.column) - _total(drivers, "before", measure.column)


def changes_beside(drivers: Sequence[Row]) -> Row:
    return {f"{each}_change_usd": change_in(drivers, each) for each in BESIDE}


def differing(drivers: Sequence[Row]) -> list[Counting]:
    """The measures that tell some driver's story otherwise than the chosen one does."""
    return [
        each
        for each in BESIDE
        if any(
            abs(row[f"{side}_{each.column}"] - row[f"{side}_usd"]) >= HALF_A_CENT for row in drivers for side in _SIDES
        )
    ]


def describe_difference(drivers: Sequence[Row]) -> list[str]:
    """For each period, what leads from its whole underlying to its whole billed cost."""
    lines = []
    for side in _SIDES:
        if difference := billed_beside_underlying(*(_total(drivers, side, f"whole_{each}") for each in PARTS)):
            lines.append(f"{side.capitalize()}, {difference}.")
    return lines


def _total(drivers: Sequence[Row], side: str, column: str) -> Decimal:
    return sum((row[f"{side}_{column}"] for row in drivers), ZERO)
