"""What changed between two periods, by SKU and target, split into volume and price."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from billing_assets.core.money import HALF_A_CENT, ZERO, stored
from billing_assets.warehouse.interface import Row

DRIVER_KEYS = ("source", "vendor", "service", "sku", "project", "env", "app", "charge_category", "usage_unit")
AMOUNTS = ("before_usd", "after_usd", "change_usd", "volume_usd", "price_usd", "other_usd")
# Vendors round each line, so an unchanged rate moves the average price by a hair.
_SAME_PRICE = Decimal("0.0001")


def largest_first(items: Iterable[Row]) -> list[Row]:
    return sorted(map(_describe, items), key=_place)


def _place(row: Row) -> tuple[Decimal, list[str]]:
    return -abs(row["change_usd"]), [row[key] or "" for key in (*DRIVER_KEYS, "resource_id")]


def _describe(item: Row) -> Row:
    change = item["after_usd"] - item["before_usd"]
    volume, price = _volume_and_price(item)
    return item | {
        "kind": "new" if not item["before_seen"] else "vanished" if not item["after_seen"] else "changed",
        "change_usd": change,
        "volume_usd": volume,
        "price_usd": price,
        "other_usd": change - volume - price,
    }


def _volume_and_price(item: Row) -> tuple[Decimal, Decimal]:
    """Of the change before credits, volume is the change in quantity at the old price, and price is the rest."""
    if item["is_unmeasured"]:
        return ZERO, ZERO
    change = item["after_gross"] - item["before_gross"]
    before, after = item["before_quantity"], item["after_quantity"]
    if before > 0 and after >= 0:
        volume = stored(item["before_gross"] * (after - before) / before)
        dust = min(abs(item["after_gross"]) * _SAME_PRICE, HALF_A_CENT)
        is_rounding = after != before and abs(change - volume) < dust
        return (change, ZERO) if is_rounding else (volume, change - volume)
    is_first_use = not before and not item["before_gross"] and after > 0
    return change if is_first_use else ZERO, ZERO


def from_allowances(item: Row) -> Decimal:
    """The part of a change that comes from allowances covering another share of the usage."""
    before, after = (item[f"{side}_usd"] - item[f"{side}_allowance"] for side in ("before", "after"))
    if before <= 0 or after <= 0:
        return ZERO
    most: Decimal = max(abs(item["before_allowance"]), abs(item["after_allowance"]))
    return max(-most, min(most, stored(before * item["after_allowance"] / after - item["before_allowance"])))


def add_up(rows: Sequence[Row]) -> Row:
    sums: Row = {name: sum((row[name] for row in rows), ZERO) for name in AMOUNTS}
    return sums | {"is_estimated": any(row["is_estimated"] for row in rows)}
