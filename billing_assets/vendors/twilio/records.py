"""Asking Twilio for usage records."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import parse_qsl

from pydantic import BeforeValidator

from billing_assets.connector.api.replies import Amount, Currency, Moment, Quantity, Shape
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

TOTAL = "totalprice"

_BLANK_IS_NULL = BeforeValidator(lambda value: None if value == "" else value)


class UsageRecord(Shape):
    category: str | None = None
    start_date: date | None = None
    end_date: date | None = None
    price: Annotated[Amount | None, _BLANK_IS_NULL] = None
    price_unit: Annotated[Currency | None, _BLANK_IS_NULL] = None
    usage: Annotated[Quantity | None, _BLANK_IS_NULL] = None
    as_of: Moment | None = None

    @property
    def currency(self) -> str:
        if self.price_unit is None and self.price:
            raise SourceError(f"the {self.category} of {self.start_date} names no currency, so nothing was stored")
        return self.price_unit or "USD"


class _Page(Shape):
    usage_records: list[UsageRecord]
    next_page_uri: str | None = None


@dataclass(frozen=True)
class Account:
    client: "ApiClient"
    sid: str
    with_subaccounts: bool

    def days(self, window: Window, category: str | None = None) -> dict[date, dict[str, UsageRecord]]:
        """Each day's records by category. A day without a total was not answered, and is left out."""
        days: dict[date, dict[str, UsageRecord]] = defaultdict(dict)
        for record in self._records("Records/Daily", window, category):
            if (day := record.start_date) is None or record.category is None:
                continue
            if record.end_date not in (None, day):
                raise SourceError(f"a record covers {day} to {record.end_date}, so its cost cannot be dated")
            if record.category in days[day]:
                raise SourceError(f"the reply holds {record.category} twice for {day}, so nothing was stored")
            days[day][record.category] = record
        return {day: days[day] for day in window if TOTAL in days[day] and days[day][TOTAL].price is not None}

    def total(self, window: Window) -> UsageRecord | None:
        """Twilio's own sum of these days."""
        return next((each for each in self._records("Records", window, TOTAL) if each.category == TOTAL), None)

    def _records(self, resource: str, window: Window, category: str | None) -> Iterator[UsageRecord]:
        path = f"/Accounts/{self.sid}/Usage/{resource}.json"
        query: dict[str, Any] = {"StartDate": str(window.start), "EndDate": str(window.last), "Category": category}
        query |= {"IncludeSubaccounts": self.with_subaccounts, "PageSize": 1000}

        def ask(uri: str | None) -> _Page:
            # Only the link's query is followed, so that the secrets go nowhere but to our own address.
            return self.client.get(path, _Page, query | dict(parse_qsl((uri or "").partition("?")[2])))

        for page in self.client.pages(ask, lambda page: (bool(page.next_page_uri), page.next_page_uri)):
            yield from page.usage_records
