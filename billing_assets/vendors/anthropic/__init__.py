"""Anthropic's Admin API: cost and tokens by day, workspace, key, model and token type. Amounts are in US cents."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Literal

from billing_assets.config.section import EnvName
from billing_assets.connector.api.cycles import open_months_start
from billing_assets.connector.api.lists import Names
from billing_assets.connector.api.replies import Fault, RefusedError, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, Record, Stated, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.errors import SourceError
from billing_assets.vendors.anthropic import reports
from billing_assets.vendors.anthropic.tokens import Part, with_tokens
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

# Both endpoints fill this one table, so a day read from one replaces the same day from the other.
COSTS = raw_table("anthropic_cost_report_raw", "Anthropic's cost rows, in cents.", PAYLOAD)

_ANALYTICS_START = date(2026, 1, 1)
_EVERY_WORKSPACE = {"limit": 1000, "include_archived": True, "include_default": True}


class Anthropic(ApiSource):
    type = "anthropic"
    vendor = "anthropic"
    raw_tables = (COSTS,)
    lag = timedelta(hours=24)
    leaves_out = ("tax", "credits", "seats", "Priority Tier commitments")
    default_url = "https://api.anthropic.com/v1/organizations"

    endpoint: Literal["cost_report", "analytics"] = "cost_report"
    tokens: bool = True
    """Whether to read the usage report as well."""
    token_env: EnvName = "ANTHROPIC_ADMIN_API_KEY"

    @property
    def permission(self) -> str:
        console = "an Admin API key (sk-ant-admin…) or an OAuth token with the scope org:admin, not a workspace key"
        if self.endpoint == "cost_report":
            return f'{console}. For a Claude Enterprise key, set endpoint = "analytics"'
        return (
            f"{console}. For Claude Enterprise it must be an Analytics API key with the scope read:analytics, "
            "which the primary owner makes in claude.ai under Organization settings > API"
        )

    def headers(self, token: str) -> dict[str, str]:
        headers = super().headers(token) if token.startswith("sk-ant-oat") else {"x-api-key": token}
        if self.endpoint == "analytics":
            return headers | {"anthropic-version": "2026-10-21", "anthropic-beta": "analytics-usage-cost-2026-08-24"}
        return headers | {"anthropic-version": "2023-06-01"}

    def fault(self, reply: Reply) -> Fault | None:
        return reply.advised_fault()

    def history_start(self, today: date) -> date:
        return max(_ANALYTICS_START, today - 364 * DAY) if self.endpoint == "analytics" else date.min

    def reread_from(self, today: date) -> date:
        return open_months_start(today)

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        workspaces = Names("workspaces", context.memo.get("workspaces", {}))
        keys = Names("API keys", context.memo.get("api_keys", {}))
        with self.connect(context) as client:
            report = reports.READERS[self.endpoint](client, window, context.now)
            counts, notes = self._read_usage(client, window, context)
            days = [day for day in window if day in report.days]
            parts = list(with_tokens(report.lines, counts or (), has_keys=self.endpoint == "analytics"))
            if any(part.group.workspace_id for part in parts):
                workspaces.read(client, "/workspaces", _EVERY_WORKSPACE, "after_id")
            if any(part.api_key_id for part in parts):
                keys.read(client, "/api_keys", {"limit": 1000}, "after_id")

        def record(part: Part) -> Record:
            named = {"_workspace": workspaces.of(part.group.workspace_id) or "Default"}
            if part.api_key_id:
                named |= {"_api_key_id": part.api_key_id, "_api_key": keys.of(part.api_key_id) or part.api_key_id}
            stated = None if part.cents is None else Stated(part.currency, part.cents.scaleb(-2))
            return Record(part.day, part.payload | named, stated)

        def is_final(day: date) -> bool:
            return self.is_final(day, context.now) and report.as_of >= midnight(day + DAY)

        if counts is not None:
            uncounted = (part.day for part in parts if part.group.token_type and "_quantity" not in part.payload)
            if lacking := sorted(day for day in set(uncounted) if day in window and is_final(day)):
                notes.append(f"the usage report lacks the tokens of some cost on {len(lacking)} days from {lacking[0]}")
        memo = {"workspaces": workspaces.known, "api_keys": keys.known, "has_tokens": counts is not None}
        batch = json_batch(COSTS, self.vendor, days, map(record, parts), is_final)
        return Delivery([batch], memo, [*notes, *workspaces.notes, *keys.notes])

    def _read_usage(
        self, client: "ApiClient", window: Window, context: FetchContext
    ) -> tuple[list[reports.Count] | None, list[str]]:
        """Days stored without their tokens and keys would move cost between apps, so a failure here is the source's."""
        if not self.tokens:
            return None, []
        try:
            return reports.USAGE_READERS[self.endpoint](client, window, context.now), []
        except SourceError as error:
            # Cost that has been loading without tokens loses none. A first load would lack them for all its history.
            if not context.memo.get("has_tokens") and (context.memo or isinstance(error, RefusedError)):
                return None, [f"its tokens are unknown: {error}"]
            advice = "To load cost without tokens, set tokens = false."
            raise SourceError(f"{str(error).rstrip('.')}. {advice}") from None

    def probe(self, context: FetchContext) -> str:
        window = Window.ending(context.today - DAY, days=3)
        with self.connect(context) as client:
            report = reports.READERS[self.endpoint](client, window, context.now)
        return f"{self.endpoint} has {len(report.lines)} cost rows for {window}"


SOURCE = Anthropic
