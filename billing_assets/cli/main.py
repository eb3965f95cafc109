"""The entry point: global options, logging and exit statuses."""

import logging
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from billing_assets.cli.output import ProgressHandler, complain
from billing_assets.errors import BillingError, SettingsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def options(
    context: typer.Context,
    config: Annotated[
        Path | None, typer.Option(help="The settings file. Default: $BILLING_CONFIG, else ./billing.toml.")
    ] = None,
) -> None:
    """What you spend, which app, environment and merchant caused it, and what just got more expensive."""
    context.obj = config


for found in pkgutil.iter_modules([str(Path(__file__).parent / "commands")]):
    import_module(f"billing_assets.cli.commands.{found.name}").register(app)


def main() -> None:
    logger = logging.getLogger("billing_assets")
    logger.addHandler(ProgressHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(prog_name="billing")
    except BillingError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, SettingsError) else 1)
