"""A stand-in for Datadog's cost API, and the sample company's monitoring."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import httpx

from billing_assets.core.days import DAY, Window, months_after
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, reply, stamp

HOST = "api.datadoghq.com"


@dataclass(kw_only=True)
class DatadogApi(StandIn):
    """`rows` gives what each day adds. Replies hold running totals, and a `total` beside each product's charges."""

    corrections: Callable[[date], list[Row]] = lambda month: []
    """What a month's bill adds to its estimate."""
    billed_on: int = 16
    days_late: int = 1

    def __call__(self, request: httpx.Request) -> httpx.Response:
        if [request.headers.get(name) for name in ("dd-api-key", "dd-application-key")] != [self.token, self.key]:
            return reply({"errors": ["Forbidden"]}, 403)
        query = request.url.params
        if request.url.path == "/api/v2/usage/estimated_cost":
            asked = Window(date.fromisoformat(query["start_date"]), date.fromisoformat(query["end_date"]) + DAY)
            if asked.start < months_after(self.today, -2) or asked.last > self.today:
                return reply({"errors": ["Invalid date range"]}, 400)
            found = list(self._estimates(asked))
        elif request.url.path == "/api/v2/usage/historical_cost":
            months = Window(*(date.fromisoformat(f"{query[key]}-01") for key in ("start_month", "end_month")))
            found = [
                (month.start, [*(row for day in month for row in self.rows(day)), *self.corrections(month.start)])
                for month in months.by_month()
                if month.end.replace(day=self.billed_on) <= self.today
            ]
        else:
            return reply({"errors": ["Not found"]}, 404)
        by_org = query.get("view") == "sub-org"
        return reply({"data": [entry for day, rows in found for entry in _entries(day, rows, by_org)]})

    def _estimates(self, asked: Window) -> Iterator[tuple[date, list[Row]]]:
        so_far: list[Row] = []
        for day in Window.inclusive(asked.start.replace(day=1), min(asked.last, self.today - self.days_late * DAY)):
            so_far = [*(so_far if day.day > 1 else ()), *self.rows(day)]
            if day in asked:
                yield day, so_far


def _entries(day: date, rows: list[Row], by_org: bool) -> Iterator[Row]:
    sums: dict[str, dict[tuple[str, str], Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for row in rows:
        for charge_type in (row["charge_type"], "total"):
            sums[row["org"] if by_org else "account"][row["product_name"], charge_type] += row["cost"]
    for org, costs in sums.items():
        attributes = {"org_name": org, "public_id": f"id-{org}", "region": "us", "date": stamp(day)}
        charges = [{"product_name": name, "charge_type": kind, "cost": cost} for (name, kind), cost in costs.items()]
        total = sum(cost for (_, kind), cost in costs.items() if kind == "total")
        yield {
            "type": "cost_by_org",
            "id": f"{org}-{day}",
            "attributes": attributes | {"total_cost": total, "charges": charges},
        }


def charge(
    dollars: Decimal, product: str = "logs_indexed_15day", charge_type: str = "on_demand", org: str = "sample-co"
) -> Row:
    return {"org": org, "product_name": product, "charge_type": charge_type, "cost": dollars}


def answer(request: httpx.Request, company: Company) -> httpx.Response:
    def rows(day: date) -> list[Row]:
        logs = charge(round(Decimal("0.9") * company.traffic(day, "logs"), 4))
        return [logs, charge(Decimal(30), "infra_host", "committed")] if day.day == 1 else [logs]

    api = DatadogApi(now=company.now, rows=rows, corrections=lambda month: [charge(Decimal("0.42"))], billed_on=5)
    return api(request)
