"""What `billing doctor` tries of the user's own code. Nothing is built."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from billing_assets.config.extensions import import_python
from billing_assets.connector.private import UnloadedSource
from billing_assets.connector.registry import is_private
from billing_assets.connector.source import Source
from billing_assets.core.errors import ExtensionError
from billing_assets.pipeline.extensions.package import custom_package, is_users_table, staging_package
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.pipeline.planner.staged import staging_model
from billing_assets.pipeline.run_log import failing_steps
from billing_assets.project import Project

LoadSteps = Callable[[Project], Collection[str]]
"""Joins the user's Dagster definitions to ours and names the ops that we run for them, or raises."""


def extension_probes(project: Project, load_steps: LoadSteps) -> Iterator[tuple[str, Callable[[], str]]]:
    if project.settings.extensions.dbt:
        yield "extensions.dbt", partial(_probe_dbt, project)
    loaded = {s.type: s for s in project.sources if is_private(s) and not isinstance(s, UnloadedSource)}
    for source in loaded.values():
        yield staging_model(source.type), partial(_probe_staging, project, source)
    if project.settings.extensions:
        yield "extensions", partial(_probe_steps, project, load_steps)


def _probe_dbt(project: Project) -> str:
    count = sum(map(is_users_table, custom_package(project).nodes().values()))
    return f"{project.settings.extensions.dbt} parses, with {count} models and seeds"


def _probe_staging(project: Project, source: Source) -> str:
    staging_package(project, source).nodes()
    with project.warehouse() as warehouse:
        [staging] = [s for s in read_plan(warehouse, project).stagings if s.model == staging_model(source.type)]
        if staging.unstaged:
            errors = failing_steps(warehouse, "ingest")
            cause = next((f" At the last run: {errors[name]}" for name in staging.sources if name in errors), "")
            raise ExtensionError(
                f"{len(staging.unstaged)} loaded days are not staged, so totals are incomplete.{cause}"
            )
    return f"parses, and has staged {len(staging.staged)} days"


def _probe_steps(project: Project, load_steps: LoadSteps) -> str:
    import_python(project.settings)
    steps = load_steps(project)
    with project.warehouse() as warehouse:
        errors = failing_steps(warehouse, "build")
    if failures := [f"{step} failed at its last run: {errors[step]}" for step in steps if step in errors]:
        raise ExtensionError(" ".join(failures))
    return "Dagster loads, and no model or asset failed at its last run"
