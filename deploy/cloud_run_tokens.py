"""Whether the `.env` that goes to Cloud Run holds all that the settings need. The shell's variables stay behind."""

from collections.abc import Collection, Iterator, Mapping

from billing_assets.connector.buckets.address import Address
from billing_assets.connector.source import Source
from billing_assets.project import Project

Need = list[tuple[str, ...]]
"""Any one of these groups of variables will do."""

_AZURE_CONNECTION = ("AZURE_STORAGE_CONNECTION_STRING",)
_AZURE_ACCOUNT: Need = [("AZURE_STORAGE_ACCOUNT",), ("AZURE_STORAGE_ACCOUNT_NAME",), _AZURE_CONNECTION]
# A job has no profile and no `az login`. Cloud Storage is read as the job's own account.
_SIGN_IN: dict[str, Need] = {
    "s3": [("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")],
    "az": [
        ("AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"),
        ("AZURE_STORAGE_SAS_TOKEN",),
        ("AZURE_STORAGE_KEY",),
        ("AZURE_STORAGE_ACCOUNT_KEY",),
        _AZURE_CONNECTION,
    ],
}


def needs(project: Project, sources: Collection[Source], buckets: Collection[Address]) -> Iterator[tuple[str, Need]]:
    """Each need, after who has it."""
    for source in sources:
        for key, name in source:
            if key.endswith("_env") and name:
                yield f"The source {source.name}", [(name,)]
    for bucket in buckets:
        if bucket.scheme in _SIGN_IN:
            yield str(bucket), _SIGN_IN[bucket.scheme]
        if bucket.scheme == "az" and not bucket.account:
            yield str(bucket), _AZURE_ACCOUNT
    alerts = project.settings.alerts
    names = [route.slack_webhook_env for route in alerts.routes]
    if alerts.slack.channel or any(route.slack_channel for route in alerts.routes):
        names.append(alerts.slack.token_env)
    # The default webhook may be left out, unless it is in use here.
    if not alerts.slack.channel and alerts.slack.webhook_env in project.environ:
        names.append(alerts.slack.webhook_env)
    if alerts.email and alerts.email.username:
        names.append(alerts.email.password_env)
    yield from (("[alerts]", [(name,)]) for name in dict.fromkeys(names) if name)


def unmet(needed: Collection[tuple[str, Need]], tokens: Mapping[str, str | None]) -> list[str]:
    found = [
        f"{who} needs {', or '.join(map(' and '.join, need))} in .env. Only that file reaches Cloud Run."
        for who, need in needed
        if not any(all(map(tokens.get, group)) for group in need)
    ]
    if tokens.get("AWS_SESSION_TOKEN") and any(need is _SIGN_IN["s3"] for _, need in needed):
        found.append(
            "AWS_SESSION_TOKEN in .env will expire. Give Cloud Run the keys of an IAM user that may only read."
        )
    return found
