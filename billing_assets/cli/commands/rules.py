"""`billing rules diff`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from billing_assets.cli.options import From, To, open_project
from billing_assets.cli.output import Format, say, show
from billing_assets.reports.periods import chosen_days
from billing_assets.reports.qualifying import labelled


class DiffFormat(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    JSON = "json"
    CSV = "csv"


def diff(
    context: typer.Context,
    other: Annotated[Path, typer.Argument(metavar="OTHER.toml", help="A settings file, or a file of rules alone.")],
    first: From = None,
    last: To = None,
    output: Annotated[DiffFormat, typer.Option("--format")] = DiffFormat.TABLE,
) -> None:
    """Show which dollars another set of rules would move. Stored data stays as it is."""
    from billing_assets.reports import rules_diff
    from billing_assets.reports.markdown import markdown

    project = open_project(context)
    proposed = rules_diff.read_proposal(other, project.settings)
    window = chosen_days(project, first, last, default_days=None)
    report = labelled(rules_diff.build(project, proposed, window), project)
    if output is DiffFormat.MARKDOWN:
        say(markdown(report))
    else:
        show(report, Format(output))


def register(app: typer.Typer) -> None:
    rules = typer.Typer(no_args_is_help=True, help="Try attribution rules before you adopt them.")
    rules.command()(diff)
    app.add_typer(rules, name="rules")
