"""Building the user's own models, seeds and tests, after ours."""

import logging

from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError, ExtensionError, WarehouseError
from billing_assets.pipeline.build.dbt_command import NodeResult
from billing_assets.pipeline.build.models import is_daily
from billing_assets.pipeline.extensions.package import Node, custom_package, is_users_table
from billing_assets.pipeline.planner.followers import asset_follower, models_follower
from billing_assets.pipeline.planner.inputs import window_input
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import Project
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.interface import Warehouse

log = logging.getLogger(__name__)

SUBJECT = "extensions"
"""This step's name in the run log, in alerts and in Dagster."""


def build_extensions(
    project: Project, warehouse: Warehouse, results: list[NodeResult], problem: str | None, *, is_forced: bool
) -> None:
    """Fails for a `problem` with the user's Python too, and stays stale until all is well, so that every run tells.

    `results` is filled even when this raises.
    """
    whole = asset_follower(read_plan(warehouse, project), project.settings, SUBJECT)
    stale = Window.spanning(whole.stale_days or [project.today])
    whole.record(project, warehouse, stale, is_done=False)
    problems = [problem] if problem else []
    try:
        if project.settings.extensions.dbt:
            build_models(project, warehouse, results, is_forced=is_forced)
    except BillingError as error:
        problems.append(str(error))
    if problems:
        raise ExtensionError(" ".join(problems))
    whole.record(project, warehouse, stale, is_done=True)


def build_models(project: Project, warehouse: Warehouse, results: list[NodeResult], *, is_forced: bool) -> None:
    """The stale days; if forced and there are none, every day."""
    models = models_follower(read_plan(warehouse, project), project.settings)
    package = custom_package(project)

    def build_window(window: Window) -> None:
        log.info("Building your models for %s", window)
        results[:] = package.build(warehouse, {**models.plan.inputs, **window_input(project, window)})
        package.refuse_failures(results)
        models.record(project, warehouse, window, is_done=True)

    if (stale := models.stale_days) or is_forced:
        window = Window.spanning(stale) if stale else project.history
        if window != project.history and has_dropped_table(project, warehouse):
            window = project.history
        models.record(project, warehouse, window, is_done=False)
        under_byte_cap(window, build_window)


def has_dropped_table(project: Project, warehouse: Warehouse) -> bool:
    """A windowed model's table would be made anew with only the stale days in it."""
    return any(_is_dropped(warehouse, node) for node in custom_package(project).nodes().values())


def _is_dropped(warehouse: Warehouse, node: Node) -> bool:
    if not is_users_table(node) or not is_daily(node):
        return False
    table, day = warehouse.table(f"{node['config']['schema']}.{node['alias']}"), node["config"]["meta"].get("day")
    try:
        warehouse.query(f"select 1 from {table} where {day} = date '2010-01-01'")
    except WarehouseError:
        return True
    return False
