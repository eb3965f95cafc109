"""Sending what is in the outbox: one digest for each channel, which keeps its own account of what it has had."""

import logging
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
    owed = [
        f"count(case when channel = '{name}' and status = 'sent' then 1 end) = 0 and (count(channel) = 0 "
        f"or count(case when channel = '{name}' then 1 end) > 0 or raised_at >= @recent) as for_{name}"
        for name in channels
    ]
    columns = ", ".join(["alert_key", "title", "body", "page", "is_new", *(f"for_{name}" for name in channels)])
    rows = reader.query(
        f"""
        select {columns} from (
            select {", ".join(["alert_key, title, body, page, raised_at, count(channel) = 0 as is_new", *owed])}
            from {reader.table(ALERT_OUTBOX)} as outbox
            left join {reader.table(NOTIFICATION_LOG)} as attempts using (alert_key)
            group by alert_key, title, body, page, raised_at
        ) as alerts
        where {" or ".join(["is_new", *(f"for_{name}" for name in channels)])}
        order by raised_at, alert_key
        """,
        **({"recent": now - _CATCH_UP} if channels else {}),
    )
    return [
        _Waiting(
            Alert(row["alert_key"], row["title"], tuple(row["body"].splitlines()), row["page"]),
            [name for name in channels if row[f"for_{name}"]],
            row["is_new"],
        )
        for row in rows
    ]
