"""`billing dbt`."""

from typing import Annotated

import typer

from billing_assets.cli.options import From, To, open_project
from billing_assets.cli.output import complain
from billing_assets.reports.periods import chosen_days


def dbt(
    context: typer.Context,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="ARGS", help="As for dbt itself.")] = None,
    first: From = None,
    last: To = None,
) -> None:
    """Run dbt with this installation's warehouse and settings, as in `billing dbt test`.

    It works on the last 30 days, or on every day with --full-refresh.
    A command that writes is followed by a whole build of those days.
    """
    if not arguments or arguments == ["--help"]:
        typer.echo(context.get_help())
        return
    from billing_assets.pipeline.manual_dbt import FollowingBuildError, run_dbt

    project = open_project(context)
    is_full = bool({"--full-refresh", "-f"} & set(arguments))
    try:
        status = run_dbt(project, arguments, chosen_days(project, first, last, None if is_full else 30))
    except FollowingBuildError as error:
        complain(str(error))
        status = error.status or 1
    raise typer.Exit(status)


def register(app: typer.Typer) -> None:
    app.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)(dbt)
