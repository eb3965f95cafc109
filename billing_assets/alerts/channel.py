"""What a channel is, what every one puts in a digest, and one attempt to send on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from billing_assets.alerts.outbox import Alert
from billing_assets.core.deadline import call_within
from billing_assets.core.errors import BillingError
from billing_assets.warehouse.interface import Row

T = TypeVar("T")

LOG = "log"
"""Stands in for a channel when none is set up."""

SILENCE_SECONDS = 20
"""How long a server may say nothing."""
DEADLINE_SECONDS = 60
"""How long a whole exchange may take, however steadily its bytes arrive."""


class ChannelError(BillingError):
    """A channel could not take a digest."""


@dataclass(frozen=True)
class Attempt:
    """What became of some alerts on one channel."""

    channel: str
    alerts: Sequence[Alert]
    error: str | None = None

    @property
    def status(self) -> str:
        return "failed" if self.error else "logged" if self.channel == LOG else "sent"

    @property
    def outcome(self) -> str:
        """For a run's log."""
        if self.channel == LOG:
            return "Logged only, since no channel is set up"
        return f"Not sent to {self.channel} ({self.error})" if self.error else f"Sent to {self.channel}"

    def rows(self, now: datetime) -> list[Row]:
        """For `ops.notification_log`."""
        outcome = {"channel": self.channel, "status": self.status, "error": self.error, "attempted_at": now}
        return [{"alert_key": alert.key} | outcome for alert in self.alerts]


class Channel(Protocol):
    name: str
    only_retries: bool
    """Such a channel is owed nothing but what is recorded as having failed on it."""

    def send(self, alerts: Sequence[Alert]) -> Iterator[Attempt]:
        """Deliver the alerts in as few messages as possible, yielding after each. Raises ChannelError for the rest."""

    def probe(self) -> str:
        """Say how far the channel works, without posting anything, or raise ChannelError."""


def is_owed(channel: Channel, statuses: Mapping[str, AbstractSet[str]], *, is_news: bool) -> bool:
    """`statuses` are those of an alert's earlier attempts, by channel."""
    if channel.name in statuses:
        return "sent" not in statuses[channel.name]
    return is_news and not channel.only_retries


def deliver(channel: Channel, alerts: Sequence[Alert]) -> list[Attempt]:
    """Accounts for every alert, and never raises: nothing may hold up the other channels."""
    attempts = []
    try:
        for attempt in channel.send(alerts):
            attempts.append(attempt)
    except Exception as error:
        # An unforeseen error's text may hold a secret.
        cause = str(error) if isinstance(error, ChannelError) else f"unexpected {type(error).__name__}"
        done = {alert for attempt in attempts for alert in attempt.alerts}
        attempts.append(Attempt(channel.name, [alert for alert in alerts if alert not in done], cause))
    return attempts


def in_time(exchange: Callable[[], T]) -> T:
    return call_within(DEADLINE_SECONDS, exchange)


def headline(alerts: Sequence[Alert]) -> str:
    first = " ".join(alerts[0].title.split())
    return first if len(alerts) == 1 else f"{len(alerts)} cost alerts: {first}, and more"


def link(alert: Alert, public_url: str | None) -> str | None:
    return f"{public_url}{alert.page}" if public_url and alert.page else None
