"""`[savings]`."""

from decimal import Decimal

from pydantic import Field

from billing_assets.config.section import Section, Text


class SavingsSettings(Section):
    commitment_discount_percent: Decimal = Field(Decimal(25), ge=1, le=90)
    """What a commitment takes off the on-demand price. At least 1, so that 0.25 is not taken for 25%."""
    non_production: tuple[Text, ...] = ("dev", "development", "staging", "test")
    """The values of `env` that could be switched off at weekends."""
    min_monthly_usd: Decimal = Field(Decimal(10), gt=0)
    """Smaller savings are not listed."""
