"""Email over SMTP."""

import logging
import smtplib
import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr
from functools import partial
from typing import TypeVar

from billing_assets.alerts.channel import SILENCE_SECONDS, Attempt, ChannelError, headline, in_time
from billing_assets.alerts.mail_body import mail_body
from billing_assets.alerts.outbox import Alert
from billing_assets.config.alert_match import AlertMatch
from billing_assets.config.alerts import EmailSettings
from billing_assets.project import Project

log = logging.getLogger(__name__)

T = TypeVar("T")

_LONGEST_SUBJECT = 200


def _channel_name(only: str | None) -> str:
    return f"email:{only}" if only else "email"


class Mail:
    def __init__(
        self, project: Project, settings: EmailSettings, only: str | None = None, matches: Sequence[AlertMatch] = ()
    ) -> None:
        """With `only`, this is one recipient's channel: for its routes, or else for trying it again."""
        self.name, self.is_default, self.matches = _channel_name(only), not only, matches
        self._project = project
        self._settings = settings
        self._recipients = [only] if only else settings.recipients
        self._to = self._recipients if matches else settings.to
        self._server = f"{settings.host}:{settings.port}"

    def send(self, alerts: Sequence[Alert]) -> Iterator[Attempt]:
        message = self._message(alerts)
        refused = self._session(partial(self._hand_over, message))
        if len(refused) < len(self._recipients):
            yield Attempt(self.name, alerts)
        for address, (status, _) in refused.items():
            if status < 500:
                error = f"{self._server} put off mail for {address} ({status}). It will be tried again."
                yield Attempt(_channel_name(address), alerts, error)
            else:
                error = f"{self._server} refused mail for {address} ({status}). Check alerts.email.to."
                log.warning("%s", error)
                yield Attempt(_channel_name(address), alerts, error, is_refused=True)

    def _hand_over(self, message: EmailMessage, smtp: smtplib.SMTP) -> dict[str, tuple[int, bytes]]:
        try:
            return smtp.send_message(message, to_addrs=self._recipients)
        except smtplib.SMTPRecipientsRefused as refusal:
            # One that was put off and is now refused for good must not be tried for ever.
            if not (self.is_default or self.matches) and all(
                status >= 500 for status, _ in refusal.recipients.values()
            ):
                return refusal.recipients
            raise

    def probe(self) -> str:
        keys = "alerts.email.from and the route's `email`" if self.matches else "`from` and `to` in [alerts.email]"
        for address, status in self._session(self._offer_addresses).items():
            if status >= 400:
                raise ChannelError(f"{self._server} refuses {address} ({status}). Check {keys}.")
        return f"{self._server} accepts mail for {', '.join(self._recipients)}"

    def _offer_addresses(self, smtp: smtplib.SMTP) -> dict[str, int]:
        statuses = {self._settings.sender: smtp.mail(parseaddr(self._settings.sender)[1])[0]}
        statuses |= {address: smtp.rcpt(address)[0] for address in self._recipients}
        smtp.rset()
        return statuses

    def _message(self, alerts: Sequence[Alert]) -> EmailMessage:
        message = mail_body(alerts, self._project.settings.alerts.public_url)
        message["From"] = self._settings.sender
        message["To"] = ", ".join(self._to)
        message["Subject"] = headline(alerts)[:_LONGEST_SUBJECT].replace("=?", "= ?")  # `=?` would start encoded text
        message["Date"] = format_datetime(self._project.clock())
        message["Message-ID"] = make_msgid(domain=parseaddr(self._settings.sender)[1].partition("@")[2])
        message["Auto-Submitted"] = "auto-generated"
        return message

    def _session(self, exchange: Callable[[smtplib.SMTP], T]) -> T:
        settings = self._settings
        password = self._project.environ.get(settings.password_env, "")
        if settings.username and not (password and f"{settings.username}{password}".isascii()):
            raise ChannelError(
                f"alerts.email.username is set, so {settings.password_env} must hold its ASCII password."
            )
        try:
            smtp = in_time(self._connect)
            try:
                in_time(partial(self._sign_in, smtp, password))
                result = in_time(partial(exchange, smtp))
                # The mail was accepted, whatever happens to the goodbye.
                with suppress(OSError):
                    in_time(smtp.quit)
                return result
            finally:
                _hang_up(smtp)
        except smtplib.SMTPAuthenticationError:
            cause = f"failed: the login was refused. Check alerts.email.username and {settings.password_env}"
        except OSError as error:
            said = str(error).replace(password, "[password]") if password else str(error)
            cause = f"failed: {said.rstrip('.')}. Check [alerts.email]{' and the route' if self.matches else ''}"
        raise ChannelError(f"Mail through {self._server} {cause}.")

    def _connect(self) -> smtplib.SMTP:
        host, port = self._settings.host, self._settings.port
        if self._settings.encryption == "tls":
            return smtplib.SMTP_SSL(host, port, timeout=SILENCE_SECONDS, context=ssl.create_default_context())
        return smtplib.SMTP(host, port, timeout=SILENCE_SECONDS)

    def _sign_in(self, smtp: smtplib.SMTP, password: str) -> None:
        if self._settings.encryption == "starttls":
            smtp.starttls(context=ssl.create_default_context())
        smtp.ehlo_or_helo_if_needed()
        if self._settings.username:
            smtp.login(self._settings.username, password)


def _hang_up(smtp: smtplib.SMTP) -> None:
    """Shutting the socket ends an exchange that missed its deadline, which could otherwise still deliver the mail."""
    with suppress(OSError):
        if connection := smtp.sock:
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # An SSL socket's own would drop the encryption first.
    smtp.close()
