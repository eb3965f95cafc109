"""GitHub's usage report for an organization, a user or an enterprise: one request for each day."""

from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator

from billing_assets.config.section import EnvName
from billing_assets.connector.api.cycles import cycles_over, open_months_start
from billing_assets.connector.api.plan_marks import plan_marks
from billing_assets.connector.api.replies import Fault, Reply
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Batch, Delivery, Record, Stated, VendorFigure, joined, json_batch
from billing_assets.connector.registry import configured_sources
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.fixed_fees import FixedFees
from billing_assets.vendors.github import plans, usage
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

USAGE = raw_table("github_usage_items_raw", "GitHub's usage lines, gross and net.", PAYLOAD)
SEATS = raw_table("github_plan_seats_raw", "The account's plan and seats on each day.", PAYLOAD)

Login = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$")]

_PERMISSIONS = {
    "organization": 'an owner\'s token with the organization permission "Administration: read" (classic: admin:org)',
    "user": 'that user\'s token with the account permission "Plan: read" (classic: user)',
    "enterprise": "an admin's or billing manager's token with billing read (classic: manage_billing:enterprise)",
}


class GitHub(ApiSource):
    type = "github"
    vendor = "github"
    raw_tables = (USAGE, SEATS)
    lag = timedelta(hours=24)
    leaves_out = ("tax", "Marketplace", "Sponsors", "volume licenses", "plan changes before the first run")
    default_url = "https://api.github.com"

    organization: Login | None = None
    user: Login | None = None
    enterprise: Login | None = None
    seat_usd: Annotated[Decimal, Field(ge=0, lt=10**6, decimal_places=9)] | None = None
    earlier_seats: plans.Seats | None = None
    token_env: EnvName = "GITHUB_BILLING_TOKEN"

    @model_validator(mode="after")
    def _names_one_account(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _PERMISSIONS) != 1:
            raise ValueError("set exactly one of `organization`, `user` and `enterprise`")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in _PERMISSIONS if getattr(self, kind))

    @property
    def login(self) -> str:
        return str(getattr(self, self.kind))

    @property
    def account(self) -> str:
        return f"{self.kind} {self.login.lower()}"

    @property
    def permission(self) -> str:
        return f"{_PERMISSIONS[self.kind]}, for the {self.kind} `{self.login}`"

    @property
    def _path(self) -> str:
        return f"/{self.kind}s/{self.login}/settings/billing"

    def headers(self, token: str) -> dict[str, str]:
        return super().headers(token) | {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

    def fault(self, reply: Reply) -> Fault | None:
        if reply.status in (403, 429):
            if reply.retry_after is not None:
                return Fault("passing", reply.retry_after)
            if reply.number("x-ratelimit-remaining") == 0 and (reset := reply.number("x-ratelimit-reset")):
                return Fault("passing", reset - reply.sent_at.timestamp() + 1)
            if reply.status == 429 or "rate limit" in reply.complaint.lower():
                return Fault("passing", 60)
        # GitHub hides what a token may not see.
        return Fault("denied") if reply.status == 404 else reply.fault()

    def history_start(self, today: date) -> date:
        return today - 729 * DAY

    def reread_from(self, today: date) -> date:
        return open_months_start(today)

    @property
    def has_plan_fee(self) -> bool:
        return not self.enterprise and self.seat_usd != 0

    def build_inputs(self) -> Mapping[str, Any]:
        return {"seat_usd": plans.SEAT_USD if self.seat_usd is None else self.seat_usd}

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        stored = {part.usage_date for part in context.stored.get(USAGE.name, ()) if part.row_count}
        days, records = [], []
        with self.connect(context) as client:
            # An enterprise's report leaves out whatever belongs to a cost center, unless that one is asked for.
            centers = [None, *(usage.cost_centers(client, self._path) if self.enterprise else ())]
            for day in window:
                answers = [(center, usage.items(client, self._path, day, center)) for center in centers]
                if day in stored and all(items is None for _, items in answers):
                    continue
                days.append(day)
                for center, items in answers:
                    added = {"account": self.login, "cost_center": center and center.name}
                    records += [Record(day, i.payload(**added), Stated("USD", i.netAmount)) for i in items or ()]
            terms, notes = self._read_terms(client, context)
        if terms and self.earlier_seats is not None:
            terms[0].earlier_seats = self.earlier_seats
        if self.enterprise:
            self._refuse_member_organizations(records, context)
        batch = json_batch(USAGE, self.vendor, days, records, lambda day: self.is_final(day, context.now))
        memo = {"terms": [term.model_dump() for term in terms]}
        return Delivery([batch, self._seats_batch(terms, context)], memo, notes)

    def _read_terms(self, client: "ApiClient", context: FetchContext) -> tuple[list[plans.Term], list[str]]:
        """Not every token may see the plan, and usage is worth having without it."""
        terms = [plans.Term.model_validate(each) for each in context.memo.get("terms", ())]
        if not self.has_plan_fee:
            return terms, []
        path = f"/orgs/{self.login}" if self.organization else f"/users/{self.login}"
        try:
            return plans.update(terms, plans.read(client, path), context.today), []
        except SourceError as error:
            return terms, [f"its plan fee {'is taken to be as before' if terms else 'is unknown'}: {error}"]

    def _seats_batch(self, terms: list[plans.Term], context: FetchContext) -> Batch:
        """Every day, whatever the window: the estimate needs no request, and follows the settings."""
        if not terms:
            return Batch(SEATS, [], [])
        days = self.lifetime(context.settings.start_date, context.today)
        # A plan that was typed in takes the estimate's place, unless a price for seats is set too.
        typed = [
            fee
            for source in configured_sources(context.settings)
            if isinstance(source, FixedFees) and self.seat_usd is None
            for fee in source.fixed_fees
            if fee.vendor == self.vendor and fee.is_plan
        ]
        records = [
            Record(day, payload | {"account": self.login})
            for day in days
            if (payload := plans.payload(terms, day)) and not any(fee.applies_on(day) for fee in typed)
        ]
        marks = plan_marks(SEATS, self.vendor, terms[0].known_from, days, context)
        return joined(SEATS, [json_batch(SEATS, self.vendor, days, records, lambda day: True), *marks])

    def _refuse_member_organizations(self, records: list[Record], context: FetchContext) -> None:
        for other in self.siblings(context):
            days = other.lifetime(context.settings.start_date, context.today)
            members = {(r.payload.get("organizationName") or "").lower() for r in records if r.usage_date in days}
            if other.organization and other.organization.lower() in members:
                raise SourceError(
                    f"the enterprise's usage includes that of sources.{other.name}, which would count twice. "
                    "Remove one, or give them separate days with `since` and `until`."
                )

    def vendor_figures(self, window: Window, context: FetchContext) -> list[VendorFigure]:
        with self.connect(context) as client:
            return [
                VendorFigure(month, "total_usd", usage.month_total(client, self._path, month), "GitHub's usage summary")
                for month in cycles_over(window, anchor=1)
            ]

    def probe(self, context: FetchContext) -> str:
        with self.connect(context) as client:
            items = usage.items(client, self._path, context.today - DAY, None)
        return f"the {self.kind} {self.login} has {len(items or ())} usage lines for yesterday"


SOURCE = GitHub
