"""The channels that the settings and the environment ask for: one for each destination, however often it is named."""

from collections import defaultdict
from collections.abc import Iterator

from billing_assets.alerts.channel import Channel
from billing_assets.config.alert_match import AlertMatch
from billing_assets.config.alerts import EmailSettings, bare_address
from billing_assets.project import Project


def configured_channels(project: Project) -> list[Channel]:
    """One that is only half set up is included, so that it fails aloud."""
    if project.settings.demo:
        return []
    email = project.settings.alerts.email
    return [*_slack_channels(project), *(_mail_channels(project, email) if email else ())]


def _slack_channels(project: Project) -> list[Channel]:
    slack, routes = project.settings.alerts.slack, project.settings.alerts.routes
    has_webhook, has_token = (project.environ.get(name, "").strip() for name in (slack.webhook_env, slack.token_env))
    # A token with no channel is a mistake, unless it is there for the routes.
    has_default = slack.channel or has_webhook or (has_token and not any(route.slack_channel for route in routes))
    if not has_default and not routes:
        return []
    from billing_assets.alerts.slack import Slack

    wanted = [Slack.default(project)] if has_default else []
    routed = [Slack.webhook(project, each.slack_webhook_env, each.match) for each in routes if each.slack_webhook_env]
    routed += [Slack.bot(project, each.slack_channel, each.match) for each in routes if each.slack_channel]
    # A destination goes by its first name, so the order of the routes must not decide which that is.
    channels: dict[tuple[bool, str], Slack] = {}
    for channel in (*wanted, *sorted(routed, key=lambda each: each.name)):
        if (first := channels.setdefault(channel.destination, channel)) is not channel:
            first.matches = (*first.matches, *channel.matches)
    return list(channels.values())


def _mail_channels(project: Project, email: EmailSettings) -> Iterator[Channel]:
    """A route's recipients are a channel each, since each may be on other routes too."""
    from billing_assets.alerts.mail import Mail

    if email.to:
        yield from (Mail(project, email, only) for only in (None, *email.recipients))
    routed: dict[str, list[AlertMatch]] = defaultdict(list)
    spelling: dict[str, str] = {}
    for route in project.settings.alerts.routes:
        for address in map(bare_address, route.email):
            routed[address.lower()].append(route.match)
            spelling[address.lower()] = min(address, spelling.get(address.lower(), address))
    for address in sorted(routed.keys() - {each.lower() for each in email.recipients}):
        yield Mail(project, email, spelling[address], routed[address])
