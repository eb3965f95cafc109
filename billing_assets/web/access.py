"""Who may read: anyone on this machine, or, once there is a token, only those who have it."""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from itsdangerous import BadSignature, Signer
from starlette.requests import HTTPConnection

from billing_assets.core.loopback import is_loopback

TOKEN_VARIABLE = "BILLING_ADMIN_TOKEN"
SESSION_COOKIE = "billing_session"
SESSION_LENGTH = timedelta(days=7)


def names_this_machine(host_header: str) -> bool:
    """Whether the Host header is a loopback name. This stops DNS rebinding, where a site's name points here."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname) and "@" not in host_header
    except ValueError:
        return False


@dataclass(frozen=True)
class Lock:
    token: str = field(repr=False)
    clock: Callable[[], datetime]

    def fits(self, offered: str) -> bool:
        # Digests are compared, so that the time taken says nothing of the token's length either.
        return hmac.compare_digest(_digest(offered.strip()), _digest(self.token))

    def new_session(self) -> str:
        """A signed expiry time. Nothing is stored, so it outlasts a restart, but not a change of token."""
        return self._signer.sign(str(int((self.clock() + SESSION_LENGTH).timestamp()))).decode()

    def admits(self, request: HTTPConnection) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.fits(offered):
            return True
        try:
            expiry = int(self._signer.unsign(request.cookies.get(SESSION_COOKIE, "")))
        except BadSignature:
            return False
        return self.clock().timestamp() < expiry

    @property
    def _signer(self) -> Signer:
        return Signer(self.token, salt=SESSION_COOKIE, key_derivation="hmac", digest_method=hashlib.sha256)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
