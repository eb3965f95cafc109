"""The user's own dimensions in the OpenAPI document. The routes are declared before any settings are read."""

from collections.abc import Sequence
from typing import Any


def add_beside_app(node: Any, names: Sequence[str]) -> None:
    """Wherever the document has `app` as a filter, a grouping or a field of a grouped row, add these too."""
    if isinstance(node, list):
        for each in node:
            add_beside_app(each, names)
    elif isinstance(node, dict):
        add_beside_app(list(node.values()), names)
        if "app" in node.get("enum", ()):
            node["enum"] += names
        for app in [each for each in node.get("parameters", ()) if each["name"] == "app"]:
            node["parameters"] += [app | {"name": name, "schema": app["schema"] | {"title": name}} for name in names]
        if node.get("additionalProperties") is True and (app := node.get("properties", {}).get("app")):
            node["properties"] |= {name: app | {"title": name} for name in names}
