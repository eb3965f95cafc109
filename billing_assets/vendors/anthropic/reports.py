"""Anthropic's two cost endpoints, and the usage report that goes with each, read into one form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator

from billing_assets.connector.api.lists import Page, PageT, report_pages
from billing_assets.connector.api.replies import Amount, Currency, Moment, Shape
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

_LONGEST_SPAN = 31
_ANALYTICS_GROUPS = ("workspace_id", "model", "api_key_id", "service_tier", "product")
"""Five at most, beside the cost and token type."""
_USAGE_GROUPS = ("workspace_id", "model", "api_key_id", "service_tier", "context_window", "inference_geo")

_Number = Annotated[int, Field(ge=0, lt=10**18)]


class Cost(Shape):
    amount: Amount
    list_amount: Amount | None = None
    """Before negotiated discounts. Only the analytics endpoint gives it."""
    currency: Currency


class Group(Shape):
    workspace_id: str | None = None
    api_key_id: str | None = None
    product: str | None = None
    model: str | None = None
    service_tier: str | None = None
    context_window: str | None = None
    inference_geo: str | None = None
    cost_type: str | None = None
    token_type: str | None = None


class _Result(Cost, Group):
    pass


class _ToolUse(Shape):
    web_search_requests: _Number = 0


class _Usage(Shape):
    """No count of tokens has a default: a zero would hide a field that we had misnamed."""

    uncached_input_tokens: _Number
    output_tokens: _Number
    cache_read_input_tokens: _Number
    cache_creation: dict[str, _Number]
    server_tool_use: _ToolUse | None = None

    def counts(self, day: date, group: Group) -> list["Count"]:
        found = self.model_dump(include={"uncached_input_tokens", "output_tokens", "cache_read_input_tokens"})
        found |= {f"cache_creation.{name}": tokens for name, tokens in self.cache_creation.items()}
        found["web_search"] = self.server_tool_use and self.server_tool_use.web_search_requests
        return [Count(day, group, item, quantity) for item, quantity in found.items() if quantity]


class _UsageResult(_Usage, Group):
    pass


class _OneDay(Shape):
    starting_at: Moment
    ending_at: Moment

    @model_validator(mode="after")
    def _fits_in_a_day(self) -> Self:
        if self.ending_at - self.starting_at > DAY:
            raise ValueError("the row covers more than a day, so its cost cannot be dated")
        return self


class _Bucket(_OneDay):
    results: list[_Result]


class _UsageBucket(_OneDay):
    results: list[_UsageResult]


class _AnalyticsRow(_OneDay):
    group: Group
    cost: Cost


class _AnalyticsUsageRow(_OneDay):
    group: Group
    usage: _Usage


class _ReportPage(Page):
    data: list[_Bucket]


class _UsagePage(Page):
    data: list[_UsageBucket]


class _AnalyticsPage(Page):
    data: list[_AnalyticsRow]
    data_refreshed_at: Moment | None


class _AnalyticsUsagePage(Page):
    data: list[_AnalyticsUsageRow]


@dataclass(frozen=True, eq=False)
class Line:
    day: date
    group: Group
    cost: Cost
    row: Shape

    @property
    def item(self) -> str | None:
        return self.group.token_type or self.group.cost_type


@dataclass(frozen=True)
class Count:
    day: date
    group: Group
    item: str
    """As a cost row would name it: a token type, or `web_search`."""
    quantity: int


@dataclass
class Report:
    as_of: datetime
    days: set[date] = field(default_factory=set)
    """The days that Anthropic answered for, with or without cost."""
    lines: list[Line] = field(default_factory=list)


def cost_report(client: "ApiClient", window: Window, now: datetime) -> Report:
    report = Report(now)
    for page in _legacy_pages(client, "/cost_report", _ReportPage, window, now, ("workspace_id", "description")):
        for bucket in page.data:
            day = _new_day(bucket, report.days, "cost")
            report.lines += [Line(day, row, row, row) for row in bucket.results]
    return report


def usage_report(client: "ApiClient", window: Window, now: datetime) -> list[Count]:
    counts: list[Count] = []
    days: set[date] = set()
    for page in _legacy_pages(client, "/usage_report/messages", _UsagePage, window, now, _USAGE_GROUPS):
        for bucket in page.data:
            day = _new_day(bucket, days, "usage")
            counts += [count for row in bucket.results for count in row.counts(day, row)]
    return counts


def analytics(client: "ApiClient", window: Window, now: datetime) -> Report:
    report, groups = Report(now), (*_ANALYTICS_GROUPS, "cost_type", "token_type")
    for span in _spans(window):
        pages = list(_analytics_pages(client, "/analytics/cost", _AnalyticsPage, span, groups))
        rows = [row for page in pages for row in page.data if row.starting_at.date() in span]
        report.lines += [Line(row.starting_at.date(), row.group, row.cost, row) for row in rows]
        report.days.update(row.starting_at.date() for row in rows)
        # A day without cost has no row, so only this stamp tells it from a day that has not arrived.
        if refreshed := pages[0].data_refreshed_at:
            report.as_of = min(report.as_of, refreshed)
            report.days.update(day for day in span if day <= refreshed.date())
    return report


def analytics_usage(client: "ApiClient", window: Window, now: datetime) -> list[Count]:
    return [
        count
        for span in _spans(window)
        for page in _analytics_pages(client, "/analytics/usage", _AnalyticsUsagePage, span, _ANALYTICS_GROUPS)
        for row in page.data
        if row.starting_at.date() in span
        for count in row.usage.counts(row.starting_at.date(), row.group)
    ]


READERS = {"cost_report": cost_report, "analytics": analytics}
USAGE_READERS = {"cost_report": usage_report, "analytics": analytics_usage}


def _new_day(bucket: _OneDay, seen: set[date], report: str) -> date:
    if (day := bucket.starting_at.date()) in seen:
        raise SourceError(f"the {report} report holds {day} twice, so nothing was stored")
    seen.add(day)
    return day


def _spans(window: Window) -> list[Window]:
    return [Window(start, start + _LONGEST_SPAN * DAY) & window for start in list(window)[::_LONGEST_SPAN]]


def _legacy_pages(
    client: "ApiClient", path: str, shape: type[PageT], window: Window, now: datetime, groups: Sequence[str]
) -> Iterator[PageT]:
    # A range that starts within the last day or so is refused with HTTP 400.
    asked = Window(min(window.start, now.date() - 3 * DAY), window.end)
    query = {"bucket_width": "1d", "group_by[]": groups, "limit": _LONGEST_SPAN}
    return report_pages(client, path, shape, _dated(asked) | query)


def _analytics_pages(
    client: "ApiClient", path: str, shape: type[PageT], span: Window, groups: Sequence[str]
) -> Iterator[PageT]:
    query = {"time_bucket_width": "1d", "group_by[]": groups, "limit": 1000, "order_by": "time", "order": "asc"}
    return report_pages(client, path, shape, _dated(span) | query)


def _dated(span: Window) -> dict[str, Any]:
    return {"starting_at": f"{span.start}T00:00:00Z", "ending_at": f"{span.end}T00:00:00Z"}
