"""Whose cost an incident is: the values of the dimensions that routes and mutes match."""

from collections.abc import Mapping
from decimal import Decimal
from hashlib import sha256

from billing_assets.alerts.incidents.incident import About
from billing_assets.config.settings import Settings

_A_GOOD_PART = Decimal("0.33")


def about_dimensions(settings: Settings) -> tuple[str, ...]:
    """With `vendor_service`, by which an incident is known again when rules change the others."""
    return ("vendor", "env", "service", "vendor_service", "app", *settings.own_dimensions)


def mostly(changes: Mapping[str, Mapping[str, Decimal]]) -> About:
    """Of each dimension, the value with the largest change, and any other with a third of it all."""
    about = []
    for dimension, by_value in changes.items():
        grown = {value: change for value, change in sorted(by_value.items()) if change > 0}
        least = min(_A_GOOD_PART * sum(grown.values()), max(grown.values(), default=0))
        about += [(dimension, value) for value, change in grown.items() if change >= least]
    return tuple(about)


def rules_hash(settings: Settings) -> str:
    return sha256(settings.model_dump_json(include={"rules"}).encode()).hexdigest()[:16]
