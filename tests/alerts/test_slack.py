"""Sending to Slack, by webhook and as a bot."""

import logging

import pytest

from billing_assets.alerts.delivery import Sent
from billing_assets.alerts.outbox import Alert
from billing_assets.alerts.slack_message import slack_message
from tests.alerts.sending import SPIKE, START, attempts, send
from tests.alerts.servers import BOT_TOKEN, WEBHOOK_SECRET, dripping_server, slack_server

pytestmark = pytest.mark.usefixtures("unpublished")


def test_a_flood_fits_slacks_limits_and_says_what_it_left_out():
    message = slack_message([Alert(str(n), f"{n} {'&' * 400}", ("<" * 5000,), "/") for n in range(300)], "https://x")
    texts = [block["text"]["text"] for block in message["blocks"]]
    assert max(map(len, texts)) <= 3000
    assert sum(map(len, texts)) <= 12_000
    assert all(text.count("&") == text.count(";") for text in texts)
    shown = len(texts) - 1 + texts[-1].count("•")
    assert f"And {300 - shown} more" in texts[-1]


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


def test_a_redirect_is_not_followed_with_the_token_nor_taken_for_sent(site, slack):
    with slack_server() as elsewhere:
        site.configure(f"{START}[alerts.slack]\nchannel = 'C0123456789'\nbase_url = '{slack.url}/api'")
        site.environ["SLACK_BOT_TOKEN"] = BOT_TOKEN
        slack.replies = [(307, "moved", {"Location": f"{elsewhere.url}/api/chat.postMessage"})]
        assert "307" in send(site, SPIKE).errors[0]
        assert elsewhere.messages == []
