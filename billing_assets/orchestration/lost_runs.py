"""Runs whose process vanished. Dagster leaves them in progress, where a few take every place in its queue for good."""

from collections.abc import Callable
from datetime import timedelta

import dagster as dg

from billing_assets.core.days import utc_now

_LONGEST = {
    dg.DagsterRunStatus.STARTING: timedelta(minutes=15),
    dg.DagsterRunStatus.CANCELING: timedelta(minutes=15),
    dg.DagsterRunStatus.STARTED: timedelta(hours=6),
}


def fail_lost_runs(instance: dg.DagsterInstance, is_ours: Callable[[dg.DagsterRun], bool]) -> None:
    """Only the record changes, so a run that is merely slow goes on. Dagster's records go by the real clock."""
    for status, longest in _LONGEST.items():
        for run in filter(
            is_ours, instance.get_runs(dg.RunsFilter(statuses=[status], updated_before=utc_now() - longest))
        ):
            instance.report_run_failed(run, "The run is taken as lost: it has not ended, and its process may be gone.")
