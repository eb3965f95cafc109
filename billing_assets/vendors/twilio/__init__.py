"""Twilio's usage records: each day's total price, split by the categories that do not overlap."""

from base64 import b64encode
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from billing_assets.config.section import EnvName
from billing_assets.connector.api.cycles import open_months_start
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, VendorFigure, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.errors import SourceError
from billing_assets.vendors.twilio.categories import split_day
from billing_assets.vendors.twilio.records import TOTAL, Account
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

USAGE = raw_table("twilio_usage_records_raw", "Twilio's daily total, and the categories that split it.", PAYLOAD)


class Twilio(ApiSource):
    type = "twilio"
    vendor = "twilio"
    raw_tables = (USAGE,)
    lag = timedelta(hours=24)
    leaves_out = ("tax", "credits", "commitments", "SendGrid", "Segment")
    default_url = "https://api.twilio.com/2010-04-01"

    account_sid: Annotated[str, Field(pattern=r"^AC[0-9a-fA-F]{32}$")]
    include_subaccounts: bool | None = None
    """Twilio includes them unless told not to."""
    api_key_env: EnvName = "TWILIO_API_KEY"
    token_env: EnvName = "TWILIO_API_SECRET"

    @property
    def account(self) -> str:
        return self.account_sid.lower()

    @property
    def account_part(self) -> str | None:
        return "without subaccounts" if self.include_subaccounts is False else None

    @property
    def secret_variables(self) -> tuple[str, ...]:
        return self.api_key_env, self.token_env

    @property
    def permission(self) -> str:
        return (
            f"the SID (SK…) and the secret of an API key of the account {self.account_sid}, "
            "with the permission /twilio/billing/usage/read"
        )

    def secrets(self, environ: Mapping[str, str]) -> dict[str, str]:
        found = super().secrets(environ)
        encoded = {f"{self.api_key_env}:{self.token_env}": self._basic(found)}
        # With the auth token, the user name is the account's SID, which is no secret and names every record.
        return {name: value for name, value in found.items() if value != self.account_sid} | encoded

    def credentials(self, values: Mapping[str, str]) -> dict[str, str]:
        return {"Authorization": f"Basic {self._basic(values)}"}

    def _basic(self, values: Mapping[str, str]) -> str:
        return b64encode(f"{values[self.api_key_env]}:{values[self.token_env]}".encode(errors="replace")).decode()

    def refuse_second_reading(self, context: FetchContext) -> None:
        """Usage records do not say whose subaccount an account is, so the settings must."""
        super().refuse_second_reading(context)
        for other in self.earlier_siblings(context):
            if None in (self.include_subaccounts, other.include_subaccounts):
                raise SourceError(
                    f"if it is a subaccount or the parent of sources.{other.name}, cost would count twice. Set "
                    "include_subaccounts on both: false for a parent whose subaccount is a source, and otherwise true."
                )

    def reread_from(self, today: date) -> date:
        return open_months_start(today)

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        with self.connect(context) as client:
            account = Account(client, self.account_sid, self.include_subaccounts is not False)
            days = {day: found for month in window.by_month() for day, found in account.days(month).items()}
        splits = {day: split_day(day, found) for day, found in days.items()}

        def is_final(day: date) -> bool:
            return self.is_final(day, context.now) and (days[day][TOTAL].as_of or context.now) >= midnight(day + DAY)

        records = [record for split in splits.values() for record in split.records]
        notes = []
        if unsplit := [day for day, split in splits.items() if split.overlaps]:
            notes.append(f"its categories exceed its total on {len(unsplit)} days from {min(unsplit)}, so are not used")
        return Delivery([json_batch(USAGE, self.vendor, days, records, is_final)], notes=notes)

    def vendor_figures(self, window: Window, context: FetchContext) -> list[VendorFigure]:
        figures = []
        with self.connect(context) as client:
            account = Account(client, self.account_sid, self.include_subaccounts is not False)
            for month in (Window.month_of(part.start) for part in window.by_month()):
                total = account.total(month & Window.inclusive(month.start, context.today))
                if total and total.price is not None and total.currency == "USD":
                    figures.append(VendorFigure(month, "total_usd", total.price, "the month's totalprice"))
        return figures

    def probe(self, context: FetchContext) -> str:
        window = Window.ending(context.today - DAY, days=3)
        with self.connect(context) as client:
            days = Account(client, self.account_sid, self.include_subaccounts is not False).days(window, TOTAL)
        return f"{len(days)} daily totals for {window}"


SOURCE = Twilio
