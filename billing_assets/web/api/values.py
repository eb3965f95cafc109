"""What all replies share. They are declared apart from the reports, so that a report can change and they don't."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, Field, PlainSerializer, WithJsonSchema

from billing_assets.analysis.completeness.days import TotalStatus
from billing_assets.core.money import plain

Exact = Annotated[Decimal, PlainSerializer(plain), WithJsonSchema({"type": "string", "format": "decimal"})]


class Envelope(BaseModel):
    first: date = Field(alias="from", description="The first day that the reply covers.")
    last: date = Field(alias="to", description="The last, included.")
    built_at: datetime = Field(description="When the pipeline last built costs.")
    read_at: datetime = Field(description="When this reply was read from the warehouse.")
    is_sample: bool = Field(description="True for the demo's made-up company.")
    notes: list[str] = Field(description="Missing days and cost that is not included, to show beside the figures.")


class Cost(BaseModel):
    cost_usd: Exact | None = Field(description="Net of credits. Null is unknown, not zero.")
    gross_cost_usd: Exact | None = Field(description="Before credits.")
    estimated_cost_usd: Exact | None = Field(description="The part of `cost_usd` that is an estimate, not a bill.")
    status: TotalStatus = Field(description="Unfinished: days are still arriving. Incomplete: a source lacks days.")
