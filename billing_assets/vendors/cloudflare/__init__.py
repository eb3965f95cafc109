"""Cloudflare: priced usage by billing cycle, and the fees of today's subscriptions."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import chain
from typing import Annotated

from pydantic import StringConstraints

from billing_assets.config.section import EnvName
from billing_assets.connector.api.replies import Fault, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Batch, Delivery, joined, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.vendors.cloudflare import allowances, fees, usage
from billing_assets.vendors.cloudflare.stored import stored_rows
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

USAGE = raw_table("cloudflare_invoice_line_items_raw", "Cloudflare's priced usage rows.", PAYLOAD)
FEES = raw_table("cloudflare_subscription_fees_raw", "The paid subscriptions of each day.", PAYLOAD)

_BAD_TOKEN_CODES = (6003, 9106, 9109, 10000)


class Cloudflare(ApiSource):
    type = "cloudflare"
    vendor = "cloudflare"
    raw_tables = (USAGE, FEES)
    lag = timedelta(hours=30)
    shows_past_fees = False
    leaves_out = ("tax", "credits")
    default_url = "https://api.cloudflare.com/client/v4"

    account_id: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{32}$", to_lower=True)]
    token_env: EnvName = "CLOUDFLARE_API_TOKEN"

    @property
    def account(self) -> str:
        return self.account_id

    @property
    def permission(self) -> str:
        return f"an API token with Account > Billing > Read (Billing Read) for account {self.account_id}"

    def fault(self, reply: Reply) -> Fault | None:
        fault = reply.fault() or (Fault("refused") if reply.document.get("success") is False else None)
        if fault == Fault("refused") and any(error.get("code") in _BAD_TOKEN_CODES for error in reply.errors):
            return Fault("denied")
        return fault

    def history_start(self, today: date) -> date:
        return today - 730 * DAY

    def reread_from(self, today: date) -> date:
        """Holds the running cycle and the one before, whatever the anchor."""
        return today - 62 * DAY

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        with self.connect(context) as client:
            reading = usage.read(client, self.account_id, window, context.today)
            subscriptions = fees.read(client, self.account_id)

        used_before = {date.fromisoformat(start) for start in context.memo.get("cycles_with_usage", ())}
        stored = {part.usage_date for part in context.stored.get(USAGE.name, ()) if part.row_count}
        days = reading.known_days(window, used_before, stored, context.today)
        usage_batch, prices = self._usage_batch(reading, days, context)
        batches = [usage_batch]
        notes = [
            f"Cloudflare gave no usage for {gap}; stored days stay, and others are unknown"
            for gap in runs_of(day for day in window if day not in days and self.is_final(day, context.now))
        ]

        last_read = date.fromisoformat(context.memo.get("read_on", str(context.today)))
        charges = fees.update(context.memo.get("fees", ()), subscriptions, context.today, last_read)
        batches.append(joined(FEES, (self._fee_batch(charge, window) for charge in charges)))
        if charges and not context.memo.get("fees"):
            first = min(charge.since for charge in charges)
            notes.append(f"Cloudflare shows no subscription fees before {first}; add any under [[fixed_fees]]")

        memo = {
            "cycles_with_usage": sorted(used_before | reading.used_starts),
            "fees": [charge.model_dump() for charge in charges if charge.until > context.today - fees.REMEMBERED],
            "read_on": context.today,
            "unit_prices": prices,
        }
        return Delivery(batches, memo, notes)

    def _usage_batch(
        self, reading: usage.Reading, days: Sequence[date], context: FetchContext
    ) -> tuple[Batch, dict[str, str]]:
        """With each meter's price. A new one values all stored days, or alerts would see a step where it begins."""
        known, anchor = context.memo.get("unit_prices", {}), reading.anchors[0]
        meters = allowances.meters_of(chain(*reading.used.values()), anchor)
        prices = allowances.unit_prices(meters, known)
        records = [record for meter in meters for record in meter.records(prices) if record.usage_date in days]
        final = {day: self.is_final(day, context.now) for day in days}
        if prices != known:
            parts = context.history.get(USAGE.name, ())
            others = {
                part.usage_date: part.is_final for part in parts if part.row_count and part.usage_date not in final
            }
            earlier = allowances.meters_of(stored_rows(context, USAGE, self.name, others), anchor)
            records += [record for meter in earlier for record in meter.records(prices)]
            final |= others
        return json_batch(USAGE, self.vendor, sorted(final), records, final.__getitem__), prices

    def _fee_batch(self, charge: fees.Charge, window: Window) -> Batch:
        """A scope for each subscription, so that one that is gone keeps its days."""
        days = charge.days & window
        records = [charge.record(day, self.account_id) for day in days]
        return json_batch(FEES, self.vendor, days, records, lambda day: True, scope=charge.scope)

    def probe(self, context: FetchContext) -> str:
        with self.connect(context) as client:
            anchors = sorted(set(usage.read_anchors(client, self.account_id).values()))
        return f"usage is covered; cycles start on day {', '.join(map(str, anchors or [1]))} of the month"


SOURCE = Cloudflare
