"""Replies about the pipeline and how far its figures can be trusted."""

from datetime import date, datetime

from pydantic import BaseModel, Field

from billing_assets.analysis.completeness.days import DayStatus, TotalStatus
from billing_assets.web.api.values import Envelope, Exact


class Feed(BaseModel):
    source: str
    vendor: str


class FeedFreshness(Feed):
    status: str = Field(description="fresh, stale, has_gaps, never_loaded or failing.")
    first_usage_date: date | None
    latest_usage_date: date | None
    expected_usage_date: date
    error: str | None


class Freshness(Envelope):
    rows: list[FeedFreshness]


class Stretch(Feed):
    status: DayStatus
    first_day: date
    last_day: date


class Step(BaseModel):
    recorded_at: datetime
    run_id: str
    stage: str
    source: str
    status: str
    first_day: date | None
    last_day: date | None
    error: str | None


class SentAlert(BaseModel):
    raised_at: datetime
    alert_key: str
    title: str
    page: str | None = Field(description="The dashboard path that explains it.")
    channel: str | None
    status: str
    attempted_at: datetime | None
    error: str | None


class Activity(Envelope):
    rows: list[Step] = Field(description="The latest steps of runs, newest first.")
    failures: list[Step]
    alerts: list[SentAlert]
    days: list[Stretch] = Field(description="Each source's days, in stretches of one status.")


class InvoiceMonth(BaseModel):
    vendor: str
    month: str
    cost_usd: Exact | None
    billed_usd: Exact | None
    estimated_usd: Exact | None
    tax_usd: Exact | None
    credits_usd: Exact | None
    status: TotalStatus
    vendor_usd: Exact | None = Field(description="The invoice's total, if the settings give it.")
    gap_usd: Exact | None


class Cycle(Feed):
    period: str
    status: TotalStatus
    measure: str
    ours: Exact | None
    theirs: Exact | None
    gap: Exact | None


class Restatement(Feed):
    usage_date: date
    previous_usd: Exact | None
    cost_usd: Exact | None
    recorded_at: datetime


class Reconciliation(Envelope):
    rows: list[InvoiceMonth]
    cycles: list[Cycle]
    restated: list[Restatement]
