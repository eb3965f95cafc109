"""Railway: quantities for each day, which staging prices, and the cycles to which its plan minimum applies."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator

from billing_assets.config.section import EnvName, Text
from billing_assets.connector.api.cycles import CycleDay, boundary
from billing_assets.connector.api.plan_marks import plan_marks
from billing_assets.connector.api.replies import Fault, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Batch, Delivery, Record, VendorFigure, joined, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.railway import agent, minimum, queries
from billing_assets.vendors.railway.prices import PLAN_MINIMUMS, Price, Prices, rate_rows
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

USAGE = raw_table("railway_usage_raw", "Railway's quantities by service and environment.", PAYLOAD)
CYCLES = raw_table("railway_cycles_raw", "Each billing cycle and its plan, on its last day.", PAYLOAD)
AGENT = raw_table("railway_agent_usage_raw", "Each day's rise in the cost of Railway's agent.", PAYLOAD)

_DENIALS = ("not authorized", "token not found", "two factor authentication required")
_THROTTLE_SECONDS = 120


class Railway(ApiSource):
    type = "railway"
    vendor = "railway"
    raw_tables = (USAGE, CYCLES, AGENT)
    is_estimated = True
    lag = timedelta(hours=6)
    fee_tops_up = True
    leaves_out = (
        "tax",
        "credits",
        "buckets",
        "plan changes before the first run",
        "agent usage before the first run's cycle or after a cycle's last run",
    )
    late_scopes = ("agent",)
    default_url = "https://backboard.railway.com/graphql/v2"

    workspace_id: Text
    prices: Annotated[tuple[Prices, ...], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = ()
    monthly_minimum_usd: Price | None = None
    cycle_day: CycleDay | None = None
    agent_usage: bool = True
    """Whether to read what Railway's agent costs."""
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

    @property
    def has_plan_fee(self) -> bool:
        return self.monthly_minimum_usd is None

    def build_inputs(self) -> Mapping[str, Any]:
        minimums = PLAN_MINIMUMS if self.monthly_minimum_usd is None else {"*": self.monthly_minimum_usd}
        return {
            "rates": rate_rows(self.prices),
            "minimums": [{"plan_name": p, "usd": usd} for p, usd in minimums.items()],
        }

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        terms = minimum.Terms.model_validate(context.memo)
        lifetime = self.lifetime(context.settings.start_date, context.today)
        kept = lifetime & Window(self.history_start(context.today), lifetime.end)
        with self.connect(context) as client:
            # Deleted services and pull-request environments drop out of the list, but not out of the usage.
            names = {**context.memo.get("names", {}), **queries.names(client, self.workspace_id)}
            rows = [(day, row) for day in window for row in queries.usage(client, self.workspace_id, day)]
            notes = self._read_terms(client, terms, context.today)
            # Learning the real cycle can move a closing day that lies outside the window, so all are restated.
            cycles = terms.closing(kept, self.cycle_day)
            before = Window(cycles[0].start if cycles else lifetime.start, lifetime.start)
            earlier = self._read_earlier(client, before, context)
            agent_cost, agent_notes = self._read_agent(client, terms, context)

        usage = [Record(day, self._payload(row, names)) for day, row in rows]
        closing = [cycle.last for cycle in cycles]
        formerly = [day for day in map(date.fromisoformat, context.memo.get("closing_days", ())) if day in kept]
        closings = [
            Record(cycle.last, payload | {"workspace_id": self.workspace_id})
            for cycle in cycles
            for payload in (terms.payload(cycle), *minimum.earlier_payloads(cycle, earlier))
        ]
        cycle_batch = json_batch(CYCLES, self.vendor, sorted({*closing, *formerly}), closings, lambda day: True)
        batches = [
            json_batch(USAGE, self.vendor, window, usage, lambda day: self.is_final(day, context.now)),
            joined(CYCLES, [cycle_batch, *plan_marks(CYCLES, self.vendor, terms.known_from, kept, context)]),
            self._agent_batch(agent_cost.cents if agent_cost else {}, lifetime),
        ]
        memo = terms.model_dump(mode="json") | {
            "names": names,
            "closing_days": closing,
            "earlier": {str(day): found for day, found in earlier.items()},
            "agent": agent_cost and agent_cost.model_dump(mode="json"),
        }
        return Delivery(batches, memo, [*notes, *agent_notes])

    def _payload(self, row: queries.Usage, names: Mapping[str, str]) -> dict[str, Any]:
        ids = {"project": row.tags.projectId, "environment": row.tags.environmentId, "service": row.tags.serviceId}
        named = {kind: names.get(key, key) for kind, key in ids.items() if key}
        return row.payload(workspace_id=self.workspace_id, **named)

    def _agent_batch(self, cents: Mapping[date, int], lifetime: Window) -> Batch:
        days = [day for day in cents if day in lifetime]
        records = [Record(day, {"workspace_id": self.workspace_id, "cents": cents[day]}) for day in days]
        return json_batch(AGENT, self.vendor, days, records, lambda day: True, "agent")

    def _read_terms(self, client: "ApiClient", terms: minimum.Terms, today: date) -> list[str]:
        """Not every token may read these, and usage is worth having without them."""
        try:
            terms.see_workspace(queries.workspace(client, self.workspace_id), today)
            terms.see_customer(queries.customer(client, self.workspace_id))
        except SourceError as error:
            if not terms.terms and self.has_plan_fee:
                return [f"its minimum is unknown until you set `monthly_minimum_usd`, with `cycle_day`: {error}"]
            if not (terms.terms or self.cycle_day):
                return [f"its minimum is applied by calendar month unless you set `cycle_day`: {error}"]
        return []

    def _read_earlier(self, client: "ApiClient", days: Window, context: FetchContext) -> dict[date, minimum.Quantities]:
        """Usage from before the source's first day costs nothing here, but counts towards its cycle's minimum."""
        remembered = context.memo.get("earlier", {})
        found = {day: remembered[str(day)] for day in days if str(day) in remembered}
        for day in days & Window(self.history_start(context.today), days.end):
            if day not in found or day >= self.reread_from(context.today):
                found[day] = minimum.quantities(queries.usage(client, self.workspace_id, day))
        return found

    def _read_agent(
        self, client: "ApiClient", terms: minimum.Terms, context: FetchContext
    ) -> tuple[agent.AgentCost | None, list[str]]:
        known = agent.AgentCost.model_validate(context.memo["agent"]) if context.memo.get("agent") else None
        if not self.agent_usage:
            return known, []
        try:
            total = queries.agent_usage(client, self.workspace_id)
        except SourceError as error:
            # Once the agent has had cost, days without it would pass for a saving.
            if any(part.row_count for part in context.history.get(AGENT.name, ())):
                advice = "To load cost without the agent's, set agent_usage = false."
                raise SourceError(f"the agent's usage could not be read: {str(error).rstrip('.')}. {advice}") from None
            return known, [f"the agent's usage could not be read, and is left out until it can: {error}"]
        end = boundary(total.billingPeriodEnd)
        cycle = terms.calendar.seeing(end, end.day).cycle(end - DAY)
        return agent.book(known, cycle, total.totalUsedCents, context.today), []

    def vendor_figures(self, window: Window, context: FetchContext) -> list[VendorFigure]:
        if context.today not in window:
            return []
        with self.connect(context) as client:
            customer = queries.customer(client, self.workspace_id)
            agent_cost, _ = self._read_agent(client, minimum.Terms.model_validate(context.memo), context)
        cycle = Window(boundary(customer.billingPeriod.start), boundary(customer.billingPeriod.end))
        # Railway counts the agent apart from compute.
        cents = sum(cents for day, cents in agent_cost.cents.items() if day in cycle) if agent_cost else 0
        used = customer.currentUsage + Decimal(cents).scaleb(-2)
        return [VendorFigure(cycle, "usage_usd", used, "Railway's usage so far in the cycle")] if cycle else []

    def probe(self, context: FetchContext) -> str:
        with self.connect(context) as client:
            rows = queries.usage(client, self.workspace_id, context.today - DAY)
        return f"workspace {self.workspace_id} has {len(rows)} usage rows for yesterday"


SOURCE = Railway
