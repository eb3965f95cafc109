import ipaddress
import json
import logging
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest import mock

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from billing_assets.alerts import channel
from billing_assets.alerts.delivery import Sent, send_unsent
from billing_assets.alerts.outbox import Alert, raise_alerts
from billing_assets.alerts.slack_message import slack_message
from billing_assets.checks.doctor import probe_channels
from billing_assets.core.errors import SettingsError
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from tests.alerts.servers import BOT_TOKEN, PASSWORD, WEBHOOK_SECRET, dripping_server, mail_server, slack_server
from tests.harness import Site
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.usefixtures("unpublished")

START = "start_date = 2026-06-01\n"
NASTY = "<!channel> & <http://x|y>"
SPIKE = Alert("spike", "Cost is up", (f"Resources: {NASTY} $90.00",), "/history?vendor=aws&env=prod")


@pytest.fixture
def slack(site):
    with slack_server() as server:
        site.configure(START).environ["SLACK_WEBHOOK_URL"] = server.webhook
        yield server


@pytest.fixture
def mail():
    with mail_server() as server:
        yield server


def email(server, more="", to='"ops@example.com"'):
    return (
        f'[alerts.email]\nhost = "127.0.0.1"\nport = {server.port}\nfrom = "Costs <c@example.com>"\nto = {to}\n{more}'
    )


def send(site, *alerts):
    with site.project.warehouse() as warehouse:
        raise_alerts(warehouse, alerts, site.now)
    return send_unsent(site.project)


def attempts(site):
    rows = site.query("select alert_key, channel, status from ops.notification_log order by all")
    return [tuple(row.values()) for row in rows]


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


def test_a_flood_fits_slacks_limits_and_says_what_it_left_out():
    message = slack_message([Alert(str(n), f"{n} {'&' * 400}", ("<" * 5000,), "/") for n in range(300)], "https://x")
    texts = [block["text"]["text"] for block in message["blocks"]]
    assert max(map(len, texts)) <= 3000
    assert sum(map(len, texts)) <= 12_000
    assert all(text.count("&") == text.count(";") for text in texts)
    shown = len(texts) - 1 + texts[-1].count("•")
    assert f"And {300 - shown} more" in texts[-1]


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


def test_slack_is_given_the_time_it_asks_for(site, slack):
    slack.replies = [(429, "rate_limited", {"Retry-After": "7"})]
    assert (send(site, SPIKE), site.slept) == (Sent(1), [7])
    slack.replies = [(429, "rate_limited", {"Retry-After": "3600"})]
    assert send(site, Alert("later", "Later")).errors
    assert site.slept == [7]


def test_a_bot_posts_to_its_channel_and_a_refusal_with_status_200_is_a_failure(site, slack):
    as_bot(site, slack.url)
    slack.replies = [(200, {"ok": False, "error": "not_in_channel"}, {})]
    assert "Invite the bot" in send(site, SPIKE).errors[0]
    assert send(site) == Sent(1)
    assert [each["channel"] for each in slack.messages] == ["C0COSTS"]


def as_bot(site, url):
    site.configure(f'{START}[alerts.slack]\nchannel = "C0COSTS"\nbase_url = "{url}/api"')
    site.environ = {"SLACK_BOT_TOKEN": BOT_TOKEN}


def titles(slack):
    return [[block["text"]["text"].split("*")[1] for block in message["blocks"]] for message in slack.messages]


@pytest.mark.parametrize("is_bot", [False, True])
def test_a_digest_that_slack_refuses_as_too_long_is_sent_in_parts(site, slack, is_bot):
    if is_bot:
        as_bot(site, slack.url)
    slack.room = 500
    alerts = [Alert(name, name, ("x" * length,)) for name, length in zip("abcd", (200, 200, 200, 2000), strict=True)]
    assert (send(site, *alerts), send(site)) == (Sent(4), Sent(0))
    assert titles(slack) == [["a", "b"], ["c"], ["d"]]


def test_parts_that_slack_took_are_not_repeated_when_a_later_one_fails(site, slack):
    slack.room = 300
    slack.on_post = lambda: slack.messages and slack.replies.append((403, "action_prohibited", {}))
    sent = send(site, *(Alert(name, name, ("x" * 200,)) for name in "ab"))
    assert (sent.alerts, len(sent.errors)) == (1, 1)
    slack.on_post = lambda: None
    assert (send(site), titles(slack)) == (Sent(1), [["a"], ["b"]])


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(channel, "DEADLINE_SECONDS", 1)


