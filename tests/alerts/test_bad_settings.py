"""A slip in the settings stops every run, so it is told once, by whatever channel can still be read."""

import runpy
from datetime import timedelta

import pytest

from billing_assets.core.days import utc_now
from billing_assets.core.errors import SettingsError
from billing_assets.orchestration.resources import ProjectResource
from tests.alerts.sending import START, email

SLIP = '[[budgets]]\nname = "all"\nmontly_usd = 1\n'
TITLE = "The cost pipeline cannot use its settings"


@pytest.fixture
def edited(site, slack):
    """Some time ago."""
    site.now = utc_now() - timedelta(hours=1)
    site.write(".env", f"SLACK_WEBHOOK_URL={slack.webhook}\n")
    return site


def load(site):
    return ProjectResource(settings_file=str(site.file)).load()


def fail_to_load(site):
    with pytest.raises(SettingsError):
        load(site)


def test_a_run_that_cannot_start_alerts_once_with_the_cause(edited, slack, mail):
    edited.configure(START + email(mail) + SLIP)
    assert [edited.cli("run").returncode for _ in range(2)] == [2, 2]
    assert [each["text"] for each in slack.messages] == [each["Subject"] for each in mail.messages] == [TITLE]
    assert "montly_usd" in mail.messages[0].get_content()


@pytest.mark.parametrize("slip", [SLIP, "[alerts", "[alerts.email]\nhots = 'x'"])
def test_under_dagster_each_spell_is_told_once_even_if_the_file_cannot_be_parsed(edited, slack, slip):
    for _ in range(2):
        fail_to_load(edited.configure(START + slip))
        fail_to_load(edited)
        load(edited.configure(START))
    assert [each["text"] for each in slack.messages] == [TITLE] * 2


def test_a_slip_in_the_env_file_is_told_too(edited, slack):
    edited.configure(START).write(".env", f"SLACK_WEBHOOK_URL={slack.webhook}\nmy token is hunter2\n")
    fail_to_load(edited)
    assert ("line 2" in str(slack.messages), "hunter2" in str(slack.messages)) == (True, False)


def test_definitions_that_cannot_be_loaded_are_told_of_at_once(edited, slack, monkeypatch):
    edited.now = utc_now()
    monkeypatch.setenv("BILLING_CONFIG", str(edited.configure(START + SLIP).file))
    with pytest.raises(SettingsError):
        runpy.run_module("billing_assets.definitions")
    assert [each["text"] for each in slack.messages] == [TITLE]


def test_the_demo_tells_nobody(edited, slack):
    fail_to_load(edited.configure("demo = true\n[sources.anthropic]"))
    assert slack.messages == []


def test_nobody_is_told_while_the_file_is_being_edited(edited, slack):
    edited.now = utc_now()
    fail_to_load(edited.configure(START + SLIP))
    assert slack.messages == []
