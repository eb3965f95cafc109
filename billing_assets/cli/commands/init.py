"""`billing init`."""

from pathlib import Path
from typing import Annotated

import typer

from billing_assets.cli.output import say
from billing_assets.cli.starter import FILES, starter_text, write_new
from billing_assets.core.days import utc_now


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: this folder.")] = Path()) -> None:
    """Write commented settings and the files that Dagster needs. Overwrites nothing."""
    for name in FILES:
        is_new = write_new(folder / name, starter_text(name, utc_now().date()))
        say(f"{'Wrote' if is_new else 'Kept '} {folder / name}")
    say("\nNext: choose sources in billing.toml, put their tokens in .env, then `billing doctor` and `billing run`.")
    say("Keep .env and .billing/ out of version control.")


def register(app: typer.Typer) -> None:
    app.command()(init)
