"""Replies about what was spent, and why."""

from datetime import date

from pydantic import BaseModel, Field

from billing_assets.analysis.completeness.days import TotalStatus
from billing_assets.web.api.values import Cost, Envelope, Exact


class GroupedCost(Cost):
    usage_date: date | None = Field(None, description="Present when `period` is day.")
    month: str | None = Field(None, description="Present when `period` is month.")
    source: str | None = Field(None, description="This and the rest are present when `group_by` names them.")
    vendor: str | None = None
    env: str | None = None
    app: str | None = None
    project: str | None = None
    service: str | None = None
    service_category: str | None = None
    sku: str | None = None
    resource_id: str | None = None
    charge_category: str | None = None
    cost_basis: str | None = None


class Daily(Envelope):
    rows: list[GroupedCost]
    total: list[Cost] = Field(description="One row, unless nothing matches.")


class ComparedCost(Cost):
    before_usd: Exact | None = Field(description="Last month, on the days that each source finished in both months.")
    after_usd: Exact | None = Field(description="This month, on those days.")
    change_usd: Exact | None
    change_share: Exact | None
    days_compared: int = Field(description="The fewest for any source.")


class MonthToDate(ComparedCost):
    unattributed_cost_usd: Exact | None
    unattributed_share: Exact | None = Field(description="By absolute gross cost.")


class VendorMonthToDate(ComparedCost):
    vendor: str


class Overview(Envelope):
    rows: list[MonthToDate]
    vendors: list[VendorMonthToDate]


class Driver(BaseModel):
    cost_rank: int
    vendor: str
    service: str | None
    env: str
    app: str
    cost_usd: Exact
    estimated_cost_usd: Exact
    share: Exact | None
    previous_cost_usd: Exact | None
    change_usd: Exact | None = Field(description="Against the 30 days before. Null when either period lacks days.")
    status: TotalStatus


class TopDrivers(Envelope):
    rows: list[Driver]


class Change(BaseModel):
    before_usd: Exact
    after_usd: Exact
    change_usd: Exact
    volume_usd: Exact = Field(description="The change in quantity, at the old price.")
    price_usd: Exact
    other_usd: Exact = Field(description="Credits, and charges without a quantity.")
    is_estimated: bool


class ItemChange(Change):
    kind: str = Field(description="changed, new, vanished, or rest for the row that sums the smaller ones.")
    vendor: str | None
    service: str | None
    sku: str | None
    project: str | None
    env: str | None
    app: str | None
    resource_id: str | None = Field(description="The resource that changed most.")


class NotCompared(BaseModel):
    source: str
    reason: str
    before_days: str
    after_days: str


class Explanation(Envelope):
    rows: list[ItemChange]
    totals: list[Change] = Field(description="One row, unless no day can be compared.")
    left_out: list[NotCompared]


class UnitCost(BaseModel):
    metric: str
    per: str
    cost_usd: Exact | None
    estimated_cost_usd: Exact | None
    units: int | None = Field(description="Null when the events are unknown.")
    cost_per_unit_usd: Exact | None = Field(description="Null unless cost and events are final and there are units.")
    is_complete: bool
    status: str


class DailyUnitCost(UnitCost):
    usage_date: date


class MonthlyUnitCost(UnitCost):
    month: str
    as_of_date: date
    days_counted: int = Field(description="Cost and units both cover only these complete days.")


class MerchantCost(BaseModel):
    merchant_id: str = Field(description="`unallocated` holds what no merchant drove.")
    cost_usd: Exact
    estimated_cost_usd: Exact
    share: Exact | None
    allocation_method: str
    is_complete: bool


class DailyUnitCosts(Envelope):
    rows: list[DailyUnitCost]


class MonthlyUnitCosts(Envelope):
    rows: list[MonthlyUnitCost]


class MerchantCosts(Envelope):
    rows: list[MerchantCost]


class UnitEconomics(DailyUnitCosts):
    monthly: list[MonthlyUnitCost]
    merchants: list[MerchantCost]
