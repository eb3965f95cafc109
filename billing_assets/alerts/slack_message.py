"""A digest or a summary in Slack's blocks. Slack refuses an oversized one, so the least important text gives way."""

import html
import re
from collections.abc import Sequence
from typing import Any

from billing_assets.alerts.channel import headline, link
from billing_assets.alerts.layout import Item, Layout
from billing_assets.alerts.outbox import Alert
from billing_assets.core.text import one_line

_SECTION_LIMIT = 3000
_LONGEST_TITLE, _LONGEST_LINK = 250, 600
_LONGEST_ITEM = 900  # A list of a summary has three at most, and is one section.
_MOST_IN_FULL, _FULL_TEXT_BUDGET = 20, 9000


def slack_message(alerts: Sequence[Alert], public_url: str | None) -> dict[str, Any]:
    first = alerts[0]
    sections = _laid_out(first, first.layout, public_url) if first.layout else _digest(alerts, public_url)
    return {
        "text": _escaped(headline(alerts), _LONGEST_TITLE),
        # Verbatim stops Slack from making links and mentions out of plain words.
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in sections
        ],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _laid_out(alert: Alert, layout: Layout, public_url: str | None) -> list[str]:
    lists = [(layout.heading, [_item(item, public_url) for item in layout.lead])]
    lists += [(part.title, [f"• {_item(item, public_url)}" for item in part.items]) for part in layout.parts]
    sections = ["\n".join([f"*{_escaped(title, _LONGEST_TITLE)}*", *lines]) for title, lines in lists]
    footer = _footer(alert, public_url)
    return [*sections, f"{_escaped(layout.footnote, _SECTION_LIMIT - len(footer) - 1)} {footer}".rstrip()]


def _item(item: Item, public_url: str | None) -> str:
    text = item.label + (f": *{item.figure}*" if item.figure else "") + (f" ({item.remark})" if item.remark else "")
    more = _link(item.link(public_url), "Open")
    return f"{_escaped(text, _LONGEST_ITEM - len(more))} {more}".rstrip()


def _digest(alerts: Sequence[Alert], public_url: str | None) -> list[str]:
    sections: list[str] = []
    for alert in alerts[:_MOST_IN_FULL]:
        text = _in_full(alert, public_url)
        if sum(map(len, sections)) + len(text) > _FULL_TEXT_BUDGET:
            break
        sections.append(text)
    if rest := alerts[len(sections) :]:
        sections.append(_titles_only(rest))
    return sections


def _footer(alert: Alert, public_url: str | None) -> str:
    return _link(link(alert, public_url), "Open the dashboard")


def _link(address: str | None, text: str) -> str:
    escaped = html.escape(address or "", quote=False)
    return f"<{escaped}|{text}>" if 0 < len(escaped) <= _LONGEST_LINK else ""


def _in_full(alert: Alert, public_url: str | None) -> str:
    title = f"*{_escaped(one_line(alert.title), _LONGEST_TITLE)}*"
    footer = _footer(alert, public_url)
    body = _escaped("\n".join(alert.lines), _SECTION_LIMIT - len(title) - len(footer) - 2)
    return "\n".join(filter(None, [title, body, footer]))


def _titles_only(alerts: Sequence[Alert]) -> str:
    lines: list[str] = []
    for alert in alerts:
        line = f"• {_escaped(one_line(alert.title), _LONGEST_TITLE)}"
        if sum(len(each) + 1 for each in lines) + len(line) > _SECTION_LIMIT - 100:
            lines.append(f"And {len(alerts) - len(lines)} more. The table ops.alert_outbox holds them all.")
            break
        lines.append(line)
    return "\n".join(lines)


def _escaped(text: str, limit: int) -> str:
    escaped = html.escape(text, quote=False)
    return escaped if len(escaped) <= limit else re.sub(r"&\w*$", "", escaped[: limit - 1]) + "…"
