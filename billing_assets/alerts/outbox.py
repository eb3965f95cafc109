"""Raising alerts. An alert's key names what it means, so raising it again does nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from billing_assets.warehouse.interface import Warehouse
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


def raise_alerts(warehouse: Warehouse, alerts: Iterable[Alert], now: datetime) -> list[Alert]:
    """Queue the alerts that were never raised before, and return them."""
    by_key = {alert.key: alert for alert in alerts}
    if not by_key:
        return []
    known = {row["alert_key"] for row in warehouse.read_whole(ALERT_OUTBOX)}
    new = [alert for key, alert in by_key.items() if key not in known]
    rows = [
        {"alert_key": a.key, "title": a.title, "body": "\n".join(a.lines), "page": a.page, "raised_at": now}
        for a in new
    ]
    warehouse.append(ALERT_OUTBOX, rows)
    return new
