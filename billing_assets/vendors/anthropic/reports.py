"""Anthropic's two cost endpoints, read into one form, and its workspace names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import model_validator

from billing_assets.connector.api.replies import Amount, Currency, Moment, Shape
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

_LONGEST_SPAN = 31
_ANALYTICS_GROUPS = ("workspace_id", "model", "api_key_id", "service_tier", "cost_type", "token_type")


class Cost(Shape):
    amount: Amount
    list_amount: Amount | None = None
    """Before negotiated discounts. Only the analytics endpoint gives it."""
    currency: Currency


class _Group(Shape):
    workspace_id: str | None = None


class _Result(Cost, _Group):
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


class _AnalyticsRow(_OneDay):
    group: _Group
    cost: Cost


class _Page(Shape):
    has_more: bool
    next_page: str | None = None


class _ReportPage(_Page):
    data: list[_Bucket]


class _AnalyticsPage(_Page):
    data: list[_AnalyticsRow]
    data_refreshed_at: Moment | None


class _Workspace(Shape):
    id: str
    name: str


class _Workspaces(Shape):
    data: list[_Workspace]
    has_more: bool
    last_id: str | None = None


@dataclass(frozen=True)
class Line:
    day: date
    workspace_id: str | None
    cost: Cost
    row: Shape


@dataclass
class Report:
    as_of: datetime
    days: set[date] = field(default_factory=set)
    """The days that Anthropic answered for, with or without cost."""
    lines: list[Line] = field(default_factory=list)


def cost_report(client: "ApiClient", window: Window, now: datetime) -> Report:
    # A range that starts within the last day or so is refused with HTTP 400.
    asked = Window(min(window.start, now.date() - 3 * DAY), window.end)
    query = {"bucket_width": "1d", "group_by[]": ("workspace_id", "description"), "limit": _LONGEST_SPAN}
    report = Report(now)
    for page in _pages(client, "/cost_report", _ReportPage, asked, query):
        for bucket in page.data:
            if (day := bucket.starting_at.date()) in report.days:
                raise SourceError(f"the cost report holds {day} twice, so nothing was stored")
            report.days.add(day)
            report.lines += [Line(day, row.workspace_id, row, row) for row in bucket.results]
    return report


def analytics(client: "ApiClient", window: Window, now: datetime) -> Report:
    query = {"time_bucket_width": "1d", "group_by[]": _ANALYTICS_GROUPS, "limit": 1000}
    query |= {"order_by": "time", "order": "asc"}
    report = Report(now)
    for start in list(window)[::_LONGEST_SPAN]:
        span = Window(start, start + _LONGEST_SPAN * DAY) & window
        pages = list(_pages(client, "/analytics/cost", _AnalyticsPage, span, query))
        rows = [row for page in pages for row in page.data if row.starting_at.date() in span]
        report.lines += [Line(row.starting_at.date(), row.group.workspace_id, row.cost, row) for row in rows]
        report.days.update(row.starting_at.date() for row in rows)
        # A day without cost has no row, so only this stamp tells it from a day that has not arrived.
        if refreshed := pages[0].data_refreshed_at:
            report.as_of = min(report.as_of, refreshed)
            report.days.update(day for day in span if day <= refreshed.date())
    return report


READERS = {"cost_report": cost_report, "analytics": analytics}


def workspace_names(client: "ApiClient") -> dict[str, str]:
    query = {"limit": 1000, "include_archived": True, "include_default": True}
    pages = client.pages(
        lambda cursor: client.get("/workspaces", _Workspaces, query | {"after_id": cursor}),
        lambda page: (page.has_more, page.last_id),
    )
    return {workspace.id: workspace.name for page in pages for workspace in page.data}


_PageT = TypeVar("_PageT", bound=_Page)


def _pages(
    client: "ApiClient", path: str, shape: type[_PageT], span: Window, query: Mapping[str, Any]
) -> Iterator[_PageT]:
    dated = {"starting_at": f"{span.start}T00:00:00Z", "ending_at": f"{span.end}T00:00:00Z", **query}
    return client.pages(
        lambda cursor: client.get(path, shape, dated | {"page": cursor}), lambda page: (page.has_more, page.next_page)
    )
