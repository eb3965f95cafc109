"""What a request may ask. A parameter that we don't know is refused: ignoring it would answer another question."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, create_model, model_validator

from billing_assets.analysis.forecast.month import MOST_MONTHS
from billing_assets.core.cost_model import GROUPABLE, Counting, dimension, label_key
from billing_assets.core.days import Window
from billing_assets.core.errors import DatesError, SettingsError
from billing_assets.core.text import split_names
from billing_assets.reports import explain, forecast
from billing_assets.reports.periods import days_within


def _day(text: str) -> date:
    # Pydantic alone would read a bare number as seconds since 1970.
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError("write a day as 2026-09-01") from None


def _one_of(values: tuple[str, ...]) -> Any:
    return Literal[values]


def _listing(values: Iterable[str]) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "enum": list(values)})


_LONGEST_VALUE = 2000
# The settings add the user's own dimensions to these, so `Question.check` judges them.
GroupedDimension = Annotated[str, _listing(GROUPABLE)]
Day = Annotated[date, BeforeValidator(_day)]
Measure = Annotated[Counting, _listing(each.value for each in Counting)]
Exact = Annotated[str | None, Field(max_length=_LONGEST_VALUE, description="Only rows with this value.")]


class Question(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
    default_days: ClassVar[int | None] = 30

    first: Day | None = Field(None, alias="from", description="The first day (UTC). Default: 29 days before `to`.")
    last: Day | None = Field(None, alias="to", description="The last day, included. Default: today.")
    format: Literal["json", "csv"] = "json"
    table: str | None = Field(None, max_length=100, description="Which list of the reply a CSV holds. Default: rows.")

    @model_validator(mode="before")
    @classmethod
    def _empty_means_unset(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A form sends every field, filled in or not."""
        return {name: value for name, value in given.items() if value != ""}

    def check(self, own_dimensions: Sequence[str]) -> None:
        """Refuse what only the settings can tell is wrong."""
        for name, value in (self.model_extra or {}).items():
            if name not in own_dimensions and not label_key(name):
                raise SettingsError(f"{name}: unknown parameter.")
            if len(value) > _LONGEST_VALUE:
                raise SettingsError(f"{name}: String should have at most {_LONGEST_VALUE} characters.")

    def window(self, history: Window) -> Window:
        if self.first and self.last and self.first > self.last:
            raise DatesError(f"from: {self.first} is after `to`, {self.last}.")
        if self.last and self.last < history.start:
            raise DatesError(f"to: {self.last} is before the first day that is tracked, {history.start}.")
        if self.first and self.first > history.last:
            raise DatesError(f"from: {self.first} is after today, {history.last}.")
        return days_within(history, self.first, self.last, self.default_days)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_defaults=True)


class MeasuredQuestion(Question):
    measure: Measure | None = Field(
        None, description="Which cost ranks the rows. Default: underlying. Replies carry every measure."
    )


def _with_filters(base: type[Question], names: Iterable[str]) -> Any:
    """The question with a parameter for each of these dimensions."""
    fields: dict[str, Any] = {
        name: (_one_of(values) | None if (values := dimension(name).values) else Exact, None) for name in names
    }
    return create_model(base.__name__, __base__=base, **fields)


class TargetQuestion(_with_filters(MeasuredQuestion, explain.FILTERS)):  # type: ignore[misc]
    model_config = ConfigDict(extra="allow")  # for filters on the user's own dimensions

    @property
    def filters(self) -> dict[str, str]:
        return {**{name: value for name, value in self if name in GROUPABLE and value}, **self.model_extra}


class HistoryQuestion(_with_filters(TargetQuestion, GROUPABLE)):  # type: ignore[misc]
    group_by: GroupedDimension | None = None
    period: Literal["day", "month"] = "day"
    show_resources: bool = False

    def check(self, own_dimensions: Sequence[str]) -> None:
        super().check(own_dimensions)
        _check_grouping([self.group_by] if self.group_by else [], [*GROUPABLE, *own_dimensions])


class DailyQuestion(_with_filters(TargetQuestion, GROUPABLE)):  # type: ignore[misc]
    group_by: Annotated[tuple[GroupedDimension, ...], BeforeValidator(split_names)] = Field(
        ("vendor",), description="Separated by commas. Leave it empty for one total a period."
    )
    period: Literal["day", "month", "all"] = "day"

    def check(self, own_dimensions: Sequence[str]) -> None:
        super().check(own_dimensions)
        _check_grouping(self.group_by, [*GROUPABLE, *own_dimensions])


def _check_grouping(given: Iterable[str], choices: Sequence[str]) -> None:
    if any(name not in choices and not label_key(name) for name in given):
        raise SettingsError(f"group_by: Input should be one of {', '.join(choices)} or label:KEY.")


class DriversQuestion(MeasuredQuestion):
    limit: int = Field(20, ge=1, le=1000)


class ForecastQuestion(MeasuredQuestion):
    months: int | None = Field(
        None, ge=1, le=MOST_MONTHS, description="This month and those after it. Default: 1, or as far as a future `to`."
    )

    def months_from(self, today: date, usual: int = 1) -> int:
        if not self.last or self.last <= today:
            return self.months or usual
        if self.months:
            raise SettingsError("months: leave it out, since a `to` in the future says how many to forecast.")
        return forecast.months_through(today, self.last)


class AllDaysQuestion(Question):
    default_days = None
    first: Day | None = Field(None, alias="from", description="The first day (UTC). Default: `start_date`.")


class IncidentQuestion(Question):
    def window(self, history: Window) -> Window:
        if self.first or self.last:
            raise SettingsError(f"{'from' if self.first else 'to'}: leave it out, since an incident has its own days.")
        return history


def link(path: str, *parameters: Mapping[str, Any]) -> str:
    """Later parameters replace earlier ones, and None removes one."""
    merged = {name: value for each in parameters for name, value in each.items()}
    query = urlencode({name: value for name, value in merged.items() if value is not None})
    return f"{path}?{query}" if query else path
