"""Who may read: anyone on this machine, or, once there is a token, only those who have it."""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from itsdangerous import Signer
from starlette.requests import HTTPConnection

from billing_assets.core.loopback import is_loopback
from billing_assets.web.sessions import Sessions
from billing_assets.web.throttle import Throttle, network_of

TOKEN_VARIABLE = "BILLING_ADMIN_TOKEN"
SESSION_COOKIE = "billing_session"
BROWSER_COOKIE = "billing_browser"


def names_this_machine(host_header: str) -> bool:
    """Whether the Host header is a loopback name. This stops DNS rebinding, where a site's name points here."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname) and "@" not in host_header
    except ValueError:
        return False


class Lock:
    """Judging a token raises `ThrottledError` after too many wrong ones.

    The header and the form are throttled apart, since Cloud Run's proxy puts a token of its own in every header.
    """

    def __init__(self, token: str, sessions_folder: Path, clock: Callable[[], datetime]) -> None:
        self.sessions = Sessions(sessions_folder, token, clock)
        self._digest = _digest(token)
        self._throttle = Throttle(clock)
        self._signer = Signer(token, salt=BROWSER_COOKIE, key_derivation="hmac", digest_method=hashlib.sha256)

    def admits(self, request: HTTPConnection) -> bool:
        if self.sessions.holds(request.cookies.get(SESSION_COOKIE, "")):
            return True
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self._fits(offered, ("header", _network(request)))

    def fits_form(self, request: HTTPConnection, offered: str) -> bool:
        mark = request.cookies.get(BROWSER_COOKIE, "")
        # By its id, since a signature can be spelt in several ways.
        known = ("browser", mark.rpartition(".")[0]) if self._signer.validate(mark) else None
        return self._fits(offered, known or ("form", _network(request)))

    def new_browser_mark(self) -> str:
        """It admits nobody. It gives a browser tries of its own, which a stranger at the same address cannot use up."""
        return self._signer.sign(secrets.token_hex(16)).decode()

    def _fits(self, offered: str, client: tuple[str, str]) -> bool:
        # Digests are compared, so that the time taken says nothing of the token's length either.
        is_right = hmac.compare_digest(_digest(offered.strip()), self._digest)
        self._throttle.attempt(client, is_right=is_right)
        return is_right


def _network(request: HTTPConnection) -> str:
    return network_of(request.client.host if request.client else "")


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
