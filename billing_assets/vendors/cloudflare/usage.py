"""Usage is asked for in whole cycles: a range without the cycle's anchor day comes back empty, and says nothing."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from billing_assets.connector.api.cycles import cycle_of, cycles_over
from billing_assets.connector.api.replies import Amount, Currency, DeniedError, Moment, Quantity, RefusedError, Shape
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

SURELY_KEPT = 90 * DAY
"""Cloudflare states no history depth. Beyond this, silence is not taken for $0."""


class Row(Shape):
    ChargePeriodStart: Moment
    ChargePeriodEnd: Moment
    BillingPeriodStart: Moment | None = None
    BilledCost: Amount
    BillingCurrency: Currency
    ConsumedQuantity: Quantity | None = None
    SubscriptionId: str | None = None
    ServiceName: str | None = None

    @model_validator(mode="after")
    def _fits_in_a_day(self) -> Self:
        if self.ChargePeriodEnd - self.ChargePeriodStart > DAY:
            raise ValueError("the row covers more than a day, so its cost cannot be dated")
        return self

    @property
    def day(self) -> date:
        return self.ChargePeriodStart.date()


class _Usage(Shape):
    result: list[Row] | None


class _Subscription(Shape):
    id: str
    billing_cycle_anchor_timestamp: Moment


class _Coverage(Shape):
    covered: bool
    subscriptions: list[_Subscription] | None = None


class _Info(Shape):
    result: _Coverage


@dataclass
class Reading:
    anchors: list[int]
    used: dict[Window, list[Row]] = field(default_factory=dict)
    """The cycles that came back with rows."""
    refused_before: date = date.min

    @property
    def used_starts(self) -> set[date]:
        return {cycle.start for cycle in self.used}

    def known_days(self, window: Window, used_before: Set[date], stored: Set[date], today: date) -> list[date]:
        """The days whose rows, or lack of rows, can be believed."""
        kept_from = min([today - SURELY_KEPT, *(row.day for rows in self.used.values() for row in rows)])
        ever_used = self.used_starts | set(used_before)

        def is_known(day: date) -> bool:
            cycles = {anchor: cycle_of(day, anchor) for anchor in self.anchors}
            if any(cycle.start in used_before and cycle not in self.used for cycle in cycles.values()):
                return False
            if not self.used.keys().isdisjoint(cycles.values()):
                return True
            # Only an account that was already idle is believed to have had no usage for a whole cycle.
            previous = {cycle_of(cycle.start - DAY, anchor).start for anchor, cycle in cycles.items()}
            is_kept = all(cycle.start >= kept_from for cycle in cycles.values())
            return is_kept and day not in stored and ever_used.isdisjoint(previous)

        return [day for day in window if day >= max(kept_from, self.refused_before) and is_known(day)]


def read_anchors(client: "ApiClient", account_id: str) -> dict[str, int]:
    """The day of the month on which each subscription's cycles start."""
    info = client.get(f"/accounts/{account_id}/billable-usage/info", _Info).result
    if not info.covered:
        raise SourceError(
            "Cloudflare says that its billable usage API does not cover this account (covered: false), as with "
            "Enterprise contracts. Its cost is unknown; remove the source and enter it under [[fixed_fees]]."
        )
    return {each.id: each.billing_cycle_anchor_timestamp.day for each in info.subscriptions or ()}


def read(client: "ApiClient", account_id: str, window: Window, today: date) -> Reading:
    anchors = read_anchors(client, account_id)
    reading = Reading(sorted(set(anchors.values())) or [1])
    for anchor in reading.anchors:
        for cycle in reversed(cycles_over(window, anchor)):
            query = {"from": str(cycle.start), "to": str(min(cycle.end, today + DAY))}
            try:
                rows = client.get(f"/accounts/{account_id}/billable-usage", _Usage, query).result or []
            except RefusedError as error:
                if isinstance(error, DeniedError) or cycle.start >= today - SURELY_KEPT:
                    raise
                reading.refused_before = max(reading.refused_before, cycle.end)  # the end of its history
                break
            rows = [row for row in rows if row.day in cycle and _owner(row, anchors, reading.anchors) == anchor]
            if rows:
                reading.used.setdefault(cycle, []).extend(rows)
    return reading


def _owner(row: Row, by_subscription: Mapping[str, int], anchors: list[int]) -> int:
    """Cycles of different anchors overlap, so a row can come twice. It counts only in its own anchor's reply."""
    if row.SubscriptionId and row.SubscriptionId in by_subscription:
        return by_subscription[row.SubscriptionId]
    start = row.BillingPeriodStart and row.BillingPeriodStart.date()
    return next((anchor for anchor in anchors if cycle_of(row.day, anchor).start == start), anchors[0])
