"""The alert that the warehouse, which holds the outbox, is out of use."""

from billing_assets.alerts.channel import Attempt
from billing_assets.alerts.direct import Notes, send_directly
from billing_assets.alerts.outbox import Alert, raise_alerts
from billing_assets.project import Project
from billing_assets.warehouse.tables.alerts import NOTIFICATION_LOG

_KEY = "outage"
_EFFECT = "No cost is loaded and no other alert is sent until it works again. `billing doctor` names the fix."


def announce_outage(project: Project, cause: str) -> None:
    send_directly(project, Alert(_KEY, "The cost warehouse cannot be used", (cause[:2000], _EFFECT)))


def close_outage(project: Project) -> None:
    """Move the record of an outage into the warehouse.

    Only that write, once published, ends the outage. A warehouse that merely opens may still be full, and would be
    announced hourly.
    """
    notes, now = Notes(project.settings.file, _KEY), project.clock()
    if not (files := notes.files()):
        return
    key = f"{_KEY}:{min(file.stat().st_mtime_ns for file in files)}"
    alert = Alert(key, "The cost warehouse was out of use", ("It works again, and runs fill the gap.",), "/health")
    attempts = [
        Attempt(channel, [alert], None if "sent" in statuses else "It could not be sent during the outage.")
        for channel, statuses in notes.statuses().items()
    ]
    with project.warehouse() as warehouse:
        # The log first, so that a failure between the two cannot leave the alert looking unsent.
        warehouse.append(NOTIFICATION_LOG, [row for attempt in attempts for row in attempt.rows(now)])
        raise_alerts(warehouse, [alert], now)
    notes.clear()
