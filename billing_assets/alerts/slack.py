"""Slack, through an incoming webhook or a bot token.

Not through slack_sdk: it follows a redirect to any host with the token, and then takes the message for sent.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import httpx

from billing_assets.alerts.channel import SILENCE_SECONDS, Attempt, ChannelError, in_time
from billing_assets.alerts.outbox import Alert
from billing_assets.alerts.slack_message import slack_message
from billing_assets.config.alerts import is_private_url
from billing_assets.project import Project

_ATTEMPTS, _LONGEST_WAIT_SECONDS = 3, 30
_PASSING_ERRORS = ("ratelimited", "rate_limited", "service_unavailable", "internal_error")
_NOTHING_TO_POST = ("no_text", "invalid_payload", "missing_text_or_fallback_or_attachments")
# Our blocks are always well formed, so only their size can make them invalid.
_TOO_LONG = ("msg_too_long", "msg_blocks_too_long", "msg_blocks_too_many", "invalid_blocks")
_FIXES = {
    "not_in_channel": "Invite the bot to the channel.",
    "channel_not_found": "Check the channel, and that the app may post there.",
    "missing_scope": "Give the bot the chat:write scope.",
    "is_archived": "Choose a channel that is not archived.",
    "channel_is_archived": "Choose a channel that is not archived.",
}


@dataclass(frozen=True)
class _Reply:
    status: int
    said: str
    """A webhook's bare word, or the Web API's error. The Web API refuses with status 200."""
    headers: Mapping[str, str]

    @property
    def code(self) -> str:
        """Anything but a code is withheld: a proxy's error page may quote the webhook's address, which is secret."""
        is_code = re.fullmatch(r"[a-z_]{2,50}", self.said) and (self.said != "ok" or self.status < 300)
        return self.said if is_code else "no known reply"

    @property
    def is_passing(self) -> bool:
        return self.status == 429 or self.status >= 500 or self.code in _PASSING_ERRORS

    @property
    def is_too_long(self) -> bool:
        return self.status == 413 or self.code in _TOO_LONG


class Slack:
    name = "slack"
    only_retries = False

    def __init__(self, project: Project) -> None:
        self._project = project
        self._settings = project.settings.alerts.slack
        has_token, has_webhook = map(project.environ.get, (self._settings.token_env, self._settings.webhook_env))
        self._is_bot = bool(self._settings.channel and (has_token or not has_webhook))
        self._variable = self._settings.token_env if self._is_bot else self._settings.webhook_env

    def send(self, alerts: Sequence[Alert]) -> Iterator[Attempt]:
        reply = self._post_digest(alerts)
        if reply.is_too_long and (half := len(alerts) // 2):
            yield from self.send(alerts[:half])
            yield from self.send(alerts[half:])
            return
        if reply.is_too_long:
            reply = self._post_digest([replace(alerts[0], lines=("The table ops.alert_outbox has the rest.",))])
        self._expect(reply, "ok")
        yield Attempt(self.name, alerts)

    def probe(self) -> str:
        if not self._is_bot:
            # A live webhook complains of the empty message; a dead one, of itself.
            self._expect(self._post("", {"text": ""}), "ok", *_NOTHING_TO_POST)
            return f"the webhook in {self._variable} answers"
        reply = self._post("auth.test", {})
        self._expect(reply, "ok")
        if "chat:write" not in reply.headers.get("x-oauth-scopes", "chat:write").replace(" ", "").split(","):
            raise ChannelError(f"The token in {self._variable} cannot post. {_FIXES['missing_scope']}")
        return (
            f"the token in {self._variable} works; only a message can show that it may post in {self._settings.channel}"
        )

    def _post_digest(self, alerts: Sequence[Alert]) -> _Reply:
        message = slack_message(alerts, self._project.settings.alerts.public_url)
        return self._post("chat.postMessage", message | ({"channel": self._settings.channel} if self._is_bot else {}))

    def _post(self, method: str, body: dict[str, Any]) -> _Reply:
        request = partial(self._request, self._secret(), method, body)
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with _unlogged_requests():
                    reply = in_time(request)
            except Exception as error:
                # Only its kind is told, since its text can hold the address.
                cause = "no whole answer in time" if isinstance(error, TimeoutError) else type(error).__name__
                break
            asked = reply.headers.get("retry-after", "")
            wait = int(asked) if asked.isdecimal() else 2**attempt
            if not reply.is_passing or wait > _LONGEST_WAIT_SECONDS or attempt == _ATTEMPTS:
                return reply
            self._project.sleep(wait)
        raise ChannelError(f"Slack could not be reached ({cause}). Check the network and {self._variable}.")

    def _request(self, secret: str, method: str, body: dict[str, Any]) -> _Reply:
        url = f"{self._settings.base_url}/{method}" if self._is_bot else secret
        headers = {"Authorization": f"Bearer {secret}"} if self._is_bot else {}
        headers["Content-Type"] = "application/json; charset=utf-8"
        reply = httpx.post(url, json=body, headers=headers, timeout=SILENCE_SECONDS)
        said = reply.text.strip()
        if self._is_bot and said.startswith("{"):
            said = "ok" if reply.json().get("ok") else str(reply.json().get("error"))
        return _Reply(reply.status_code, said, reply.headers)

    def _secret(self) -> str:
        secret = self._project.environ.get(self._variable, "").strip()
        if not secret and self._is_bot:
            raise ChannelError(f"alerts.slack.channel is set, so {self._variable} must hold a bot token.")
        if not secret:
            raise ChannelError(f"{self._settings.token_env} is set, so alerts.slack.channel must name a channel.")
        if not re.fullmatch(r"[!-~]+", secret):
            raise ChannelError(f"{self._variable} holds a space or an unusual character. Copy it from Slack again.")
        if not self._is_bot and not is_private_url(secret):
            raise ChannelError(f"{self._variable} must hold the webhook's whole address, starting with https://.")
        return secret

    def _expect(self, reply: _Reply, *codes: str) -> None:
        if reply.code not in codes:
            fix = _FIXES.get(reply.code, "It will be tried again." if reply.is_passing else f"Check {self._variable}.")
            raise ChannelError(f"Slack answered {reply.status} ({reply.code}). {fix}")


@contextmanager
def _unlogged_requests() -> Iterator[None]:
    """httpx logs each request's address, and a webhook's address is its secret."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("httpx")
    logger.addFilter(drop)
    try:
        yield
    finally:
        logger.removeFilter(drop)
