"""OpenAI's cost report. Its rows carry their own quantities, so the usage report is never read."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, model_validator

from billing_assets.connector.api.lists import Page, report_pages
from billing_assets.connector.api.replies import Amount, Currency, Moment, Quantity, Shape
from billing_assets.connector.delivery import Stated
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.errors import SourceError
from billing_assets.core.money import stored

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

# Never `user_id`: beside `project_id`, it is refused for some organizations.
_QUERY = {"bucket_width": "1d", "limit": 180, "group_by[]": ("project_id", "line_item", "api_key_id", "api_source")}


class _Money(Shape):
    value: Annotated[Amount, AfterValidator(stored)] | None = None
    """Has come as a string too, and with over 30 decimals."""
    currency: Currency | None = None


class Result(Shape):
    amount: _Money | None = None
    list_amount: _Money | None = None
    quantity: Annotated[Quantity, AfterValidator(stored)] | None = None
    project_id: str | None = None
    api_key_id: str | None = None

    @property
    def stated(self) -> Stated | None:
        if self.amount is None or self.amount.value is None:
            return None
        return Stated(self.amount.currency or "USD", self.amount.value)


class _Bucket(Shape):
    start_time: Moment
    end_time: Moment
    results: list[Result]

    @model_validator(mode="after")
    def _fits_in_a_day(self) -> Self:
        if self.end_time - self.start_time > DAY:
            raise ValueError("the bucket covers more than a day, so its cost cannot be dated")
        return self


class _CostPage(Page):
    data: list[_Bucket]


def read_costs(client: "ApiClient", window: Window) -> dict[date, list[Result]]:
    """The days that OpenAI answered for, with or without cost."""
    span = {"start_time": int(midnight(window.start).timestamp()), "end_time": int(midnight(window.end).timestamp())}
    days: dict[date, list[Result]] = {}
    for page in report_pages(client, "/costs", _CostPage, span | _QUERY):
        for bucket in page.data:
            if (day := bucket.start_time.date()) in days:
                raise SourceError(f"the cost report holds {day} twice, so nothing was stored")
            days[day] = bucket.results
    return {day: days[day] for day in window if day in days}
