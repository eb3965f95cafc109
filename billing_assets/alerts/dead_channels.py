"""Telling the channels that work of one that does not."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from billing_assets.alerts.channel import Attempt
from billing_assets.alerts.outbox import Alert
from billing_assets.warehouse.interface import Row

_PATIENCE = timedelta(days=1)


def dead_channels(attempts: Sequence[Attempt], logged: Sequence[Row], now: datetime) -> Iterator[Alert]:
    """`logged` are the earlier attempts. A key holds the channel's last success, so each spell is told once."""
    for attempt in filter(lambda each: each.error, attempts):
        own = [row for row in logged if row["channel"] == attempt.channel]
        worked_at = max((row["attempted_at"] for row in own if row["status"] == "sent"), default=None)
        since = min(
            (row["attempted_at"] for row in own if not worked_at or row["attempted_at"] > worked_at), default=now
        )
        if attempt.is_refused or now - since >= _PATIENCE:
            waits = [] if attempt.is_refused else ["Its alerts wait, and are sent once it works."]
            key, title = f"channel:{attempt.channel}/{worked_at or 'new'}", f"Alerts are not reaching {attempt.channel}"
            yield Alert(key, title, (f"Since {since:%Y-%m-%d}: {attempt.error}", *waits), "/health")


def is_about(channel: str, alert: Alert) -> bool:
    """Such an alert could reach that channel only when it is no longer true."""
    return alert.key.startswith(f"channel:{channel}/")
