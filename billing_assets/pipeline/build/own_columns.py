"""The columns of the user's own dimensions, added to dbt's manifest, since a model's YAML cannot list them.

A model that has them gives a pattern for each in `meta.own_columns`. The macro `declared_columns` reads the same.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from billing_assets.core.atomic import write_whole


def add_own_columns(manifest_file: Path, dimensions: Sequence[str]) -> None:
    if not dimensions:
        return
    try:
        manifest = json.loads(manifest_file.read_bytes())
    except (FileNotFoundError, ValueError):
        return  # dbt failed, and has said why
    for node in manifest["nodes"].values():
        for dimension in dimensions:
            for pattern in (node["config"].get("meta") or {}).get("own_columns", ()):
                column = {key: text.replace("<name>", dimension) for key, text in pattern.items()}
                node["columns"][column["name"]] = {**column, "data_type": "string", "meta": {}, "tags": []}
    write_whole(manifest_file, json.dumps(manifest))
