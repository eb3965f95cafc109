"""Sending what is in the outbox: one digest for each channel, which keeps its own account of what it has had."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from billing_assets.alerts.channel import Channel, ChannelError
from billing_assets.alerts.channels import configured_channels
from billing_assets.alerts.outbox import Alert
from billing_assets.project import Project
from billing_assets.tables.alerts import ALERT_OUTBOX, NOTIFICATION_LOG
from billing_assets.warehouse.interface import Reader, Row

log = logging.getLogger(__name__)

# What a newly added channel is told of the past.
_CATCH_UP = timedelta(days=7)
_LOG = "log"


@dataclass(frozen=True)
class Sent:
    alerts: int
    errors: tuple[str, ...] = ()
    """One for each channel that still has unsent alerts."""


@dataclass(frozen=True)
class _Waiting:
    alert: Alert
    channels: Sequence[str]
    is_new: bool


def send_unsent(project: Project) -> Sent:
    channels, now = configured_channels(project), project.clock()
    attempts: list[Row] = []
    errors = []

    def note(alerts: Sequence[Alert], channel: str, status: str, error: str | None = None) -> None:
        outcome = {"channel": channel, "status": status, "error": error, "attempted_at": now}
        attempts.extend({"alert_key": alert.key} | outcome for alert in alerts)

    # The turn is held throughout, so that two runs never send the same alert.
    with project.warehouse() as warehouse:
        waiting = _read_waiting(warehouse, [channel.name for channel in channels], now)
        for channel in channels:
            if alerts := [each.alert for each in waiting if channel.name in each.channels]:
                error = _send(channel, alerts)
                note(alerts, channel.name, "failed" if error else "sent", error)
                errors += [f"{channel.name}: {error}"] if error else []
        sent = {attempt["alert_key"] for attempt in attempts if attempt["status"] == "sent"}
        unheard = [each.alert for each in waiting if each.is_new and each.alert.key not in sent]
        for alert in unheard:
            log.warning("Alert: %s", "\n".join([alert.title, *alert.lines]))
        if not channels:
            note(unheard, _LOG, "logged")
        # Last, and all at once: a kill before this line repeats the digest, and never loses it.
        warehouse.append(NOTIFICATION_LOG, attempts)
    return Sent(len(sent) if channels else len(unheard), tuple(errors))


def _send(channel: Channel, alerts: Sequence[Alert]) -> str | None:
    try:
        channel.send(alerts)
    except ChannelError as error:
        return str(error)
    except Exception as error:
        # Nothing may hold up the other channel, and an unforeseen error's text may hold a secret.
        return f"unexpected {type(error).__name__}"
    return None


def _read_waiting(reader: Reader, channels: Sequence[str], now: datetime) -> list[_Waiting]:
    """A channel is owed what it has failed to send, what is new, and what was raised in the last week."""
    statuses: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    # This runs every hour, and on BigQuery reading a whole table is free where a query is not.
    for row in reader.read_whole(NOTIFICATION_LOG):
        statuses[row["alert_key"]][row["channel"]].add(row["status"])
    waiting = []
    for row in sorted(reader.read_whole(ALERT_OUTBOX), key=lambda row: (row["raised_at"], row["alert_key"])):
        tried = statuses.get(row["alert_key"], {})
        is_news = not tried or now - row["raised_at"] <= _CATCH_UP
        owed = [name for name in channels if ("sent" not in tried[name] if name in tried else is_news)]
        if owed or not tried:
            alert = Alert(row["alert_key"], row["title"], tuple(row["body"].splitlines()), row["page"])
            waiting.append(_Waiting(alert, owed, is_new=not tried))
    return waiting
