"""The `[alerts]` table."""

from decimal import Decimal
from email.utils import parseaddr
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from billing_assets.config.mutes import Mute
from billing_assets.config.section import EnvName, Section, Text
from billing_assets.core.loopback import is_loopback

_IMPLICIT_TLS_PORT = 465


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
    if address.count("@") != 1 or not address.isascii():
        raise ValueError('write one address, such as "ops@example.com", for each entry')
    return address.strip()


def _split_addresses(given: object) -> object:
    return [part for part in given.split(",") if part.strip()] if isinstance(given, str) else given


Address = Annotated[Text, AfterValidator(_mail_address)]


class SlackSettings(Section):
    webhook_env: EnvName = "SLACK_WEBHOOK_URL"
    token_env: EnvName = "SLACK_BOT_TOKEN"
    channel: Text | None = None
    """With a channel, alerts are posted with the bot token rather than the webhook."""
    base_url: Annotated[Text, AfterValidator(_private_address)] = "https://slack.com/api"


class EmailSettings(Section):
    host: Annotated[str, Field(pattern=r"^[\w.:-]+$")]
    port: Annotated[int, Field(gt=0, lt=65536)] = 587
    security: Literal["starttls", "tls", "none"] | None = None
    username: Text | None = None
    password_env: EnvName = "SMTP_PASSWORD"
    sender: Address = Field(alias="from")
    to: Annotated[tuple[Address, ...], BeforeValidator(_split_addresses), Field(min_length=1)]

    @property
    def recipients(self) -> list[str]:
        """Each address once, without the person's name."""
        return list(dict.fromkeys(parseaddr(address)[1] for address in self.to))

    @property
    def encryption(self) -> Literal["starttls", "tls", "none"]:
        usual: Literal["starttls", "none"] = "none" if is_loopback(self.host) else "starttls"
        return self.security or ("tls" if self.port == _IMPLICIT_TLS_PORT else usual)

    @model_validator(mode="after")
    def _keeps_the_password_private(self) -> Self:
        if self.username and self.encryption == "none" and not is_loopback(self.host):
            raise ValueError('a password is never sent unencrypted; set security to "starttls" or "tls"')
        return self


class AlertSettings(Section):
    public_url: Annotated[Text, AfterValidator(_web_address)] | None = None
    min_daily_usd: Annotated[Decimal, Field(gt=0)] = Decimal(1)
    slack: SlackSettings = SlackSettings()
    email: EmailSettings | None = None
    mutes: tuple[Mute, ...] = ()
