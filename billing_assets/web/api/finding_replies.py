"""Replies about what is to come, and what deserves a look."""

from datetime import date

from pydantic import BaseModel, Field

from billing_assets.alerts.incidents.incident import Status
from billing_assets.analysis.completeness.days import TotalStatus
from billing_assets.web.api.values import Envelope, Exact


class Outlook(BaseModel):
    as_of_date: date
    mtd_cost_usd: Exact | None
    estimated_cost_usd: Exact | None = Field(description="The part of `mtd_cost_usd` that is an estimate.")
    forecast_usd: Exact | None = Field(description="Null until there is a finished day to forecast from.")
    forecast_low_usd: Exact | None
    forecast_high_usd: Exact | None


class TotalOutlook(Outlook):
    linear_forecast_usd: Exact | None
    status: TotalStatus


class VendorOutlook(TotalOutlook):
    vendor: str


class BudgetOutlook(Outlook):
    budget: str
    monthly_usd: Exact
    missing_days: int
    status: str = Field(description="ok, incomplete, forecast_over, over or unknown.")


class Forecast(Envelope):
    rows: list[VendorOutlook]
    total: list[TotalOutlook]
    budgets: list[BudgetOutlook]


class Finding(BaseModel):
    incident_id: str
    kind: str
    vendor: str
    env: str | None
    expected_usd: Exact = Field(description="For one day, before credits.")
    actual_usd: Exact


class AnomalousDay(Finding):
    usage_date: date
    z_score: Exact | None
    status: TotalStatus


class Incident(Finding):
    status: Status
    first_day: date
    last_day: date
    title: str
    details: str
    page: str | None = Field(description="The dashboard path that explains it.")
    excess_usd: Exact = Field(description="Summed over its days.")
    monthly_impact_usd: Exact | None = Field(description="Null for a single event.")


class Anomalies(Envelope):
    rows: list[AnomalousDay]
    incidents: list[Incident]


class QueryShape(BaseModel):
    query_id: str
    owner: str
    query_text: str | None = Field(description="With its literals removed.")
    runs: int
    billed_runs: int
    bytes_billed: int | None
    cost_usd: Exact | None = Field(description="An estimate at list price. Null is unknown.")
    share: Exact | None


class Advice(BaseModel):
    query_id: str
    kind: str
    lever: str
    table_id: str | None
    evidence: str
    change: str
    saving_usd: Exact | None = Field(description="Estimated, a month. Savings overlap, so do not add them up.")
    assumption: str


class Queries(Envelope):
    rows: list[QueryShape]
    advice: list[Advice]
