"""A stand-in for Anthropic's Admin API, and the sample company's assistant."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal

import httpx

from billing_assets.core.days import DAY, Window
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, list_page, reply, report_page, stamp

HOST = "api.anthropic.com"

_DEFAULT_WORKSPACE = "wrkspc_default"
_WORKSPACES = {"wrkspc_assistant": "assistant", "wrkspc_staging": "assistant-staging"}
_HOUR_WRITES = "cache_creation.ephemeral_1h_input_tokens"
# The token types of one entry rise and fall together.
_DAILY_CENTS: tuple[tuple[str | None, str, dict[str, int]], ...] = (
    ("wrkspc_assistant", "claude-sonnet-5", {"output_tokens": 1650}),
    ("wrkspc_assistant", "claude-sonnet-5", {"uncached_input_tokens": 1100}),
    ("wrkspc_assistant", "claude-sonnet-5", {"cache_read_input_tokens": 350}),
    # This prompt starts with the time of day, so what it caches is hardly ever read.
    (
        "wrkspc_assistant",
        "claude-haiku-4-5",
        {"output_tokens": 75, "uncached_input_tokens": 14, _HOUR_WRITES: 210, "cache_read_input_tokens": 1},
    ),
    ("wrkspc_staging", "claude-sonnet-5", {"output_tokens": 180}),
    (None, "claude-haiku-4-5", {"uncached_input_tokens": 40}),
)
_CENTS_PER_MILLION = {
    ("claude-sonnet-5", "output_tokens"): 1500,
    ("claude-sonnet-5", "uncached_input_tokens"): 300,
    ("claude-sonnet-5", "cache_read_input_tokens"): 30,
    ("claude-haiku-4-5", "output_tokens"): 500,
    ("claude-haiku-4-5", "uncached_input_tokens"): 100,
    ("claude-haiku-4-5", _HOUR_WRITES): 200,
    ("claude-haiku-4-5", "cache_read_input_tokens"): 10,
}
_KEYS = {"apikey_assistant": "assistant-server", "apikey_staging": "staging-server"}
_KEY_OF_WORKSPACE = {"wrkspc_assistant": "apikey_assistant", "wrkspc_staging": "apikey_staging", None: None}
_NOT_IN_COST_REPORT = ("quantity", "api_key_id", "product")


@dataclass(kw_only=True)
class AnthropicApi(StandIn):
    workspaces: dict[str, str] = field(default_factory=lambda: dict(_WORKSPACES))
    keys: dict[str, str] = field(default_factory=lambda: dict(_KEYS))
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
            default = {_DEFAULT_WORKSPACE: "Default"} if query.get("include_default") == "true" else {}
            return self._names(self.workspaces | default, "workspace", query)
        if path == "/api_keys":
            return self._names(self.keys, "api_key", query)
        asked = Window(*(datetime.fromisoformat(query[key]).date() for key in ("starting_at", "ending_at")))
        if path == "/cost_report":
            return self._report(asked, query, self._costs)
        if path == "/usage_report/messages":
            groups = query.get_list("group_by[]")
            return self._report(asked, query, lambda day: [group | used for group, used in self._usage(day, groups)])
        if path in ("/analytics/cost", "/analytics/usage") and "anthropic-beta" in request.headers:
            return self._analytics(path, asked, query)
        return _error(404, "not_found_error", "Not found")

    def _report(self, asked: Window, query: httpx.QueryParams, rows: Callable[[date], list[Row]]) -> httpx.Response:
        if asked.start >= min(asked.end, self.today - DAY):
            return _error(400, "invalid_request_error", "Invalid date range: ending date must be after starting date")
        page = report_page([day for day in asked if day < self.today], query, 7, self.largest_page)
        return reply(page | {"data": [_span(day) | {"results": rows(day)} for day in page["data"]]})

    def _costs(self, day: date) -> list[Row]:
        """The cost report knows no keys or products, so it adds up the rows that differ only in those."""
        merged: dict[str, Row] = {}
        for row in self._charged(day):
            group = {key: value for key, value in row.items() if key not in ("amount", *_NOT_IN_COST_REPORT)}
            earlier = merged.get(str(group))
            amount = f"{Decimal(earlier['amount']) + Decimal(row['amount']):f}" if earlier else row["amount"]
            merged[str(group)] = group | {"amount": amount}
        return list(merged.values())

    def _charged(self, day: date) -> list[Row]:
        return [row for row in self.rows(day) if row["amount"] is not None]

    def _usage(self, day: date, groups: list[str]) -> list[tuple[Row, Row]]:
        counts: dict[tuple[str | None, ...], Counter[str]] = defaultdict(Counter)
        for row in self.rows(day):
            if row["quantity"]:
                counts[tuple(map(row.get, groups))][row["token_type"] or row["cost_type"]] += row["quantity"]
        return [(dict(zip(groups, group, strict=True)), _metrics(found)) for group, found in counts.items()]

    def _analytics(self, path: str, asked: Window, query: httpx.QueryParams) -> httpx.Response:
        groups = query.get_list("group_by[]")
        if len(asked) > 31 or asked.start < max(date(2026, 1, 1), self.today - 365 * DAY):
            return _error(400, "invalid_request_error", "Invalid date range")
        if len(set(groups) - {"cost_type", "token_type"}) > 5:
            return _error(400, "invalid_request_error", "At most 5 dimensions")

        def figures(day: date) -> list[tuple[Row, Row]]:
            if path.endswith("usage"):
                return [(group, {"usage": metrics}) for group, metrics in self._usage(day, groups)]
            return [({key: row.get(key) for key in groups}, {"cost": self._priced(row)}) for row in self._charged(day)]

        refreshed = None if self.refreshed_ago is None else self.now - self.refreshed_ago
        rows = [
            (_span(day) if "time_bucket_width" in query else _span(asked.start, asked.end))
            | {"group": group | {"workspace_id": group["workspace_id"] or _DEFAULT_WORKSPACE}}
            | found
            for day in asked
            if refreshed and day <= refreshed.date()
            for group, found in figures(day)
        ]
        page = report_page(rows, query, 20, self.largest_page)
        return reply(page | {"data_refreshed_at": refreshed and refreshed.isoformat()})

    def _priced(self, row: Row) -> Row:
        listed = f"{Decimal(row['amount']) * self.list_factor:.6f}"
        return {"amount": row["amount"], "list_amount": listed, "currency": row["currency"]}

    def _names(self, names: dict[str, str], kind: str, query: httpx.QueryParams) -> httpx.Response:
        fields = {"type": kind, "created_at": stamp(date(2026, 1, 5))}
        size = min(int(query.get("limit", 20)), self.largest_page)
        return reply(list_page(names, fields, query.get("after_id", ""), size))


def _metrics(counts: Counter[str]) -> Row:
    writes = ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
    return {
        **{name: counts[name] for name in ("uncached_input_tokens", "cache_read_input_tokens", "output_tokens")},
        "cache_creation": {name: counts[f"cache_creation.{name}"] for name in writes},
        "server_tool_use": {"web_search_requests": counts["web_search"]},
    }


def cost_row(
    cents: str | None,
    workspace: str | None,
    model: str = "claude-sonnet-5",
    tokens: str = "output_tokens",
    quantity: int = 0,
    key: str | None = None,
) -> Row:
    """With no cents it is only in the usage report, and with no quantity only in the cost report."""
    return {
        "quantity": quantity,
        "api_key_id": key,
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
            cost_row(
                f"{Decimal(cents) * factor:.6f}",
                workspace,
                model,
                tokens,
                quantity=round(cents * factor * 10**6 / _CENTS_PER_MILLION[model, tokens]),
                key=_KEY_OF_WORKSPACE[workspace],
            )
            for workspace, model, charges in _DAILY_CENTS
            for usual in [company.traffic(day, f"{workspace} {model} {next(iter(charges))}")]
            for factor in [usual * loop if workspace == "wrkspc_assistant" else usual]
            for tokens, cents in charges.items()
        ]

    return AnthropicApi(now=company.now, rows=rows)(request)
