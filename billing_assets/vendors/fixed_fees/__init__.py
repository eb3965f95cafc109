"""`[[fixed_fees]]`: vendors with no API, as a monthly amount from the settings."""

from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from billing_assets.config.section import Day, Section, Text
from billing_assets.connector.delivery import Delivery, Record, joined, json_batch
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import Window
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

FEES = raw_table("fixed_fees_days_raw", "The fixed fees in force on each day.", PAYLOAD)


class Fee(Section):
    vendor: Annotated[Text, StringConstraints(to_lower=True)]
    service: Text = "Subscription"
    monthly_usd: Annotated[Decimal, Field(ge=0, lt=10**12)]
    since: Day = Field(alias="from")
    to: Day | None = None

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.to and self.to < self.since:
            raise ValueError("`to` is before `from`; it is the last day that the fee applies")
        return self

    def applies_on(self, day: date) -> bool:
        return self.since <= day <= (self.to or day)


class FixedFees(Source):
    type = "fixed_fees"
    raw_tables = (FEES,)
    is_estimated = True
    lag = timedelta(days=-1)  # a day's share is known as soon as the day begins
    is_typed_in = True

    fixed_fees: tuple[Fee, ...]

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        records: dict[str, list[Record]] = defaultdict(list)
        for fee in self.fixed_fees:
            payload = fee.model_dump(exclude={"since"}, exclude_none=True)
            records[fee.vendor] += [Record(day, payload | _month_days(day)) for day in window if fee.applies_on(day)]
        # A vendor that was taken out of the settings gets empty days, which clears its cost.
        vendors = sorted({*records, *(part.vendor for part in context.stored[FEES.name])})
        batches = (json_batch(FEES, v, window, records[v], lambda day: True, scope=v) for v in vendors)
        return Delivery([joined(FEES, batches)])

    def probe(self, context: FetchContext) -> str:
        return f"{len(self.fixed_fees)} in the settings"


def _month_days(day: date) -> dict[str, int]:
    return {"day_of_month": day.day, "days_in_month": len(Window.month_of(day))}


SOURCE = FixedFees
