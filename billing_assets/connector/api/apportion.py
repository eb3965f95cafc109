"""Dividing an amount that a vendor states only as a whole."""

from collections.abc import Mapping
from decimal import ROUND_DOWN, Decimal
from typing import TypeVar

KeyT = TypeVar("KeyT")

# Coarse enough that a share in cents is still exact in the warehouse's nine places of a dollar.
_STEP = Decimal("1e-6")


def apportion(amount: Decimal, weights: Mapping[KeyT, int]) -> dict[KeyT, Decimal]:
    """Shares that sum to the amount exactly: the first of the heaviest takes the remainder. Weights are positive."""
    total = sum(weights.values())
    shares = {key: (amount * weight / total).quantize(_STEP, ROUND_DOWN) for key, weight in weights.items()}
    heaviest = max(weights, key=weights.__getitem__)
    return shares | {heaviest: amount - sum(share for key, share in shares.items() if key != heaviest)}
