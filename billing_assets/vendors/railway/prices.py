"""Railway's list prices, and the user's changes to them. Only staging multiplies by these."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from billing_assets.config.section import Day, Section
from billing_assets.config.settings import EARLIEST_START

Price = Annotated[Decimal, Field(ge=0, lt=10**6, decimal_places=9)]

# Railway's month is always 30 days, and all but egress is measured in minutes, whatever its name says.
_MONTH_MINUTES = 43_200

METERS = {
    "CPU_USAGE": ("vcpu_month_usd", "vCPU-minutes", _MONTH_MINUTES),
    "MEMORY_USAGE_GB": ("memory_gb_month_usd", "GB-minutes", _MONTH_MINUTES),
    "DISK_USAGE_GB": ("volume_gb_month_usd", "GB-minutes", _MONTH_MINUTES),
    "BACKUP_USAGE_GB": ("backup_gb_month_usd", "GB-minutes", _MONTH_MINUTES),
    "NETWORK_TX_GB": ("egress_gb_usd", "GB", 1),
}
"""For each measurement: the key of its price, its unit, and how many units the price buys."""

PLAN_MINIMUMS = {"FREE": Decimal(0), "HOBBY": Decimal(5), "PRO": Decimal(20)}


class Prices(Section):
    """Those that are set apply from this day until a later entry sets them again."""

    since: Day = Field(alias="from", default=EARLIEST_START)
    vcpu_month_usd: Price | None = None
    memory_gb_month_usd: Price | None = None
    volume_gb_month_usd: Price | None = None
    backup_gb_month_usd: Price | None = None
    egress_gb_usd: Price | None = None


# As published on 2026-08-21. When Railway changes a price, add an entry with the day it took effect.
LIST_PRICES = (
    Prices(
        vcpu_month_usd=Decimal(20),
        memory_gb_month_usd=Decimal(10),
        volume_gb_month_usd=Decimal("0.15"),
        backup_gb_month_usd=Decimal("0.15"),
        egress_gb_usd=Decimal("0.05"),
    ),
)


def rate_rows(overrides: Sequence[Prices]) -> list[dict[str, Any]]:
    """One row for each measurement and stretch of days. The list price ends where the user's first one begins."""
    rows = []
    for measurement, (key, unit, units) in METERS.items():
        own, listed = _dated(overrides, key), _dated(LIST_PRICES, key)
        prices = {since: usd for since, usd in listed.items() if since < min(own, default=date.max)} | own
        starts = sorted(prices)
        rows += [
            {"measurement": measurement, "unit": unit, "units": units, "usd": prices[first]}
            | {"first_day": first, "end_day": end}
            for first, end in zip(starts, [*starts[1:], None], strict=True)
        ]
    return rows


def _dated(entries: Sequence[Prices], key: str) -> dict[date, Decimal]:
    return {entry.since: getattr(entry, key) for entry in entries if getattr(entry, key) is not None}
