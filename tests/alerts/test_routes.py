import json
import logging
from datetime import timedelta

import pytest

from billing_assets.alerts.delivery import Sent
from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.forecast.budget_owners import named_values
from billing_assets.checks.doctor import probe_channels
from billing_assets.core.cost_model import NO_SERVICE
from billing_assets.core.errors import SettingsError
from billing_assets.pipeline.run_log import describe
from tests.alerts.sending import attempts, email, send
from tests.alerts.servers import BOT_TOKEN, WEBHOOK_SECRET, mail_server, slack_server

pytestmark = pytest.mark.usefixtures("unpublished")

START = 'start_date = 2026-06-01\n[taxonomy]\nteam = ["growth", "payments"]\n'
GROWTH = Alert("growth", "Growth is up", about=(("team", "growth"), ("vendor", "aws")))
PAYMENTS = Alert("payments", "Payments is up", about=(("team", "payments"), ("vendor", "gcp")))
FAILURE = Alert("failure", "Loading aws failed")
HOOK = 'slack_webhook_env = "TEAM_URL"'


def route(destination=HOOK, match='team = "growth"'):
    return f"\n[[alerts.routes]]\nmatch = {{ {match} }}\n{destination}\n"


def heard(slack):
    return [[block["text"]["text"].strip("*") for block in each["blocks"]] for each in slack.messages]


@pytest.fixture
def slack(site):
    with slack_server() as server:
        site.environ["SLACK_WEBHOOK_URL"] = server.webhook
        yield server


@pytest.fixture
def team(site):
    with slack_server() as server:
        site.environ["TEAM_URL"] = server.webhook
        yield server


@pytest.fixture
def mail():
    with mail_server() as server:
        yield server


def test_a_team_hears_of_its_own_cost_and_the_default_channel_of_everything(site, slack, team, mail):
    both = route('email = ["Pay <pay@example.com>"]', 'team = "pay*", vendor = "GCP"')
    site.configure(START + email(mail) + route() + both + route('email = "x@example.com"', 'team = "*", env = "dev"'))
    assert send(site, GROWTH, PAYMENTS, FAILURE) == Sent(3)
    assert heard(slack) == [[FAILURE.title, GROWTH.title, PAYMENTS.title]]
    assert heard(team) == [[GROWTH.title]]
    assert mail.recipients == [["ops@example.com"], ["pay@example.com"]]
    assert (mail.messages[1]["To"], mail.messages[1].get_content().strip()) == ("pay@example.com", PAYMENTS.title)


@pytest.mark.parametrize("ending", ["closed:2026-07-19", "closed:2026-07-19:1", "withdrawn"])
def test_a_team_hears_the_end_of_its_incident_though_the_cost_has_changed_owner(site, slack, team, ending):
    site.configure(START + route())
    send(site, GROWTH, Alert("growth+", "Another is up", about=PAYMENTS.about))
    later = {"growth:reminder:2026-07-18": "Still open", f"growth:{ending}": "Over", f"growth+:{ending}": "Also over"}
    send(site, *(Alert(key, title, about=PAYMENTS.about) for key, title in later.items()))
    assert (heard(team), send(site)) == ([[GROWTH.title], ["Over"]], Sent(0))


def test_a_route_for_cost_without_a_service_names_it_as_a_rule_does(site, team):
    site.configure(START + route(match='service = "(none)"'))
    send(site, *(Alert(name, name, about=(("service", name),)) for name in (NO_SERVICE, "Compute")))
    assert heard(team) == [[NO_SERVICE]]


def test_a_route_is_retried_by_itself(site, slack, team, mail):
    site.configure(START + email(mail) + route() + route('email = ["a@example.com", "b@example.com"]'))
    team.replies, mail.busy = [(404, "no_service", {})], {"b@example.com"}
    assert [error.split(": ")[0] for error in send(site, GROWTH).errors] == ["slack:$TEAM_URL", "email:b@example.com"]
    site.now, mail.busy = site.now + timedelta(days=30), set()
    assert (send(site), send(site)) == (Sent(1), Sent(0))
    assert heard(slack) == [[GROWTH.title]]
    assert heard(team) == [[f"{GROWTH.title}*\nSent late: this is as it stood on 2026-07-20."]]
    assert mail.recipients == [["ops@example.com"], ["a@example.com"], ["b@example.com"]]


def test_reordering_or_editing_routes_resends_nothing(site, slack, team, mail):
    by_mail = route('email = "pay@example.com"', 'team = "payments"')
    site.configure(START + email(mail, to='["ops@example.com", "cto@example.com"]') + route() + by_mail)
    send(site, GROWTH, PAYMENTS)
    before = attempts(site)
    site.environ["RENAMED"] = team.webhook
    for routes in (
        by_mail + route(),
        route(match='team = "*"'),
        route('slack_webhook_env = "RENAMED"'),
        route('email = ["cto@example.com", "Pay@example.com"]', 'team = "*"'),
    ):
        assert send(site.configure(START + email(mail) + routes)) == Sent(0)
    assert attempts(site) == before


