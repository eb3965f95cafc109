"""Anthropic's Admin API: cost by day, workspace, model and token type. Every amount is in US cents."""

from datetime import date, timedelta
from typing import Literal

from billing_assets.config.section import EnvName
from billing_assets.connector.api.cycles import open_months_start
from billing_assets.connector.api.replies import Fault, RefusedError, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, Record, Stated, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.vendors.anthropic import reports
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

# Both endpoints fill this one table, so a day read from one replaces the same day from the other.
COSTS = raw_table("anthropic_cost_report_raw", "Anthropic's cost rows, in cents.", PAYLOAD)

_ANALYTICS_START = date(2026, 1, 1)


class Anthropic(ApiSource):
    type = "anthropic"
    vendor = "anthropic"
    raw_tables = (COSTS,)
    lag = timedelta(hours=24)
    leaves_out = ("tax", "credits", "seats", "Priority Tier commitments")
    default_url = "https://api.anthropic.com/v1/organizations"

    endpoint: Literal["cost_report", "analytics"] = "cost_report"
    token_env: EnvName = "ANTHROPIC_ADMIN_API_KEY"

    @property
    def permission(self) -> str:
        return "an Admin API key (sk-ant-admin…) or an OAuth token with the scope org:admin, not a workspace key"

    def headers(self, token: str) -> dict[str, str]:
        headers = super().headers(token) if token.startswith("sk-ant-oat") else {"x-api-key": token}
        if self.endpoint == "analytics":
            return headers | {"anthropic-version": "2026-10-21", "anthropic-beta": "analytics-usage-cost-2026-08-24"}
        return headers | {"anthropic-version": "2023-06-01"}

    def fault(self, reply: Reply) -> Fault | None:
        fault, advice = reply.fault(), reply.headers.get("x-should-retry")
        if fault is None or fault.kind == "denied":
            return fault
        if advice == "false" or (advice != "true" and fault.kind == "refused" and reply.status != 409):
            return Fault("refused")
        milliseconds = reply.number("retry-after-ms")
        return Fault("passing", reply.retry_after if milliseconds is None else milliseconds / 1000)

    def history_start(self, today: date) -> date:
        return max(_ANALYTICS_START, today - 364 * DAY) if self.endpoint == "analytics" else date.min

    def reread_from(self, today: date) -> date:
        return open_months_start(today)

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        names: dict[str, str] = dict(context.memo.get("workspaces", {}))
        notes = []
        with self.connect(context) as client:
            report = reports.READERS[self.endpoint](client, window, context.now)
            if any(line.workspace_id for line in report.lines):
                try:
                    names |= reports.workspace_names(client)
                except RefusedError as error:  # an Enterprise analytics key may read cost and nothing else
                    notes.append(f"workspaces not seen before go by their id: {error}")

        records = [
            Record(
                line.day,
                line.row.payload(workspace=names.get(line.workspace_id, line.workspace_id))
                if line.workspace_id
                else line.row.payload(workspace="Default"),
                Stated(line.cost.currency, line.cost.amount.scaleb(-2)),
            )
            for line in report.lines
        ]

        def is_final(day: date) -> bool:
            return self.is_final(day, context.now) and report.as_of >= midnight(day + DAY)

        days = [day for day in window if day in report.days]
        return Delivery([json_batch(COSTS, self.vendor, days, records, is_final)], {"workspaces": names}, notes)

    def probe(self, context: FetchContext) -> str:
        window = Window.ending(context.today - DAY, days=3)
        with self.connect(context) as client:
            report = reports.READERS[self.endpoint](client, window, context.now)
        return f"{self.endpoint} has {len(report.lines)} cost rows for {window}"


SOURCE = Anthropic
