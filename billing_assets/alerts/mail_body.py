"""What a mail says. Alerts are plain text, so that no name in one can be read as markup; a summary also has HTML."""

from collections.abc import Sequence
from email.message import EmailMessage
from pathlib import Path

from billing_assets.alerts.channel import link
from billing_assets.alerts.layout import Layout
from billing_assets.alerts.outbox import Alert
from billing_assets.core.text import one_line


def mail_body(alerts: Sequence[Alert], public_url: str | None) -> EmailMessage:
    message = EmailMessage()
    message.set_content("\n\n".join(_text(alert, public_url) for alert in alerts), cte="quoted-printable")
    if layout := alerts[0].layout:
        page = _html(layout, link(alerts[0], public_url), public_url)
        message.add_alternative(page, subtype="html", cte="quoted-printable")
    return message


def _text(alert: Alert, public_url: str | None) -> str:
    lines = alert.layout.linked_lines(public_url) if alert.layout else alert.lines
    return "\n".join([one_line(alert.title), *lines, *filter(None, [link(alert, public_url)])])


def _html(layout: Layout, address: str | None, public_url: str | None) -> str:
    from jinja2 import Template

    source = Path(__file__).with_name("summary_mail.html").read_text(encoding="utf-8")
    return Template(source, autoescape=True).render(layout=layout, address=address, public_url=public_url)
