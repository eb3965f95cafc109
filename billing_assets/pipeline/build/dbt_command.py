"""Running dbt. It writes only to the state folder, so the installed project can be read-only."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from billing_assets.connector.delivery import to_json
from billing_assets.connector.registry import is_private
from billing_assets.core.errors import BuildError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.build import parse_cache
from billing_assets.pipeline.build.launch import early_start, launch
from billing_assets.pipeline.build.own_columns import add_own_columns
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER, code_fingerprint, digest
from billing_assets.project import Project
from billing_assets.warehouse.bigquery.byte_cap import explain_byte_cap
from billing_assets.warehouse.bigquery.deadlines import DBT_SECONDS, JOB_SECONDS
from billing_assets.warehouse.duckdb.reader import OFFLINE
from billing_assets.warehouse.duckdb.store import engine_options

# Selecting by ancestry leaves out the staging models of sources that aren't configured.
SELECTIONS = {Track.COSTS: "+billing_assets.marts", Track.QUERIES: "+tag:queries"}

# Linux limits one environment variable to 128 KiB.
_CHUNK = 100_000

Launcher = Callable[[Sequence[str], Mapping[str, str]], str]
"""Runs dbt with these arguments and extra environment, and returns what it printed."""


@dataclass(frozen=True)
class NodeResult:
    unique_id: str
    status: str
    message: str
    seconds: float
    sql: str | None = None
    """As compiled."""

    @property
    def failed(self) -> bool:
        return self.status in ("error", "fail")


def profile(project: Project) -> dict[str, Any]:
    settings = project.settings.warehouse
    if settings.engine == "duckdb":
        return {
            "type": "duckdb",
            "path": str(project.settings.duckdb_path),
            "schema": "billing_norm",
            "threads": 2,  # One model is compiled while another runs. More would only divide the memory limit.
            "config_options": OFFLINE | engine_options(project.settings),
            "settings": {"TimeZone": "UTC"},
        }
    access = {"method": "oauth-secrets", "token": "emulator"} if settings.is_emulator else {"method": "oauth"}
    return {
        "type": "bigquery",
        **access,
        "project": settings.project or project.bigquery_client.project,
        "dataset": f"{settings.dataset_prefix}billing_norm",
        "location": settings.location,
        "threads": 4,
        "maximum_bytes_billed": settings.maximum_bytes_billed,
        "job_execution_timeout_seconds": JOB_SECONDS,
        **({"api_endpoint": settings.api_endpoint} if settings.api_endpoint else {}),
    }


def deadline(project: Project) -> float | None:
    """In seconds. BigQuery can keep dbt waiting for ever, where DuckDB is at work for as long as it takes."""
    return DBT_SECONDS if project.dialect.engine == "bigquery" else None


def write_profile(project: Project, folder: Path) -> None:
    profiles = {"billing_assets": {"target": "warehouse", "outputs": {"warehouse": profile(project)}}}
    (folder / "profiles.yml").write_text(json.dumps(profiles, ensure_ascii=False), encoding="utf-8")


def parse_environment(project: Project) -> dict[str, str]:
    """What shapes the graph. The rest is read only while executing, which keeps dbt's parse cache valid."""
    warehouse = project.settings.warehouse
    ours = [source for source in project.sources if not is_private(source)]
    staging = {
        role: sorted({f"stg_{source.type}" for source in ours if source.role == role})
        for role in ("cost", "events", "queries", "revenue")
    }
    return {
        "BILLING_DBT_ROUTINE": "true",  # leaves grain tests, unit tests and contracts to `billing dbt`
        "BILLING_DBT_STAGING": json.dumps(staging),
        "BILLING_DBT_DATASET_PREFIX": warehouse.dataset_prefix if warehouse.engine == "bigquery" else "",
    }


def input_environment(inputs: Mapping[str, Any]) -> dict[str, str]:
    environment = {}
    for name, value in inputs.items():
        text = to_json(value)
        chunks = [text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK)]
        environment[f"BILLING_DBT_{name.upper()}"] = str(len(chunks))
        environment |= {f"BILLING_DBT_{name.upper()}_{index}": chunk for index, chunk in enumerate(chunks)}
    return environment


