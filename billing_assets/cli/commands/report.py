"""`billing report`."""

from enum import StrEnum
from importlib import import_module
from typing import Annotated

import typer

from billing_assets.cli.options import From, OutputFormat, To, chosen_days, labelled, open_project
from billing_assets.cli.output import Format, show


class Name(StrEnum):
    """Each is a module in `reports` with `build(reader, project, window)`, and perhaps `DEFAULT_DAYS`."""

    DAILY = "daily"
    MONTHLY = "monthly"
    TOP_DRIVERS = "top-drivers"
    FORECAST = "forecast"
    COVERAGE = "coverage"
    FRESHNESS = "freshness"
    ANOMALIES = "anomalies"
    UNIT_COSTS = "unit-costs"
    QUERIES = "queries"
    RECONCILIATION = "reconciliation"


def report(
    context: typer.Context,
    name: Annotated[Name, typer.Argument(metavar="NAME", help=", ".join(Name))],
    first: From = None,
    last: To = None,
    output: OutputFormat = Format.TABLE,
) -> None:
    """Print a report. Most cover the last 30 days unless given others."""
    project = open_project(context)
    module = import_module(f"billing_assets.reports.{name.name.lower()}")
    window = chosen_days(project, first, last, getattr(module, "DEFAULT_DAYS", 30))
    with project.reader() as reader:
        result = module.build(reader, project, window)
    show(labelled(result, project), output)


def register(app: typer.Typer) -> None:
    app.command()(report)
