"""`billing run` where it needs Dagster: for the user's extensions, and to keep its runs in a DAGSTER_HOME."""

from collections.abc import Sequence
from functools import cache, cached_property
from importlib import import_module

import dagster as dg

from billing_assets.checks.incident_results import finding_lines
from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError
from billing_assets.core.importing import long_lived
from billing_assets.orchestration.assembly import definitions_without_dbt, our_definitions, with_extensions
from billing_assets.orchestration.failures import is_users_step, unreported
from billing_assets.orchestration.jobs import Jobs, Run
from billing_assets.orchestration.pruning import prune_if_due
from billing_assets.orchestration.resources import resource_for
from billing_assets.pipeline.planner.plan import Plan, Step
from billing_assets.pipeline.run_log import describe
from billing_assets.pipeline.stopping import stop_if_told
from billing_assets.project import Project
from billing_assets.runs.one_shot import OneShot, Outcome

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_FAILURES = (dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RESOURCE_INIT_FAILURE)


def run_once(
    project: Project, instance: dg.DagsterInstance, window: Window | None = None, sources: Sequence[str] = ()
) -> Outcome:
    """Our jobs add only events to their stages, so they are used only where those are kept."""
    return (Extensible if instance.is_ephemeral else Recorded)(project, instance).run(window, sources)


class Extensible(OneShot):
    """Runs the job of the user's models and assets."""

    def __init__(self, project: Project, instance: dg.DagsterInstance) -> None:
        super().__init__(project, self._extend if project.settings.extensions else None)
        self._instance, self._jobs, self._billing = instance, Jobs(project), resource_for(lambda: project)

    def _extend(self) -> None:
        extended = with_extensions(self._billing, self._jobs)
        if due := extended.due_run(self.project, self.plan()):
            self._execute(due, extended.definitions, self.outcome.failures)

    def _execute(self, run: Run, definitions: dg.Definitions, failures: list[str]) -> None:
        job, instance = definitions.resolve_job_def(run.job), self._instance
        if run.assets is not None:
            job = job.get_subset(asset_selection=set(run.assets), asset_check_selection=set(run.checks or ()))
        result = job.execute_in_process(run.config | _QUIET, instance, raise_on_error=False, tags=run.all_tags)
        stop_if_told()  # Dagster has ended only this job.
        self.unreported |= unreported(instance, instance.get_runs(dg.RunsFilter(run_ids=[result.run_id])))
        failures += [_cause(event, self.project) for event in result.all_events if event.event_type in _FAILURES]
        for evaluation in result.get_asset_check_evaluations():
            # An error has failed its step, and is among the failures.
            if not evaluation.passed and evaluation.description and evaluation.severity is dg.AssetCheckSeverity.WARN:
                details = {name: each.value for name, each in evaluation.metadata.items()}
                self.outcome.findings += finding_lines(evaluation.check_name, evaluation.description, details)


class Recorded(Extensible):
    """Runs every stage as its job, so that the UI shows it."""

    @cached_property
    def _without_dbt(self) -> dg.Definitions:
        return definitions_without_dbt(self._billing, self._jobs)

    @cached_property
    def _with_dbt(self) -> dg.Definitions:
        return our_definitions(self._billing, self._jobs)

    def plan(self) -> Plan:
        if not self.dbt.is_parsed:
            _import_dagster_dbt()  # rather than wait idly
        return super().plan()

    def ingest(self, alike: Sequence[Source], window: Window | None) -> None:
        today, names = Window.ending(self.project.today, 1), [each.name for each in alike]
        self._execute(self._jobs.ingest(type(alike[0]), today, window, names), self._without_dbt, self.outcome.failures)

    def build(self, work: Step) -> None:
        _import_dagster_dbt()
        self._execute(self._jobs.build(work, as_partitions=False), self._with_dbt, self.outcome.failures)

    def check(self, work: Step) -> None:
        self._execute(self._jobs.check(work), self._without_dbt, self.outcome.failures)

    def send(self, *, tell_outage: bool, summarize: bool) -> None:
        run = self._jobs.send(self.unreported, tell_outage=tell_outage, summarize=summarize)
        self._execute(run, self._without_dbt, self.outcome.send_failures)

    def prune(self) -> None:
        prune_if_due(self.project, self._instance)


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
