"""Schedules ingest; one sensor rebuilds and checks; another sends alerts.

The sensors watch Dagster's own run records, which cost nothing. BigQuery bills every query, so the
warehouse is asked only when a run has ended, the settings have changed, or hours have passed.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg

from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.core.errors import NothingBuiltError, WarehouseError
from billing_assets.core.tracks import Track
from billing_assets.orchestration.failures import EXTENSIONS, unreported, was_interrupted, was_refused
from billing_assets.orchestration.jobs import TRACK_TAG, Jobs
from billing_assets.orchestration.lost_runs import fail_lost_runs
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.orchestration.triggers import Trigger
from billing_assets.pipeline.extensions.staging import types_to_stage
from billing_assets.pipeline.planner.dbt_files import code_fingerprint, digest
from billing_assets.pipeline.planner.followers import extensions_version
from billing_assets.pipeline.planner.plan import Plan, Step, read_plan
from billing_assets.pipeline.run_log import sources_tried
from billing_assets.project import Project
from billing_assets.runs.stages import BUILD, CHECK, INGEST, SEND_ALERTS
from billing_assets.warehouse.duckdb.published import DamagedCopyError
from billing_assets.warehouse.tables.schema import DATASETS

_TICK_SECONDS = 10
_QUIET_POLL = timedelta(hours=13)  # Longer than the default wait between ingests, so that it normally adds nothing.
_WAIT_FOR_INGESTS = timedelta(minutes=10)
_WAIT_FOR_FIRST_INGESTS = timedelta(hours=6)
_WAIT_FOR_RELOAD = timedelta(hours=1)
_RETRY_AFTER = timedelta(minutes=20)

_INGEST_SOURCES = "Fetches each source's recent days and gaps, in one run for each type of source."
_INGEST_QUERIES = "Fetches BigQuery's query jobs. Only the mart and the check of query costs follow."

_STATUS = dg.DagsterRunStatus
_ENDED = [_STATUS.SUCCESS, _STATUS.FAILURE, _STATUS.CANCELED]
_ACTIVE = [_STATUS.QUEUED, _STATUS.NOT_STARTED, _STATUS.STARTING, _STATUS.STARTED, _STATUS.CANCELING]
# A run whose process vanished can stay STARTED for ever, and must not stop the sensors.
_PRESUMED_DEAD = timedelta(hours=1)


def schedules(project: Project, jobs: Jobs) -> list[dg.ScheduleDefinition]:
    def schedule(name: str, cron: str, description: str, kinds: list[type[Source]]) -> dg.ScheduleDefinition:
        @dg.schedule(
            name=name,
            description=description,
            cron_schedule=cron,
            execution_timezone="UTC",
            job=jobs.ingest_job,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
        def one_run_per_type(billing: ProjectResource) -> Iterator[dg.RunRequest]:
            for kind in kinds:
                yield jobs.ingest(kind, Window.ending(billing.load().today, 1)).request(run_key=kind.type)

        return one_run_per_type

    wanted = {
        Track.COSTS: (Trigger.INGEST_SOURCES.value, project.settings.ingest_cron, _INGEST_SOURCES),
        Track.QUERIES: (Trigger.INGEST_QUERIES.value, project.settings.schedules.queries, _INGEST_QUERIES),
    }
    kinds = {track: [kind for kind in jobs.source_types.values() if kind.track() is track] for track in wanted}
    return [schedule(*wanted[track], kinds[track]) for track in wanted if kinds[track]]


def _ended_since(context: dg.SensorEvaluationContext, cursor: dict[str, Any]) -> list[dg.RunRecord]:
    """Our runs that ended since the cursor, which this moves past them."""
    since = datetime.fromtimestamp(cursor.get("seen_through", 0), UTC)
    # Run timestamps are coarse, so look back a little and remember what was seen.
    recent = dg.RunsFilter(statuses=_ENDED, updated_after=since - timedelta(seconds=5))
    records = context.instance.get_run_records(recent, limit=200, order_by="update_timestamp")
    new = [record for record in records if record.dagster_run.run_id not in cursor.get("seen", ())]
    if new:
        cursor["seen_through"] = records[0].update_timestamp.timestamp()
        cursor["seen"] = [record.dagster_run.run_id for record in records]
    return [record for record in new if _is_ours(record.dagster_run)]


def _is_ours(run: dg.DagsterRun) -> bool:
    """A job of the user's own is theirs to watch, and must not set off our paid checks."""
    keys = [*(run.asset_selection or ()), *(check.asset_key for check in run.asset_check_selection or ())]
    is_everything = run.job_name.startswith("__ASSET_JOB") and not keys
    touches_ours = any(key.path[0] in DATASETS for key in keys) or is_everything
    return touches_ours or run.job_name in (INGEST, BUILD, CHECK, SEND_ALERTS, EXTENSIONS)


