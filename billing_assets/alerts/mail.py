"""Email over SMTP. Plain text only, so that no name in an alert can be read as markup."""

import logging
import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr

from billing_assets.alerts.channel import TIMEOUT_SECONDS, ChannelError, headline, link
from billing_assets.alerts.outbox import Alert
from billing_assets.config.alerts import EmailSettings
from billing_assets.project import Project

log = logging.getLogger(__name__)

_LONGEST_SUBJECT = 200


class Mail:
    name = "email"

    def __init__(self, project: Project, settings: EmailSettings) -> None:
        self._project = project
        self._settings = settings
        self._server = f"{settings.host}:{settings.port}"

    def send(self, alerts: Sequence[Alert]) -> None:
        message = EmailMessage()
        message["From"] = self._settings.sender
        message["To"] = ", ".join(self._settings.to)
        message["Subject"] = headline(alerts)[:_LONGEST_SUBJECT].replace("=?", "= ?")  # `=?` would start encoded text
        message["Date"] = format_datetime(self._project.clock())
        message["Message-ID"] = make_msgid(domain=parseaddr(self._settings.sender)[1].partition("@")[2])
        message["Auto-Submitted"] = "auto-generated"
        public_url = self._project.settings.alerts.public_url
        parts = ("\n".join(filter(None, [alert.title, *alert.lines, link(alert, public_url)])) for alert in alerts)
        message.set_content("\n\n".join(parts), cte="quoted-printable")
        with self._session() as smtp:
            # Sending again for one bad address would repeat the digest to everyone else.
            if refused := smtp.send_message(message):
                log.warning("%s refused mail for %s. Check alerts.email.to.", self._server, ", ".join(refused))

    def probe(self) -> str:
        with self._session() as smtp:
            replies = {self._settings.sender: smtp.mail(parseaddr(self._settings.sender)[1])}
            replies |= {address: smtp.rcpt(parseaddr(address)[1]) for address in self._settings.to}
            smtp.rset()
        for address, (status, _) in replies.items():
            if status >= 400:
                raise ChannelError(
                    f"{self._server} refuses {address} ({status}). Check `from` and `to` in [alerts.email]."
                )
        return f"{self._server} accepts mail for {', '.join(self._settings.to)}"

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        settings = self._settings
        password = self._project.environ.get(settings.password_env, "")
        if settings.username and not (password and f"{settings.username}{password}".isascii()):
            raise ChannelError(
                f"alerts.email.username is set, so {settings.password_env} must hold its ASCII password."
            )
        try:
            with closing(self._connect()) as smtp:
                if settings.encryption == "starttls":
                    smtp.starttls(context=ssl.create_default_context())
                smtp.ehlo_or_helo_if_needed()
                if settings.username:
                    smtp.login(settings.username, password)
                yield smtp
                # The mail was accepted, whatever happens to the goodbye.
                with suppress(OSError):
                    smtp.quit()
            return
        except smtplib.SMTPAuthenticationError:
            cause = f"failed: the login was refused. Check alerts.email.username and {settings.password_env}"
        except OSError as error:
            said = str(error).replace(password, "[password]") if password else str(error)
            cause = f"failed: {said.rstrip('.')}. Check [alerts.email]"
        raise ChannelError(f"Mail through {self._server} {cause}.")

    def _connect(self) -> smtplib.SMTP:
        host, port = self._settings.host, self._settings.port
        if self._settings.encryption == "tls":
            return smtplib.SMTP_SSL(host, port, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
        return smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)
