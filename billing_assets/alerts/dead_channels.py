"""Telling the channels that work of one that does not: at once or not at all, since it may soon be untrue."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from billing_assets.alerts.channel import Attempt, Channel, deliver
from billing_assets.alerts.outbox import Alert
from billing_assets.warehouse.interface import Row

KEY_PREFIX = "channel:"
_PATIENCE = timedelta(days=1)


def tell_of_dead_channels(
    channels: Sequence[Channel], attempts: Sequence[Attempt], logged: Sequence[Row], now: datetime
) -> list[Attempt]:
    """`attempts` were just made, and `logged` earlier."""
    told = {row["alert_key"] for row in logged if row["status"] == "sent"}
    failing = {each.channel for each in attempts if each.error}
    alerts = list({each.key: each for each in _dead(attempts, logged, now) if each.key not in told}.values())
    working = [each for each in channels if each.is_default and each.name not in failing]
    return [attempt for channel in working for attempt in deliver(channel, alerts) if not attempt.error]


def _dead(attempts: Sequence[Attempt], logged: Collection[Row], now: datetime) -> Iterator[Alert]:
    """A key holds the channel's last success, so each spell is told once."""
    for attempt in filter(lambda each: each.error, attempts):
        own = [row for row in logged if row["channel"] == attempt.channel]
        worked_at = max((row["attempted_at"] for row in own if row["status"] == "sent"), default=None)
        failures = (row["attempted_at"] for row in own if not worked_at or row["attempted_at"] > worked_at)
        since = min(failures, default=now)
        if attempt.is_refused or now - since >= _PATIENCE:
            waits = [] if attempt.is_refused else ["Its alerts wait, and are sent once it works."]
            yield Alert(
                f"{KEY_PREFIX}{attempt.channel}:{worked_at or 'new'}",
                f"Alerts are not reaching {attempt.channel}",
                (f"Since {since:%Y-%m-%d}: {attempt.error}", *waits),
                "/health",
            )
