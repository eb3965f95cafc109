"""The daily pruning, and which of Dagster's runs and ticks it may take. Other code locations may share the instance."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import dagster as dg

from billing_assets.config.retention import cutoff
from billing_assets.core.errors import BillingError
from billing_assets.core.tracks import Track
from billing_assets.orchestration.failures import EXTENSIONS
from billing_assets.orchestration.jobs import TRACK_TAG
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.orchestration.run_storage import RunStorage
from billing_assets.orchestration.triggers import Trigger
from billing_assets.pipeline.pruning.prune import prune
from billing_assets.project import Project
from billing_assets.runs.stages import BUILD, CHECK, INGEST, SEND_ALERTS
from billing_assets.warehouse.tables.schema import CUSTOM_DATASET, DATASETS

PRUNE = "prune"
_JOBS = (INGEST, BUILD, CHECK, SEND_ALERTS, EXTENSIONS, PRUNE, "__ASSET_JOB")
_PRUNED_ON = "billing/pruned_on"


def prune_if_due(project: Project, instance: dg.DagsterInstance) -> list[str]:
    """Returns what went wrong."""
    return prune(project, [] if instance.is_ephemeral else [lambda: _prune_dagster(project, instance)])


def _prune_dagster(project: Project, instance: dg.DagsterInstance) -> None:
    now, retention, today = project.clock(), project.settings.retention, {_PRUNED_ON: str(project.today)}
    if instance.run_storage.get_cursor_values({_PRUNED_ON}) == today:
        return
    instance.run_storage.set_cursor_values(today)
    succeeded_before, failed_before = cutoff(retention.run_days, now), cutoff(retention.failed_run_days, now)
    _purge_ticks(instance, succeeded_before)
    others = [status for status in dg.DagsterRunStatus if status is not dg.DagsterRunStatus.SUCCESS]
    expired = [
        *_our_runs(instance, [dg.DagsterRunStatus.SUCCESS], succeeded_before),
        *_our_runs(instance, others, failed_before),
    ]
    assets = [key for key in instance.all_asset_keys() if key.path[0] in {*DATASETS, CUSTOM_DATASET} - {"ops"}]
    RunStorage(instance).delete(expired, assets)


def _our_runs(instance: dg.DagsterInstance, statuses: Sequence[dg.DagsterRunStatus], before: datetime) -> Iterator[str]:
    for job in _JOBS:
        wanted, cursor = dg.RunsFilter(job_name=job, statuses=statuses, updated_before=before), None
        while runs := instance.get_runs(wanted, cursor, limit=1000):
            yield from (run.run_id for run in runs if _is_ours(run))
            cursor = runs[-1].run_id


def _is_ours(run: dg.DagsterRun) -> bool:
    """A job's name proves nothing: anyone may have an `ingest`."""
    origin = run.job_code_origin and run.job_code_origin.repository_origin.code_pointer
    if TRACK_TAG in run.tags or getattr(origin, "module", None) == "billing_assets.definitions":
        return True
    match run.run_config:
        case {"ops": {"send": {"config": {"unreported": _}}}}:
            return run.job_name == SEND_ALERTS
    return run.job_name == EXTENSIONS and not origin  # `billing run` gives its runs no origin


def _purge_ticks(instance: dg.DagsterInstance, before: datetime) -> None:
    states = instance.all_instigator_state()
    ours = {state.repository_selector_id for state in states if state.instigator_name == Trigger.REBUILD_STALE_DAYS}
    for state in states:
        if state.repository_selector_id in ours and state.instigator_name in list(Trigger):
            instance.purge_ticks(state.instigator_origin_id, state.selector_id, before.timestamp())


@dg.op(description="Deletes what `[retention]` no longer keeps, unless that has been done today.")
def prune_history(context: dg.OpExecutionContext, billing: ProjectResource) -> None:
    with billing.step() as project:
        if errors := prune_if_due(project, context.instance):
            raise BillingError("\n".join(errors))


@dg.job(name=PRUNE, tags={TRACK_TAG: Track.COSTS.value}, description="Delete old runs, logs and routine rows.")
def prune_job() -> None:
    prune_history()


prune_daily = dg.ScheduleDefinition(
    name=Trigger.PRUNE_DAILY.value,
    description="Keeps Dagster's storage, `ops` and the state folder from growing without end.",
    job=prune_job,
    cron_schedule="5 3 * * *",  # when the default schedules are at rest
    execution_timezone="UTC",
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
