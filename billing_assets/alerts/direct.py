"""Sending an alert once without the outbox, for when the warehouse or the settings cannot be used.

Each attempt is remembered as the name of an empty file, which even a full disk has room for. The file goes in the state
folder or, since that may be the very thing that is broken, among the temporary files.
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
from billing_assets.alerts.outbox import Alert
from billing_assets.config.settings import STATE_FOLDER
from billing_assets.project import Project

log = logging.getLogger(__name__)


def send_directly(project: Project, alert: Alert) -> None:
    """Tell each default channel that has not been told since the notes of this key were last cleared."""
    notes = Notes(project.settings.file, alert.key)
    with notes.locked():
        for channel in owed_channels(configured_channels(project), alert, notes.statuses(), is_news=True):
            for attempt in deliver(channel, [alert]):
                notes.add(attempt)
                if attempt.error:
                    log.warning("%s: %s", attempt.channel, attempt.error)


class Notes:
    def __init__(self, settings_file: Path, key: str) -> None:
        # `tempfile` tries a folder by writing in it, and so finds none on a full disk.
        self._folders = (settings_file.parent / STATE_FOLDER, Path(os.environ.get("TMPDIR") or "/tmp"))
        self._prefix = f"billing-{key}-{sha256(bytes(settings_file)).hexdigest()[:16]}"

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

    def clear(self) -> None:
        for file in self.files():
            with suppress(OSError):
                file.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """With nowhere to keep a lock, sending twice is better than not sending."""
        with ExitStack() as held:
            for folder in self._folders:
                with suppress(OSError):
                    held.enter_context(FileLock(folder / f"{self._prefix}.lock"))
                    break
            yield
