"""A stand-in for OpenAI's Admin API, and the sample company's product search."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal

import httpx

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, list_page, reply, report_page

HOST = "api.openai.com"

_LIST_PRICES_FROM = date(2026, 12, 17)
_BY_LINE_ITEM = ("line_item", "model", "token_type", "quantity", "quantity_unit")
_GROUPS = {"line_item": _BY_LINE_ITEM, **{name: (name,) for name in ("project_id", "api_key_id", "api_source")}}
# Token type, tokens a day, and dollars for a million.
_DAILY_TOKENS = (("input", 1_600_000, "0.25"), ("input_cached", 4_000_000, "0.025"), ("output", 250_000, "2"))


@dataclass(kw_only=True)
class OpenAIApi(StandIn):
    projects: dict[str, str] = field(default_factory=lambda: {"proj_search": "search"})
    keys: dict[str, str] = field(default_factory=lambda: {"key_search": "search-server"})
    retired: tuple[str, ...] = ()
    """Archived projects and revoked keys, which are listed only on request."""
    largest_page: int = 180

    def __call__(self, request: httpx.Request) -> httpx.Response:
        if not self.knows(request):
            return _error(401, "Incorrect API key provided")
        path, query = request.url.path.removeprefix("/v1/organization"), request.url.params
        if path == "/costs":
            return self._costs(query)
        if path == "/projects":
            fields: Row = {"object": "organization.project"}
            return self._names(self.projects, query.get("include_archived") == "true", fields, query)
        if path.endswith("/api_keys"):
            owner = {"id": "user_1", "created_at": 1, "email": "dev@example.com", "name": "dev", "role": "member"}
            fields = {"object": "organization.project.api_key", "owner_project_access": "active"}
            wants_all = (query.get("status"), query.get("owner_project_access")) == ("all", "any")
            return self._names(self.keys, wants_all, fields | {"owner": {"type": "user", "user": owner}}, query)
        return _error(404, "Not found")

    def _costs(self, query: httpx.QueryParams) -> httpx.Response:
        groups = query.get_list("group_by[]")
        if int(query.get("limit", 7)) > 180 or not set(groups) <= _GROUPS.keys():
            return _error(400, "Invalid limit or group_by")
        blank = {name: None for group, names in _GROUPS.items() if group not in groups for name in names}
        asked = Window(*(datetime.fromtimestamp(int(query[key]), UTC).date() for key in ("start_time", "end_time")))
        page = report_page([day for day in asked if day <= self.today], query, 7, self.largest_page)

        def bucket(day: date) -> Row:
            unlisted = {"list_amount": None} if day < _LIST_PRICES_FROM else {}
            span = {"start_time": int(midnight(day).timestamp()), "end_time": int(midnight(day + DAY).timestamp())}
            return {"object": "bucket", **span, "results": [row | blank | unlisted for row in self.rows(day)]}

        return reply(page | {"object": "page", "data": list(map(bucket, page["data"]))})

    def _names(self, names: dict[str, str], wants_all: bool, fields: Row, query: httpx.QueryParams) -> httpx.Response:
        shown = {key: name for key, name in names.items() if wants_all or key not in self.retired}
        size = min(int(query.get("limit", 20)), self.largest_page)
        return reply(list_page(shown, fields | {"created_at": 1767571200}, query.get("after", ""), size))


def cost_row(dollars: Decimal, tokens: int, token_type: str = "output", model: str = "gpt-5-mini") -> Row:
    return {
        "object": "organization.costs.result",
        "amount": {"value": dollars, "currency": "usd"},
        "list_amount": {"value": dollars, "currency": "usd"},
        "line_item": f"{model}, {token_type}",
        "model": model,
        "token_type": token_type,
        "quantity": tokens,
        "quantity_unit": "tokens",
        "project_id": "proj_search",
        "api_key_id": "key_search",
        "api_source": "unlabeled",
    }


def _error(status: int, message: str) -> httpx.Response:
    return reply({"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}, status)


def answer(request: httpx.Request, company: Company) -> httpx.Response:
    def rows(day: date) -> list[Row]:
        traffic = company.traffic(day, "search")
        return [
            cost_row(tokens * Decimal(price) / 10**6, tokens, token_type)
            for token_type, usual, price in _DAILY_TOKENS
            if (tokens := int(usual * traffic))
        ]

    return OpenAIApi(now=company.now, rows=rows)(request)
