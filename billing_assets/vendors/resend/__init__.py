"""Resend: emails sent by day and domain, which staging prices by the configured plan. No message is ever read."""

from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from billing_assets.config.section import EnvName
from billing_assets.errors import SourceError
from billing_assets.tables.schema import raw_table
from billing_assets.vendors.api_replies import Fault, Reply
from billing_assets.vendors.api_source import ApiSource
from billing_assets.vendors.cycles import Calendar, CycleDay, boundary
from billing_assets.vendors.delivery import Delivery, Record, VendorFigure, json_batch
from billing_assets.vendors.resend import volume
from billing_assets.vendors.source import FetchContext
from billing_assets.window import DAY, Window

VOLUME = raw_table("resend_daily_volume_raw", "Emails sent by day and domain.", {"payload": "string"})

Dollars = Annotated[Decimal, Field(ge=0, lt=10**6, decimal_places=9)]

_LONGEST_CYCLE = 31
# Resend does not confirm how long it keeps counts, and asking for more than it has does no harm.
_DAYS_ASKED_FOR = 366


class Resend(ApiSource):
    type = "resend"
    vendor = "resend"
    raw_tables = (VOLUME,)
    lag = timedelta(hours=1)
    default_url = "https://api.resend.com"

    monthly_fee_usd: Dollars
    included_emails: Annotated[int, Field(ge=0, lt=10**12)]
    overage_usd_per_1000: Dollars
    cycle_day: CycleDay | None = None
    history_days: Annotated[int, Field(ge=1, le=3650)] = 30
    token_env: EnvName = "RESEND_API_KEY"

    @property
    def permission(self) -> str:
        return "an API key with full access (full_access), not a sending key"

    def fault(self, reply: Reply) -> Fault | None:
        is_quota = str(reply.document.get("name")).endswith("_quota_exceeded")
        return Fault("refused") if reply.status == 429 and is_quota else reply.fault()

    def history_start(self, today: date) -> date:
        return today - (max(self.history_days, _DAYS_ASKED_FOR) - 1) * DAY

    def reread_from(self, today: date) -> date:
        return today - _LONGEST_CYCLE * DAY

    def build_inputs(self) -> Mapping[str, Any]:
        return self.model_dump(include={"monthly_fee_usd", "included_emails", "overage_usd_per_1000"})

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        calendar, notes = Calendar.from_memo(context.memo.get("terms", ())), []
        sent = {date.fromisoformat(day): count for day, count in context.memo.get("sent", {}).items()}
        delivered = set(map(date.fromisoformat, context.memo.get("delivered", ())))
        # A day's overage depends on its whole cycle so far, whatever the window and `start_date` are.
        kept = Window.inclusive(self.history_start(context.today), context.today)
        asked = Window(window.start - _LONGEST_CYCLE * DAY, window.end + _LONGEST_CYCLE * DAY) & kept
        with self.connect(context) as client:
            rows = volume.by_day(client, asked, Window.ending(context.today, self.history_days), sent)
            try:
                end = boundary(volume.quota(client).resets_at)
                calendar = calendar.seeing(end, end.day)
            except SourceError as error:
                if not (calendar.terms or self.cycle_day):
                    notes.append(f"cycles are taken to be calendar months unless you set `cycle_day`: {error}")

        sent |= {day: sum(row.sent for row in found) for day, found in rows.items()}
        # Stored days beside the window are restated with it, so that a cycle's overage always adds up.
        days = [day for day in rows if day in window or day in delivered]
        records = []
        for day in days:
            cycle = calendar.cycle(day, self.cycle_day)
            earlier = sum(sent.get(each, 0) for each in Window(cycle.start, day))
            position = {"cycle_start": cycle.start, "cycle_days": len(cycle), "sent_earlier": earlier}
            records += [Record(day, row.payload(**position)) for row in rows[day] or [volume.Row(period=day, sent=0)]]
        if unknown := [day for day in window if day not in rows and day not in delivered]:
            notes.append(f"its history starts after {unknown[-1]}; {len(unknown)} earlier days stay unknown")
        if days and (start := calendar.cycle(days[0], self.cycle_day).start) not in sent and not delivered:
            notes.append(f"the start of the cycle from {start} is past its history, so that cycle's overage may be low")

        needed = kept.reaching_back(_LONGEST_CYCLE)
        memo = {
            "terms": calendar.to_memo(),
            "sent": {str(day): count for day, count in sent.items() if day in needed},
            "delivered": sorted(day for day in {*delivered, *days} if day in needed),
        }
        batch = json_batch(VOLUME, self.vendor, days, records, lambda day: self.is_final(day, context.now))
        return Delivery([batch], memo, notes)

    def vendor_figures(self, window: Window, context: FetchContext) -> list[VendorFigure]:
        if context.today not in window:
            return []
        with self.connect(context) as client:
            quota = volume.quota(client)
        end = boundary(quota.resets_at)
        cycle = Calendar.from_memo(context.memo.get("terms", ())).seeing(end, end.day).cycle(end - DAY)
        return [VendorFigure(cycle, "quantity", Decimal(quota.used), "Resend's count of emails so far in the cycle")]

    def probe(self, context: FetchContext) -> str:
        with self.connect(context) as client:
            week = Window.ending(context.today, days=7)
            rows = volume.by_day(client, week, week, {})
        sent = sum(row.sent for found in rows.values() for row in found)
        return f"{sent:,} emails sent in the last 7 days. Its history may end {self.history_days} days back"


SOURCE = Resend
