"""Railway: quantities for each day, which staging prices, and the cycles to which its plan minimum applies."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator

from billing_assets.config.section import EnvName, Text
from billing_assets.errors import SourceError
from billing_assets.tables.schema import raw_table
from billing_assets.vendors.api_replies import Fault, Reply
from billing_assets.vendors.api_source import ApiSource
from billing_assets.vendors.cycles import Calendar, CycleDay, boundary
from billing_assets.vendors.delivery import Delivery, Record, VendorFigure, json_batch
from billing_assets.vendors.railway import queries
from billing_assets.vendors.railway.prices import PLAN_MINIMUMS, Price, Prices, rate_rows
from billing_assets.vendors.source import FetchContext
from billing_assets.window import DAY, Window

if TYPE_CHECKING:
    from billing_assets.vendors.api_client import ApiClient

USAGE = raw_table("railway_usage_raw", "Railway's quantities by service and environment.", {"payload": "string"})
CYCLES = raw_table("railway_cycles_raw", "Each billing cycle and its plan, on its last day.", {"payload": "string"})

_DENIALS = ("not authorized", "token not found", "two factor authentication required")
_THROTTLE_SECONDS = 120


class Railway(ApiSource):
    type = "railway"
    vendor = "railway"
    raw_tables = (USAGE, CYCLES)
    lag = timedelta(hours=6)
    fee_tops_up = True
    default_url = "https://backboard.railway.com/graphql/v2"

    workspace_id: Text
    prices: Annotated[tuple[Prices, ...], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = ()
    monthly_minimum_usd: Price | None = None
    cycle_day: CycleDay | None = None
    token_env: EnvName = "RAILWAY_API_TOKEN"

    @property
    def account(self) -> str:
        return self.workspace_id

    @property
    def permission(self) -> str:
        return f"a workspace token for workspace {self.workspace_id}, or an account token, not a project token"

    def fault(self, reply: Reply) -> Fault | None:
        """Most failures, and one of the two throttles, arrive as HTTP 200."""
        if reply.status != 200 or not reply.document.get("errors"):
            return reply.fault()
        complaint = reply.complaint.lower()
        if "too many usage queries" in complaint:
            wait = re.search(r"retry in (\d+) second", complaint)
            return Fault("passing", float(wait[1]) if wait else _THROTTLE_SECONDS)
        return Fault("denied" if any(denial in complaint for denial in _DENIALS) else "refused")

    def history_start(self, today: date) -> date:
        """The first day that lies wholly within the last 90."""
        return today - 89 * DAY

    def reread_from(self, today: date) -> date:
        return today - 3 * DAY

    def build_inputs(self) -> Mapping[str, Any]:
        minimums = PLAN_MINIMUMS if self.monthly_minimum_usd is None else {"*": self.monthly_minimum_usd}
        return {
            "rates": rate_rows(self.prices),
            "minimums": [{"plan_name": p, "usd": usd} for p, usd in minimums.items()],
        }

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        with self.connect(context) as client:
            # Deleted services and pull-request environments drop out of the list, but not out of the usage.
            names = {**context.memo.get("names", {}), **queries.names(client, self.workspace_id)}
            rows = [(day, row) for day in window for row in queries.usage(client, self.workspace_id, day)]
            calendar, plan, notes = self._read_terms(client, context.memo)
        records = [Record(day, self._payload(row, names)) for day, row in rows]

        # Learning the real cycle can move a closing day that lies outside the window, so all are restated.
        kept = self.lifetime(max(context.settings.start_date, self.history_start(context.today)), context.today)
        closing = [day for day in kept if day == calendar.cycle(day, self.cycle_day).last]
        formerly = [day for day in map(date.fromisoformat, context.memo.get("closing_days", ())) if day in kept]
        cycles = [self._cycle_record(day, calendar, plan) for day in closing]
        batches = [
            json_batch(USAGE, self.vendor, window, records, lambda day: self.is_final(day, context.now)),
            json_batch(CYCLES, self.vendor, sorted({*closing, *formerly}), cycles, lambda day: True),
        ]
        memo = {"names": names, "terms": calendar.to_memo(), "plan": plan, "closing_days": closing}
        return Delivery(batches, memo, notes)

    def _cycle_record(self, day: date, calendar: Calendar, plan: str | None) -> Record:
        start = calendar.cycle(day, self.cycle_day).start
        return Record(day, {"workspace_id": self.workspace_id, "start": start, "plan": calendar.term(day).plan or plan})

    def _payload(self, row: queries.Usage, names: Mapping[str, str]) -> dict[str, Any]:
        ids = {"project": row.tags.projectId, "environment": row.tags.environmentId, "service": row.tags.serviceId}
        named = {kind: names.get(key, key) for kind, key in ids.items() if key}
        return row.payload(workspace_id=self.workspace_id, **named)

    def _read_terms(self, client: "ApiClient", memo: Mapping[str, Any]) -> tuple[Calendar, str | None, list[str]]:
        """Not every token may read these, and usage is worth having without them."""
        calendar, plan = Calendar.from_memo(memo.get("terms", ())), memo.get("plan")
        try:
            plan = queries.plan(client, self.workspace_id)
            period = queries.customer(client, self.workspace_id).billingPeriod
        except SourceError as error:
            has_minimum = plan or self.monthly_minimum_usd is not None
            if has_minimum and (calendar.terms or self.cycle_day):
                return calendar, plan, []
            guess = "applied by calendar month" if has_minimum else "left out"
            advice = "set `cycle_day` and `monthly_minimum_usd`"
            return calendar, plan, [f"the plan minimum is {guess} unless you {advice}: {error}"]
        start, end = boundary(period.start), boundary(period.end)
        # A short month pulls one end of the cycle back from its anchor.
        anchor = max(start.day, end.day) if end == Window.month_of(end).last else end.day
        return calendar.seeing(end, anchor, plan), plan, []

    def vendor_figures(self, window: Window, context: FetchContext) -> list[VendorFigure]:
        with self.connect(context) as client:
            customer = queries.customer(client, self.workspace_id)
        cycle = Window(boundary(customer.billingPeriod.start), boundary(customer.billingPeriod.end))
        figure = VendorFigure(cycle, "usage_usd", customer.currentUsage, "Railway's usage so far in the cycle")
        return [figure] if context.today in window and cycle else []

    def probe(self, context: FetchContext) -> str:
        with self.connect(context) as client:
            rows = queries.usage(client, self.workspace_id, context.today - DAY)
        return f"workspace {self.workspace_id} has {len(rows)} usage rows for yesterday"


SOURCE = Railway
