"""Slack, through an incoming webhook or a bot token.

Not through slack_sdk: it follows a redirect to any host with the token, and then takes the message for sent.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import httpx

from billing_assets.alerts.channel import SILENCE_SECONDS, Attempt, ChannelError, in_time
from billing_assets.alerts.outbox import Alert
from billing_assets.alerts.slack_message import slack_message
from billing_assets.config.alert_match import AlertMatch
from billing_assets.config.alerts import is_private_url
from billing_assets.project import Project

_ATTEMPTS, _LONGEST_WAIT_SECONDS = 3, 30
_PASSING_ERRORS = ("ratelimited", "rate_limited", "service_unavailable", "internal_error")
_NOTHING_TO_POST = ("no_text", "invalid_payload", "missing_text_or_fallback_or_attachments")
# Our blocks are always well formed, so only their size can make them invalid.
_TOO_LONG = ("msg_too_long", "msg_blocks_too_long", "msg_blocks_too_many", "invalid_blocks")
_ELSEWHERE = "The table ops.alert_outbox has the rest."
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
    def __init__(
        self, project: Project, name: str, variable: str, channel: str | None, matches: Sequence[AlertMatch] = ()
    ) -> None:
        """`variable` holds the bot's token if there is a `channel`, and otherwise a webhook."""
        self.name, self.is_default, self.matches = name, not matches, matches
        self._project, self._settings = project, project.settings.alerts.slack
        self._variable, self._channel, self._is_bot = variable, channel, bool(channel)

    @classmethod
    def default(cls, project: Project) -> Self:
        settings = project.settings.alerts.slack
        has_token, has_webhook = map(project.environ.get, (settings.token_env, settings.webhook_env))
        if settings.channel and (has_token or not has_webhook):
            return cls(project, "slack", settings.token_env, settings.channel)
        return cls(project, "slack", settings.webhook_env, None)

    @classmethod
    def webhook(cls, project: Project, variable: str, match: AlertMatch) -> Self:
        return cls(project, f"slack:${variable}", variable, None, [match])

    @classmethod
    def bot(cls, project: Project, channel: str, match: AlertMatch) -> Self:
        name = f"slack:#{channel.removeprefix('#')}"
        return cls(project, name, project.settings.alerts.slack.token_env, channel, [match])

    @property
    def destination(self) -> tuple[bool, str]:
        """Equal for two that post to the same place. It may hold a secret."""
        if self._channel:
            return True, self._channel.removeprefix("#").lower()
        return False, self._project.environ.get(self._variable, "").strip() or self.name

    def send(self, alerts: Sequence[Alert]) -> Iterator[Attempt]:
        reply = self._post_digest(alerts)
        if reply.is_too_long and (half := len(alerts) // 2):
            yield from self.send(alerts[:half])
            yield from self.send(alerts[half:])
            return
        if reply.is_too_long:
            reply = self._post_digest([replace(alerts[0], lines=(_ELSEWHERE,), layout=None)])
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
        return f"the token in {self._variable} works; only a message can show that it may post in {self._channel}"

    def _post_digest(self, alerts: Sequence[Alert]) -> _Reply:
        message = slack_message(alerts, self._project.settings.alerts.public_url)
        return self._post("chat.postMessage", message | ({"channel": self._channel} if self._is_bot else {}))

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
            key = "alerts.slack.channel" if self.is_default else "A route's slack_channel"
            raise ChannelError(f"{key} is set, so {self._variable} must hold a bot token.")
        if not secret and not self.is_default:
            raise ChannelError(f"A route names {self._variable}, which is not set. Put the webhook's address in it.")
        if not secret:
            raise ChannelError(f"{self._settings.token_env} is set, so alerts.slack.channel must name a channel.")
        if not re.fullmatch(r"[!-~]+", secret):
            raise ChannelError(f"{self._variable} holds a space or an unusual character. Copy it from Slack again.")
        if not self._is_bot and not is_private_url(secret):
            raise ChannelError(f"{self._variable} must hold the webhook's whole address, starting with https://.")
        # It takes only its own variables, and its reply would pass for a failure, so it would start at every run.
        if re.match(r"https?://[^/]+/(triggers|workflows)/", secret):
            raise ChannelError(f"{self._variable} starts a Slack workflow. Use an app's incoming webhook instead.")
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
