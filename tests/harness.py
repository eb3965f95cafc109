"""An installation in a temporary folder, driven without Dagster. dbt is real, and runs in this process for speed."""

import contextlib
import io
import os
import pickle
import re
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from unittest import mock
from uuid import uuid4

from billing_assets.alerts.delivery import send_unsent
from billing_assets.checks.runner import all_checks, run_checks
from billing_assets.config.settings import Settings, read_toml
from billing_assets.pipeline.build import dbt_overhead
from billing_assets.pipeline.build.dbt_command import Dbt, parse_environment
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.ingest.load import load_source
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.pipeline.run_log import StageFailedError, logged
from billing_assets.project import Project, demo_project
from billing_assets.warehouse.dialect import within
from tests.speed import dbt_memos
from tests.speed.opening import detach_sums, kept_open, looked_at
from tests.speed.reparsing import for_this_site, from_an_earlier_parse
from tools.statement_shapes import DATASET_PREFIX

DEMO_NOW = datetime(2026, 12, 17, 14, tzinfo=UTC)
SAMPLE_CLOCKS = {
    "first": datetime(2027, 1, 1, 14, tzinfo=UTC),
    "mid": DEMO_NOW,
    "last": datetime(2026, 12, 31, 14, tzinfo=UTC),
}

SIDE_MARTS = (
    *("daily_metric_costs+", "daily_serving_costs+", "daily_llm_cost", "query_table_layouts", "+daily_query_cost"),
    *("cost_trend_rolling_7d", "monthly_cost_by_app", "top_cost_drivers_30d"),
)
"""No total, status or forecast comes from these, and they are a quarter of a small build."""

_manifests = {}


class InProcessDbt(Dbt):
    """Parses once per test process for each engine and set of source types."""

    writes_files = False
    """Besides the results, which hold each node's SQL too."""

    def __init__(self, project, launcher=None, lean=False):
        super().__init__(project, self._invoke)
        self._excluded = [word for model in SIDE_MARTS if lean for word in ("--exclude", model)]
        warehouse = project.settings.warehouse
        environment = parse_environment(project)
        staging = environment.pop("BILLING_DBT_STAGING")
        self._kind = str([warehouse.engine, warehouse.project, project.settings.duckdb_path.name])
        self._kind += re.sub(DATASET_PREFIX, "any", str(environment))
        self._key = self._kind + staging

    def manifest(self):
        self._home.mkdir(parents=True, exist_ok=True)
        return self._home / "unused"

    def _invoke(self, arguments, environment):
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager
        from dbt.cli.main import dbtRunner
        from dbt.contracts.graph.nodes import ParsedNode

        dbt_overhead.trim()
        dbt_memos.install()
        detach_sums()
        printed, target = io.StringIO(), arguments[arguments.index("--target-path") + 1]
        arguments = arguments if self.writes_files else [*arguments, "--no-write-json", "--log-level-file", "none"]
        with (
            mock.patch.dict(os.environ, environment),
            contextlib.nullcontext() if self.writes_files else mock.patch.object(ParsedNode, "write_node"),
            contextlib.redirect_stdout(printed),
        ):
            if self._key not in _manifests:
                with from_an_earlier_parse(self._kind + arguments[arguments.index("--project-dir") + 1]):
                    parsed = dbtRunner().invoke(["parse", "--no-write-json", *arguments[3:]])
                assert parsed.success, parsed.exception
                _manifests[self._key] = parsed.result, pickle.dumps((parsed.result.nodes, parsed.result.sources))
            parsed, nodes = _manifests[self._key]
            manifest = object.__new__(type(parsed))  # `copy` muddles its fields
            vars(manifest).update(vars(parsed))
            manifest.nodes, manifest.sources = pickle.loads(for_this_site(nodes))  # dbt compiles them in place
            result = dbtRunner(manifest=manifest).invoke([*arguments, *self._excluded, "--threads", "1"])
            if result.result is not None:
                result.result.write(f"{target}/run_results.json")
        # dbt-duckdb keeps its connection, and so the file, until the process ends.
        if DuckDBConnectionManager._ENV is not None:
            DuckDBConnectionManager._ENV.close()
            DuckDBConnectionManager._ENV = None
        detach_sums()
        return f"{printed.getvalue()}{result.exception or ''}"


