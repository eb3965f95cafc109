"""`ops.pipeline_runs`: when each ingest, build and check began and ended, and why it failed."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Literal

from billing_assets.alerts.failures import Spells, days_of, log_failure
from billing_assets.alerts.outbox import raise_alerts
from billing_assets.connector.api.secrets import redact
from billing_assets.connector.api.source import ApiSource
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError, WarehouseError
from billing_assets.pipeline.stopping import stop_if_told
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.tables.runs import PIPELINE_RUNS

log = logging.getLogger(__name__)

Stage = Literal["ingest", "build", "check"]

_SECRET_NAME = re.compile("TOKEN|KEY|SECRET|PASSWORD|WEBHOOK")
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)

_batch: ContextVar[list[Row] | None] = ContextVar("batch", default=None)


class StageFailedError(BillingError):
    """Free of secrets."""

    def __init__(self, message: str, *, is_alerted: bool) -> None:
        super().__init__(message)
        self.is_alerted = is_alerted
        """Whether its alert is in the outbox. If not, whoever sends next must tell of it."""


@contextmanager
def logged(project: Project, run_id: str, stage: Stage, source: str, window: Window | None) -> Iterator[None]:
    """`source` is a source's name when ingesting, and otherwise what is being built or checked."""

    def row(status: str, error: str | None = None) -> Row:
        return {
            "run_id": run_id,
            "stage": stage,
            "source": str(source),
            "status": status,
            "first_day": window.start if window else None,
            "last_day": window.last if window else None,
            "error": error,
            "recorded_at": project.clock(),
        }

    try:
        _record(project, [row("started")])
        yield
        _record(project, [row("success")])
        return
    except (Exception, SystemExit) as error:  # a private source may call `sys.exit`
        stop_if_told()
        if project.environ.get("BILLING_DEBUG"):
            log.exception("%s failed", stage)
        cause = describe(error, project)
    is_alerted = False
    # When the warehouse itself is the cause, the error that we already hold says so.
    with suppress(WarehouseError):
        with project.warehouse() as warehouse:
            spells = Spells(warehouse)
            alert = spells.failure(stage, source, days_of(row("failed")), cause)
            if not spells.is_relapse(alert, source, project.clock()):
                raise_alerts(warehouse, [alert], project.clock())
        is_alerted = True
        _record(project, [row("failed", cause)])
    # Raised out here so that it is not chained to the original, which Dagster would store whole.
    raise StageFailedError(f"{source if stage == 'ingest' else stage}: {cause}", is_alerted=is_alerted)


@contextmanager
def batched(project: Project) -> Iterator[None]:
    """On BigQuery, where a table takes 1,500 loads a day, what is logged inside is written in one load at the end.

    On DuckDB writing is free, and a row that is written at once shows where a killed run had got to.
    """
    if project.dialect.engine == "duckdb" or _batch.get() is not None:
        yield
        return
    rows: list[Row] = []
    token = _batch.set(rows)
    try:
        yield
    finally:
        _batch.reset(token)
        if rows:
            _record(project, rows)


def _record(project: Project, rows: Sequence[Row]) -> None:
    if (batch := _batch.get()) is not None:
        batch += rows
        return
    with project.warehouse() as warehouse:
        try:
            warehouse.append(PIPELINE_RUNS, rows)
        except WarehouseError as error:
            _carry_on_unlogged(project, warehouse, rows, describe(error, project))


def _carry_on_unlogged(project: Project, warehouse: Warehouse, rows: Sequence[Row], cause: str) -> None:
    """The log only describes the work, so its failure must cost neither data nor alerts."""
    log.warning("The run log cannot be written: %s", cause)
    spells = Spells(warehouse)
    succeeded = [row for row in rows if row["status"] == "success"]
    recoveries = filter(None, (spells.recovery(row["stage"], row["source"], days_of(row)) for row in succeeded))
    raise_alerts(warehouse, [log_failure(warehouse, cause), *recoveries], project.clock())


def describe(error: BaseException, project: Project) -> str:
    """The error as a sentence, with every secret that the environment holds blanked out."""
    text = str(error) if isinstance(error, BillingError) else f"unexpected {type(error).__name__}: {error}"
    named = {getattr(source, "token_env", None) for source in project.sources}
    named |= project.settings.alerts.secret_variables
    secrets = {
        name: value.strip() for name, value in project.environ.items() if name in named or _SECRET_NAME.search(name)
    }
    for source in project.sources:
        if isinstance(source, ApiSource):
            secrets |= source.secrets(project.environ)
    return redact(text, secrets)[:4000]


def failing_sources(reader: Reader, now: datetime = _END_OF_TIME) -> dict[str, str]:
    """The last error of each source whose latest ingest failed. Errors dated after `now` are from a wrong clock."""
    return failing_steps(reader, "ingest", now)


def failing_steps(reader: Reader, stage: Stage, now: datetime = _END_OF_TIME) -> dict[str, str]:
    if not (failing := Spells(reader).failing(stage)):
        return {}
    rows = reader.query(
        f"select source, error from {reader.table(PIPELINE_RUNS)} "
        f"where stage = '{stage}' and status = 'failed' and recorded_at <= @now "
        "qualify row_number() over (partition by source order by recorded_at desc, error) = 1",
        now=now,
    )
    return failing | {row["source"]: row["error"] for row in rows if row["source"] in failing}


def sources_tried(reader: Reader, since: datetime, now: datetime) -> set[str]:
    """Those with an ingest that ended in that time, well or badly."""
    rows = reader.query(
        f"select distinct source from {reader.table(PIPELINE_RUNS)} "
        "where stage = 'ingest' and status != 'started' and recorded_at >= @since and recorded_at <= @now",
        since=since,
        now=now,
    )
    return {row["source"] for row in rows}
