"""What the stand-ins for the vendors' APIs share. The demo and the tests give them different data."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import httpx

from billing_assets.demo.sample import SAMPLE_TOKEN

Row = dict[str, Any]


@dataclass(kw_only=True)
class StandIn:
    now: datetime
    rows: Callable[[date], list[Row]]
    """The vendor's rows for a day."""
    token: str = SAMPLE_TOKEN
    key: str = SAMPLE_TOKEN
    """The other secret, where a vendor wants two."""

    @property
    def today(self) -> date:
        return self.now.date()

    def knows(self, request: httpx.Request) -> bool:
        return request.headers.get_list("authorization") == [f"Bearer {self.token}"]


def reply(document: Mapping[str, Any], status: int = 200) -> httpx.Response:
    """Decimals go out as JSON numbers, as the vendors send them."""
    content = json.dumps(document, default=float)
    return httpx.Response(status, headers={"content-type": "application/json"}, content=content)


def report_page(rows: Sequence[Any], query: httpx.QueryParams, default_limit: int, largest: int) -> Row:
    first = int(query.get("page", "page_0").removeprefix("page_"))
    end = first + min(int(query.get("limit", default_limit)), largest)
    has_more = end < len(rows)
    return {"data": rows[first:end], "has_more": has_more, "next_page": f"page_{end}" if has_more else None}


def list_page(names: Mapping[str, str], fields: Row, after: str, size: int) -> Row:
    rest = [key for key in sorted(names) if key > after]
    page = rest[:size]
    data = [{"id": key, "name": names[key], **fields} for key in page]
    return {"data": data, "has_more": page != rest, "last_id": page[-1] if page else None}


def stamp(day: date) -> str:
    return f"{day}T00:00:00Z"
