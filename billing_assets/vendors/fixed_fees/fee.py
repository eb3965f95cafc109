"""One entry of `[[fixed_fees]]`, and the rows that it stands for."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import count
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from billing_assets.config.section import Currency, Day, Section, Text
from billing_assets.connector.delivery import Record
from billing_assets.core.days import DAY, Window, months_after

Amount = Annotated[Decimal, Field(ge=0, lt=10**12)]

_PLAN_WORDS = {"subscription", "plan", "minimum", "seat", "seats", "team", "pro", "business", "enterprise", "hobby"}


class Fee(Section):
    vendor: Annotated[Text, StringConstraints(to_lower=True)]
    service: Text = "Subscription"
    monthly_usd: Amount | None = None
    amount: Amount | None = None
    currency: Currency = "USD"
    every: Literal["month", "year"] = "month"
    since: Day = Field(alias="from")
    to: Day | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.to and self.to < self.since:
            raise ValueError("`to` is before `from`; it is the last day that the fee applies")
        if (self.amount is None) == (self.monthly_usd is None):
            raise ValueError('give either `monthly_usd`, or `amount` with `every = "month"` or "year"')
        if self.amount is None and (self.currency, self.every) != ("USD", "month"):
            raise ValueError("`monthly_usd` is dollars a month; write `amount` to use `currency` or `every`")
        if self.amount is not None and "every" not in self.model_fields_set:
            raise ValueError('say how often `amount` is paid: `every = "month"` or `every = "year"`')
        years = self.to.year - self.since.year if self.to and self.every == "year" else 0
        if years and self.to == (due := months_after(self.since, 12 * years)):
            raise ValueError(f"`to` is the last day, and on {due} another year would be billed; write {due - DAY}")
        return self

    @property
    def is_plan(self) -> bool:
        """Whether it can stand in for the vendor's plan fee. Any other word names something else: "Copilot Pro"."""
        return set(re.findall(r"\w+", self.service.lower())) <= {self.vendor, *_PLAN_WORDS}

    def applies_on(self, day: date) -> bool:
        return self.since <= day <= (self.to or day)

    def records(self, window: Window) -> Iterator[Record]:
        """A monthly fee has a row on each day. A yearly one has one on each anniversary that buys any of them."""
        payload = self.model_dump(exclude={"since"}, exclude_none=True, exclude_defaults=True)
        payload |= {"service": self.service} | ({} if self.is_plan else {"is_extra": True})
        if self.every == "month":
            for day in filter(self.applies_on, window):
                yield Record(day, payload | {"day_of_month": day.day, "days_in_month": len(Window.month_of(day))})
            return
        for years in count():
            paid, due = months_after(self.since, 12 * years), months_after(self.since, 12 * (years + 1))
            if paid > min(window.last, self.to or paid):
                return
            renews = not self.to or due <= self.to
            end = due if not self.to or renews else self.to + DAY
            if end > window.start:
                yield Record(paid, payload | {"prepaid_until": end, "renews": renews}, prepaid_until=end)
