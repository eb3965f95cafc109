"""Rebuilding a window of days."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from time import perf_counter
from typing import Any

from billing_assets.analysis.duplicates.record import record_duplicates
from billing_assets.analysis.forecast.mart import build_forecast
from billing_assets.core import progress
from billing_assets.core.days import Window, runs_of
from billing_assets.core.errors import BillingError, BuildError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.build.dbt_command import SELECTIONS, Dbt, NodeResult
from billing_assets.pipeline.build.fact_views import fact_views_input, facts_kept_unless_rebuilt
from billing_assets.pipeline.build.failing_rows import with_failing_rows
from billing_assets.pipeline.build.models import PYTHON_MARTS
from billing_assets.pipeline.build.restatements import record_totals
from billing_assets.pipeline.planner.inputs import window_input
from billing_assets.pipeline.planner.plan import Plan, Step, read_plan
from billing_assets.project import Project
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.bigquery.load_filters import read_load_filters
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.tables.duplicates import DUPLICATE_COSTS

log = logging.getLogger(__name__)


@contextmanager
def head_start(project: Project) -> Iterator[None]:
    """dbt gets ready while sources are read, if it is known already to have work."""
    with ExitStack() as started:
        with suppress(BillingError, OSError):  # The run itself will meet these, and explain them.
            if not (dbt := Dbt(project)).is_parsed or _seems_stale(project):
                started.enter_context(dbt.getting_ready())
        yield


def _seems_stale(project: Project) -> bool:
    if project.dialect.engine != "duckdb":  # asking BigQuery would take longer than it saves
        return False
    with project.reader() as reader:
        return bool(read_plan(reader, project).builds())


def build(
    project: Project, warehouse: Warehouse, dbt: Dbt, step: Step, on_result: Callable[[NodeResult], None]
) -> None:
    """In as many windows as BigQuery's byte cap calls for. `on_result` hears of the last: those before it passed."""
    results: list[NodeResult] = []

    def build_window(window: Window) -> None:
        results.clear()
        part = replace(step, window=window)
        log.info("Building %s for %s", part.track, window)
        plan = read_plan(warehouse, project)
        if part.track is Track.COSTS and (plan.may_have_duplicates or warehouse.read_whole(DUPLICATE_COSTS)):
            # Ingestion has done this, unless it was cut short or the settings have changed since.
            record_duplicates(project, warehouse)
            plan = read_plan(warehouse, project)
        # DuckDB's facts are views, so any build takes every new load and rule into them.
        plan.record(warehouse, plan.started(part, with_stale_days=project.dialect.engine == "duckdb"), project.clock())
        results.extend(_run_dbt(project, warehouse, dbt, plan, part))
        if failures := [f"{each.unique_id.split('.')[2]} failed: {each.message}" for each in results if each.failed]:
            raise BuildError("; ".join(failures))
        later: list[Row] = []
        if part.track is Track.COSTS:
            progress.note("the forecast")
            began = perf_counter()
            later = _days_that_carry_a_balance(project, plan, window)
            for days in runs_of([*window, *(mark["usage_date"] for mark in later)]):
                build_forecast(project, warehouse, days)
            results.extend(NodeResult(mart, "success", "", perf_counter() - began) for mart in PYTHON_MARTS)
            record_totals(project, warehouse, window)
        plan.record(warehouse, [*plan.finished(part), *later], project.clock(), after=1)

    try:
        under_byte_cap(step.window, build_window)
    finally:
        for result in results:
            on_result(result)


def _days_that_carry_a_balance(project: Project, plan: Plan, window: Window) -> list[Row]:
    """The marks of the built days after the window, if it can change a grant's balance.

    A balance reaches further than a fingerprint does. Python's marts are made again for these days, and recording
    their marks again has them published. A routine build ends today, so it has none.
    """
    if not any(grant.since.replace(day=1) < window.end for grant in project.settings.credits):
        return []
    stale = set(plan.stale_days(Track.COSTS))
    built = plan.recorded[Track.COSTS].items()
    return [mark for day, mark in built if window.end <= day < plan.history.end and day not in stale]


def _run_dbt(project: Project, warehouse: Warehouse, dbt: Dbt, plan: Plan, step: Step) -> list[NodeResult]:
    """Always the whole chain, from staging on: staging's views hold the window, and the layers must agree."""
    inputs = step_inputs(project, warehouse, plan, step)
    with facts_kept_unless_rebuilt(warehouse) if step.track is Track.COSTS else nullcontext():
        with warehouse.lent_to_dbt():
            results = dbt.build(SELECTIONS[step.track], inputs)
        return [with_failing_rows(warehouse, each) for each in results]


def step_inputs(project: Project, warehouse: Warehouse, plan: Plan, step: Step) -> dict[str, Any]:
    """All that dbt reads through `build_input`."""
    inputs = {**plan.inputs, **window_input(project, step.window)}
    if project.dialect.engine == "bigquery":
        tables = [table.short_name for source in project.sources for table in source.raw_tables]
        days_read = step.window.reaching_back(step.track.reach)
        inputs["load_filters"] = read_load_filters(warehouse, tables, days_read)
    else:
        inputs["fact_views"] = fact_views_input(project, warehouse, step.window)
    return inputs
