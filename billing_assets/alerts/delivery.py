"""Sending what is in the outbox: one digest for each channel, which keeps its own account of what it has had."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from billing_assets.alerts.channel import LOG, Attempt, Channel, deliver, owed_channels
from billing_assets.alerts.channels import configured_channels
from billing_assets.alerts.dead_channels import KEY_PREFIX, tell_of_dead_channels
from billing_assets.alerts.incidents.keys import ended_by, is_outdated_reminder
from billing_assets.alerts.outage import announce_outage, close_outage
from billing_assets.alerts.outbox import Alert, raise_alerts, stored_alert
from billing_assets.core.errors import WarehouseError
from billing_assets.project import Project
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX, NOTIFICATION_LOG

log = logging.getLogger(__name__)

# What a newly added channel is told of the past.
_CATCH_UP = timedelta(days=7)
_LATE = timedelta(days=1)
_A_BACKLOG = 5


@dataclass(frozen=True)
class Sent:
    alerts: int
    errors: tuple[str, ...] = ()
    """One for each channel that still has unsent alerts."""
    attempts: Sequence[Attempt] = field(default=(), compare=False)


@dataclass(frozen=True)
class _Waiting:
    alert: Alert
    channels: Sequence[str]
    raised_at: datetime
    is_new: bool


def send_unsent(project: Project, also: Sequence[Alert] = (), *, tell_outage: bool = True) -> Sent:
    """Raises `also` first. If the warehouse cannot be used, the channels are told that instead, and this raises."""
    try:
        with project.sending_lock():
            return _send_unsent(project, also)
    except WarehouseError as error:
        if tell_outage:
            announce_outage(project, str(error))
        raise


def _send_unsent(project: Project, also: Sequence[Alert]) -> Sent:
    channels, now = configured_channels(project), project.clock()
    close_outage(project)
    with project.warehouse() as warehouse:
        raise_alerts(warehouse, also, now)
        # This runs every hour, and on BigQuery reading a whole table is free where a query is not.
        earlier = warehouse.read_whole(NOTIFICATION_LOG)
        waiting = _find_waiting(warehouse.read_whole(ALERT_OUTBOX), earlier, channels, now)

    # The warehouse is free meanwhile, so that a slow server holds up nobody but the next sender.
    attempts: list[Attempt] = []
    for channel in channels:
        if owed := [each for each in waiting if channel.name in each.channels]:
            attempts += deliver(channel, _in_order(owed, now))
    notices = tell_of_dead_channels(channels, attempts, earlier, now)
    attempts += notices
    sent = {alert for attempt in attempts if not attempt.error for alert in attempt.alerts}
    unheard = [each.alert for each in waiting if each.is_new and each.alert not in sent]
    for alert in unheard:
        log.warning("Alert: %s", "\n".join([alert.title, *alert.lines]))

    if logged := [each.alert for each in waiting if not each.channels]:
        attempts.append(Attempt(LOG, logged))

    # Last, and all at once: a kill before this repeats the digest, and never loses it.
    if rows := [row for each in attempts for row in each.rows(now)]:
        with project.warehouse() as warehouse:
            warehouse.append(NOTIFICATION_LOG, rows)
            raise_alerts(warehouse, [alert for each in notices for alert in each.alerts], now)
    errors = tuple(dict.fromkeys(f"{each.channel}: {each.error}" for each in attempts if each.status == "failed"))
    return Sent(len(sent) + len(logged), errors, attempts)


def _find_waiting(
    outbox: Sequence[Row], attempts: Sequence[Row], channels: Sequence[Channel], now: datetime
) -> list[_Waiting]:
    """A channel is owed what it has failed to send, what is new, and what was raised in the last week.

    Of summaries, only the newest of that week is ever owed.
    """
    statuses: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in attempts:
        statuses[row["alert_key"]][row["channel"]].add(row["status"])
    outbox = [row for row in outbox if not row["alert_key"].startswith(KEY_PREFIX)]
    rows = sorted(outbox, key=lambda row: (row["raised_at"], row["alert_key"]))
    recent = {row["alert_key"] for row in rows if abs(now - row["raised_at"]) <= _CATCH_UP}
    summaries = [row for row in rows if row["layout"] and row["alert_key"] in recent]
    waiting = []
    for row in (*(row for row in rows if not row["layout"]), *summaries[-1:]):
        alert, tried = stored_alert(row), statuses.get(row["alert_key"], {})
        is_news = not tried or alert.key in recent
        following = {name for key in (ended_by(alert.key, statuses) if is_news else ()) for name in statuses[key]}
        owed = owed_channels(channels, alert, tried, is_news=is_news, following=following)
        if owed or not tried:
            if now - row["raised_at"] >= _LATE and not alert.layout:
                alert = _sent_late(alert, row["raised_at"], rows)
            waiting.append(_Waiting(alert, [channel.name for channel in owed], row["raised_at"], is_new=not tried))
    return waiting


def _in_order(owed: Sequence[_Waiting], now: datetime) -> list[Alert]:
    """As they happened, unless so many are late that they would bury what is new."""
    if sum(now - each.raised_at >= _LATE for each in owed) > _A_BACKLOG:
        owed = sorted(owed, key=lambda each: each.raised_at, reverse=True)
    return [each.alert for each in owed]


def _sent_late(alert: Alert, raised_at: datetime, rows: Sequence[Row]) -> Alert:
    """Its "in 6 days" and "still open" were true then. Old reminders must not crowd out what has happened since."""
    later = (row["alert_key"] for row in rows if row["raised_at"] > raised_at)
    lines = () if is_outdated_reminder(alert.key, later) else alert.lines
    return replace(alert, lines=(f"Sent late: this is as it stood on {raised_at:%Y-%m-%d}.", *lines))
