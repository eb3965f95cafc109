"""A stand-in for Anthropic's Admin API, and the sample company's assistant."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal

import httpx

from billing_assets.core.days import DAY, Window
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, reply, stamp

HOST = "api.anthropic.com"

_DEFAULT_WORKSPACE = "wrkspc_default"
_WORKSPACES = {"wrkspc_assistant": "assistant", "wrkspc_staging": "assistant-staging"}
_DAILY_CENTS = (
    ("wrkspc_assistant", "claude-sonnet-5", "output_tokens", 1650),
    ("wrkspc_assistant", "claude-sonnet-5", "uncached_input_tokens", 1100),
    ("wrkspc_assistant", "claude-sonnet-5", "cache_read_input_tokens", 350),
    ("wrkspc_assistant", "claude-haiku-4-5", "output_tokens", 300),
    ("wrkspc_staging", "claude-sonnet-5", "output_tokens", 180),
    (None, "claude-haiku-4-5", "uncached_input_tokens", 40),
)


@dataclass(kw_only=True)
class AnthropicApi(StandIn):
    workspaces: dict[str, str] = field(default_factory=lambda: dict(_WORKSPACES))
    list_factor: Decimal = Decimal(1)
    """What list prices are to the account's own."""
    largest_page: int = 1000
    refreshed_ago: timedelta | None = timedelta(hours=4)

    def __call__(self, request: httpx.Request) -> httpx.Response:
        if request.headers.get("x-api-key") != self.token and not self.knows(request):
            return _error(401, "authentication_error", "invalid x-api-key")
        if "anthropic-version" not in request.headers:
            return _error(400, "invalid_request_error", "anthropic-version: header is required")
        path, query = request.url.path.removeprefix("/v1/organizations"), request.url.params
        if path == "/workspaces":
            return self._workspaces(query)
        asked = Window(*(datetime.fromisoformat(query[key]).date() for key in ("starting_at", "ending_at")))
        if path == "/cost_report":
            return self._cost_report(asked, query)
        if path == "/analytics/cost" and "anthropic-beta" in request.headers:
            return self._analytics(asked, query)
        return _error(404, "not_found_error", "Not found")

    def _cost_report(self, asked: Window, query: httpx.QueryParams) -> httpx.Response:
        if asked.start >= min(asked.end, self.today - DAY):
            return _error(400, "invalid_request_error", "Invalid date range: ending date must be after starting date")
        buckets = [_span(day) | {"results": self.rows(day)} for day in asked if day < self.today]
        return reply(self._page(buckets, query, default_limit=7))

    def _analytics(self, asked: Window, query: httpx.QueryParams) -> httpx.Response:
        if len(asked) > 31 or asked.start < max(date(2026, 1, 1), self.today - 365 * DAY):
            return _error(400, "invalid_request_error", "Invalid date range")
        refreshed = None if self.refreshed_ago is None else self.now - self.refreshed_ago
        rows = [
            (_span(day) if "time_bucket_width" in query else _span(asked.start, asked.end))
            | {"group": {key: row.get(key) for key in query.get_list("group_by[]")}}
            | {"cost": {"amount": row["amount"], "list_amount": listed, "currency": row["currency"]}}
            for day in asked
            if refreshed and day <= refreshed.date()
            for found in self.rows(day)
            for row in [found | {"workspace_id": found["workspace_id"] or _DEFAULT_WORKSPACE}]
            for listed in [f"{Decimal(row['amount']) * self.list_factor:.6f}"]
        ]
        page = self._page(rows, query, default_limit=20)
        return reply(page | {"data_refreshed_at": refreshed and refreshed.isoformat()})

    def _page(self, rows: list[Row], query: httpx.QueryParams, default_limit: int) -> Row:
        first = int(query.get("page", "page_0").removeprefix("page_"))
        end = first + min(int(query.get("limit", default_limit)), self.largest_page)
        has_more = end < len(rows)
        return {"data": rows[first:end], "has_more": has_more, "next_page": f"page_{end}" if has_more else None}

    def _workspaces(self, query: httpx.QueryParams) -> httpx.Response:
        names = self.workspaces | ({_DEFAULT_WORKSPACE: "Default"} if query.get("include_default") == "true" else {})
        rest = [key for key in sorted(names) if key > query.get("after_id", "")]
        page = rest[: min(int(query.get("limit", 20)), self.largest_page)]
        created = stamp(date(2026, 1, 5))
        data = [{"id": key, "type": "workspace", "name": names[key], "created_at": created} for key in page]
        return reply({"data": data, "has_more": page != rest, "last_id": page[-1] if page else None})


def cost_row(cents: str, workspace: str | None, model: str = "claude-sonnet-5", tokens: str = "output_tokens") -> Row:
    return {
        "amount": cents,
        "currency": "USD",
        "workspace_id": workspace,
        "description": f"{model} usage - {tokens}",
        "cost_type": "tokens",
        "model": model,
        "token_type": tokens,
        "service_tier": "standard",
        "context_window": "0-200k",
        "inference_geo": "global",
    }


def _span(day: date, end: date | None = None) -> Row:
    return {"starting_at": stamp(day), "ending_at": stamp(end or day + DAY)}


def _error(status: int, kind: str, message: str) -> httpx.Response:
    return reply({"type": "error", "error": {"type": kind, "message": message}}, status)


def answer(request: httpx.Request, company: Company) -> httpx.Response:
    def rows(day: date) -> list[Row]:
        loop = 3 if day in company.assistant_spike else 1
        return [
            cost_row(f"{Decimal(cents) * factor:.6f}", workspace, model, tokens)
            for workspace, model, tokens, cents in _DAILY_CENTS
            for usual in [company.traffic(day, f"{workspace} {model} {tokens}")]
            for factor in [usual * loop if workspace == "wrkspc_assistant" else usual]
        ]

    return AnthropicApi(now=company.now, rows=rows)(request)
