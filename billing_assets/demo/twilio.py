"""A stand-in for Twilio's usage records, and the sample company's order texts."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import httpx

from billing_assets.core.days import Window
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, reply

HOST = "api.twilio.com"

_PARENTS = {
    "sms-outbound-longcode": ("sms-outbound", "sms"),
    "authy-sms-outbound": ("sms",),
    "phonenumbers-local": ("phonenumbers",),
    "calls-inbound-local": ("calls-inbound", "calls"),
    "calls-sip-inbound": ("calls-sip",),
}
_ALWAYS_LISTED = ("totalprice", "calls", "sms")


@dataclass(kw_only=True)
class TwilioApi(StandIn):
    """`rows` gives each charge once. Replies repeat it in every category that holds it."""

    currency: str = "usd"
    largest_page: int = 1000

    def __call__(self, request: httpx.Request) -> httpx.Response:
        if request.headers.get("authorization") != f"Basic {b64encode(f'{self.key}:{self.token}'.encode()).decode()}":
            return reply({"code": 20003, "message": "Authenticate", "status": 401}, 401)
        sid, _, resource = request.url.path.removeprefix("/2010-04-01/Accounts/").partition("/Usage/")
        query = request.url.params
        last = min(date.fromisoformat(query["EndDate"]), self.today)
        asked = Window.inclusive(date.fromisoformat(query["StartDate"]), last)
        spans = [Window.ending(day, 1) for day in asked] if resource == "Records/Daily.json" else [asked]
        records = [
            record | {"account_sid": sid}
            for span in spans
            for record in self._records(span, query.get("IncludeSubaccounts") != "false")
            if query.get("Category") in (None, record["category"])
        ]
        page, size = int(query.get("Page", 0)), min(int(query.get("PageSize", 50)), self.largest_page)
        following = request.url.copy_merge_params({"Page": page + 1, "PageToken": f"PA{page + 1}"}).raw_path.decode()
        link = following if (page + 1) * size < len(records) else None
        shown = records[page * size : (page + 1) * size]
        return reply({"usage_records": shown, "page": page, "page_size": size, "next_page_uri": link})

    def _records(self, span: Window, with_subaccounts: bool) -> Iterator[Row]:
        rows: dict[str, list[Row]] = defaultdict(list, {name: [] for name in _ALWAYS_LISTED})
        for row in (row for day in span for row in self.rows(day)):
            if with_subaccounts or not row.get("of_subaccount"):
                for category in (row["category"], *_PARENTS.get(row["category"], ()), "totalprice"):
                    rows[category].append(row)
        for category, found in rows.items():
            price, usage = (sum((row[name] for row in found), Decimal(0)) for name in ("price", "usage"))
            is_total = category == "totalprice"
            yield {
                "category": category,
                "start_date": str(span.start),
                "end_date": str(span.last),
                "price": f"{price:f}",
                "price_unit": self.currency,
                "usage": f"{price if is_total else usage:f}",
                "usage_unit": self.currency if is_total else found[0]["unit"] if found else "",
                "count": None if is_total else f"{usage:f}",
                "as_of": self.now.isoformat(),
            }


def charge(price: Decimal, category: str = "sms-outbound-longcode", usage: int = 100, unit: str = "segments") -> Row:
    return {"category": category, "price": price, "usage": usage, "unit": unit}


def answer(request: httpx.Request, company: Company) -> httpx.Response:
    def rows(day: date) -> list[Row]:
        texts = int(80 * company.traffic(day, "texts"))
        found = [
            charge(texts * Decimal("0.0083"), usage=texts),
            charge(texts * Decimal("0.003"), "sms-messages-carrierfees", texts),
        ]
        return [*found, charge(Decimal("1.15"), "phonenumbers-local", 1, "numbers")] if day.day == 9 else found

    return TwilioApi(now=company.now, rows=rows)(request)
