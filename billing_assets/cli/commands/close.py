"""`billing close`."""

from typing import Annotated

import typer

from billing_assets.cli.options import open_project, parse_month
from billing_assets.cli.output import complain, say
from billing_assets.core.money import dollars


def close(
    context: typer.Context,
    month: Annotated[str, typer.Argument(parser=parse_month, metavar="YYYY-MM", help="The invoice month.")],
    force: Annotated[
        bool, typer.Option("--force", help="Freeze it though it does not tie out, and record what was overridden.")
    ] = False,
) -> None:
    """Tie a month out and freeze its statement. Later changes to it are listed and alerted."""
    from billing_assets.pipeline.closing import close_month
    from billing_assets.reports.close import tie_out_notes

    project = open_project(context)
    with project.warehouse() as warehouse:
        outcome = close_month(project, warehouse, month, force=force)
    amount = dollars(outcome.tie_out.cost_usd)
    if outcome.stands_since:
        say(f"{month} was closed on {outcome.stands_since:%Y-%m-%d} at {amount}, and nothing has changed since.")
    elif outcome.is_frozen:
        say(f"Closed {month} at {amount}.")
        for note in tie_out_notes(outcome.tie_out):
            say(note)
    else:
        problems = "".join(f"\n- {problem}" for problem in outcome.tie_out.problems)
        if any(each.status != "matched" for each in outcome.tie_out.invoices):
            problems += f"\nAn invoice matches within {outcome.tie_out.tolerance}."
        complain(
            f"{month} does not tie out, and nothing was frozen.{problems}\n"
            "To freeze the month as it stands, with that on record, add --force."
        )
        raise typer.Exit(1)
    say(f"The statement: billing report close --month {month}")


def register(app: typer.Typer) -> None:
    app.command()(close)
