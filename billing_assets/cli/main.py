"""The entry point: global options, logging and exit statuses."""

import gc
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from billing_assets.cli.commands import (
    close,
    copy,
    costs,
    dbt,
    demo,
    doctor,
    explain,
    export,
    incidents,
    init,
    mcp,
    report,
    rules,
    run,
    serve,
    sql,
)
from billing_assets.cli.output import ProgressHandler, complain, write_utf8
from billing_assets.core.errors import BillingError, SettingsError
from billing_assets.pipeline.stopping import stoppable

_SERVERS = ("serve", "mcp")
"""They hold no lock, and their libraries handle signals."""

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
    if context.invoked_subcommand not in _SERVERS:
        context.with_resource(stoppable())


_ASKING = (costs, report, explain, rules, incidents, close, export, sql, serve, mcp)
for command in (init, demo, doctor, run, *_ASKING, copy, dbt):
    command.register(app)


def main() -> None:
    # Importing Dagster makes a million objects that never die, and the default collects among them all the time.
    # A report makes fewer than this, and so ends without a collection.
    gc.set_threshold(300_000)
    write_utf8()
    logger = logging.getLogger("billing_assets")
    logger.addHandler(ProgressHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(prog_name="billing")
    except BillingError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, SettingsError) else 1)
    finally:
        # Or Python would search everything that was imported for garbage, several times over, as it exits.
        gc.freeze()
