"""Datadog's cost API: its estimate of each day, until the month's bill is known. It states no currency."""

import json
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Literal

from billing_assets.config.section import EnvName
from billing_assets.connector.api.replies import Fault, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, Record, Slice, Stated, VendorFigure, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window, months_after
from billing_assets.core.money import ZERO
from billing_assets.vendors.datadog import replies
from billing_assets.vendors.datadog.days import Line, Month, accruing, booked_ahead
from billing_assets.warehouse.stored_format import current_rows_sql
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

COSTS = raw_table("datadog_costs_raw", "Datadog's running totals, and what each day added.", PAYLOAD)

_KEPT_MONTHS = 14
"""Whole months within the 15 for which Datadog keeps usage."""

Site = Literal[
    "datadoghq.com", "us3.datadoghq.com", "us5.datadoghq.com", "datadoghq.eu", "ap1.datadoghq.com",
    "ap2.datadoghq.com", "uk1.datadoghq.com", "ddog-gov.com", "us2.ddog-gov.com",
]  # fmt: skip


class Datadog(ApiSource):
    type = "datadog"
    vendor = "datadog"
    raw_tables = (COSTS,)
    lag = timedelta(hours=72)
    leaves_out = ("tax", "credits", "support", "Marketplace")
    states_estimates = True
    default_url = "https://api.datadoghq.com/api/v2"

    site: Site = "datadoghq.com"
    token_env: EnvName = "DD_API_KEY"
    app_key_env: EnvName = "DD_APP_KEY"

    @property
    def url(self) -> str:
        return super().url if self.base_url else f"https://api.{self.site}/api/v2"

    @property
    def secret_variables(self) -> tuple[str, ...]:
        return self.token_env, self.app_key_env

    @property
    def permission(self) -> str:
        return (
            "an API key, and an application key with the scopes usage_read and billing_read, "
            f"of the parent organization on {self.site} (the setting `site`)"
        )

    def credentials(self, values: Mapping[str, str]) -> dict[str, str]:
        keys = {"DD-API-KEY": values[self.token_env], "DD-APPLICATION-KEY": values[self.app_key_env]}
        return keys | {"Accept": "application/json;datetime-format=rfc3339"}

    def fault(self, reply: Reply) -> Fault | None:
        if reply.status == 429:
            return Fault("passing", reply.number("x-ratelimit-reset") or reply.retry_after)
        # The keys of a child organization get this, and not 403.
        return Fault("denied") if reply.status == 400 else reply.fault()

    def history_start(self, today: date) -> date:
        return months_after(today.replace(day=1), -_KEPT_MONTHS)

    def reread_from(self, today: date) -> date:
        """Last month and this: the two that have estimates."""
        return months_after(today.replace(day=1), -1)

    def daily_from(self, first_run: date) -> date:
        return self.reread_from(first_run)

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        """Reads and delivers whole months, since each day depends on those before it and on the bill."""
        today, lifetime = context.today, self.lifetime(context.settings.start_date, context.today)
        recent = Window.inclusive(self.reread_from(today), today)
        with self.connect(context) as client:
            # On its 1st a month has nothing yet, and the range would be empty.
            asked = [Window.month_of(part.start) for part in recent.by_month() if part.start < today]
            answers = {month: replies.estimates(client, month, today) for month in asked}
            bills = replies.bills(client, ended) if (ended := _ended_months(window, today)) else {}

        ahead, rises = booked_ahead(answers.values()), accruing(answers)
        was_final = {part.usage_date for part in context.history.get(COSTS.name, ()) if part.is_final}
        lines: list[Line] = []
        days: list[date] = []
        awaited = set()
        for whole in (Window.month_of(part.start) for part in window.by_month()):
            month, answered = Month(whole, ahead, rises), answers.get(whole, {})
            bill = bills.get(whole.start) if whole.last in lifetime else None
            if whole.last in was_final and not bill:
                continue  # an empty reply must not make a bill an estimate again
            if context.is_ordinary and not answered and was_final.issuperset(whole & lifetime):
                continue
            if bill:
                estimated = month.estimated(answered) if answered else self._stored_lines(whole, context)
                lines += month.settled(estimated, bill)
                days += whole & lifetime
            elif answered:
                lines += month.estimated(answered)
                days += Window.inclusive(whole.start, max(answered)) & lifetime
                # The bill will adjust this day. While it is not final, every run comes back for it.
                awaited.add(whole.last)

        records = [Record(line.day, line.payload(), Stated("USD", line.cost), line.prepaid_until) for line in lines]
        # A fee from before `start_date` buys days after it. The days between come too, so the stored month has no gap.
        earlier = Window(max(lifetime.start.replace(day=1), self.since or date.min), lifetime.start)
        known: list[Record | Slice] = [*records, *context.history.get(COSTS.name, ())]
        if lifetime.start in days and any(each.prepaid_until and each.usage_date in earlier for each in known):
            days = [*earlier, *days]
        batch = json_batch(
            COSTS, self.vendor, days, records, lambda day: self.is_final(day, context.now) and day not in awaited
        )
        return Delivery([batch])

    def _stored_lines(self, month: Window, context: FetchContext) -> list[Line]:
        """The days that Datadog no longer has. An earlier correction is left out, to be worked out again."""
        if not any(part.row_count for part in context.history.get(COSTS.name, ()) if part.usage_date in month):
            return []
        with context.warehouse() as warehouse:
            rows = warehouse.query(current_rows_sql(warehouse, COSTS, self.name, month, "usage_date, payload"))
        lines = [Line.from_payload(row["usage_date"], json.loads(row["payload"])) for row in rows]
        return [line for line in lines if not line.is_correction]

    def vendor_figures(self, window: Window, context: FetchContext) -> list[VendorFigure]:
        if not (ended := _ended_months(window, context.today)):
            return []
        with self.connect(context) as client:
            bills = replies.bills(client, ended, view="summary")
        return [
            VendorFigure(Window.month_of(first), "total_usd", sum(totals, ZERO), "historical_cost")
            for first, bill in bills.items()
            if (totals := [each.total for each in bill.values() if each.total is not None])
        ]

    def probe(self, context: FetchContext) -> str:
        month = Window.month_of(self.due_through(context.now))
        with self.connect(context) as client:
            days = replies.estimates(client, month, context.today)
        return f"estimates through {max(days)}" if days else f"the keys work, but {month.start:%Y-%m} has no estimate"


def _ended_months(window: Window, today: date) -> Window:
    return Window(window.start.replace(day=1), min(Window.month_of(window.last).end, today.replace(day=1)))


SOURCE = Datadog
