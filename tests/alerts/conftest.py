"""Channels on loopback."""

import pytest

from billing_assets.alerts import channel
from tests.alerts.sending import START
from tests.alerts.servers import mail_server, slack_server


@pytest.fixture
def slack(site):
    with slack_server() as server:
        site.configure(START).environ["SLACK_WEBHOOK_URL"] = server.webhook
        yield server


@pytest.fixture
def mail():
    with mail_server() as server:
        yield server


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(channel, "DEADLINE_SECONDS", 1)
