"""dbt as anyone would run it in a clone, with none of our inputs."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import get_args

import duckdb
import pytest

from billing_assets.connector.registry import type_names
from billing_assets.pipeline.build.dbt_command import write_profile
from billing_assets.pipeline.build.models import is_daily
from billing_assets.pipeline.planner import dbt_files
from billing_assets.warehouse.tables.schema import ColumnType
from tests.warehouse.bigquery.comparison import derived_tables

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def dbt(folder, *arguments):
    command = [Path(sys.executable).with_name("dbt"), *arguments]
    environment = {name: value for name, value in os.environ.items() if "DBT_" not in name}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The dbt folder after `dbt docs generate`, which parses and compiles."""
    folder = tmp_path_factory.mktemp("clone") / "dbt"
    shutil.copytree(ROOT / "dbt", folder, ignore=shutil.ignore_patterns("target", "logs"))
    result = dbt(folder, "docs", "generate")
    assert result.returncode == 0, result.stdout
    assert "WARNING" not in result.stdout
    return folder


@pytest.fixture(scope="module")
def manifest(clone):
    return json.loads((clone / "target/manifest.json").read_bytes())


def nodes(manifest, *kinds):
    return [node for node in manifest["nodes"].values() if node["resource_type"] in kinds]


def test_the_defaults_compile_to_sql_and_show_every_source_in_the_lineage(manifest):
    for node in nodes(manifest, "model", "test"):
        assert len(duckdb.extract_statements(node["compiled_code"])) == 1, node["name"]
    read = {parent.split(".")[2] for node in nodes(manifest, "model") for parent in node["depends_on"]["nodes"]}
    assert {f"stg_{name}" for name in type_names()} <= read


def test_every_model_source_column_and_test_has_a_description(manifest):
    described = [*manifest["nodes"].values(), *manifest["sources"].values(), *manifest["unit_tests"].values()]
    lacking = [each["name"] for each in described if not each["description"] or "{{" in each["description"]]
    lacking += [each["name"] for each in manifest["sources"].values() if not each["source_description"]]
    for node in nodes(manifest, "model", "seed"):
        assert node["columns"], node["name"]
        lacking += [f"{node['name']}.{name}" for name, column in node["columns"].items() if not column["description"]]
    assert lacking == []


def test_facts_and_marts_spell_their_types_as_the_planner_reads_them(manifest):
    daily = filter(is_daily, nodes(manifest, "model"))
    assert {column["data_type"] for node in daily for column in node["columns"].values()} == set(get_args(ColumnType))


def test_every_models_grain_is_tested(manifest):
    def without(kind):
        tests = [test for test in nodes(manifest, "test") if test.get("test_metadata", {}).get("name") == kind]
        tested = {test["attached_node"] for test in tests}
        return {node["name"] for node in nodes(manifest, "model", "seed") if node["unique_id"] not in tested}

    assert without("not_null") == set()
    # These two hold partial counts, which the next model adds up.
    assert without("unique") == {"stg_events", "stg_bigquery_jobs"}


def test_what_dbt_writes_changes_no_fingerprint_and_an_edit_does(clone, monkeypatch, tmp_path):
    before = dbt_files.code_fingerprint()
    monkeypatch.setattr(dbt_files, "DBT_FOLDER", shutil.copytree(clone, tmp_path / "dbt"))
    assert list((tmp_path / "dbt/target").rglob("*.sql"))
    assert dbt_files.code_fingerprint() == before
    (tmp_path / "dbt/macros/more.sql").write_text("")
    assert dbt_files.code_fingerprint() != before


def test_the_wheel_has_the_whole_project_and_nothing_that_dbt_wrote(clone, tmp_path):
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, clone.parent)
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=clone.parent, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    shipped = {name.split("/")[2] for name in names if "/_dbt/" in name}
    assert shipped == {each.name for each in clone.glob("[!.]*")} - {"target", "logs"}


def test_a_plain_build_on_the_real_warehouse_is_refused_and_changes_nothing(clone, built, tmp_path):
    before = derived_tables(built)
    write_profile(built.project, tmp_path)
    result = dbt(clone, "build", "--profiles-dir", tmp_path, "--target-path", tmp_path / "target")
    assert result.returncode == 1
    assert "Use `billing dbt build`" in result.stdout
    assert derived_tables(built) == before