def _ingest(project, window, source=None):
    errors = {}
    for each in project.sources:
        if source in (None, each.name):
            try:
                with logged(project, uuid4().hex, "ingest", each.name, window):
                    load_source(project, each, window)
            except StageFailedError as error:
                errors[each.name] = str(error)
    return errors


def _build(project, lean):
    try:
        with project.warehouse() as warehouse:
            steps = read_plan(warehouse, project).builds()
            for step in steps:
                build(project, warehouse, InProcessDbt(project, lean=lean), step, lambda result: None)
    finally:
        project.publish()  # as `billing run` does, even after a failure
    return steps


def _check(project):
    with project.warehouse() as warehouse:
        window = read_plan(warehouse, project).check().window
    results = run_checks(project, all_checks(project), window)
    return {(f"freshness:{c.table.split('.')[1]}" if c.name == "freshness" else c.name): r for c, r in results}


class Site:
    """Set `now`, `environ` and `transport` freely between steps. A `lean` one builds no `SIDE_MARTS`."""

    def __init__(self, folder: Path, now: datetime = datetime(2026, 7, 20, 12, tzinfo=UTC), lean=False):
        self.folder = folder
        self.lean = lean
        self.now = now
        self.environ = {}
        self.transport = None
        self.slept = []
        self.file = folder / "billing.toml"

    def configure(self, toml: str) -> "Site":
        self.write("billing.toml", toml)
        return self

    def write(self, name: str, content: str | bytes) -> Path:
        """The file is dated `now`, as if it had just been delivered."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (self.now.timestamp(),) * 2)
        return path

    @property
    def project(self) -> Project:
        document = read_toml(self.file)
        if document.get("demo"):
            return demo_project(document, self.file, lambda: self.now)
        settings = Settings.parse(document, self.file)
        return Project(settings, self.environ, lambda: self.now, lambda: self.transport, self.slept.append)

    @contextlib.contextmanager
    def _session(self):
        project = self.project
        with kept_open(project), project.session():
            yield project

    def ingest(self, window=None, source=None) -> dict[str, str]:
        """Returns the error of each source that failed."""
        with self._session() as project:
            return _ingest(project, window, source)

    def build(self) -> list:
        """Builds what is stale and returns the steps that it took."""
        with self._session() as project:
            return _build(project, self.lean)

    def check(self) -> dict:
        """Returns each check's result by name; freshness as `freshness:<raw table>`."""
        with self._session() as project:
            return _check(project)

    def load(self, window=None) -> None:
        """Ingest, expecting no failure, and build."""
        with self._session() as project:
            assert _ingest(project, window) == {}
            _build(project, self.lean)

    def run(self, window=None) -> dict[str, str]:
        project = self.project
        with kept_open(project):
            with project.session():
                errors = _ingest(project, window)
                _build(project, self.lean)
                _check(project)
            send_unsent(project)
        return errors

    def query(self, sql: str, **parameters) -> list[dict]:
        """Opens the warehouse as a run does, so it is also prepared and published."""
        with self.project.warehouse() as warehouse:
            return warehouse.query(sql, **parameters)

    def rows(self, table: str, columns: str, where: str = "true", day: str = "usage_date") -> list[dict]:
        """Works on both engines."""
        project = self.project
        with looked_at(project) as warehouse:
            bound = within(day, project.history)
            return warehouse.query(f"select {columns} from {warehouse.table(table)} where {bound} and ({where})")

    def total(self, table="billing_norm.fact_cost_line_items", where="true", column="cost_usd") -> Decimal:
        return self.rows(table, f"coalesce(sum({column}), 0) as total", where)[0]["total"]

    def alerts(self) -> list[dict]:
        with looked_at(self.project) as warehouse:
            outbox = warehouse.table("ops.alert_outbox")
            return warehouse.query(f"select alert_key, title, body, page from {outbox} order by raised_at, alert_key")

    def cli(self, *arguments: str, **environ: str) -> subprocess.CompletedProcess:
        """The real command in its own process, on the real clock."""
        command = [sys.executable, "-m", "billing_assets", *arguments]
        env = os.environ | self.environ | environ
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, check=False)
