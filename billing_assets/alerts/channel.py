"""What a channel is, what every one puts in a digest, and one attempt to send on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from billing_assets.alerts.outbox import Alert
from billing_assets.config.alert_match import AlertMatch
from billing_assets.core.deadline import call_within
from billing_assets.core.errors import BillingError
from billing_assets.core.text import one_line
from billing_assets.warehouse.interface import Row

T = TypeVar("T")

LOG = "log"
"""Stands in for a channel when none takes an alert."""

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
    is_refused: bool = False
    """The error is for good, so these alerts are not tried again."""

    @property
    def status(self) -> str:
        if self.is_refused:
            return "refused"
        return "failed" if self.error else "logged" if self.channel == LOG else "sent"

    @property
    def outcome(self) -> str:
        """For a run's log."""
        if self.channel == LOG:
            return "Logged only, since no channel is set up for it"
        return f"Not sent to {self.channel} ({self.error})" if self.error else f"Sent to {self.channel}"

    def rows(self, now: datetime) -> list[Row]:
        """For `ops.notification_log`."""
        outcome = {"channel": self.channel, "status": self.status, "error": self.error, "attempted_at": now}
        return [{"alert_key": alert.key} | outcome for alert in self.alerts]


class Channel(Protocol):
    name: str
    """Says where it leads, and holds no secret. Its account in `ops.notification_log` is kept under this."""
    is_default: bool
    """Such a channel takes every alert."""
    matches: Sequence[AlertMatch]
    """Those of the routes that lead to it. With none, any other channel is only for retries."""

    def send(self, alerts: Sequence[Alert]) -> Iterator[Attempt]:
        """Deliver the alerts in as few messages as possible, yielding after each. Raises ChannelError for the rest.

        A summary comes alone.
        """

    def probe(self) -> str:
        """Say how far the channel works, without posting anything, or raise ChannelError."""


def owed_channels(
    channels: Sequence[Channel],
    alert: Alert,
    statuses: Mapping[str, AbstractSet[str]],
    *,
    is_news: bool,
    following: AbstractSet[str] = frozenset(),
) -> list[Channel]:
    """`statuses` are those of the alert's earlier attempts, by channel.

    An alert is routed when it is first sent, so that editing the routes repeats nothing. Only one that failed on a
    destination which has since left the settings, such as a misspelt one, is routed again.
    The routes named in `following` heard of an incident that it ends, though the cost may now be somebody else's.
    """
    failed = {name for name, found in statuses.items() if "failed" in found and not found & {"sent", "refused"}}
    gone = statuses.keys() - {LOG, *(channel.name for channel in channels)}
    is_unrouted = statuses.keys() <= {LOG} or (bool(gone) and gone <= failed)

    def is_owed(channel: Channel) -> bool:
        if channel.name in statuses:
            return channel.name in failed
        is_routed = any(
            channel.name in following or (alert.about and each.matches(alert.about)) for each in channel.matches
        )
        return is_news and (channel.is_default or (is_unrouted and is_routed))

    return list(filter(is_owed, channels))


def deliver(channel: Channel, alerts: Sequence[Alert]) -> list[Attempt]:
    """Accounts for every alert, and never raises: nothing may hold up the other channels."""
    digest, summaries = [each for each in alerts if not each.layout], [[each] for each in alerts if each.layout]
    return [attempt for message in (digest, *summaries) if message for attempt in _try(channel, message)]


def _try(channel: Channel, alerts: Sequence[Alert]) -> list[Attempt]:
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
    first = one_line(alerts[0].title)
    return first if len(alerts) == 1 else f"{len(alerts)} cost alerts: {first}, and more"


def link(alert: Alert, public_url: str | None) -> str | None:
    return f"{public_url}{alert.page}" if public_url and alert.page else None
