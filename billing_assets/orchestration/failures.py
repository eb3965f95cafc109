"""Our errors as Dagster's failures, and finding the failed runs that nobody has been told of."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg
from dagster._core.execution.plan.objects import UserFailureData

from billing_assets.core.errors import BillingError
from billing_assets.pipeline.extensions.custom import SUBJECT
from billing_assets.pipeline.run_log import StageFailedError

_ALERTED, _REFUSED = "alert_raised", "config_refused"
EXTENSIONS = "build_extensions"
"""The job that runs the user's own models and assets."""


@contextmanager
def explained_failures() -> Iterator[None]:
    """Our errors fail an op with their own sentence."""
    try:
        yield
    except BillingError as error:
        is_alerted = isinstance(error, StageFailedError) and error.is_alerted
        raise dg.Failure(str(error), {_ALERTED: True} if is_alerted else None, allow_retries=False) from None


def refusal(cause: str) -> dg.Failure:
    """For a mistake in run config. Whoever typed it is looking at the run, so nobody is alerted."""
    return dg.Failure(f"Run config: {cause}", {_REFUSED: True}, allow_retries=False)


def was_refused(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    failures = _failures(instance, run) if run.is_failure else []
    return bool(failures) and all(failure and _REFUSED in failure.metadata for failure in failures)


def was_interrupted(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Of a failed run: it gave no cause, as when its process was stopped or killed."""
    return not any(_failures(instance, run))


def unreported(instance: dg.DagsterInstance, runs: Iterable[dg.DagsterRun]) -> dict[str, str]:
    """By job, why a run failed that raised no alert: it was killed, say, or could not reach the outbox."""
    return {
        # Only a Failure's own sentence is passed on, and its secrets are blanked before it is sent.
        run.job_name: (failure and failure.description) or f"It may have been stopped. See the log of run {run.run_id}."
        for run in runs
        if run.is_failure
        for failure in _failures(instance, run)
        if not (failure and failure.metadata.keys() & {_ALERTED, _REFUSED})
    }


def _failures(instance: dg.DagsterInstance, run: dg.DagsterRun) -> list[UserFailureData | None]:
    """Of a failed run. None stands for a failure that we did not explain."""
    entries = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    events = [entry.get_dagster_event() for entry in entries]
    return [e.step_failure_data.user_failure_data for e in events if not is_users_step(e)] if events else [None]


def is_users_step(event: dg.DagsterEvent) -> bool:
    """A hook of their job alerts on such a step's failure."""
    return event.job_name == EXTENSIONS and event.step_key != SUBJECT
