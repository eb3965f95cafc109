"""The channels that the settings and the environment ask for."""

from dataclasses import dataclass
from typing import Literal

from billing_assets.alerts.channel import Channel, ChannelError
from billing_assets.project import Project


@dataclass(frozen=True)
class Probe:
    channel: str
    status: Literal["ok", "note", "FAILED"]
    detail: str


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

        channels.append(Mail(project, email))
    return channels


def probe_channels(project: Project) -> list[Probe]:
    """For `billing doctor`. Posts no message."""
    probes = []
    for channel in configured_channels(project):
        try:
            probes.append(Probe(channel.name, "ok", channel.probe()))
        except ChannelError as error:
            probes.append(Probe(channel.name, "FAILED", str(error)))
    fix = f"set {project.settings.alerts.slack.webhook_env} or add [alerts.email]"
    return probes or [Probe("alerts", "note", f"no channel is set up, so alerts are only logged; {fix}")]