def test_a_destination_that_is_named_twice_hears_once(site, slack, team, mail):
    site.environ |= {"SAME_TEAM": f" {team.webhook}", "SAME_DEFAULT": slack.webhook}
    routes = [
        route(),
        route('slack_webhook_env = "SAME_TEAM"', 'vendor = "*"'),
        route('slack_webhook_env = "SAME_DEFAULT"'),
        route('email = ["OPS@example.com", "g@example.com"]'),
        route('email = "Growth <g@example.com>"', 'vendor = "aws"'),
    ]
    send(site.configure(START + email(mail) + "".join(routes)), GROWTH, PAYMENTS)
    assert heard(slack) == heard(team) == [[GROWTH.title, PAYMENTS.title]]
    assert mail.recipients == [["ops@example.com"], ["g@example.com"]]


@pytest.mark.parametrize(("default", "posted"), [('channel = "#costs"', ["#costs", "C0G"]), ("", ["C0G", "costs"])])
def test_the_bot_posts_once_in_each_channel_with_or_without_a_default(site, slack, default, posted):
    site.environ = {"SLACK_BOT_TOKEN": BOT_TOKEN}
    routes = "".join(route(f'slack_channel = "{name}"') for name in ("costs", "C0G", "C0G"))
    site.configure(f'{START}[alerts.slack]\nbase_url = "{slack.url}/api"\n{default}{routes}')
    assert send(site, GROWTH) == Sent(1)
    assert [each["channel"] for each in slack.messages] == posted


def test_with_no_default_channel_routes_work_and_the_rest_is_logged(site, team, mail, caplog):
    server = email(mail).replace('to = "ops@example.com"', "")
    site.configure(START + server + route(f'{HOOK}\nemail = "g@example.com"'))
    assert (send(site, GROWTH, FAILURE), send(site)) == (Sent(2), Sent(0))
    assert (heard(team), mail.recipients) == ([[GROWTH.title]], [["g@example.com"]])
    assert ("failure", "log", "logged") in attempts(site)
    assert caplog.text.count(FAILURE.title) == 1
    assert [each.status for each in probe_channels(site.project)] == ["ok", "ok", "note"]


def test_a_half_set_up_route_fails_aloud_and_loses_nothing(site, slack, team):
    site.configure(START + route('slack_webhook_env = "TEAM_ULR"') + route('slack_channel = "C0G"'))
    no_token, no_webhook = send(site, GROWTH).errors
    assert "SLACK_BOT_TOKEN must hold" in no_token
    assert "TEAM_ULR, which is not set" in no_webhook
    site.configure(START + route())
    assert (send(site), send(site)) == (Sent(1), Sent(0))
    assert heard(slack) == heard(team) == [[GROWTH.title]]


def test_the_doctor_probes_each_route_and_posts_nothing(site, slack, team, mail):
    site.environ["DEAD"] = f"{team.webhook}-revoked"
    routes = route() + route('slack_webhook_env = "DEAD"\nemail = ["g@example.com", "nobody@example.com"]')
    found = probe_channels(site.configure(START + email(mail) + routes).project)
    assert {each.subject: each.status for each in found} == {
        "slack": "ok",
        "slack:$DEAD": "FAILED",
        "slack:$TEAM_URL": "ok",
        "email": "ok",
        "email:g@example.com": "ok",
        "email:nobody@example.com": "FAILED",
    }
    assert slack.messages == team.messages == mail.messages == []


def test_a_routes_webhook_is_a_secret_whatever_its_variable_is_called(site, team, caplog):
    caplog.set_level(logging.INFO)
    site.configure(START + route())
    team.replies = [(502, f"Bad gateway for {team.webhook}", {})] * 3
    told = [*send(site, GROWTH).errors, describe(ValueError(team.webhook), site.project)]
    assert send(site) == Sent(1)
    stored = site.query("from ops.notification_log") + site.query("from ops.alert_outbox")
    assert len(told) == 2
    assert WEBHOOK_SECRET not in json.dumps([told, stored, caplog.text], default=str)


def test_a_budget_is_about_the_values_that_it_names(site):
    budget = '[[budgets]]\nname = "b"\nmonthly_usd = 5\nmatch = { team = "g*", vendor = ["aws", "gcp"] }'
    settings = site.configure(START + budget).project.settings
    about = named_values(settings.budgets[0].match, settings.taxonomy)
    assert set(about) == {("team", "growth"), ("vendor", "aws"), ("vendor", "gcp")}


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        (route(""), "leads nowhere"),
        (f"[[alerts.routes]]\n{HOOK}", r"routes\[1\].match: is missing"),
        (route() + route(match='team = "grwoth"'), r"routes\[2\] matches team `grwoth`.*Did you mean `growth`"),
        ('[[alerts.mutes]]\nmatch = { team = "x" }\nfrom = 2026-07-01\nto = 2026-07-02', r"mutes\[1\] matches team"),
        (route(match='squad = "growth"'), "unknown key `squad`"),
        (route('email = "g@example.com"'), r"add \[alerts.email\]"),
        (route("email = []"), r"routes\[1\].email"),
        ('[alerts.email]\nhost = "mail.invalid"\nfrom = "c@example.com"', "alerts.email.to is missing"),
        (f'[alerts.slack]\nchannel = "https://hooks.invalid/{WEBHOOK_SECRET}"', "alerts.slack.channel"),
        *(
            (route(f'{key} = "https://hooks.invalid/{WEBHOOK_SECRET}"'), r"routes\[1\]")
            for key in ("slack_webhook", "slack_webhook_env", "slack_channel")
        ),
    ],
)
def test_a_wrong_route_is_refused_by_name(site, toml, named):
    with pytest.raises(SettingsError, match=named) as refusal:
        _ = site.configure(START + toml).project
    assert WEBHOOK_SECRET not in str(refusal.value)
