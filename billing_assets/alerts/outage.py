"""The one alert that cannot go through the outbox: that the warehouse, which holds the outbox, is out of use.

Each attempt to send it is remembered as the name of an empty file, which even a full disk has room for. The file goes
in the state folder or, since that may be the very thing that is broken, among the temporary files.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock

from billing_assets.alerts.channel import Attempt, deliver, owed_channels
from billing_assets.alerts.channels import configured_channels
from billing_assets.alerts.outbox import Alert, raise_alerts
from billing_assets.project import Project
from billing_assets.warehouse.tables.alerts import NOTIFICATION_LOG

log = logging.getLogger(__name__)

_EFFECT = "No cost is loaded and no other alert is sent until it works again. `billing doctor` names the fix."


def announce_outage(project: Project, cause: str) -> None:
    """Tell each default channel that has not been told since the warehouse last worked."""
    alert, notes = Alert("outage", "The cost warehouse cannot be used", (cause[:2000], _EFFECT)), _Notes(project)
    with notes.locked():
        for channel in owed_channels(configured_channels(project), alert, notes.statuses(), is_news=True):
            for attempt in deliver(channel, [alert]):
                notes.add(attempt)
                if attempt.error:
                    log.warning("%s: %s", attempt.channel, attempt.error)


def close_outage(project: Project) -> None:
    """Move the record of an outage into the warehouse.

    Only that write, once published, ends the outage. A warehouse that merely opens may still be full, and would be
    announced hourly.
    """
    notes, now = _Notes(project), project.clock()
    if not (files := notes.files()):
        return
    key = f"outage:{min(file.stat().st_mtime_ns for file in files)}"
    alert = Alert(key, "The cost warehouse was out of use", ("It works again, and runs fill the gap.",), "/health")
    attempts = [
        Attempt(channel, [alert], None if "sent" in statuses else "It could not be sent during the outage.")
        for channel, statuses in notes.statuses().items()
    ]
    with project.warehouse() as warehouse:
        # The log first, so that a failure between the two cannot leave the alert looking unsent.
        warehouse.append(NOTIFICATION_LOG, [row for attempt in attempts for row in attempt.rows(now)])
        raise_alerts(warehouse, [alert], now)
    for file in files:
        with suppress(OSError):
            file.unlink()


class _Notes:
    def __init__(self, project: Project) -> None:
        # `tempfile` tries a folder by writing in it, and so finds none on a full disk.
        self._folders = (project.settings.state_folder, Path(os.environ.get("TMPDIR") or "/tmp"))
        self._prefix = f"billing-outage-{sha256(bytes(project.settings.file)).hexdigest()[:16]}"

    def files(self) -> list[Path]:
        return [file for folder in self._folders for file in folder.glob(f"{self._prefix}+*+*")]

    def statuses(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for file in self.files():
            *_, channel, status = file.name.split("+")
            found[unquote(channel)].add(status)
        return found

    def add(self, attempt: Attempt) -> None:
        for folder in self._folders:
            with suppress(OSError):
                (folder / f"{self._prefix}+{quote(attempt.channel, safe='')}+{attempt.status}").touch()
                return

    @contextmanager
    def locked(self) -> Iterator[None]:
        """With nowhere to keep a lock, sending twice is better than not sending."""
        with ExitStack() as held:
            for folder in self._folders:
                with suppress(OSError):
                    held.enter_context(FileLock(folder / f"{self._prefix}.lock"))
                    break
            yield
