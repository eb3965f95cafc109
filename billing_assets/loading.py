"""From a settings file to a project."""

import os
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
    secrets = dotenv_values(file.with_name(".env"), encoding="utf-8-sig", interpolate=False)
    environ = {name: value for name, value in (secrets | os.environ).items() if value}
    project = Project(Settings.parse(document, file), environ)
    if project.settings.start_date > project.today:
        raise SettingsError(f"{file}: start_date: {project.settings.start_date} is in the future; use an earlier day")
    return project
