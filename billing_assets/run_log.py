"""`ops.pipeline_runs`, and one alert for each spell of failures."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from billing_assets.alerts.outbox import Alert, raise_alerts
from billing_assets.errors import BillingError, WarehouseError
from billing_assets.project import Project
from billing_assets.tables.runs import PIPELINE_RUNS
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.window import Window

log = logging.getLogger(__name__)

Stage = Literal["ingest", "build", "check"]

_SECRET_NAME = re.compile("TOKEN|KEY|SECRET|PASSWORD|WEBHOOK")
_SHORTEST_SECRET = 8


class StageFailedError(BillingError):
    """Already logged, and free of secrets."""


@contextmanager
def logged(project: Project, run_id: str, stage: Stage, source: str, window: Window | None) -> Iterator[None]:
    """`source` is a source's name when ingesting, and otherwise what is being built or checked."""

    def row(status: str, error: str | None = None) -> Row:
        return {
            "run_id": run_id,
            "stage": stage,
            "source": source,
            "status": status,
            "first_day": window.start if window else None,
            "last_day": window.last if window else None,
            "error": error,
            "recorded_at": project.clock(),
        }

    try:
        with project.warehouse() as warehouse:
            warehouse.append(PIPELINE_RUNS, [row("started")])
        yield
        with project.warehouse() as warehouse:
            warehouse.append(PIPELINE_RUNS, [row("success")])
        return
    except Exception as error:
        if project.environ.get("BILLING_DEBUG"):
            log.exception("%s failed", stage)
        cause = describe(error, project)
    # When the warehouse itself is the cause, the error that we already hold says so.
    with suppress(WarehouseError), project.warehouse() as warehouse:
        warehouse.append(PIPELINE_RUNS, [row("failed", cause)])
        raise_alerts(warehouse, [_failure_alert(warehouse, stage, source, cause)], project.clock())
    # Raised out here so that it is not chained to the original, which Dagster would store whole.
    raise StageFailedError(f"{source if stage == 'ingest' else stage}: {cause}")


def describe(error: Exception, project: Project) -> str:
    """The error as a sentence, with every secret that the environment holds blanked out."""
    text = str(error) if isinstance(error, BillingError) else f"unexpected {type(error).__name__}: {error}"
    named = {getattr(source, "token_env", None) for source in project.sources}
    for name, value in project.environ.items():
        if (name in named or _SECRET_NAME.search(name)) and len(value.strip()) >= _SHORTEST_SECRET:
            text = text.replace(value.strip(), f"[{name}]")
    return text[:4000]


def _failure_alert(reader: Reader, stage: Stage, source: str, cause: str) -> Alert:
    [row] = reader.query(
        f"select count(*) as successes from {reader.table(PIPELINE_RUNS)} "
        "where stage = @stage and source = @source and status = 'success'",
        stage=stage,
        source=source,
    )
    title = f"Loading {source} failed" if stage == "ingest" else f"The {stage} of {source} failed"
    effect = "Earlier data is kept. Totals are marked incomplete until a run succeeds and fills the gap."
    # The count of successes stands still for as long as the failure lasts.
    key = f"failed:{stage}:{source}:{row['successes']}"
    return Alert(key, title, (cause, effect) if stage == "ingest" else (cause,), "/health")


def failing_sources(reader: Reader) -> dict[str, str]:
    """The error of each source whose latest ingest failed."""
    rows = reader.query(
        f"select source, error from {reader.table(PIPELINE_RUNS)} where stage = 'ingest' and status != 'started' "
        "qualify row_number() over (partition by source order by recorded_at desc, status) = 1"
    )
    return {row["source"]: row["error"] for row in rows if row["error"]}


def report_crashes(project: Project, jobs_by_run: dict[str, str]) -> None:
    """Alert on failed Dagster runs that died before they could say why."""
    with project.warehouse() as warehouse:
        failures = warehouse.query(f"select run_id from {warehouse.table(PIPELINE_RUNS)} where status = 'failed'")
        explained = {row["run_id"] for row in failures}
        alerts = [
            Alert(f"crashed:{job}:{project.today}", f"A {job} run died", (f"See run {run_id} in Dagster.",), "/health")
            for run_id, job in jobs_by_run.items()
            if run_id not in explained
        ]
        raise_alerts(warehouse, alerts, project.clock())
