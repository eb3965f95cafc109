"""Resend's two counting endpoints. Neither returns an address or a subject."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from billing_assets.connector.api.replies import Moment, Shape
from billing_assets.core.days import DAY, Window, midnight

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

Count = Annotated[int, Field(ge=0, lt=10**12)]


def _day_part(period: Any) -> Any:
    return period[:10] if isinstance(period, str) else period


class Row(Shape):
    # Unlike other vendors' rows, a new field here could be personal, and could hold no money.
    model_config = ConfigDict(extra="ignore")

    period: Annotated[date, BeforeValidator(_day_part)]
    sent: Count
    domain_id: str | None = None
    domain_name: str | None = None
    broadcast_id: str | None = None


class _Totals(Shape):
    sent: Count = 0


class _Metrics(Shape):
    start_date: Moment | None = None
    totals: _Totals | None = None
    data: list[Row] | None = None

    @model_validator(mode="after")
    def _has_its_days(self) -> Self:
        if self.data is None and (self.totals is None or self.totals.sent):
            raise ValueError("it has no rows by day")
        return self


class _Broadcasts(Shape):
    data: list[Row] | None = None


class Quota(Shape):
    used: Count
    resets_at: Moment


class _Emails(Shape):
    monthly: Quota


class _Usage(Shape):
    emails: _Emails


def by_day(
    client: "ApiClient", window: Window, surely_kept: Window, sent_before: Mapping[date, int]
) -> dict[date, list[Row]]:
    """The rows of each day that Resend still has. It moves a start that is too old forward, without an error."""
    reply = client.get("/emails/metrics", _Metrics, _query(window, surely_kept, "period,domain"))
    rows = [row for row in reply.data or () if row.sent]
    first_mail = min((row.period for row in rows), default=date.max)

    def is_kept(day: date) -> bool:
        if reply.start_date is not None and midnight(day) < reply.start_date:
            return False
        # The echoed start may not show the move. Mail that vanishes from the oldest days does.
        if day >= surely_kept.start:
            return day >= first_mail or not sent_before.get(day)
        # Further back only mail shows that a day is kept, and the cut may fall inside the first day that has some.
        if day != first_mail:
            return day > first_mail
        has_shrunk = sum(row.sent for row in rows if row.period == day) < sent_before.get(day, 0)
        return day != surely_kept.start - DAY and not has_shrunk

    return {day: [row for row in rows if row.period == day] for day in window if is_kept(day)}


def broadcasts(client: "ApiClient", window: Window, surely_kept: Window) -> Counter[tuple[date, str | None]]:
    """How much of each day's and domain id's mail was broadcasts, which are billed by contact and not by email."""
    reply = client.get("/emails/metrics", _Broadcasts, _query(window, surely_kept, "period,domain,broadcast"))
    sent: Counter[tuple[date, str | None]] = Counter()
    # Resend does not say whether other mail comes as rows without a broadcast, or not at all.
    for row in reply.data or ():
        if row.broadcast_id:
            sent[row.period, row.domain_id] += row.sent
    return sent


def _query(window: Window, surely_kept: Window, dimensions: str) -> dict[str, str]:
    # A start that is moved must still come before the end.
    days = {"start_date": str(window.start), "end_date": str(max(window.last, surely_kept.start))}
    # `received` would count outbound mail a second time.
    return days | {"granularity": "daily", "timezone": "UTC", "dimensions": dimensions, "metrics": "sent"}


def quota(client: "ApiClient") -> Quota:
    return client.get("/usage", _Usage).emails.monthly
