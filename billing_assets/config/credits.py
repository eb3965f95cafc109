"""`[[credits]]`: the grants that promotional credits are drawn from."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from billing_assets.config.section import Day, Section, Text


class Grant(Section):
    vendor: Annotated[Text, StringConstraints(to_lower=True)]
    name: Text = "credits"
    amount_usd: Annotated[Decimal, Field(gt=0, lt=10**12)]
    since: Day = Field(alias="from")
    expires: Day | None = None
    """The last day on which it can be used."""

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.expires and self.expires < self.since:
            raise ValueError("`expires` is before `from`; it is the last day on which the grant can be used")
        return self
