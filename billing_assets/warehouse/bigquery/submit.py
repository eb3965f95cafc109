"""Running a job exactly once.

The client's own retry submits a query under a new id when a reply is lost, which could insert the
same rows twice; and it never repeats a load that was turned away.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

from google.api_core.exceptions import Conflict, GoogleAPIError
from google.cloud import bigquery

from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.bigquery import deadlines as bigquery_deadlines

# The client's default keeps trying an unreachable endpoint for ten minutes.
RETRY = bigquery.DEFAULT_RETRY.with_timeout(30)
PATIENCE: dict[str, Any] = {"retry": RETRY}

# A table takes five updates in ten seconds, so the pauses must outlast that.
_PAUSES_SECONDS = (2, 4, 8, 16, 32)
_PASSING_REASONS = ("ratelimitexceeded", "backenderror", "internalerror")


def run_job(client: bigquery.Client, location: str | None, submit: Callable[[str], Any]) -> Any:
    """`submit` starts the job under the id that it is given. Returns the job's result."""
    pauses = iter(_PAUSES_SECONDS)
    while True:
        job_id = f"billing_assets_{uuid4().hex}"
        try:
            job = RETRY(submit)(job_id)
        except Conflict:
            job = client.get_job(job_id, location=location, **PATIENCE)
        try:
            _wait_for(job)
            return job.result(retry=RETRY)
        except GoogleAPIError:
            # Only a job known to have failed wrote nothing. One that we lost sight of may yet succeed.
            if job.state != "DONE":
                job.reload(**PATIENCE)
            reason = (job.error_result or {}).get("reason", "")
            if not reason.lower().endswith(_PASSING_REASONS) or (pause := next(pauses, None)) is None:
                raise
        time.sleep(pause)


def _wait_for(job: Any) -> None:
    seconds = bigquery_deadlines.JOB_SECONDS
    give_up_at, pause = time.monotonic() + seconds, 0.1
    while not job.done(**PATIENCE):
        if time.monotonic() > give_up_at:
            # Otherwise it could write after this run has given up its lock.
            with suppress(GoogleAPIError):
                job.cancel(**PATIENCE)
            raise WarehouseError(f"BigQuery did not finish the job {job.job_id} within {seconds // 60} minutes.")
        time.sleep(pause)
        pause = min(pause * 1.2, 5)
