"""`billing doctor`."""

import typer

from billing_assets.cli.options import open_project
from billing_assets.cli.output import say


def doctor(context: typer.Context) -> None:
    """Check the settings, the warehouse, each source and the alert channels, and name each fix."""
    from billing_assets.checks.doctor import examine

    statuses = set()
    for found in examine(open_project(context)):
        say(f"{found.status:<7}{found.subject:<15} {found.detail}")
        statuses.add(found.status)
    if "FAILED" in statuses:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(doctor)
