"""`billing doctor`."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import typer

from billing_assets.cli.options import open_project
from billing_assets.cli.output import say_beside
from billing_assets.core.errors import ExtensionError

if TYPE_CHECKING:
    from billing_assets.project import Project


def doctor(context: typer.Context) -> None:
    """Check the settings, the warehouse, each source, your extensions and the alert channels, and name each fix."""
    from billing_assets.checks.doctor import examine

    statuses = set()
    for found in examine(open_project(context), _extension_steps):
        say_beside(f"{found.status:<7}{found.subject:<15} ", found.detail)
        statuses.add(found.status)
    if "FAILED" in statuses:
        raise typer.Exit(1)


def _extension_steps(project: "Project") -> Collection[str]:
    from billing_assets.orchestration.assembly import with_extensions
    from billing_assets.orchestration.jobs import Jobs
    from billing_assets.orchestration.resources import resource_for

    extended = with_extensions(resource_for(lambda: project), Jobs(project))
    if extended.problem:
        raise ExtensionError(extended.problem)
    return extended.steps.keys()


def register(app: typer.Typer) -> None:
    app.command()(doctor)
