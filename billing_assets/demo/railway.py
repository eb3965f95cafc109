"""A stand-in for Railway's GraphQL API, and the sample company's services. It tells queries apart by name."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal

import httpx

from billing_assets.connector.api.cycles import cycle_of
from billing_assets.core.days import Window
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, reply, stamp

HOST = "backboard.railway.com"

_DAY_MINUTES = 1440
_DOLLARS_A_MONTH = {"CPU_USAGE": "20", "MEMORY_USAGE_GB": "10", "DISK_USAGE_GB": "0.15", "BACKUP_USAGE_GB": "0.15"}
_VCPUS_AND_GB = {"web": ("0.6", "1.2"), "api": ("1.0", "2.0"), "worker": ("0.4", "1.0")}


@dataclass(kw_only=True)
class RailwayApi(StandIn):
    """The id of each thing is `id-` and its name."""

    projects: list[str] = field(default_factory=lambda: ["shop"])
    services: list[str] = field(default_factory=lambda: list(_VCPUS_AND_GB))
    environments: list[str] = field(default_factory=lambda: ["production", "staging"])
    plan: str = "PRO"
    anchor: int = 9
    created_on: date = date(2024, 1, 9)
    is_trialing: bool = False
    commitment_cents: int | None = None
    agent_cents: Callable[[date], int] = lambda day: 0
    may_read_billing: bool = True
    page_size: int = 100

    def __call__(self, request: httpx.Request) -> httpx.Response:
        body = json.loads(request.content)
        query, variables = body["query"], body["variables"]
        name = query.split()[1].partition("(")[0]
        if not self.knows(request) or (name == "Billing" and not self.may_read_billing):
            return reply({"data": None, "errors": [{"message": "Not Authorized", "traceId": "1"}]})
        return reply({"data": self._data(name, query, variables)})

    def _data(self, name: str, query: str, variables: Row) -> Row:
        if name == "DailyUsage":
            asked = Window(*(datetime.fromisoformat(variables[key]).date() for key in ("from", "to")))
            return {"usage": self._usage(asked)}
        if name == "Names":
            parts = {"services": self._page(self.services), "environments": self._page(self.environments)}
            return {"projects": self._page(self.projects, variables["after"], parts)}
        if name == "MoreNames":
            kind = "services" if "services(" in query else "environments"
            return {"project": {kind: self._page(getattr(self, kind), variables["after"])}}
        if name == "Plan":
            return {"workspace": {"plan": self.plan, "createdAt": stamp(self.created_on)}}
        cycle = cycle_of(self.today, self.anchor)
        if name == "Agent":
            cents = sum(self.agent_cents(day) for day in cycle if day <= self.today)
            return {"agentUsage": {"totalUsedCents": cents, "billingPeriodEnd": stamp(cycle.end)}}
        period = {"start": stamp(cycle.start), "end": stamp(cycle.end)}
        used = round(sum(map(_dollars, self._usage(cycle)), Decimal(0)), 6)
        commitment = {"minSpendAmountCents": self.commitment_cents} if self.commitment_cents else None
        terms = {"isTrialing": self.is_trialing, "billingPeriod": period, "spendCommitment": commitment}
        return {"workspace": {"customer": {"currentUsage": used} | terms}}

    def _usage(self, asked: Window) -> list[Row]:
        return [row for day in asked & Window.ending(self.today, 90) for row in self.rows(day)]

    def _page(self, names: list[str], after: str | None = None, parts: Row | None = None) -> Row:
        end = int(after or 0) + self.page_size
        edges = [{"node": {"id": f"id-{name}", "name": name} | (parts or {})} for name in names[int(after or 0) : end]]
        return {"pageInfo": {"hasNextPage": end < len(names), "endCursor": str(end)}, "edges": edges}


def usage_row(measurement: str, value: Decimal, service: str | None = "api", environment: str = "production") -> Row:
    tags = {"projectId": "id-shop", "environmentId": f"id-{environment}", "serviceId": service and f"id-{service}"}
    return {"measurement": measurement, "value": value, "tags": tags}


def _dollars(row: Row) -> Decimal:
    monthly = _DOLLARS_A_MONTH.get(row["measurement"])
    return Decimal(row["value"]) * (Decimal(monthly) / (30 * _DAY_MINUTES) if monthly else Decimal("0.05"))


def answer(request: httpx.Request, company: Company) -> httpx.Response:
    def rows(day: date) -> list[Row]:
        found = []
        for environment, size in (("production", Decimal(1)), ("staging", Decimal("0.2"))):
            for service, (vcpus, gigabytes) in _VCPUS_AND_GB.items():
                busy = size * company.traffic(day, f"railway {environment} {service}")
                values = {
                    "CPU_USAGE": Decimal(vcpus) * _DAY_MINUTES * busy,
                    "MEMORY_USAGE_GB": Decimal(gigabytes) * _DAY_MINUTES * size * company.elapsed(day),
                    "NETWORK_TX_GB": 3 * busy,
                }
                found += [usage_row(name, round(value, 4), service, environment) for name, value in values.items()]
        return [*found, usage_row("DISK_USAGE_GB", round(20 * _DAY_MINUTES * company.elapsed(day), 4), None)]

    def agent_cents(day: date) -> int:
        return int(12 * company.traffic(day, "railway agent"))

    return RailwayApi(now=company.now, rows=rows, agent_cents=agent_cents)(request)
