"""What the stand-ins for the vendors' APIs share. The demo and the tests give them different data."""

import json
from collections.abc import Callable, Mapping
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

    @property
    def today(self) -> date:
        return self.now.date()

    def knows(self, request: httpx.Request) -> bool:
        return request.headers.get_list("authorization") == [f"Bearer {self.token}"]


def reply(document: Mapping[str, Any], status: int = 200) -> httpx.Response:
    """Decimals go out as JSON numbers, as the vendors send them."""
    content = json.dumps(document, default=float)
    return httpx.Response(status, headers={"content-type": "application/json"}, content=content)


def stamp(day: date) -> str:
    return f"{day}T00:00:00Z"
