"""GitHub's billing endpoints. Amounts are in dollars."""

from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from billing_assets.connector.api.replies import Amount, Quantity, Shape
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.core.money import ZERO

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient


class _Net(Shape):
    netAmount: Amount


class Item(_Net):
    date: str
    grossAmount: Amount
    quantity: Quantity | None = None
    organizationName: str | None = None


class _Usage(Shape):
    usageItems: list[Item] | None = None

    @model_validator(mode="after")
    def _is_a_usage_report(self) -> Self:
        if self.usageItems is None and self.model_extra:
            raise ValueError("it has other fields, but no usageItems")
        return self


class _Summary(Shape):
    usageItems: list[_Net]


class CostCenter(Shape):
    id: str
    name: str


class _CostCenters(Shape):
    costCenters: list[CostCenter] | None = None

    @model_validator(mode="after")
    def _is_a_list_of_cost_centers(self) -> Self:
        if self.costCenters is None and self.model_extra:
            raise ValueError("it has other fields, but no costCenters")
        return self


def cost_centers(client: "ApiClient", path: str) -> list[CostCenter]:
    found = client.get(f"{path}/cost-centers", _CostCenters).costCenters or ()
    return list({each.id: each for each in found}.values())


def items(client: "ApiClient", path: str, day: date, center: CostCenter | None) -> list[Item] | None:
    """None when the reply has no list at all, which its schema allows."""
    query = {"year": day.year, "month": day.month, "day": day.day, "cost_center_id": center and center.id}
    found = client.get(f"{path}/usage", _Usage, query).usageItems
    if any(item.date[:10] != str(day) for item in found or ()):
        raise SourceError(f"the usage of {day} holds a line of another day, so nothing was stored")
    return found


def month_total(client: "ApiClient", path: str, month: Window) -> Decimal:
    summary = client.get(f"{path}/usage/summary", _Summary, {"year": month.start.year, "month": month.start.month})
    return sum((item.netAmount for item in summary.usageItems), ZERO)
