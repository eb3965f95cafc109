"""Rules for unmatched items, as TOML to paste at the end of the settings."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import count

from billing_assets.analysis.attribution.coverage import item_name
from billing_assets.analysis.attribution.matching import known_values
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.config.settings import Settings
from billing_assets.warehouse.interface import Row

_MATCHED_BY = ("vendor", "project", "service")
_USUAL_VALUES = {"env": ("prod", "production"), "app": ("shared", "platform")}
_LONGEST_GLOB = 200
_LONGEST_NAME = 80


def suggest_rules(items: Sequence[Row], settings: Settings) -> list[str | None]:
    """A rule in TOML for each unmatched item, or None where no rule would help."""
    taken = {rule.name for rule in settings.rules}
    rules: list[str | None] = []
    for item in items:
        targets = {name: _guess(name, item, settings) for name in _USUAL_VALUES if item[f"lacks_{name}"]}
        stem = _printable(item_name(item))[:_LONGEST_NAME]
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem} ({n})") not in taken)
        taken.add(name)
        match = {column: glob_for(item[column]) for column in _MATCHED_BY if item[column]}
        rule = f"[[rules]]\nname = {_string(name)}\nmatch = {_table(match)}\nset = {_table(targets)}  # a guess"
        rules.append(rule if targets else None)
    return rules


def in_paste_order(items: Sequence[Row]) -> list[str]:
    """The suggested rules, narrowest first, since the first match wins. One without a project is wider."""
    return [item["rule"] for item in sorted(items, key=lambda item: not item["project"]) if item["rule"]]


def glob_for(value: str) -> str:
    """A glob that matches this text. Globs have no escapes, so `?` replaces `*` and whatever cannot be typed."""
    glob = _printable(value).replace("*", "?")
    return glob if len(glob) <= _LONGEST_GLOB else f"{glob[:_LONGEST_GLOB]}*"


def _guess(dimension: str, item: Row, settings: Settings) -> str:
    """A known value that the item's name mentions, else the usual one. The taxonomy always allows it."""
    known = [value for value in known_values(settings, dimension) if value != UNATTRIBUTED]
    words = {*re.findall(r"[^\W_]+", item_name(item).lower())}
    usual = _USUAL_VALUES[dimension]
    candidates = [value for value in known if value.lower() in words]
    candidates += [value for value in known if value.lower() in usual]
    return next(iter([*candidates, *getattr(settings.taxonomy, dimension)]), usual[0])


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _table(pairs: Mapping[str, str]) -> str:
    return "{ " + ", ".join(f"{key} = {_string(value)}" for key, value in pairs.items()) + " }"
