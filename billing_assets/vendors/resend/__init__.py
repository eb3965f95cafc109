"""Resend: emails sent by day and domain, which staging prices by the configured plan. No message is ever read."""

from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from billing_assets.config.section import EnvName
from billing_assets.connector.api.cycles import Calendar, CycleDay, boundary
from billing_assets.connector.api.replies import Fault, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, Record, VendorFigure, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.resend import volume
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

VOLUME = raw_table("resend_daily_volume_raw", "Emails sent by day and domain.", PAYLOAD)

Dollars = Annotated[Decimal, Field(ge=0, lt=10**6, decimal_places=9)]

_LONGEST_CYCLE = 31
# Resend does not confirm how long it keeps counts, and asking for more than it has does no harm.
_DAYS_ASKED_FOR = 366


class Resend(ApiSource):
    type = "resend"
    vendor = "resend"
    raw_tables = (VOLUME,)
    is_estimated = True
    lag = timedelta(hours=1)
    leaves_out = ("tax", "marketing contacts", "inbound mail", "add-ons")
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
        sent, broadcast = (
            {date.fromisoformat(day): count for day, count in context.memo.get(key, {}).items()}
            for key in ("sent", "broadcast")
        )
        delivered = set(map(date.fromisoformat, context.memo.get("delivered", ())))
        # A day's overage depends on its whole cycle so far, whatever the window and `start_date` are.
        kept = Window.inclusive(self.history_start(context.today), context.today)
        asked = Window(window.start - _LONGEST_CYCLE * DAY, window.end + _LONGEST_CYCLE * DAY) & kept
        surely_kept = Window.ending(context.today, self.history_days)
        with self.connect(context) as client:
            rows = volume.by_day(client, asked, surely_kept, sent)
            broadcasts = volume.broadcasts(client, asked, surely_kept)
            try:
                end = boundary(volume.quota(client).resets_at)
                calendar = calendar.seeing(end, end.day)
            except SourceError as error:
                if not (calendar.terms or self.cycle_day):
                    notes.append(f"cycles are taken to be calendar months unless you set `cycle_day`: {error}")

        def broadcast_in(row: volume.Row) -> int:
            return min(broadcasts[row.period, row.domain_id], row.sent)  # the two replies are cached apart

        sent |= {day: sum(row.sent for row in found) for day, found in rows.items()}
        broadcast |= {day: sum(map(broadcast_in, found)) for day, found in rows.items()}
        counted = {day: count - broadcast.get(day, 0) for day, count in sent.items()}
        # Stored days beside the window are restated with it, so that a cycle's overage always adds up.
        days = [day for day in rows if day in window or day in delivered]
        records = []
        for day in days:
            cycle = calendar.cycle(day, self.cycle_day)
            earlier = _sent_earlier(counted, cycle, day)
            position = {"cycle_start": cycle.start, "cycle_days": len(cycle), "sent_earlier": earlier}
            for row in rows[day] or [volume.Row(period=day, sent=0)]:
                part = {"broadcast": broadcast_in(row)} if broadcast_in(row) else {}
                records.append(Record(day, row.payload(**position, **part)))
        if any(broadcast.values()) and not context.memo.get("broadcast"):
            notes.append("broadcasts are not priced, as marketing plans bill by contact; add yours to [[fixed_fees]]")
        if unknown := [day for day in window if day not in rows and day not in delivered]:
            notes.append(f"its history starts after {unknown[-1]}; {len(unknown)} earlier days stay unknown")
        if days and (start := calendar.cycle(days[0], self.cycle_day).start) not in sent and not delivered:
            notes.append(f"the start of the cycle from {start} is past its history, and taken to be like the rest")

        needed = kept.reaching_back(_LONGEST_CYCLE)
        memo = {
            "terms": calendar.to_memo(),
            "sent": {str(day): count for day, count in sent.items() if day in needed},
            "broadcast": {str(day): count for day, count in broadcast.items() if count and day in needed},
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


def _sent_earlier(sent: Mapping[date, int], cycle: Window, day: date) -> int:
    """The cycle's mail before the day. A day that Resend no longer has is taken to be like the cycle's others."""
    known = [sent[each] for each in cycle if each in sent]
    return sum(sent.get(each, sum(known) // len(known)) for each in Window(cycle.start, day))


SOURCE = Resend