def _is_running(context: dg.SensorEvaluationContext, job: str, now: datetime, patience: timedelta) -> bool:
    return bool(
        context.instance.get_runs_count(dg.RunsFilter(job_name=job, statuses=_ACTIVE, created_after=now - patience))
    )


def planner_sensor(jobs: Jobs) -> dg.SensorDefinition:
    @dg.sensor(
        name=Trigger.REBUILD_STALE_DAYS.value,
        jobs=[*([jobs.ingest_job] if jobs.raw else []), jobs.build_job, jobs.check_job, jobs.send_job],
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Builds the days that are stale; once none are, runs the checks. On starting, ingests first.",
    )
    def rebuild_stale_days(context: dg.SensorEvaluationContext, billing: ProjectResource) -> dg.SensorResult:
        project = _at_one_moment(billing.load())
        now, cursor = project.clock(), json.loads(context.cursor or "{}")
        waits = {INGEST: _WAIT_FOR_INGESTS, BUILD: _PRESUMED_DEAD, CHECK: _PRESUMED_DEAD}
        if any(_is_running(context, job, now, patience) for job, patience in waits.items()):
            return dg.SensorResult(skip_reason="Waiting for runs to end.")
        if now.timestamp() < cursor.get("retry_at", 0):
            return dg.SensorResult(skip_reason="The warehouse could not be read; waiting to try again.")
        if _awaits_reload(project, jobs):
            return dg.SensorResult(skip_reason="The settings have a new type of source. Reload the code location.")
        try:
            return _plan_runs(context, project, jobs, dict(cursor))
        except WarehouseError as error:
            # Sending takes the warehouse's lock, which either repairs the published copy or tells of the outage.
            send = jobs.send({} if isinstance(error, DamagedCopyError) else {"planner": str(error)}, summarize=False)
            cursor["retry_at"] = (now + _RETRY_AFTER).timestamp()
            return dg.SensorResult([send.request()], cursor=json.dumps(cursor))

    return rebuild_stale_days


def _awaits_reload(project: Project, jobs: Jobs) -> bool:
    """Until then no job can fetch it, and a check would call its data missing. If nobody reloads, let it say so."""
    is_loaded = all(source.type in jobs.source_types for source in project.sources)
    return not is_loaded and project.settings.file.stat().st_mtime > (project.clock() - _WAIT_FOR_RELOAD).timestamp()


def _at_one_moment(project: Project) -> Project:
    """With its clock stopped, so that a tick which spans midnight decides everything for the same day."""
    now, stopped = project.clock(), copy(project)
    stopped.clock = lambda: now
    return stopped


