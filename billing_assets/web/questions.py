"""What a request may ask. A parameter that we don't know is refused: ignoring it would answer another question."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError

Dimension = Literal[
    "source",
    "vendor",
    "env",
    "app",
    "project",
    "service",
    "service_category",
    "sku",
    "resource_id",
    "charge_category",
    "cost_basis",
]


def _day(text: str) -> date:
    # Pydantic alone would read a bare number as seconds since 1970.
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError("write a day as 2026-09-01") from None


def _split(given: list[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for part in given for name in part.split(",") if name.strip()))


Day = Annotated[date, BeforeValidator(_day)]
Exact = Annotated[str | None, Field(max_length=2000, description="Only rows with exactly this value.")]


class Question(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    first: Day | None = Field(None, alias="from", description="The first day (UTC). Default: 29 days before `to`.")
    last: Day | None = Field(None, alias="to", description="The last day, included. Default: today.")
    format: Literal["json", "csv"] = "json"
    table: str | None = Field(None, max_length=100, description="Which list of the reply a CSV holds. Default: rows.")

    @model_validator(mode="before")
    @classmethod
    def _empty_means_unset(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A form sends every field, filled in or not."""
        return {name: value for name, value in given.items() if value != ""}

    def window(self, history: Window) -> Window:
        if self.first and self.last and self.first > self.last:
            raise SettingsError(f"from: {self.first} is after `to`, {self.last}.")
        if self.last and self.last < history.start:
            raise SettingsError(f"to: {self.last} is before the first day that is tracked, {history.start}.")
        if self.first and self.first > history.last:
            raise SettingsError(f"from: {self.first} is after today, {history.last}.")
        last = min(self.last or history.last, history.last)
        return Window.inclusive(self.first or Window.ending(last, 30).start, last) & history

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_defaults=True)


class TargetQuestion(Question):
    vendor: Exact = None
    env: Exact = None
    app: Exact = None
    service: Exact = None
    resource_id: Exact = None

    @property
    def filters(self) -> dict[str, str]:
        return {name: value for name, value in self if name in get_args(Dimension) and value}


class HistoryQuestion(TargetQuestion):
    group_by: Literal["vendor", "env", "app", "service", "resource_id", "sku"] | None = None
    period: Literal["day", "month"] = "day"


class DailyQuestion(TargetQuestion):
    source: Exact = None
    project: Exact = None
    service_category: Exact = None
    sku: Exact = None
    charge_category: Exact = None
    cost_basis: Literal["billed", "estimated"] | None = None
    group_by: Annotated[tuple[Dimension, ...], BeforeValidator(_split)] = Field(
        ("vendor",), description="Separated by commas. Leave it empty for one total a period."
    )
    period: Literal["day", "month", "all"] = "day"


class DriversQuestion(Question):
    limit: int = Field(20, ge=1, le=1000)


def link(path: str, *parameters: Mapping[str, Any]) -> str:
    """Later parameters replace earlier ones, and None removes one."""
    merged = {name: value for each in parameters for name, value in each.items()}
    query = urlencode({name: value for name, value in merged.items() if value is not None})
    return f"{path}?{query}" if query else path
