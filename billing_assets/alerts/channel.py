"""What a channel is, and what every one puts in a digest."""

from collections.abc import Sequence
from typing import Protocol

from billing_assets.alerts.outbox import Alert
from billing_assets.errors import BillingError

TIMEOUT_SECONDS = 20


class ChannelError(BillingError):
    """A channel could not take a digest."""


class Channel(Protocol):
    name: str

    def send(self, alerts: Sequence[Alert]) -> None:
        """Deliver the alerts as one message, or raise ChannelError."""

    def probe(self) -> str:
        """Say how far the channel works, without posting anything, or raise ChannelError."""


def headline(alerts: Sequence[Alert]) -> str:
    first = " ".join(alerts[0].title.split())
    return first if len(alerts) == 1 else f"{len(alerts)} cost alerts: {first}, and more"


def link(alert: Alert, public_url: str | None) -> str | None:
    return f"{public_url}{alert.page}" if public_url and alert.page else None
