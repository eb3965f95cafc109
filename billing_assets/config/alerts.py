"""The `[alerts]` table."""

import re
from decimal import Decimal
from email.utils import formataddr, parseaddr
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from billing_assets.config.alert_match import AlertMatch
from billing_assets.config.attribution import Taxonomy
from billing_assets.config.mutes import Mute
from billing_assets.config.section import EnvName, Section, Text
from billing_assets.core.loopback import is_loopback

_IMPLICIT_TLS_PORT = 465
_ADDRESS = r"(?a:[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+)"


def is_private_url(url: str) -> bool:
    """Whether a secret sent there stays off the open network."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.hostname) and (
        parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))
    )


def _web_address(url: str) -> str:
    if not url.startswith(("https://", "http://")) or any(character in url for character in " <>|?#"):
        raise ValueError("write an address such as https://costs.example.com")
    return url.rstrip("/")


def _private_address(url: str) -> str:
    if not is_private_url(url):
        raise ValueError("a token is only sent over https://")
    return url.rstrip("/")


def _mail_address(address: str) -> str:
    """A name is quoted, since a comma or a bracket in it would otherwise be read as part of the address."""
    found = re.fullmatch(rf"([^<>@\r\n]*)<\s*({_ADDRESS})\s*>|({_ADDRESS})(?: \(([^()@\r\n]*)\))?", address.strip())
    if not found:
        raise ValueError('write one address, such as "ops@example.com" or "Ops <ops@example.com>", for each entry')
    return formataddr(((found[1] or found[4] or "").strip(' "'), found[2] or found[3]))


def _split_addresses(given: object) -> object:
    return [part for part in given.split(",") if part.strip()] if isinstance(given, str) else given


def bare_address(address: str) -> str:
    """Without the person's name."""
    return parseaddr(address)[1]


def _slack_channel(channel: str) -> str:
    # A channel's name is shown and stored, so a webhook's address must not pass for one.
    if not re.fullmatch(r"[#@]?[\w.-]{1,80}", channel):
        raise ValueError('write a channel\'s id, such as "C0123456789", or its name')
    return channel


SlackChannel = Annotated[str, AfterValidator(_slack_channel)]
Address = Annotated[Text, AfterValidator(_mail_address)]
Addresses = Annotated[tuple[Address, ...], BeforeValidator(_split_addresses), Field(min_length=1)]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class SlackSettings(Section):
    webhook_env: EnvName = "SLACK_WEBHOOK_URL"
    token_env: EnvName = "SLACK_BOT_TOKEN"
    channel: SlackChannel | None = None
    """With a channel, alerts are posted with the bot token rather than the webhook."""
    base_url: Annotated[Text, AfterValidator(_private_address)] = "https://slack.com/api"


class EmailSettings(Section):
    host: Annotated[str, Field(pattern=r"^[\w.:-]+$")]
    port: Annotated[int, Field(gt=0, lt=65536)] = 587
    security: Literal["starttls", "tls", "none"] | None = None
    username: Text | None = None
    password_env: EnvName = "SMTP_PASSWORD"
    sender: Address = Field(alias="from")
    to: Addresses = ()
    """May be left out where only routes send mail."""

    @property
    def recipients(self) -> list[str]:
        """Each address once, without the person's name."""
        return list(dict.fromkeys(map(bare_address, self.to)))

    @property
    def encryption(self) -> Literal["starttls", "tls", "none"]:
        usual: Literal["starttls", "none"] = "none" if is_loopback(self.host) else "starttls"
        return self.security or ("tls" if self.port == _IMPLICIT_TLS_PORT else usual)

    @model_validator(mode="after")
    def _keeps_the_password_private(self) -> Self:
        if self.username and self.encryption == "none" and not is_loopback(self.host):
            raise ValueError('a password is never sent unencrypted; set security to "starttls" or "tls"')
        return self


class Route(Section):
    """Where else the incidents and budgets of some of the cost go."""

    match: AlertMatch
    slack_webhook_env: EnvName | None = None
    slack_channel: SlackChannel | None = None
    email: Addresses = ()

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if not (self.slack_webhook_env or self.slack_channel or self.email):
            raise ValueError("the route leads nowhere; add `slack_webhook_env`, `slack_channel` or `email`")
        return self


class SummarySettings(Section):
    enabled: bool = True
    day: Annotated[Weekday, BeforeValidator(lambda given: str(given).lower())] = "monday"

    @property
    def weekday(self) -> int:
        """As `date.weekday` counts."""
        return get_args(Weekday).index(self.day)


class AlertSettings(Section):
    public_url: Annotated[Text, AfterValidator(_web_address)] | None = None
    min_daily_usd: Annotated[Decimal, Field(gt=0)] = Decimal(1)
    slack: SlackSettings = SlackSettings()
    email: EmailSettings | None = None
    routes: tuple[Route, ...] = ()
    mutes: tuple[Mute, ...] = ()
    summary: SummarySettings = SummarySettings()

    @model_validator(mode="after")
    def _can_send_its_mail(self) -> Self:
        routes_mail = any(route.email for route in self.routes)
        if routes_mail and not self.email:
            raise ValueError("a route has `email`, so add [alerts.email] with the mail server's `host` and a `from`")
        if self.email and not self.email.to and not routes_mail:
            raise ValueError("alerts.email.to is missing; add it")
        return self

    @property
    def secret_variables(self) -> set[str]:
        names = {self.slack.webhook_env, self.slack.token_env, self.email and self.email.password_env}
        return {name for name in (*names, *(route.slack_webhook_env for route in self.routes)) if name}

    def check(self, taxonomy: Taxonomy) -> None:
        matches = {f"routes[{number}]": each.match for number, each in enumerate(self.routes, 1)}
        matches |= {f"mutes[{number}]": each.match for number, each in enumerate(self.mutes, 1)}
        for key, match in matches.items():
            taxonomy.check_match(f"alerts.{key}", match)
