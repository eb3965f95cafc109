"""A digest in Slack's blocks. Slack refuses an oversized message, so the least important text gives way."""

import html
import re
from collections.abc import Sequence
from typing import Any

from billing_assets.alerts.channel import headline, link
from billing_assets.alerts.outbox import Alert

_SECTION_LIMIT = 3000
_LONGEST_TITLE, _LONGEST_LINK = 250, 600
_MOST_IN_FULL, _FULL_TEXT_BUDGET = 20, 9000


def slack_message(alerts: Sequence[Alert], public_url: str | None) -> dict[str, Any]:
    sections: list[str] = []
    for alert in alerts[:_MOST_IN_FULL]:
        text = _in_full(alert, public_url)
        if sum(map(len, sections)) + len(text) > _FULL_TEXT_BUDGET:
            break
        sections.append(text)
    if rest := alerts[len(sections) :]:
        sections.append(_titles_only(rest))
    return {
        "text": _escaped(headline(alerts), _LONGEST_TITLE),
        # Verbatim stops Slack from making links and mentions out of plain words.
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in sections
        ],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _in_full(alert: Alert, public_url: str | None) -> str:
    title = f"*{_escaped(' '.join(alert.title.split()), _LONGEST_TITLE)}*"
    address = html.escape(link(alert, public_url) or "", quote=False)
    footer = f"<{address}|Open the dashboard>" if 0 < len(address) <= _LONGEST_LINK else ""
    body = _escaped("\n".join(alert.lines), _SECTION_LIMIT - len(title) - len(footer) - 2)
    return "\n".join(filter(None, [title, body, footer]))


def _titles_only(alerts: Sequence[Alert]) -> str:
    lines: list[str] = []
    for alert in alerts:
        line = f"• {_escaped(alert.title, _LONGEST_TITLE)}"
        if sum(len(each) + 1 for each in lines) + len(line) > _SECTION_LIMIT - 100:
            lines.append(f"And {len(alerts) - len(lines)} more. The table ops.alert_outbox holds them all.")
            break
        lines.append(line)
    return "\n".join(lines)


def _escaped(text: str, limit: int) -> str:
    escaped = html.escape(text, quote=False)
    return escaped if len(escaped) <= limit else re.sub(r"&\w*$", "", escaped[: limit - 1]) + "…"
