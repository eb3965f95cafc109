"""`[[credits]]`: the grants that promotional credits are drawn from."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from billing_assets.config.section import Day, Section, Text
from billing_assets.core.days import DAY, Window


class Grant(Section):
    vendor: Annotated[Text, StringConstraints(to_lower=True)]
    name: Text = "credits"
    amount_usd: Annotated[Decimal, Field(gt=0, lt=10**12)]
    since: Day = Field(alias="from")
    expires: Day | None = None
    """The last day on which it can be used."""
    balance_usd: Annotated[Decimal, Field(ge=0)] | None = None
    balance_on: Day | None = None
    """What the vendor says was left at the end of that day. It settles any earlier use that is not loaded."""

    @property
    def days(self) -> Window:
        return Window(self.since, min(self.expires or date.max, date.max - DAY) + DAY)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.expires and self.expires < self.since:
            raise ValueError("`expires` is before `from`; it is the last day on which the grant can be used")
        if (self.balance_usd is None) != (self.balance_on is None):
            raise ValueError("give `balance_usd` and `balance_on` together: what was left at the end of which day")
        if self.balance_usd is not None and self.balance_usd > self.amount_usd:
            raise ValueError("`balance_usd` is more than `amount_usd`; it is what is left of the grant")
        if self.balance_on and self.balance_on not in self.days:
            raise ValueError("`balance_on` must lie between `from` and `expires`")
        return self
