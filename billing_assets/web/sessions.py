"""The sessions that are signed in. Only a listed one counts, so a server that loses its disk admits nobody."""

import hmac
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

log = logging.getLogger(__name__)

SESSION_LENGTH = timedelta(days=7)


class Sessions:
    """Each is an empty file, named by its expiry and a keyed hash: no name is a cookie, and a new token fits none."""

    def __init__(self, folder: Path, token: str, clock: Callable[[], datetime]) -> None:
        self._folder = folder
        self._key = token.encode()
        self._clock = clock
        self._unsaved: set[str] = set()

    def begin(self) -> str:
        """Returns the cookie."""
        cookie = f"{int((self._clock() + SESSION_LENGTH).timestamp())}.{secrets.token_urlsafe(32)}"
        name = self._name(cookie)
        self._unsaved -= {each for each in list(self._unsaved) if not self._is_current(each)}
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for file in self._folder.iterdir():
                if not self._is_current(file.name):
                    file.unlink(missing_ok=True)
            (self._folder / name).touch()
        except OSError as error:
            log.warning("Cannot write %s (%s), so a restart will end this session.", self._folder, error.strerror)
            self._unsaved.add(name)
        return cookie

    def holds(self, cookie: str) -> bool:
        name = self._name(cookie)
        with suppress(OSError):
            return self._is_current(name) and (name in self._unsaved or (self._folder / name).exists())
        return False

    def end(self, cookie: str) -> None:
        name = self._name(cookie)
        if name in self._unsaved:
            self._unsaved.discard(name)
        elif self.holds(cookie):
            (self._folder / name).unlink(missing_ok=True)

    def _name(self, cookie: str) -> str:
        return f"{_expiry(cookie)}.{hmac.digest(self._key, cookie.encode(), 'sha256').hex()}"

    def _is_current(self, name: str) -> bool:
        return self._clock().timestamp() < _expiry(name)


def _expiry(text: str) -> int:
    """Of a cookie or a file's name. Anything else has expired."""
    seconds = text.partition(".")[0]
    return int(seconds) if seconds.isdecimal() and len(seconds) <= 12 else 0
