"""The files that a new installation starts with."""

from datetime import date
from importlib.resources import files
from pathlib import Path
from string import Template

from billing_assets.core.atomic import write_whole
from billing_assets.core.days import DAY
from billing_assets.core.errors import SettingsError

DAGSTER_FILES = ("workspace.yaml", "dagster.yaml")
FILES = ("billing.toml", *DAGSTER_FILES, ".env.example", ".gitignore")


def starter_text(name: str, today: date) -> str:
    # Dot files are stored under other names, since a real .gitignore here would hide its neighbours.
    template = files(__package__).joinpath(f"dot{name}" if name.startswith(".") else name).read_text("utf-8")
    last_month = (today.replace(day=1) - DAY).replace(day=1)
    return Template(template).substitute(start_date=last_month)


def write_new(file: Path, text: str) -> bool:
    """Return False, and change nothing, if the file exists."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists():
            return False
        write_whole(file, text)
    except OSError as error:
        raise SettingsError(f"Cannot write {file}: {error.strerror}") from None
    return True
