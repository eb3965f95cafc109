"""The channels that the settings and the environment ask for."""

from billing_assets.alerts.channel import Channel
from billing_assets.project import Project


def configured_channels(project: Project) -> list[Channel]:
    """One that is only half set up is included, so that it fails aloud."""
    if project.settings.demo:
        return []
    slack, email = project.settings.alerts.slack, project.settings.alerts.email
    channels: list[Channel] = []
    if slack.channel or any(project.environ.get(name, "").strip() for name in (slack.webhook_env, slack.token_env)):
        from billing_assets.alerts.slack import Slack

        channels.append(Slack(project))
    if email:
        from billing_assets.alerts.mail import Mail

        channels += [Mail(project, email, only) for only in (None, *email.recipients)]
    return channels
