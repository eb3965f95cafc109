"""From a settings file to a project."""

import os
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from billing_assets.config.settings import Settings, read_toml
from billing_assets.errors import SettingsError
from billing_assets.project import Project

CONFIG_VARIABLE = "BILLING_CONFIG"


def config_file(given: Path | None = None) -> Path:
    return (given or Path(os.environ.get(CONFIG_VARIABLE) or "billing.toml")).absolute()


def load_project(given: Path | None = None) -> Project:
    file = config_file(given)
    document = read_toml(file)
    if document.get("demo") is True:
        from billing_assets.demo.project import demo_project

        return demo_project(document, file)
    secrets = _read_secrets(file.with_name(".env"))
    environ = {name: value for name, value in (secrets | os.environ).items() if value}
    project = Project(Settings.parse(document, file), environ)
    if project.settings.start_date > project.today:
        raise SettingsError(f"{file}: start_date: {project.settings.start_date} is in the future; use an earlier day")
    return project


def _read_secrets(file: Path) -> dict[str, str | None]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # a folder named .env is a virtual environment
        return {}
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise SettingsError(f"{file} cannot be read: {error.strerror}") from None
    # UTF-16 without a byte-order mark decodes, with a zero beside each letter.
    if text is None or "\0" in text:
        raise SettingsError(f"{file} is not UTF-8 text; Windows PowerShell writes UTF-16. Save it as UTF-8.")
    return dotenv_values(stream=StringIO(text), interpolate=False)
