"""Raising alerts. An alert's key names what it means, so raising it again does nothing."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cached_property

from pydantic import TypeAdapter

from billing_assets.alerts.layout import Layout
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX


@dataclass(frozen=True)
class Alert:
    """Plain text throughout: each channel does its own escaping."""

    key: str
    title: str
    lines: tuple[str, ...] = ()
    page: str | None = None
    """The dashboard path that explains it, with its query string."""
    about: tuple[tuple[str, str], ...] = ()
    """Dimensions and values of the cost that it is about, for routes to match. A dimension may have several."""
    layout: Layout | None = None
    """Makes it a summary: a message of its own, which is dropped once it is out of date. `lines` say the same."""


class Outbox:
    """Reads its keys once, and only if they are needed. Keep it no longer than the warehouse's lock."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse

    @cached_property
    def raised(self) -> set[str]:
        return raised_keys(self._warehouse)

    def add(self, alerts: Iterable[Alert], now: datetime) -> list[Alert]:
        new = {alert.key: alert for alert in alerts if alert.key not in self.raised}
        if new:
            self._warehouse.append(ALERT_OUTBOX, [_to_row(alert) | {"raised_at": now} for alert in new.values()])
            self.raised.update(new)
        return list(new.values())


def raise_alerts(warehouse: Warehouse, alerts: Iterable[Alert], now: datetime) -> list[Alert]:
    """Queue the alerts that were never raised before, and return them."""
    return Outbox(warehouse).add(alerts, now)


def raised_keys(reader: Reader) -> set[str]:
    return {row["alert_key"] for row in reader.read_whole(ALERT_OUTBOX)}


def _to_row(alert: Alert) -> Row:
    return {
        "alert_key": alert.key,
        "title": alert.title,
        "body": "\n".join(alert.lines),
        "page": alert.page,
        "about": json.dumps(alert.about) if alert.about else None,
        "layout": json.dumps(asdict(alert.layout)) if alert.layout else None,
    }


def stored_alert(row: Row) -> Alert:
    about = tuple((dimension, value) for dimension, value in json.loads(row["about"] or "[]"))
    layout = TypeAdapter(Layout).validate_json(row["layout"]) if row["layout"] else None
    return Alert(row["alert_key"], row["title"], tuple(row["body"].splitlines()), row["page"], about, layout)
