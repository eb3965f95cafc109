"""The sample company as a project: its settings, its files and a network that leads only to stand-ins."""

import tomllib
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import httpx

from billing_assets.config.settings import STATE_FOLDER, Settings
from billing_assets.demo.company import HISTORY_DAYS, Company
from billing_assets.errors import SettingsError
from billing_assets.project import Project
from billing_assets.vendors.source import Source
from billing_assets.window import DAY, utc_now

SAMPLE_TOKEN = "sample-token-not-a-secret"
_TOKEN_VARIABLES = (
    "ANTHROPIC_ADMIN_API_KEY",
    "CLOUDFLARE_API_TOKEN",
    "GITHUB_BILLING_TOKEN",
    "RAILWAY_API_TOKEN",
    "RESEND_API_KEY",
)


def demo_project(document: Mapping[str, Any], file: Path, clock: Callable[[], datetime] = utc_now) -> Project:
    """Keys in the user's file replace the sample's. The real environment is not passed, so no alert leaves."""
    if real := [key for key in ("sources", "events") if key in document]:
        raise SettingsError(f"{file}: {real[0]}: real data cannot be mixed with the sample. Remove `demo = true`.")
    sample = tomllib.loads(files(__package__).joinpath("sample.toml").read_text("utf-8"), parse_float=Decimal)
    sample["sources"] = {name: options for name, options in sample["sources"].items() if _stand_in(name)}
    sample = {key: value for key, value in sample.items() if key not in ("events", "fixed_fees") or _has(key)}
    start_date = document.get("start_date") or _first_start(file.parent / STATE_FOLDER, clock().date())
    settings = Settings.parse({**sample, **document, "start_date": start_date}, file)

    def write_files(source: Source) -> None:
        if write := getattr(_stand_in(source.type), "write_files", None):
            write(settings.state_folder / "sample", Company(settings.start_date, clock()))

    def answer(request: httpx.Request) -> httpx.Response:
        stand_ins = (_stand_in(name) for name in settings.sources)
        [vendor] = [each for each in stand_ins if each and getattr(each, "HOST", None) == request.url.host]
        response: httpx.Response = vendor.answer(request, Company(settings.start_date, clock()))
        return response

    environ = dict.fromkeys(_TOKEN_VARIABLES, SAMPLE_TOKEN)
    return Project(settings, environ, clock, httpx.MockTransport(answer), lambda seconds: None, write_files)


def _has(source_type: str) -> bool:
    return find_spec(f"billing_assets.vendors.{source_type}") is not None


def _stand_in(source_type: str) -> ModuleType | None:
    """A module with `write_files(folder, company)`, or with `HOST` and `answer(request, company)`."""
    name = f"{__package__}.{source_type}"
    return import_module(name) if find_spec(name) else None


def _first_start(state_folder: Path, today: date) -> date:
    """Remembered, so that the sample's history grows from day to day instead of sliding."""
    remembered = state_folder / "sample-start-date"
    if not remembered.exists():
        state_folder.mkdir(parents=True, exist_ok=True)
        remembered.write_text(str(today - (HISTORY_DAYS - 1) * DAY))
    return date.fromisoformat(remembered.read_text())