@pytest.mark.parametrize("is_bot", [False, True])
@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"]
)
def test_a_slack_that_drips_misses_the_deadline(site, impatient, is_bot, start):
    with dripping_server(start=start) as port:
        site.configure(START).environ["SLACK_WEBHOOK_URL"] = f"http://127.0.0.1:{port}/{WEBHOOK_SECRET}"
        if is_bot:
            as_bot(site, f"http://127.0.0.1:{port}")
        [error] = send(site, SPIKE).errors
    assert "no whole answer in time" in error
    assert attempts(site) == [("spike", "slack", "failed")]


SMTP_ANSWERS = (b"220 hello", b"250 ehlo", b"250 sender", b"250 recipient", b"354 go on", b"250 queued")


@pytest.mark.parametrize(("answered", "status"), [(0, "failed"), (1, "failed"), (5, "failed"), (6, "sent")])
def test_a_mail_server_that_drips_misses_the_deadline_unless_it_has_taken_the_mail(site, impatient, answered, status):
    with dripping_server(*SMTP_ANSWERS[:answered], start=b"250 ") as port:
        errors = send(site.configure(START + email(SimpleNamespace(port=port))), SPIKE).errors
    assert attempts(site) == [("spike", "email", status)]
    assert all("no complete answer within" in error for error in errors)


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


def test_a_token_that_slack_echoes_reaches_no_error_or_log(site, slack, caplog):
    caplog.set_level(logging.DEBUG)
    as_bot(site, slack.url)
    slack.replies = [
        (400, f"Bad {BOT_TOKEN}", {}),
        (200, {"ok": False, "error": BOT_TOKEN}, {}),
        (200, [BOT_TOKEN], {}),
    ]
    errors = [error for _ in range(3) for error in send(site, SPIKE).errors]
    assert len(errors) == 3
    assert "s3cret" not in f"{errors} {caplog.text}"


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "server.pem").write_bytes(signed.public_bytes(pem) + secret)
    return tmp_path / "server.pem"


@pytest.mark.parametrize(("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")])
def test_mail_goes_encrypted_and_only_to_a_trusted_server(site, certificate, monkeypatch, security, option):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    with mail_server(**{option: context}) as mail:
        site.configure(START + email(mail, f'security = "{security}"\nusername = "costs"'))
        site.environ["SMTP_PASSWORD"] = PASSWORD
        assert "certificate" in send(site, SPIKE).errors[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (send(site), len(mail.messages)) == (Sent(1), 1)


def test_a_server_without_starttls_gets_nothing_in_the_clear(site, mail):
    site.configure(START + email(mail, 'security = "starttls"'))
    assert ("STARTTLS" in send(site, SPIKE).errors[0], mail.messages) == (True, [])


def test_one_bad_recipient_does_not_repeat_the_mail_to_the_rest(site, mail, caplog):
    site.configure(START + email(mail, to='"ops@example.com, nobody@example.com"'))
    assert (send(site, SPIKE), send(site), len(mail.messages)) == (Sent(1), Sent(0), 1)
    assert "nobody@example.com" in caplog.text


def test_a_recipient_that_is_put_off_is_tried_again_alone(site, mail):
    site.configure(START + email(mail, to='["ops@example.com", "Chief <cto@example.com>"]'))
    mail.busy = {"cto@example.com"}
    for _ in range(2):
        [error] = send(site, SPIKE).errors
        assert error.startswith("email:cto@example.com: ")
    mail.busy = set()
    assert (send(site), send(site)) == (Sent(1), Sent(0))
    assert mail.recipients == [["ops@example.com"], ["cto@example.com"]]
    assert [each["Subject"] for each in mail.messages] == ["Cost is up"] * 2


def test_a_recipient_that_is_put_off_and_then_refused_is_given_up(site, mail):
    site.configure(START + email(mail, to='["ops@example.com", "nobody@example.com"]'))
    mail.busy = {"nobody@example.com"}
    assert send(site, SPIKE).errors
    mail.busy = set()
    assert (send(site).errors, send(site)) == ((), Sent(0))


def test_a_redirect_is_not_followed_with_the_token_nor_taken_for_sent(site, slack):
    with slack_server() as elsewhere:
        site.configure(f"{START}[alerts.slack]\nchannel = 'C0123456789'\nbase_url = '{slack.url}/api'")
        site.environ["SLACK_BOT_TOKEN"] = BOT_TOKEN
        slack.replies = [(307, "moved", {"Location": f"{elsewhere.url}/api/chat.postMessage"})]
        assert "307" in send(site, SPIKE).errors[0]
        assert elsewhere.messages == []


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
