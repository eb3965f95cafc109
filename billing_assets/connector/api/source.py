"""What the sources behind an HTTP API share: an address, a token and a way to connect."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator

from billing_assets.config.section import EnvName, Text
from billing_assets.connector.api.replies import Fault, Reply
from billing_assets.connector.registry import configured_sources
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.errors import SourceError
from billing_assets.core.loopback import is_loopback

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

_URL = re.compile(r"https?://([a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*|\[::1\])(:\d{1,5})?(/[\w./~%-]*)?", re.I | re.A)


def _safe_for_a_token(url: str) -> str:
    if not _URL.fullmatch(url) or urlsplit(url).port == 0:
        raise ValueError("write an address such as https://api.example.com, with no user name, password or query")
    if urlsplit(url).scheme == "http" and not is_loopback(urlsplit(url).hostname):
        raise ValueError("use https: plain http would expose the token, so it is allowed only to this machine")
    return url.rstrip("/")


class ApiSource(Source):
    vendor: ClassVar[str]
    default_url: ClassVar[str]

    base_url: Annotated[str, AfterValidator(_safe_for_a_token)] | None = None
    token_env: EnvName
    accept: tuple[Text, ...] = ()
    """Changes to the history that were refused, and are right after all, by the id in their error."""

    @property
    @abstractmethod
    def permission(self) -> str:
        """Completes the sentence "<the secret variables> must hold ..."."""

    @property
    def secret_variables(self) -> tuple[str, ...]:
        """Override, with `credentials`, where the vendor wants more than one secret."""
        return (self.token_env,)

    @property
    def requirement(self) -> str:
        return f"{' and '.join(self.secret_variables)} must hold {self.permission}"

    @property
    def account(self) -> str | None:
        """None when the token alone says whose cost is read."""
        return None

    @property
    def account_part(self) -> str | None:
        """Override where a setting leaves out some of the account's cost. A change reads all history again."""
        return None

    @property
    def url(self) -> str:
        """A `base_url` without a path keeps the default's."""
        url = self.base_url or self.default_url
        return url if urlsplit(url).path else url + urlsplit(self.default_url).path

    def headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def credentials(self, values: Mapping[str, str]) -> dict[str, str]:
        """The headers, given the value of each secret variable."""
        return self.headers(values[self.token_env])

    def secrets(self, environ: Mapping[str, str]) -> dict[str, str]:
        """All that must never be shown or stored, by the name that is put in its place."""
        return {name: environ.get(name, "").strip() for name in self.secret_variables}

    def fault(self, reply: Reply) -> Fault | None:
        """Override where the vendor signals failure or throttling in its own way."""
        return reply.fault()

    def siblings(self, context: FetchContext) -> list[Self]:
        """The other sources of this type and address that share a day with this one."""
        days = self.lifetime(context.settings.start_date, context.today)
        return [
            other
            for other in configured_sources(context.settings)
            if isinstance(other, type(self)) and other.name != self.name and other.url == self.url
            if days & other.lifetime(days.start, context.today)
        ]

    def earlier_siblings(self, context: FetchContext) -> list[Self]:
        order = list(context.settings.sources)
        return [other for other in self.siblings(context) if order.index(other.name) < order.index(self.name)]

    @contextmanager
    def connect(self, context: FetchContext) -> Iterator["ApiClient"]:
        import httpx

        from billing_assets.connector.api.client import TIMEOUT, ApiClient
        from billing_assets.connector.api.landing_zone import LandingZone

        values = {name: self._secret(name, context.environ) for name in self.secret_variables}
        self.refuse_second_reading(context)
        landing_zone = LandingZone(context, self.vendor, self.name) if context.settings.landing_zone else None
        with httpx.Client(
            headers={"User-Agent": "billing-assets", "Accept": "application/json"} | self.credentials(values),
            timeout=TIMEOUT,
            transport=context.transport,
            # A proxy would take plain http, and the token, off this machine.
            trust_env=not is_loopback(urlsplit(self.url).hostname),
        ) as http:
            yield ApiClient(self, context, http, self.secrets(context.environ), landing_zone)

    def _secret(self, name: str, environ: Mapping[str, str]) -> str:
        secret = environ.get(name, "").strip()
        if not secret:
            which = "it" if len(self.secret_variables) == 1 else " and ".join(self.secret_variables)
            raise SourceError(f"{name} is not set. Set {which}, in the environment or .env, to {self.permission}.")
        if not re.fullmatch(r"[!-~]+", secret):
            raise SourceError(f"{name} holds a space, line break or unusual character. Paste it again.")
        return secret

    def refuse_second_reading(self, context: FetchContext) -> None:
        def identity(source: ApiSource) -> str:
            return source.account or context.environ.get(source.token_env, "").strip()

        for other in self.earlier_siblings(context):
            if identity(other) == identity(self):
                raise SourceError(
                    f"it reads the same account as sources.{other.name}, so its cost would count twice. "
                    "Remove one, or give them separate days with `since` and `until`."
                )
