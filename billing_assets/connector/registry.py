"""Finding sources: each folder in `vendors/` is a type, and names its class `SOURCE`."""

import pkgutil
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from billing_assets.config.section import suggest, validate
from billing_assets.config.settings import Settings
from billing_assets.connector.source import Source
from billing_assets.core.errors import SettingsError

# These have settings of their own, outside [sources].
_BUILT_IN = ("events", "fixed_fees")


def type_names() -> list[str]:
    return [found.name for found in pkgutil.iter_modules([str(Path(__file__).parents[1] / "vendors")]) if found.ispkg]


def source_type(name: str) -> type[Source]:
    found: type[Source] = import_module(f"billing_assets.vendors.{name}").SOURCE
    return found


def all_source_types() -> list[type[Source]]:
    return [source_type(name) for name in type_names()]


def configured_sources(settings: Settings) -> tuple[Source, ...]:
    sources = [_named_source(name, options, settings.file) for name, options in settings.sources.items()]
    if settings.fixed_fees:
        sources.append(_build("fixed_fees", "fixed_fees", {"fixed_fees": settings.fixed_fees}, settings.file, ""))
    if settings.events is not None:
        sources.append(_build("events", "events", settings.events, settings.file, "events"))
    _refuse_twins(sources, settings.file)
    return tuple(sources)


def _named_source(name: str, options: Mapping[str, Any], file: Path) -> Source:
    at = f"sources.{name}"
    if name in _BUILT_IN or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,62}", name):
        raise SettingsError(
            f"{file}: {at}: name a source with letters, digits, _ and -, and not {' or '.join(_BUILT_IN)}"
        )
    type_name = options.get("type", name)
    choices = [choice for choice in type_names() if choice not in _BUILT_IN]
    if type_name not in choices:
        advice = suggest(str(type_name), choices)
        raise SettingsError(f"{file}: {at}.type: `{type_name}` is not a source type. {advice}")
    return _build(type_name, name, {key: value for key, value in options.items() if key != "type"}, file, at)


def _build(type_name: str, name: str, options: Mapping[str, Any], file: Path, at: str) -> Source:
    source = validate(source_type(type_name), options, file, at)
    source._name = name
    return source


def _refuse_twins(sources: list[Source], file: Path) -> None:
    seen: dict[tuple[str, str], str] = {}
    for source in sources:
        twin = seen.setdefault((source.type, source.model_dump_json()), source.name)
        if twin != source.name:
            raise SettingsError(
                f"{file}: sources.{source.name} has the same settings as sources.{twin}, "
                "so its cost would count twice. Remove one, or point it at another account."
            )
