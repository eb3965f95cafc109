"""OpenAI's Admin API: cost and tokens by day, project, API key and line item. Every amount is in dollars."""

from datetime import date, timedelta
from urllib.parse import quote

from billing_assets.config.section import EnvName
from billing_assets.connector.api.cycles import open_months_start
from billing_assets.connector.api.lists import Names
from billing_assets.connector.api.replies import Fault, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, Record, json_batch
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.openai.costs import read_costs
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

COSTS = raw_table("openai_costs_raw", "OpenAI's cost rows, in dollars.", PAYLOAD)

# Without these, old ids have no name.
_EVERY_PROJECT = {"limit": 100, "include_archived": True}
_EVERY_KEY = {"limit": 100, "status": "all", "owner_project_access": "any"}


class OpenAI(ApiSource):
    type = "openai"
    vendor = "openai"
    raw_tables = (COSTS,)
    lag = timedelta(hours=24)
    leaves_out = ("tax", "credits", "seats")
    default_url = "https://api.openai.com/v1/organization"

    token_env: EnvName = "OPENAI_ADMIN_KEY"

    @property
    def permission(self) -> str:
        return "an Admin key (sk-admin-…) with the scope api.usage.read, not a project or service account key"

    def fault(self, reply: Reply) -> Fault | None:
        return reply.advised_fault()

    def reread_from(self, today: date) -> date:
        return open_months_start(today)

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        projects = Names("projects", context.memo.get("projects", {}))
        keys = Names("API keys", context.memo.get("api_keys", {}))
        with self.connect(context) as client:
            costs = read_costs(client, window)
            rows = [(day, row) for day, found in costs.items() for row in found]
            if any(row.project_id for _, row in rows):
                projects.read(client, "/projects", _EVERY_PROJECT, "after")
            for project in sorted({row.project_id for _, row in rows if row.project_id and row.api_key_id}):
                keys.read(client, f"/projects/{quote(project, safe='')}/api_keys", _EVERY_KEY, "after")

        records = [
            Record(day, row.payload(project=projects.of(row.project_id), api_key=keys.of(row.api_key_id)), row.stated)
            for day, row in rows
        ]
        notes = [*projects.notes, *keys.notes]
        if unpriced := sum(record.stated is None for record in records):
            notes.append(f"{unpriced} rows have no amount, and add nothing to its cost")
        batch = json_batch(COSTS, self.vendor, costs, records, lambda day: self.is_final(day, context.now))
        return Delivery([batch], {"projects": projects.known, "api_keys": keys.known}, notes)

    def probe(self, context: FetchContext) -> str:
        window = Window.ending(context.today, days=3)
        with self.connect(context) as client:
            return f"{sum(map(len, read_costs(client, window).values()))} cost rows for {window}"


SOURCE = OpenAI
