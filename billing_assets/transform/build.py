"""Rebuilding a window of days."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from billing_assets.errors import BuildError
from billing_assets.forecast.mart import build_forecast
from billing_assets.planner.inputs import window_input
from billing_assets.planner.plan import REACH, Step, read_plan
from billing_assets.project import Project
from billing_assets.transform.dbt_command import EVERYTHING, QUERIES_ONLY, Dbt, NodeResult
from billing_assets.transform.restatements import record_totals
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.load_filters import read_load_filters

log = logging.getLogger(__name__)


def head_start(project: Project) -> AbstractContextManager[None]:
    """If days are stale already, as on each day's first run, dbt gets ready while the sources are read."""
    if project.dialect.engine != "duckdb":
        return nullcontext()  # asking BigQuery would take longer than it saves
    with project.warehouse() as warehouse:
        is_due = bool(read_plan(warehouse, project).builds())
    return Dbt(project).getting_ready() if is_due else nullcontext()


def build(
    project: Project, warehouse: Warehouse, dbt: Dbt, step: Step, on_result: Callable[[NodeResult], None]
) -> None:
    """Always the whole chain, from staging on: staging's views hold the window, and the layers must agree."""
    log.info("Building %s%s", "query costs for " if step.queries_only else "", step.window)
    plan = read_plan(warehouse, project)
    plan.record(warehouse, plan.started(step), project.clock())
    inputs = {**plan.inputs, **window_input(project, step.window)}
    if project.dialect.engine == "bigquery":
        tables = [table.short_name for source in project.sources for table in source.raw_tables]
        days_read = step.window.reaching_back(max(REACH[track] for track in step.tracks))
        inputs["load_filters"] = read_load_filters(warehouse, tables, days_read)
    with warehouse.lent_to_dbt():
        results = dbt.build(QUERIES_ONLY if step.queries_only else EVERYTHING, inputs)
    for result in results:
        on_result(result)
    if failures := [
        f"{result.unique_id.split('.')[2]} failed: {result.message}" for result in results if result.failed
    ]:
        raise BuildError("; ".join(failures))
    if not step.queries_only:
        build_forecast(project, warehouse, step.window)
        record_totals(project, warehouse, step.window)
    plan.record(warehouse, plan.finished(step), project.clock(), after=1)
