"""What holds for every channel: one digest, nothing sent twice or lost, and no secret shown."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

import pytest

from billing_assets.alerts.delivery import Sent, send_unsent
from billing_assets.alerts.outbox import Alert, raise_alerts
from billing_assets.checks.doctor import probe_channels
from billing_assets.core.errors import SettingsError
from billing_assets.runs.stages import send_due
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from tests.alerts.sending import NASTY, SPIKE, START, attempts, email, send
from tests.alerts.servers import BOT_TOKEN, slack_server
from tests.harness import Site
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.usefixtures("unpublished")


def test_many_alerts_make_one_digest_on_each_channel_with_outside_text_as_text(site, slack, mail):
    site.configure(f'{START}[alerts]\npublic_url = "https://costs.example.com/"\n{email(mail)}')
    assert send(site, SPIKE, Alert("other", f"Új {NASTY}\r\nBcc: x@example.com")) == Sent(2)
    assert send(site, SPIKE) == Sent(0)

    [posted], [mailed] = slack.messages, mail.messages
    assert "<!channel>" not in json.dumps(posted)
    assert posted["blocks"][1]["text"] == {
        "type": "mrkdwn",
        "verbatim": True,
        "text": "*Cost is up*\nResources: &lt;!channel&gt; &amp; &lt;http://x|y&gt; $90.00\n"
        "<https://costs.example.com/history?vendor=aws&amp;env=prod|Open the dashboard>",
    }
    assert (mailed.get_content_type(), mailed["Bcc"]) == ("text/plain", None)
    assert mailed["Subject"].startswith(f"2 cost alerts: Új {NASTY}")
    assert f"Resources: {NASTY} $90.00" in mailed.get_content()
    assert "https://costs.example.com/history?vendor=aws&env=prod" in mailed.get_content()


def test_one_channels_failure_neither_blocks_nor_repeats_the_other(site, slack, mail):
    site.configure(START + email(mail))
    slack.replies = [(500, "rollup_error", {})] * 3
    assert send(site, SPIKE).errors == ("slack: Slack answered 500 (rollup_error). It will be tried again.",)
    assert (len(slack.messages), len(mail.messages)) == (0, 1)

    site.now += timedelta(days=30)
    mail.is_down = True
    [error] = send(site, Alert("later", "Later")).errors
    assert error.startswith("email: ")
    assert "Try again later" in error
    mail.is_down = False
    assert send(site) == Sent(1)
    assert [len(each["blocks"]) for each in slack.messages] == [2]
    assert [each["Subject"] for each in mail.messages] == ["Cost is up", "Later"]


def test_what_waited_for_a_channel_says_when_it_was_true_and_an_outdated_reminder_is_only_a_title(site, slack):
    site.now, slack.replies = site.now.replace(day=1), [(500, "rollup_error", {})] * 3
    send(site, *(Alert(f"{name}:reminder:2026-07-01", f"Still open: {name}", ("Details",)) for name in "ab"))
    site.now += timedelta(days=3)
    send(site, Alert("a:closed:2026-07-02", "Resolved: a", ("Saving",)))
    late = "Sent late: this is as it stood on 2026-07-01."
    assert [block["text"]["text"].splitlines() for block in slack.messages[0]["blocks"]] == [
        ["*Still open: a*", late],
        ["*Still open: b*", late, "Details"],
        ["*Resolved: a*", "Saving"],
    ]


def test_a_channel_that_has_failed_for_a_day_is_told_of_once_on_the_others(site, slack, mail):
    site.configure(START + email(mail))
    for spell in (1, 2):
        slack.replies = [(404, "no_service", {})] * 6
        for hours in (0, 20, 5, 1, 24, 24):
            site.now += timedelta(hours=hours)
            send(site, Alert(f"spike {spell}", "Cost is up"))
            assert hours != 20 or len(mail.messages) == 2 * spell - 1
        site.now += timedelta(hours=1)
        assert (send(site), send(site)) == (Sent(1), Sent(0))
        site.now += timedelta(hours=1)
    assert [each["Subject"] for each in mail.messages] == ["Cost is up", "Alerts are not reaching slack"] * 2
    assert "Since 2026-07-20: Slack answered 404 (no_service)." in mail.messages[1].get_content()
    assert [each["text"] for each in slack.messages] == ["Cost is up"] * 2


def test_channels_that_fail_and_recover_together_are_not_told_of_each_other(site, slack, mail):
    site.configure(START + email(mail))
    slack.replies, mail.is_down = [(404, "no_service", {})] * 3, True
    for _ in range(3):
        send(site, SPIKE)
        site.now += timedelta(days=1)
    mail.is_down = False
    assert (send(site), send(site), len(slack.messages), len(mail.messages)) == (Sent(1), Sent(0), 1, 1)


def test_a_backlog_does_not_bury_what_is_new(site, slack):
    slack.replies = [(404, "no_service", {})]
    send(site, *(Alert(f"old {n}", "Long ago") for n in range(25)))
    site.now += timedelta(days=9)
    send(site, SPIKE)
    assert slack.messages[0]["blocks"][0]["text"]["text"].startswith("*Cost is up*\nResources:")


def test_a_workflows_webhook_is_refused_before_it_is_started(site, slack):
    site.environ["SLACK_WEBHOOK_URL"] = slack.webhook.replace("/services/", "/triggers/")
    assert "Use an app's incoming webhook" in send(site, SPIKE).errors[0]


@pytest.mark.parametrize("kind", [Site, pytest.param(BigQuerySite, marks=pytest.mark.slow)])
def test_the_warehouse_is_free_while_sending_and_a_second_run_sends_nothing_twice(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("billing_assets.warehouse.bigquery.lease._POLL_SECONDS", 0.05)
    site, seen, second = kind(tmp_path).configure(START), [], []
    with slack_server() as slack, ThreadPoolExecutor(1) as pool:
        site.environ["SLACK_WEBHOOK_URL"] = slack.webhook

        def meanwhile():
            second.append(pool.submit(send_unsent, site.project))
            seen.extend(site.alerts())

        slack.on_post = meanwhile
        assert (send(site, SPIKE), second[0].result()) == (Sent(1), Sent(0))
    assert (len(seen), len(slack.messages)) == (1, 1)


def test_without_a_channel_alerts_are_logged_and_a_new_channel_gets_the_last_week(site, slack, caplog):
    webhook, site.environ = site.environ, {}
    send(site, Alert("old", "Long ago"))
    site.now += timedelta(days=8)
    assert (send(site, SPIKE), send(site)) == (Sent(1), Sent(0))
    assert caplog.text.count("Cost is up") == 1

    site.environ = webhook
    send(site)
    assert attempts(site) == [("old", "log", "logged"), ("spike", "log", "logged"), ("spike", "slack", "sent")]


def test_a_run_says_what_it_sent_and_nothing_of_what_it_had_sent_before(site, slack, caplog):
    caplog.set_level(logging.INFO, "billing_assets")
    for _ in range(2):
        send_due(site.project, {"build": "No space left"}, tell_outage=True, summarize=False)
    assert caplog.messages == ["Sent 1 alert to slack"]


def test_a_kill_between_sending_and_logging_repeats_rather_than_loses(site, slack):
    with site.project.warehouse() as warehouse:
        raise_alerts(warehouse, [SPIKE], site.now)
    with mock.patch.object(DuckDbWarehouse, "append", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        send_unsent(site.project)
    site.now += timedelta(days=30)
    assert (send(site), len(slack.messages), attempts(site)) == (Sent(1), 2, [("spike", "slack", "sent")])


def test_sending_runs_no_query_that_bigquery_would_bill(site, slack):
    project = site.project
    with project.warehouse() as warehouse, mock.patch.object(project, "warehouse") as turn:
        watched = turn.return_value.__enter__.return_value = mock.Mock(wraps=warehouse)
        raise_alerts(watched, [SPIKE], site.now)
        assert (send_unsent(project), send_unsent(project)) == (Sent(1), Sent(0))
    watched.query.assert_not_called()


def test_no_secret_reaches_an_error_a_log_or_a_table(site, slack, mail, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.CRITICAL, "mail.log")  # the server's own
    caplog.handler.setLevel(logging.DEBUG)
    site.configure(START + email(mail, 'username = "costs"')).environ["SMTP_PASSWORD"] = "wrong-s3cret"
    slack.replies = [(404, f"<html>Cannot POST {slack.webhook}</html>", {}), (None, "", {})]
    errors = [*send(site, SPIKE).errors, *send(site).errors]
    for mistyped in (slack.webhook.removeprefix("http://"), slack.webhook.replace("/T0", " /T0")):
        site.environ["SLACK_WEBHOOK_URL"] = mistyped
        errors += send(site).errors
    assert len(errors) == 8
    assert all("SLACK_WEBHOOK_URL" in error or "SMTP_PASSWORD" in error for error in errors)
    assert "Cost is up" in caplog.text
    assert "s3cret" not in f"{errors} {caplog.text} {site.query('select error from ops.notification_log')}"


def test_probing_finds_what_is_broken_and_posts_nothing(site, slack, mail):
    def statuses():
        return [(probe.subject, probe.status) for probe in probe_channels(site.project)]

    site.configure(START + email(mail))
    assert statuses() == [("slack", "ok"), ("email", "ok")]
    site.configure(START + email(mail, to='["nobody@example.com"]')).environ["SLACK_WEBHOOK_URL"] += "-revoked"
    assert statuses() == [("slack", "FAILED"), ("email", "FAILED")]
    site.configure(f'{START}[alerts.slack]\nchannel = "C0COSTS"\nbase_url = "{slack.url}/api"')
    for token, status in ((BOT_TOKEN, "ok"), ("xoxb-revoked", "FAILED"), ("", "FAILED")):
        site.environ = {"SLACK_BOT_TOKEN": token}
        assert statuses() == [("slack", status)]
    site.configure(START)
    assert statuses() == [("alerts", "note")]
    assert slack.messages == mail.messages == []


MAIL = '[alerts.email]\nhost = "mail.invalid"\nfrom = "c@example.com"\n'


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        ('[alerts]\npublic_url = "costs.example.com"', "alerts.public_url"),
        ('[alerts.slack]\nwebhook = "x"', "environment variables"),
        ('[alerts.slack]\nbase_url = "http://slack.invalid"', "https"),
        (MAIL + "to = []", "alerts.email.to"),
        (MAIL + 'to = "ops"', "alerts.email.to"),
        (MAIL + 'to = "o@example.com"\nusername = "c"\nsecurity = "none"', "unencrypted"),
    ],
)
def test_a_wrong_setting_is_named(site, toml, named):
    with pytest.raises(SettingsError, match=named):
        _ = site.configure(START + toml).project
