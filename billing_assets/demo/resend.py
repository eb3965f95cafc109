"""A stand-in for Resend's counting endpoints, and the sample company's mail."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from uuid import NAMESPACE_DNS, uuid5

import httpx

from billing_assets.connector.api.cycles import cycle_of
from billing_assets.core.days import DAY, Window
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, reply, stamp

HOST = "api.resend.com"

_DAILY_MAIL = {"orders.example.com": 1900, "news.example.com": 500}


@dataclass(kw_only=True)
class ResendApi(StandIn):
    """A row with a `broadcast_id` is the mail of that broadcast."""

    anchor: int = 20
    kept_days: int = 30
    echoes_the_move: bool = True
    """Resend does not say whether its reply shows that an old start was moved forward."""

    def __call__(self, request: httpx.Request) -> httpx.Response:
        if not self.knows(request) or "user-agent" not in request.headers:
            return _error(403, "invalid_api_key", "API key is invalid")
        if request.url.path == "/emails/metrics":
            return self._metrics(request.url.params)
        return self._usage() if request.url.path == "/usage" else _error(404, "not_found", "Not found")

    def _metrics(self, query: httpx.QueryParams) -> httpx.Response:
        asked = Window.inclusive(date.fromisoformat(query["start_date"]), date.fromisoformat(query["end_date"]))
        kept = asked & Window.ending(self.today, self.kept_days)
        data: list[Row] = [{"period": str(day)} | row for day in kept for row in self.rows(day)]
        if "broadcast" not in query.get("dimensions", ""):
            data = _by_domain(data)
        echo = {"start_date": stamp((kept if self.echoes_the_move else asked).start), "end_date": stamp(kept.last)}
        totals = {"object": "metrics", "granularity": "daily", "totals": {"sent": sum(row["sent"] for row in data)}}
        return reply(echo | totals | ({"data": data} if "dimensions" in query else {}))

    def _usage(self) -> httpx.Response:
        def counter(days: Window, limit: int | None) -> Row:
            rows = [row for day in days if day <= self.today for row in self.rows(day)]
            sent = sum(row["sent"] for row in rows if "broadcast_id" not in row)
            return {"used": sent, "limit": limit, "sent": sent, "received": 0, "resets_at": stamp(days.end)}

        cycle = cycle_of(self.today, self.anchor)
        return reply(
            {
                "object": "usage",
                "emails": {
                    "daily": counter(Window(self.today, self.today + DAY), None),
                    "monthly": counter(cycle, 50_000),
                },
                **{name: {"used": 0, "limit": None} for name in ("segments", "broadcasts", "domains")},
                "contacts": {"used": 0, "limit": 1000},
                "ai_credits": {"used": 0, "limit": 100, "next_increase_at": None},
                "automation_runs": {"used": 0, "limit": 10_000, "resets_at": stamp(cycle.end)},
                "rate_limit": {"limit": 10, "duration": "1000ms"},
            }
        )


def volume_row(domain: str, sent: int, broadcast: str | None = None) -> Row:
    of = {"broadcast_id": str(uuid5(NAMESPACE_DNS, broadcast)), "broadcast_name": broadcast} if broadcast else {}
    return {"domain_id": str(uuid5(NAMESPACE_DNS, domain)), "domain_name": domain, "sent": sent} | of


def _by_domain(rows: list[Row]) -> list[Row]:
    sent: Counter[tuple[tuple[str, object], ...]] = Counter()
    for row in rows:
        sent[tuple(item for item in row.items() if not item[0].startswith(("broadcast_", "sent")))] += row["sent"]
    return [dict(group, sent=count) for group, count in sent.items()]


def _error(status: int, name: str, message: str) -> httpx.Response:
    return reply({"statusCode": status, "name": name, "message": message}, status)


def answer(request: httpx.Request, company: Company) -> httpx.Response:
    def rows(day: date) -> list[Row]:
        found = [volume_row(domain, int(mail * company.traffic(day, domain))) for domain, mail in _DAILY_MAIL.items()]
        is_newsletter_day = day.weekday() == 1 and company.elapsed(day)
        return [*found, volume_row("news.example.com", 900, f"Newsletter {day}")] if is_newsletter_day else found

    # The sample's plan keeps a long history, so that none of its days is unknown.
    return ResendApi(now=company.now, rows=rows, kept_days=3650)(request)
