"""Rules for unmatched items, as TOML to paste at the end of the settings."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from billing_assets.analysis.attribution.coverage import ITEM_KEYS, item_name
from billing_assets.analysis.attribution.matching import known_values
from billing_assets.analysis.attribution.names import is_production, named_env, named_value
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.config.settings import Settings
from billing_assets.core.cost_model import LABEL_COLUMNS, NONE, TAXONOMY
from billing_assets.warehouse.interface import Row

_USUAL_APPS = ("shared", "platform")
_LONGEST_GLOB = 200
_LONGEST_NAME = 80
_MOST_MARKS = 5


class Mark(NamedTuple):
    """A label, or the vendor's own `environment`, which has no key."""

    column: str
    key: str
    text: str

    @property
    def match(self) -> dict[str, Any]:
        return {self.column: {self.key: glob_for(self.text)} if self.key else glob_for(self.text)}


def suggest_rules(items: Sequence[Row], marked: Sequence[Row], settings: Settings) -> list[str | None]:
    """The rules in TOML for each unmatched item, or None where no rule would help. `marked` is `cost_by_labels`."""
    taken = {rule.name for rule in settings.rules}

    def toml(item: Row, mark: Mark | None, targets: Mapping[str, str]) -> str:
        stem = _printable(f"{item_name(item)[:_LONGEST_NAME]}{f' / {mark.text[:_LONGEST_NAME]}' if mark else ''}")
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem} ({n})") not in taken)
        taken.add(name)
        match = {column: glob_for(item[column] or NONE) for column in ITEM_KEYS} | (mark.match if mark else {})
        return f"[[rules]]\nname = {_value(name)}\nmatch = {_value(match)}\nset = {_value(targets)}  # a guess"

    return [
        "\n\n".join(toml(item, mark, targets) for mark, targets in _proposals(item, marked, settings)) or None
        for item in items
    ]


def glob_for(value: str) -> str:
    """A glob that matches this text. Globs have no escapes, so `?` replaces `*` and whatever cannot be typed."""
    glob = _printable(value).replace("*", "?")
    return glob if len(glob) <= _LONGEST_GLOB else f"{glob[:_LONGEST_GLOB]}*"


def _proposals(item: Row, marked: Sequence[Row], settings: Settings) -> Iterator[tuple[Mark | None, dict[str, str]]]:
    """A rule for each label that tells part of the item from the rest, then one for the whole item."""
    if not any(item[f"lacks_{name}"] for name in TAXONOMY):
        return
    groups = [group for group in marked if all(group[key] == item[key] for key in ITEM_KEYS)]
    whole: dict[str, str] = {}
    parts: dict[Mark, dict[str, str]] = {}
    for dimension in (name for name in (*TAXONOMY, *settings.own_dimensions) if item[f"lacks_{name}"]):
        known = [value for value in known_values(settings, dimension) if value != UNATTRIBUTED]
        allowed = settings.taxonomy.allowed(dimension)
        readings: Counter[tuple[Mark, str] | None] = Counter()
        for group in groups:
            readings[_read_marks(group, dimension, known, allowed)] += group["absolute_cost_usd"]
        values = {reading and reading[1] for reading in readings}
        if value := (values.pop() if len(values) == 1 else None) or _guess(item, dimension, known, allowed):
            whole[dimension] = value
        others = [reading for reading, _ in readings.most_common() if reading and reading[1] != value]
        for mark, other in others[:_MOST_MARKS]:
            parts.setdefault(mark, {})[dimension] = other
    yield from parts.items()
    if whole:
        yield None, whole


def _read_marks(group: Row, dimension: str, known: Sequence[str], allowed: Sequence[str]) -> tuple[Mark, str] | None:
    """A label that is called as the dimension is goes first, and a resource's label before its project's."""
    marks = [Mark("environment", "", group["environment"])] if group["environment"] else []
    marks += [Mark(column, key, text) for column in LABEL_COLUMNS for key, text in _labels(group[column]).items()]
    for mark in sorted(marks, key=lambda mark: not (mark.key or mark.column).lower().startswith(dimension)):
        if value := _read(mark.text, dimension, known, allowed):
            return mark, value
    return None


def _labels(stored: str | None) -> dict[str, str]:
    """Those that a rule can match. A FOCUS file's tags may be any text at all."""
    try:
        labels = dict(json.loads(stored or "{}"))
    except (ValueError, TypeError):
        return {}
    return {key: text for key, text in labels.items() if isinstance(text, str) and text and _is_plain(key)}


def _is_plain(key: object) -> bool:
    return isinstance(key, str) and 0 < len(key) <= _LONGEST_GLOB and key.isprintable() and not {*key} & {*'"\\'}


def _read(text: str, dimension: str, known: Sequence[str], allowed: Sequence[str]) -> str | None:
    """Always a value that the taxonomy allows."""
    value = named_env(text, known) if dimension == "env" else named_value(text, known)
    if not value or not allowed or value in allowed:
        return value
    return next((env for env in allowed if is_production(env) == is_production(value)), None)


def _guess(item: Row, dimension: str, known: Sequence[str], allowed: Sequence[str]) -> str | None:
    """What the item's names say, else the usual env or app. A team that nothing names is not made up."""
    names = [item[key] for key in ("project", "service", "vendor") if item[key]]
    if value := next(filter(None, (_read(name, dimension, known, allowed) for name in names)), None):
        return value
    if dimension == "env":
        is_named = any(named_env(name, known) for name in names)  # as one that the taxonomy has no place for
        return None if is_named else _read("prod", dimension, known, allowed) or allowed[0]
    usual = [value for value in known if value.lower() in _USUAL_APPS]
    return next(iter([*usual, *allowed]), _USUAL_APPS[0]) if dimension == "app" else None


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def _value(value: str | Mapping[str, Any]) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    keys = [key if key.isascii() and key.isidentifier() else _value(key) for key in value]
    return "{ " + ", ".join(f"{key} = {_value(each)}" for key, each in zip(keys, value.values(), strict=True)) + " }"
