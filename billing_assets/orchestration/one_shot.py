"""`billing run`: the work that the schedules and sensors start, one job after another, with no daemon."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from uuid import uuid4

import dagster as dg

from billing_assets.checks.incident_results import OPEN_FINDINGS
from billing_assets.core import progress
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError
from billing_assets.core.importing import long_lived
from billing_assets.core.tracks import Track
from billing_assets.orchestration.assembly import definitions_without_dbt, our_definitions, with_extensions
from billing_assets.orchestration.failures import is_users_step, unreported
from billing_assets.orchestration.jobs import BUILD, Jobs, Run
from billing_assets.orchestration.pruning import prune_if_due
from billing_assets.orchestration.resources import resource_for
from billing_assets.pipeline.breakdown import track_of_run
from billing_assets.pipeline.build.dbt_command import Dbt, deadline
from billing_assets.pipeline.build.launch import launch
from billing_assets.pipeline.build.models import notice_dropped_tables, read_manifest
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.planner.plan import Plan, Step, read_plan
from billing_assets.pipeline.run_log import StageFailedError, batched, describe, logged
from billing_assets.project import Project

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_FAILURES = (dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RESOURCE_INIT_FAILURE)


@dataclass
class Outcome:
    failures: list[str] = field(default_factory=list)
    send_failures: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)


def run_once(
    project: Project, instance: dg.DagsterInstance, window: Window | None = None, sources: Sequence[str] = ()
) -> Outcome:
    """With sources' names, only those are fetched; everything stale is still rebuilt."""
    jobs, billing = Jobs(project), resource_for(lambda: project)
    without_dbt, with_dbt = definitions_without_dbt(billing, jobs), cache(lambda: our_definitions(billing, jobs))
    outcome, dbt = Outcome(), Dbt(project)
    is_watched = not instance.is_ephemeral
    untold: dict[str, str] = {}

    def execute(run: Run, failures: list[str], definitions: dg.Definitions = without_dbt) -> None:
        job = definitions.resolve_job_def(run.job)
        if run.assets is not None:
            job = job.get_subset(asset_selection=set(run.assets), asset_check_selection=set(run.checks or ()))
        result = job.execute_in_process(run.config | _QUIET, instance, raise_on_error=False, tags=run.all_tags)
        untold.update(unreported(instance, instance.get_runs(dg.RunsFilter(run_ids=[result.run_id]))))
        failures += [_cause(event, project) for event in result.all_events if event.event_type in _FAILURES]
        for evaluation in result.get_asset_check_evaluations():
            # An error has failed its step, and is among the failures.
            if not evaluation.passed and evaluation.description and evaluation.severity is dg.AssetCheckSeverity.WARN:
                listed = evaluation.metadata.get(OPEN_FINDINGS)
                lines = str(listed.value if listed else evaluation.description).splitlines()
                outcome.findings += [f"{evaluation.check_name}: {line}" for line in lines]

    def plan() -> Plan:
        with project.warehouse() as warehouse:
            if not dbt.is_parsed:
                progress.note("dbt is parsing its project")
                if is_watched:
                    _import_dagster_dbt()  # rather than wait idly
            notice_dropped_tables(warehouse, project, read_manifest(dbt.manifest()))
            return read_plan(warehouse, project)

    def build_stale_days() -> None:
        for work in plan().builds(track):
            progress.note("starting dbt")
            with dbt.getting_ready():
                if is_watched:
                    _import_dagster_dbt()
                    execute(jobs.build(work, as_partitions=False), outcome.failures, with_dbt())
                elif failure := _build_without_job(project, work):
                    outcome.failures.append(str(failure))
                    untold.update({} if failure.is_alerted else {BUILD: str(failure)})
            progress.note("publishing")
            project.publish()  # A run that is killed later has still published these days.

    chosen = [each for each in project.sources if each.name in sources or not sources]
    kinds, track = dict.fromkeys(map(type, chosen)), track_of_run(project, sources)
    is_extended = bool(project.settings.extensions) and track is Track.COSTS
    begin = progress.steps(len(kinds) + 3 + is_extended)
    with project.session():
        with batched(project):
            for kind in kinds:
                names = [each.name for each in chosen if type(each) is kind]
                begin(f"Reading {', '.join(names)}")
                execute(jobs.ingest(kind, Window.ending(project.today, 1), window, names), outcome.failures)
        begin("Looking for days to build")
        build_stale_days()
        begin("Checking")
        with project.warehouse() as warehouse:
            unchecked = read_plan(warehouse, project).check(track)
        execute(jobs.check(unchecked), outcome.failures)
    if is_extended:
        begin("Running your extensions")
        extended = with_extensions(billing, jobs)
        if due := extended.due_run(project, plan()):
            execute(due, outcome.failures, extended.definitions)
    begin("Sending alerts")
    send = jobs.send(untold, tell_outage=track.tells_of_outage, summarize=track is Track.COSTS)
    execute(send, outcome.send_failures)
    if track is Track.COSTS:
        prune_if_due(project, instance)
    return outcome


def _build_without_job(project: Project, work: Step) -> StageFailedError | None:
    """The job adds only events to this, and takes seconds to define and record them. With no home, nobody sees them."""
    dbt = Dbt(project, partial(launch, seconds=deadline(project), is_quiet=False))
    try:
        with logged(project, str(uuid4()), "build", work.track, work.window), project.warehouse() as warehouse:
            build(project, warehouse, dbt, work, lambda result: None)
    except StageFailedError as error:
        return error
    return None


@cache
def _import_dagster_dbt() -> None:
    with long_lived():
        import_module("dagster_dbt")


def _cause(event: dg.DagsterEvent, project: Project) -> str:
    failure = event.step_failure_data if event.is_step_failure else event.engine_event_data
    if (
        event.is_step_failure
        and not is_users_step(event)
        and (said := event.step_failure_data.user_failure_data)
        and said.description
    ):
        return said.description
    error = failure.error and (failure.error.cause or failure.error)
    return describe(BillingError(f"{event.step_key} failed: {error.message.strip() if error else ''}"), project)