class Dbt:
    def __init__(self, project: Project, launcher: Launcher | None = None, *, extension: Path | None = None) -> None:
        """`extension` is a folder whose `packages` are installed beside our project. dbt then writes only there."""
        self._project = project
        self._launch: Launcher = launcher or partial(launch, seconds=deadline(project))
        self._environment = parse_environment(project)
        self._environment["BILLING_DBT_PACKAGES"] = str(extension / "packages") if extension else "dbt_packages"
        self._home = extension or project.settings.state_folder / "dbt"
        # Not from the profile, which can need credentials: Dagster must load without them to say that they are gone.
        warehouse = project.settings.warehouse.model_dump_json(), str(project.settings.duckdb_path)
        shape = digest(code_fingerprint(), *warehouse, to_json(self._environment), *project.settings.own_dimensions)
        self._parsed = self._home / f"parsed-{shape}"

    @property
    def is_parsed(self) -> bool:
        return parse_cache.is_whole(self._parsed)

    @property
    def is_cache_damaged(self) -> bool:
        return self._parsed.exists() and not self.is_parsed

    def manifest(self) -> Path:
        """Parse once for each version of the project, its source types and its dimensions, and again if damaged."""
        if not self.is_parsed:
            self._home.mkdir(parents=True, exist_ok=True)
            with FileLock(self._home / "parse.lock"):
                early_start.finish_parse(self._environment)
                # Another process may have parsed while this one waited.
                if not self.is_parsed:
                    self._parse()
        return self._parsed / parse_cache.MANIFEST

    def _parse(self) -> None:
        with TemporaryDirectory(dir=self._home) as folder:
            target = Path(folder, "target")
            output = self._launch(self._arguments(["parse"], target), self._environment)
            if not self._keep(target):
                raise BuildError(f"dbt could not parse its project into {self._home}:\n{output.strip()[-2000:]}")

    def _keep(self, target: Path) -> bool:
        add_own_columns(target / parse_cache.MANIFEST, self._project.settings.own_dimensions)
        return self.is_parsed or parse_cache.keep(target, self._parsed)

    @contextmanager
    def getting_ready(self) -> Iterator[None]:
        """Start the next build's process, unless one waits already. If the project needs parsing, it does that too.

        Nothing waits for it here. If its parse fails, whoever needs the manifest tries again, and gets the error.
        """
        if early_start.is_waiting:
            yield
            return
        self._home.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._home) as folder:
            target, command = Path(folder, "target"), ["parse"]
            if self.is_parsed:
                self._with_parse_cache(target)
                command.append("--no-write-json")
            with early_start.parsing(self._arguments(command, target), self._environment, lambda: self._keep(target)):
                yield

    def build(self, selection: str, inputs: Mapping[str, Any]) -> list[NodeResult]:
        """Call while holding the warehouse's lock. The last build's SQL stays in `dbt/last-build`."""
        target = self._with_parse_cache(self._home / "last-build")
        arguments = self._arguments(["build", "--select", selection], target)
        output = self._launch(arguments, self._environment | input_environment(inputs))
        try:
            results = json.loads((target / "run_results.json").read_bytes())["results"]
        except (FileNotFoundError, ValueError):
            raise BuildError(f"dbt stopped before it finished: {self._explain(output.strip()[-2000:])}") from None
        return list(map(self._node_result, results))

    def _node_result(self, result: Mapping[str, Any]) -> NodeResult:
        message = self._explain(result["message"] or "")
        return NodeResult(
            result["unique_id"], result["status"], message, result["execution_time"], result["compiled_code"]
        )

    def _with_parse_cache(self, target: Path) -> Path:
        partial_parse = self.manifest().with_name(parse_cache.PARTIAL_PARSE)
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        if partial_parse.exists():
            shutil.copy(partial_parse, target)
        return target

    def _arguments(self, command: list[str], target: Path) -> list[str]:
        target.mkdir(exist_ok=True)
        write_profile(self._project, target)
        arguments = [*command, "--project-dir", str(DBT_FOLDER), "--no-use-colors", "--quiet"]
        arguments += ["--log-level-file", "info", "--no-send-anonymous-usage-stats"]
        for option in ("--profiles-dir", "--target-path", "--log-path"):
            arguments += [option, str(target)]
        return arguments

    def _explain(self, message: str) -> str:
        return explain_byte_cap(message, self._project.settings.warehouse)
