"""A stand-in for GitHub's billing API, and the sample company's builds and Copilot seats."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

import httpx

from billing_assets.core.days import Window
from billing_assets.demo.company import Company
from billing_assets.demo.stand_in import Row, StandIn, reply, stamp

HOST = "api.github.com"

_KEPT_DAYS = 731
_MINUTE_USD = Decimal("0.006")
_INCLUDED_USD = 3000 * _MINUTE_USD


@dataclass(kw_only=True)
class GitHubApi(StandIn):
    """A row with a `cost_center` key belongs to the cost center of that id."""

    cost_centers: dict[str, str] = field(default_factory=dict)
    plan: str | None = "free"
    """None for a token that may not see it."""
    seats: int = 0
    unfilled: int = 1
    created_on: date = date(2020, 1, 1)

    def __call__(self, request: httpx.Request) -> httpx.Response:
        if not self.knows(request):
            return _error(401, "Bad credentials")
        account, _, path = request.url.path.partition("/settings/billing/")
        _, kind, login = account.split("/")
        if kind in ("orgs", "users") and not path:
            return self._account(kind, login)
        if kind not in ("organizations", "users", "enterprises"):
            return _error(404, "Not Found")
        if path == "cost-centers":
            centers = [{"id": key, "name": name} for key, name in self.cost_centers.items()]
            return reply({"costCenters": centers} if centers else {})

        query = request.url.params
        year, month = int(query.get("year", self.today.year)), int(query.get("month", self.today.month))
        days = Window.month_of(date(year, month, 1)) & Window.ending(self.today, _KEPT_DAYS)
        rows = [
            {"date": f"{day}T00:41:07Z"} | ({} if kind == "users" else {"organizationName": login}) | row
            for day in days
            if int(query.get("day", day.day)) == day.day
            for row in self.rows(day)
        ]
        if path == "usage":
            items = [row for row in rows if row.pop("cost_center", None) == query.get("cost_center_id")]
            return reply({"usageItems": items})
        if path == "usage/summary":
            return reply({"timePeriod": {"year": year, "month": month}, kind[:-1]: login, "usageItems": _by_sku(rows)})
        return _error(410, "This endpoint has been moved.")

    def _account(self, kind: str, login: str) -> httpx.Response:
        seats = {"seats": self.seats, "filled_seats": max(self.seats - self.unfilled, 0)} if kind == "orgs" else {}
        plan = {"plan": {"name": self.plan, "space": 976_562_499, "private_repos": 9999} | seats} if self.plan else {}
        return reply({"login": login, "id": 1, "created_at": stamp(self.created_on)} | plan)


def usage_item(product: str, sku: str, repository: str, gross: Decimal, discount: Decimal = Decimal(0)) -> Row:
    unit, price = ("UserMonths", Decimal(19)) if product == "copilot" else ("Minutes", _MINUTE_USD)
    if "storage" in sku:
        unit, price = "GigabyteHours", Decimal("0.00033602")
    return {
        "product": product,
        "sku": sku,
        "repositoryName": repository,
        "quantity": round(gross / price, 9),
        "unitType": unit,
        "pricePerUnit": price,
        "grossAmount": gross,
        "discountAmount": discount,
        "netAmount": gross - discount,
    }


def _by_sku(rows: list[Row]) -> list[Row]:
    totals: dict[str, Row] = {}
    for row in rows:
        sku = row["sku"].lower().replace(" ", "_")
        total = totals.setdefault(
            sku, {key: row[key] for key in ("product", "unitType", "pricePerUnit")} | {"sku": sku}
        )
        for part in ("gross", "discount", "net"):
            total[f"{part}Amount"] = total.get(f"{part}Amount", 0) + row[f"{part}Amount"]
            total[f"{part}Quantity"] = round(total[f"{part}Amount"] / row["pricePerUnit"], 9)
    return list(totals.values())


def _error(status: int, message: str) -> httpx.Response:
    return reply({"message": message, "status": str(status)}, status)


def answer(request: httpx.Request, company: Company) -> httpx.Response:
    def builds(day: date, repository: str) -> Decimal:
        return int(200 * company.traffic(day, f"actions {repository}")) * _MINUTE_USD

    def rows(day: date) -> list[Row]:
        month, items = Window.month_of(day), []
        used = sum(builds(earlier, name) for earlier in Window(month.start, day) for name in ("web", "api"))
        for repository in ("web", "api"):
            gross = builds(day, repository)
            included = min(gross, max(_INCLUDED_USD - used, Decimal(0)))
            items.append(usage_item("actions", "Actions Linux", repository, gross, included))
            used += gross
        storage = round(Decimal("0.12") * company.elapsed(day), 6)
        seats = round(Decimal(19 * 5) / len(month), 9)
        return [
            *items,
            usage_item("actions", "Actions storage", "web", storage),
            usage_item("copilot", "Copilot Business", "", seats),
        ]

    return GitHubApi(now=company.now, rows=rows, plan="team", seats=6, unfilled=3)(request)
