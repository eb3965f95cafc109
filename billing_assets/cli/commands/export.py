"""`billing export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from billing_assets.cli.options import From, To, open_project
from billing_assets.cli.output import progress
from billing_assets.cli.wrapping import printable
from billing_assets.reports.periods import chosen_days


class ExportFormat(StrEnum):
    CSV = "focus-csv"
    PARQUET = "focus-parquet"


def export(
    context: typer.Context,
    file_format: Annotated[ExportFormat, typer.Option("--format")],
    output: Annotated[Path, typer.Option("--output", metavar="FILE", dir_okay=False, help="Replaced if it exists.")],
    first: From = None,
    last: To = None,
) -> None:
    """Write attributed cost as FOCUS 1.2. It covers every day unless given others."""
    from billing_assets.reports.export.save import save_export

    project = open_project(context)
    window = chosen_days(project, first, last, default_days=None)
    for line in save_export(project, window, output, as_csv=file_format is ExportFormat.CSV):
        progress.print(printable(line))


def register(app: typer.Typer) -> None:
    app.command()(export)
