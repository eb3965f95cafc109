"""`billing init`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from billing_assets.cli.output import say
from billing_assets.cli.starter import FILES, starter_text, write_new
from billing_assets.cli.starter.vendors import Vendor, all_vendors, choose
from billing_assets.core.days import utc_now
from billing_assets.core.errors import SettingsError


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: this folder.")] = Path(),
    vendor: Annotated[
        list[str] | None, typer.Option(metavar="NAME,…", help="Set up these, such as aws,openai, and do not ask.")
    ] = None,
) -> None:
    """Write settings for the vendors that you use, and the files that Dagster needs. Overwrites nothing."""
    has_settings = (folder / "billing.toml").exists()
    can_ask = vendor is None and not has_settings and sys.stdin.isatty() and sys.stdout.isatty()
    chosen = _ask() if can_ask else choose(",".join(vendor or ()))
    for name in FILES:
        is_new = write_new(folder / name, starter_text(name, utc_now().date(), chosen))
        say(f"{'Wrote' if is_new else 'Kept '} {folder / name}")
    _say_next_steps(chosen, has_settings=has_settings)


def _ask() -> list[Vendor]:
    for number, vendor in enumerate(all_vendors(), 1):
        say(f"{number:>3}  {vendor.name:<14} {vendor.title}")
    while True:
        answer = typer.prompt(
            "\nWhich do you use? Give names or numbers, or nothing to decide later", "", show_default=False
        )
        try:
            return choose(answer)
        except SettingsError as error:
            say(str(error))


def _say_next_steps(chosen: Sequence[Vendor], *, has_settings: bool) -> None:
    for vendor in chosen:
        if has_settings:
            say(f"\nAdd to billing.toml:\n{vendor.settings(is_chosen=True)}")
        else:
            say(f"\n{vendor.title}\n  {vendor.steps}")
        if vendor.to_fill_in:
            say(f"  In billing.toml, fill in {', '.join(vendor.to_fill_in)}.")
        if vendor.secrets:
            say(f"  In .env, set {' and '.join(vendor.secrets)}.")
    first = "Then" if chosen else "Next, choose sources in billing.toml and put their tokens in .env. Then"
    say(f"\n{first} run `billing doctor`, and `billing run`. Keep .env and .billing/ out of version control.")


def register(app: typer.Typer) -> None:
    app.command()(init)
