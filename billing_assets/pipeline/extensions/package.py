"""Some of the user's dbt files, installed as a package of our project.

dbt then gives them our macros and `ref`s, while their own macros reach none of our models. Our own build never has
the package installed, so a file that cannot be parsed stops only what is built here.
"""

import json
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from billing_assets.config.extensions import dbt_files
from billing_assets.connector.private import private_types
from billing_assets.connector.registry import all_source_types
from billing_assets.connector.source import Source
from billing_assets.core.errors import BuildError, ExtensionError
from billing_assets.pipeline.build.dbt_command import Dbt, NodeResult
from billing_assets.pipeline.build.failing_rows import with_failing_rows
from billing_assets.pipeline.planner.followers import files_fingerprint
from billing_assets.pipeline.planner.staged import private_models, staged_columns, staging_model
from billing_assets.project import Project
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.tables.schema import CUSTOM_DATASET, DATASETS

NAME = "billing_custom"
_PROJECT = {
    "name": NAME,
    "models": {NAME: {"+schema": CUSTOM_DATASET}},
    "seeds": {NAME: {"+schema": CUSTOM_DATASET}},
}
_SHARED = ("macros/", "seeds/", "tests/generic/")
_KEPT_VERSIONS = 3

Node = Mapping[str, Any]
"""A model, seed or test, as dbt's manifest has it."""


class UserPackage:
    def __init__(self, project: Project, purpose: str, files: Mapping[str, bytes], selection: str) -> None:
        self._project, self._selection = project, selection
        self._files = {**files, "dbt_project.yml": json.dumps(_PROJECT).encode()}
        self.fingerprint = files_fingerprint(self._files)
        self._home = project.settings.state_folder / "extensions" / purpose / self.fingerprint
        self._purpose = purpose

    def nodes(self) -> dict[str, Node]:
        """Every node and source, ours included, by id. Raises if the files cannot be parsed."""
        try:
            manifest = json.loads(self._dbt().manifest().read_bytes())
        except BuildError as error:
            raise ExtensionError(self._explain(str(error).partition("\n")[2])) from None
        nodes: dict[str, Node] = manifest["nodes"] | manifest["sources"]
        for node in nodes.values():
            if is_users_table(node) and node["config"]["schema"] in (None, *DATASETS) and node["name"] != self._purpose:
                cause = f"{node['original_file_path']} would be built among our tables. Remove its `schema`."
                raise ExtensionError(self._explain(cause))
        return nodes

    def build(self, warehouse: Warehouse, inputs: Mapping[str, Any]) -> list[NodeResult]:
        self.nodes()
        with warehouse.lent_to_dbt():
            results = self._dbt().build(self._selection, inputs)
        return [with_failing_rows(warehouse, result) for result in results]

    def refuse_failures(self, results: list[NodeResult]) -> None:
        if failures := [f"{each.unique_id.split('.')[2]} failed: {each.message}" for each in results if each.failed]:
            raise ExtensionError(self._explain("; ".join(failures)))

    def _explain(self, cause: str) -> str:
        one_line = " ".join(re.sub(r"^\d\d:\d\d:\d\d +|Encountered an error:", "", cause, flags=re.M).split())
        return f"{self._project.settings.extensions.dbt}: {one_line}"

    def _dbt(self) -> Dbt:
        return Dbt(self._project, extension=self.installed())

    def installed(self) -> Path:
        """The files are copied, so that an edit during a build cannot make it differ from what is recorded."""
        if not self._home.exists():
            self._home.parent.mkdir(parents=True, exist_ok=True)
            versions = sorted(self._home.parent.iterdir(), key=lambda folder: folder.stat().st_mtime)
            for old in versions[:-_KEPT_VERSIONS]:
                shutil.rmtree(old, ignore_errors=True)
            with TemporaryDirectory(dir=self._home.parent) as draft:
                for name, content in self._files.items():
                    file = Path(draft, "home", "packages", NAME, name)
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content)
                with suppress(OSError):  # another process has just made the same copy
                    Path(draft, "home").rename(self._home)
        return self._home


def is_users_table(node: Node) -> bool:
    is_built = node["resource_type"] in ("model", "seed") and node["config"]["materialized"] != "ephemeral"
    return is_built and node["package_name"] == NAME


def staging_package(project: Project, source: Source) -> UserPackage:
    """The source's staging model with the user's macros and seeds, and the YAML that it would otherwise need."""
    model, given = staging_model(source.type), dbt_files(project.settings)
    files = {name: content for name, content in given.items() if name.startswith(_SHARED)}
    if not (own := {name: content for name, content in given.items() if _model_in(name) == model}):
        folder = project.settings.extensions.dbt or "the folder that extensions.dbt names"
        raise ExtensionError(f"its staging model is missing. Add models/{model}.sql to {folder}.")
    layout = {"day": "usage_date", "cluster_by": ["source"]}
    config = {"materialized": "replace_window", "schema": "billing_norm", "meta": layout}
    raw = {
        "name": "billing_raw",
        "schema": "{{ env_var('BILLING_DBT_DATASET_PREFIX') }}billing_raw",
        "tables": [{"name": table.short_name} for table in source.raw_tables],
    }
    columns = [{"name": name, "data_type": kind} for name, kind in staged_columns()]
    described = {"sources": [raw], "models": [{"name": model, "config": config, "columns": columns}]}
    files |= {**own, "models/contract.yml": json.dumps(described).encode()}
    return UserPackage(project, model, files, f"+{model},package:{NAME}")


def custom_package(project: Project) -> UserPackage:
    """All else. A staging model is replaced by a read of its table, so that it can be tested and referred to."""
    settings, configured = project.settings, private_models(project)
    staging = set(configured)
    with suppress(ExtensionError):  # a source that the settings don't name yet has a staging model too
        staging |= set(map(staging_model, private_types(settings, all_source_types())))
    files = {name: content for name, content in dbt_files(settings).items() if _model_in(name) not in staging}
    for model in configured:
        rows = f"select * from {{{{ norm_table('{model}') }}}} where {{{{ in_history('usage_date') }}}}"
        files[f"models/{model}.sql"] = ("{{ config(materialized='ephemeral') }} " + rows).encode()
    return UserPackage(project, "custom-models", files, f"package:{NAME}")


def _model_in(name: str) -> str | None:
    return PurePosixPath(name).stem if name.startswith("models/") and name.endswith(".sql") else None