def _plan_runs(
    context: dg.SensorEvaluationContext, project: Project, jobs: Jobs, cursor: dict[str, Any]
) -> dg.SensorResult:
    now = project.clock()
    ended = [record.dagster_run for record in _ended_since(context, cursor)]
    causes = [run for run in ended if _may_leave_work(context.instance, run)]
    settings = digest(
        project.settings.model_dump_json(), code_fingerprint(), extensions_version(project.settings), *jobs.source_types
    )
    # A poll that is long overdue means that the daemon was down.
    is_starting = settings != cursor.get("settings") or (now - _PRESUMED_DEAD).timestamp() > cursor["next_poll"]
    is_due = is_starting or now.timestamp() >= cursor["next_poll"]
    if not causes and not is_due:
        return dg.SensorResult(skip_reason="Nothing has changed.", cursor=json.dumps(cursor))

    plan = _read_plan(project)
    # Checking a source that nobody has asked yet would report its data as missing.
    is_ingesting = _is_running(context, INGEST, now, _WAIT_FOR_FIRST_INGESTS)
    untried = _untried_types(project, plan, jobs) if is_starting or is_ingesting else []
    if untried and is_starting:
        cursor |= {"settings": settings, "next_poll": now.timestamp()}
        ingests = [jobs.ingest(kind, Window.ending(project.today, 1)) for kind in untried]
        return dg.SensorResult([run.request() for run in ingests], cursor=json.dumps(cursor))

    track = Track.COSTS if is_due else Track.covering(Track(run.tags.get(TRACK_TAG, Track.COSTS)) for run in causes)
    # After a failed build, wait for new data or new settings instead of failing in a loop. A terminated one is redone.
    failed = [run for run in causes if run.job_name == BUILD and run.is_failure]
    is_cut_off = bool(failed) and all(was_interrupted(context.instance, run) for run in failed)
    cursor["is_retrying"] = is_cut_off and not cursor.get("is_retrying")
    may_build = is_due or not failed or cursor["is_retrying"]
    today = Step(Window.ending(project.today, 1))
    builds, check = (plan.builds(track), plan.check(track)) if plan else ([today], today)
    runs = [jobs.build(work, as_partitions=True) for work in builds if may_build]
    if not runs and not untried:
        runs = [jobs.check(check)]
    if track is Track.COSTS:
        cursor |= {"settings": settings, "next_poll": (now + _QUIET_POLL).timestamp()}
    return dg.SensorResult([run.request() for run in runs], cursor=json.dumps(cursor))


def _may_leave_work(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Whether there may be days to build or check now that it has ended."""
    if run.job_name == CHECK:
        return run.status is _STATUS.CANCELED
    return run.job_name not in (SEND_ALERTS, EXTENSIONS) and not was_refused(instance, run)


def _read_plan(project: Project) -> Plan | None:
    """None before the first run."""
    with suppress(NothingBuiltError), project.reader() as reader:
        return read_plan(reader, project)
    return None


def _untried_types(project: Project, plan: Plan | None, jobs: Jobs) -> list[type[Source]]:
    """The types of the sources that have had no ingest for longer than the default schedules leave between two."""
    tried: set[str] = set()
    with suppress(NothingBuiltError), project.reader() as reader:
        tried = sources_tried(reader, project.clock() - _QUIET_POLL, project.clock())
    edited = types_to_stage(project, plan) if plan else set()  # an ingest also builds a staging model that was edited
    untried = edited | {source.type for source in project.sources if source.name not in tried}
    return [kind for name, kind in jobs.source_types.items() if name in untried]


def alert_sensor(jobs: Jobs) -> dg.SensorDefinition:
    @dg.sensor(
        name=Trigger.SEND_NEW_ALERTS.value,
        job=jobs.send_job,
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Empties the outbox after checks and failed runs, and tries again after a failed send.",
    )
    def send_new_alerts(context: dg.SensorEvaluationContext, billing: ProjectResource) -> dg.SensorResult:
        now = billing.load().clock()
        fail_lost_runs(context.instance, _is_ours)
        if _is_running(context, SEND_ALERTS, now, _PRESUMED_DEAD):
            return dg.SensorResult(skip_reason="Waiting for a send to end.")
        cursor = json.loads(context.cursor or "{}")
        ended = [record.dagster_run for record in _ended_since(context, cursor)]
        sends = [run for run in ended if run.job_name == SEND_ALERTS]
        if sends:
            cursor["resend_at"] = None if sends[0].is_success else (now + _RETRY_AFTER).timestamp()
        others = [run for run in ended if run.job_name != SEND_ALERTS and not was_refused(context.instance, run)]
        failed = [run for run in others if run.is_failure]
        # A run started by hand can include checks too.
        was_checked = any(run.job_name not in (INGEST, BUILD) for run in others)
        if not (failed or was_checked or now.timestamp() > (cursor.get("resend_at") or now.timestamp())):
            return dg.SensorResult(skip_reason="Nothing to send.", cursor=json.dumps(cursor))
        # Only once costs are checked, even in vain: a summary between an ingest and its build would be out of date.
        summarize = any(run.job_name == CHECK and run.tags.get(TRACK_TAG) != Track.QUERIES for run in others)
        send = jobs.send(unreported(context.instance, failed), summarize=summarize)
        return dg.SensorResult([send.request()], cursor=json.dumps(cursor | {"resend_at": None}))

    return send_new_alerts
