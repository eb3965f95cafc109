"""Slack, through an incoming webhook or a bot token."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx

from billing_assets.alerts.channel import TIMEOUT_SECONDS, ChannelError
from billing_assets.alerts.outbox import Alert
from billing_assets.alerts.slack_message import slack_message
from billing_assets.config.alerts import is_private_url
from billing_assets.project import Project

_ATTEMPTS, _LONGEST_WAIT_SECONDS = 3, 30
_PASSING_ERRORS = ("ratelimited", "rate_limited", "service_unavailable", "internal_error")
_NOTHING_TO_POST = ("no_text", "invalid_payload", "missing_text_or_fallback_or_attachments")
_FIXES = {
    "not_in_channel": "Invite the bot to the channel.",
    "channel_not_found": "Check the channel, and that the app may post there.",
    "missing_scope": "Give the bot the chat:write scope.",
    "is_archived": "Choose a channel that is not archived.",
    "channel_is_archived": "Choose a channel that is not archived.",
}


class Slack:
    name = "slack"

    def __init__(self, project: Project) -> None:
        self._project = project
        self._settings = project.settings.alerts.slack
        has_token, has_webhook = map(project.environ.get, (self._settings.token_env, self._settings.webhook_env))
        self._is_bot = bool(self._settings.channel and (has_token or not has_webhook))
        self._variable = self._settings.token_env if self._is_bot else self._settings.webhook_env

    def send(self, alerts: Sequence[Alert]) -> None:
        message = slack_message(alerts, self._project.settings.alerts.public_url)
        if self._is_bot:
            message["channel"] = self._settings.channel
        self._expect(self._post("chat.postMessage", message), "ok")

    def probe(self) -> str:
        response = self._post("auth.test", {})
        if not self._is_bot:
            # A live webhook complains of the empty message; a dead one, of itself.
            self._expect(response, "ok", *_NOTHING_TO_POST)
            return f"the webhook in {self._variable} answers"
        self._expect(response, "ok")
        if "chat:write" not in response.headers.get("x-oauth-scopes", "chat:write").replace(" ", "").split(","):
            raise ChannelError(f"The token in {self._variable} cannot post. {_FIXES['missing_scope']}")
        return (
            f"the token in {self._variable} works; only a message can show that it may post in {self._settings.channel}"
        )

    def _post(self, method: str, body: dict[str, Any]) -> httpx.Response:
        secret = self._secret()
        url, headers = secret, {"Content-Type": "application/json; charset=utf-8"}
        if self._is_bot:
            url, headers["Authorization"] = f"{self._settings.base_url}/{method}", f"Bearer {secret}"
        with _unlogged_requests(), httpx.Client(transport=self._project.transport, timeout=TIMEOUT_SECONDS) as client:
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    response = client.post(url, json=body, headers=headers)
                except (httpx.HTTPError, httpx.InvalidURL) as error:
                    # Only its kind is told, since its text can hold the address.
                    cause = type(error).__name__
                    break
                wait = _wait_before_retry(response, attempt)
                if wait is None or wait > _LONGEST_WAIT_SECONDS or attempt == _ATTEMPTS:
                    return response
                self._project.sleep(wait)
        raise ChannelError(f"Slack could not be reached ({cause}). Check the network and {self._variable}.")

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

    def _expect(self, response: httpx.Response, *codes: str) -> None:
        if (code := _code(response)) not in codes:
            is_passing = _wait_before_retry(response, 1) is not None
            fix = _FIXES.get(code, "It will be tried again." if is_passing else f"Check {self._variable}.")
            raise ChannelError(f"Slack answered {response.status_code} ({code}). {fix}")


def _code(response: httpx.Response) -> str:
    """A webhook answers with a bare word; the Web API with JSON, and with status 200 even when it refuses."""
    code = response.text.strip()
    if "json" in response.headers.get("content-type", ""):
        try:
            reply = response.json()
            code = "ok" if reply["ok"] is True else str(reply["error"])
        except (ValueError, KeyError, TypeError):
            pass
    # Anything else, such as a proxy's error page, may quote the secret address.
    is_code = re.fullmatch(r"[a-z_]{2,50}", code) and (code != "ok" or response.is_success)
    return code if is_code else "no known reply"


def _wait_before_retry(response: httpx.Response, attempt: int) -> int | None:
    if response.status_code != 429 and not response.is_server_error and _code(response) not in _PASSING_ERRORS:
        return None
    asked = response.headers.get("retry-after", "")
    return int(asked) if asked.isdecimal() else 2**attempt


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
