"""Building a private source's staging model into a table, for the days whose loads or code have changed."""

import logging
from collections.abc import Mapping
from datetime import date

from billing_assets.connector.delivery import to_json
from billing_assets.connector.private import UnloadedSource
from billing_assets.connector.registry import is_private
from billing_assets.connector.source import Source
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import ExtensionError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.extensions.contract import check_contract
from billing_assets.pipeline.extensions.package import staging_package
from billing_assets.pipeline.planner.dbt_files import code_fingerprint, digest
from billing_assets.pipeline.planner.inputs import source_inputs, window_input
from billing_assets.pipeline.planner.plan import Plan, read_plan
from billing_assets.pipeline.planner.staged import Staging, is_readable, staging_inputs, staging_model
from billing_assets.project import Project
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.bigquery.load_filters import read_load_filters
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.marks import mark

log = logging.getLogger(__name__)


def stage(project: Project, source: Source) -> None:
    """Does nothing for a source of ours, whose staging model is part of our build."""
    if not is_private(source):
        return
    with project.warehouse() as warehouse:
        plan = read_plan(warehouse, project)
        staging = _staging_of(plan, source)
        if staging.staged and not is_readable(warehouse, staging.model):
            log.warning("%s is gone or altered, so all of its days are staged again", _table(staging))
            _record(project, warehouse, plan, staging, dict.fromkeys(staging.staged))
            plan = read_plan(warehouse, project)
        # What was staged before the user's Python broke goes on counting.
        if not isinstance(source, UnloadedSource) and (stale := _stale_days(project, plan, source)):
            under_byte_cap(Window.spanning(stale), lambda window: _stage_window(project, warehouse, source, window))


def types_to_stage(project: Project, plan: Plan) -> set[str]:
    """For noticing an edit between two ingests."""
    loaded = [each for each in project.sources if is_private(each) and not isinstance(each, UnloadedSource)]
    found = set()
    for source in loaded:
        try:
            is_due = bool(_stale_days(project, plan, source))
        except Exception:  # the user's code; the ingest will meet the same error and report it
            is_due = True
        found |= {source.type} if is_due else set()
    return found


def _stage_window(project: Project, warehouse: Warehouse, source: Source, window: Window) -> None:
    log.info("%s: staging %s", source.name, window)
    plan = read_plan(warehouse, project)
    staging = _staging_of(plan, source)
    wanted = {day: each for day, each in _fingerprints(project, staging, source).items() if day in window}
    _record(project, warehouse, plan, staging, dict.fromkeys(wanted))

    inputs = {**plan.inputs, **window_input(project, window), **staging_inputs([])}
    inputs["sources"] = [source_inputs(each, project.settings) for each in _of_type(project, source)]
    if project.dialect.engine == "bigquery":
        tables = [table.short_name for table in source.raw_tables]
        inputs["load_filters"] = read_load_filters(warehouse, tables, window.reaching_back(Track.COSTS.reach))
    package = staging_package(project, source)
    results = package.build(warehouse, inputs)
    package.refuse_failures(results)
    if not any(each.unique_id.endswith(f".{staging.model}") for each in results):
        raise ExtensionError(f"{staging.model} is disabled, so the source cannot be counted.")
    check_contract(project, warehouse, _table(staging), _of_type(project, source), window)
    _record(project, warehouse, plan, staging, wanted, after=1)


def _stale_days(project: Project, plan: Plan, source: Source) -> list[date]:
    staging = _staging_of(plan, source)
    return [day for day, each in _fingerprints(project, staging, source).items() if staging.staged.get(day) != each]


def _fingerprints(project: Project, staging: Staging, source: Source) -> dict[date, str]:
    """A staging model may read as far back as our own do."""
    settings = [source_inputs(each, project.settings) for each in _of_type(project, source)]
    rates = [rate.model_dump() for rate in project.settings.currency_rates]
    code = digest(code_fingerprint(), staging_package(project, source).fingerprint, to_json([settings, rates]))
    reach = range(Track.COSTS.reach + 1)
    return {day: digest(code, *(staging.loads.get(day - back * DAY, "") for back in reach)) for day in staging.loads}


def _record(
    project: Project,
    warehouse: Warehouse,
    plan: Plan,
    staging: Staging,
    days: Mapping[date, str | None],
    after: int = 0,
) -> None:
    """A day without a fingerprint is marked as not staged."""
    marks = [mark(staging.model, day, inputs and staging.loads[day], inputs) for day, inputs in days.items()]
    plan.record(warehouse, marks, project.clock(), after=after)


def _staging_of(plan: Plan, source: Source) -> Staging:
    return next(each for each in plan.stagings if each.model == staging_model(source.type))


def _of_type(project: Project, source: Source) -> list[Source]:
    return [each for each in project.sources if each.type == source.type]


def _table(staging: Staging) -> str:
    return f"billing_norm.{staging.model}"
