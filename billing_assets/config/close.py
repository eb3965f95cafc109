"""`[close]`: when an invoice counts as matched, and which change to a closed month is news."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

from billing_assets.config.section import Section
from billing_assets.core.money import dollars

_Dollars = Annotated[Decimal, Field(ge=0, lt=10**12)]


class CloseSettings(Section):
    tolerance_usd: _Dollars = Decimal(1)
    tolerance_percent: Annotated[Decimal, Field(ge=0, le=100)] = Decimal("0.5")
    alert_usd: _Dollars = Decimal(1)

    def tolerance_for(self, total: Decimal) -> Decimal:
        return max(self.tolerance_usd, abs(total) * self.tolerance_percent / 100)

    @property
    def tolerance(self) -> str:
        return f"{self.tolerance_percent:f}% or {dollars(self.tolerance_usd)}, whichever is more"
