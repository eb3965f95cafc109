"""Our errors as Dagster's failures, and finding the failed runs that nobody has been told of."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg

from billing_assets.core.errors import BillingError
from billing_assets.pipeline.extensions.custom import SUBJECT
from billing_assets.pipeline.run_log import StageFailedError

_ALERTED = "alert_raised"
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


def unreported(instance: dg.DagsterInstance, runs: Iterable[dg.DagsterRun]) -> dict[str, str]:
    """By job, why a run failed that raised no alert: it was killed, say, or could not reach the outbox."""
    causes = {}
    for run in runs:
        if run.is_failure:
            entries = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
            events = [entry.get_dagster_event() for entry in entries]
            said = [event.step_failure_data.user_failure_data for event in events if not is_users_step(event)]
            for failure in said if events else [None]:
                if not (failure and _ALERTED in failure.metadata):
                    # Only our own sentences are known to hold no secret.
                    causes[run.job_name] = (failure and failure.description) or f"See the log of run {run.run_id}."
    return causes


def is_users_step(event: dg.DagsterEvent) -> bool:
    """A hook of their job alerts on such a step's failure."""
    return event.job_name == EXTENSIONS and event.step_key != SUBJECT
