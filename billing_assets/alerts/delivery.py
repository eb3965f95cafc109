"""Sending what is in the outbox."""

import logging
from dataclasses import dataclass

from billing_assets.project import Project
from billing_assets.tables.alerts import ALERT_OUTBOX, NOTIFICATION_LOG

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sent:
    alerts: int
    errors: tuple[str, ...] = ()
    """One for each channel that still has unsent alerts."""


def send_unsent(project: Project) -> Sent:
    with project.warehouse() as warehouse:
        unsent = warehouse.query(
            f"select alert_key, title, body from {warehouse.table(ALERT_OUTBOX)} "
            f"where alert_key not in (select alert_key from {warehouse.table(NOTIFICATION_LOG)})"
        )
        for alert in unsent:
            log.warning("Alert: %s\n%s", alert["title"], alert["body"])
        attempt = {"channel": "log", "status": "logged", "error": None, "attempted_at": project.clock()}
        warehouse.append(NOTIFICATION_LOG, [alert | attempt for alert in unsent])
    return Sent(len(unsent))
